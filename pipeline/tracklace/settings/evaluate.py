"""Settings of the evaluate stage."""

from pydantic import NonNegativeFloat, PositiveFloat

from tracklace.settings.section import Section


class EvaluateSettings(Section):
    """The `evaluate` section."""

    classes: tuple[str, ...] | None = None
    """Score only these classes; by default, those of the labels' benchmark, or all that they count."""
    ignored_height_pixels: NonNegativeFloat = 0
    """A box this low or lower that matches no label is not an error; with KITTI's labels, at least 25."""
    match_distance_pixels: PositiveFloat | None = None
    """How far a point may lie from its label. Unset: half a label's size, or half the labels' spacing."""
