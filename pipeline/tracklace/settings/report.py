"""Settings of the report stage."""

from tracklace.settings.section import Section


class ReportSettings(Section):
    """The `report` section."""
