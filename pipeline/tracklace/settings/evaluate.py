"""Settings of the evaluate stage."""

from pydantic import NonNegativeFloat

from tracklace.settings.section import Section


class EvaluateSettings(Section):
    """The `evaluate` section."""

    classes: tuple[str, ...] | None = None
    """Score only these classes; by default, every class that the labels count."""
    ignored_height_pixels: NonNegativeFloat = 0
    """A box this low or lower that matches no label is not an error; KITTI's benchmark uses 25."""
