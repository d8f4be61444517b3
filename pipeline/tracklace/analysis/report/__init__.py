"""The report: one self-contained page, with a section for each sequence."""

from tracklace.analysis.report.page import PageSection, write_report
from tracklace.analysis.report.section import report_sequence

__all__ = ["PageSection", "report_sequence", "write_report"]
