"""Readers and writers of other tools' files.

Each format's reader returns `records.Records`; `cleaning` and `timeline` make tables and frames of those.
"""

from tracklace.formats.embeddings import load_embeddings
from tracklace.formats.exporting import EXPORT_FORMATS
from tracklace.formats.loading import load_detections, load_labels, read_results
from tracklace.formats.warps import load_warps

__all__ = [
    "EXPORT_FORMATS",
    "load_detections",
    "load_embeddings",
    "load_labels",
    "load_warps",
    "read_results",
]
