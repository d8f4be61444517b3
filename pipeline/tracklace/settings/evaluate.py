"""Settings of the evaluate stage."""

from tracklace.settings.section import Section


class EvaluateSettings(Section):
    """The `evaluate` section."""
