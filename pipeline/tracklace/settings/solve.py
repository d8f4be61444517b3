"""Settings of the solve stage."""

from pydantic import Field

from tracklace.settings.section import Section


class SolveSettings(Section):
    """The `solve` section. Costs are in units of log-odds."""

    entry_cost: float = Field(default=0.25, ge=0, le=1000)
    """The price of starting a track. Higher joins across more doubtful links, and drops more short tracks."""
    exit_cost: float = Field(default=0.25, ge=0, le=1000)
    """The price of ending a track, with the same effect."""
    detection_weight: float = Field(default=1.0, ge=0, le=1000)
    """How much a box's own probability counts beside its links'. Higher drops more doubtful tracks."""
    head_count: int | None = Field(default=None, ge=1, le=10_000)
    """The most identities that a sequence may have; tracks are joined, across any gap, to meet it."""
    max_step_pixels: float | None = Field(default=None, gt=0)
    """The farthest that an object moves in a frame, less the camera's motion. No link implies more."""
    corrections: str | None = None
    """A CSV file of links to force or forbid: `sequence, source_id, target_id, action`."""
    max_fill_seconds: float | None = Field(default=None, ge=0)
    """The longest absence to fill; 0 leaves hidden frames empty. Unset: as for gaps, but 0 for points."""
    extrapolate: bool = True
    """Carry a track on briefly past its detections, where its object is likely still in view."""
    smooth: bool = True
    """Correct and smooth the detector's boxes; false keeps them as they came. Points never move."""
    recover: bool = False
    """Look again at the video where a track is hidden or ends, and add the boxes that are found there."""
