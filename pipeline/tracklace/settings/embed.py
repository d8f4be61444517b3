"""Settings of the embed stage."""

from tracklace.settings.section import Section


class EmbedSettings(Section):
    """The `embed` section."""
