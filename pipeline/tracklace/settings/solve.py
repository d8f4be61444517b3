"""Settings of the solve stage."""

from pydantic import Field

from tracklace.settings.section import Section


class SolveSettings(Section):
    """The `solve` section. Costs are in units of log-odds."""

    entry_cost: float = Field(0.25, ge=0, le=1000)
    """The price of starting a track. Higher joins across more doubtful links, and drops more short tracks."""
    exit_cost: float = Field(0.25, ge=0, le=1000)
    """The price of ending a track, with the same effect."""
    max_fill_seconds: float = Field(5.0, ge=0)
    """The longest absence that may be filled with boxes; 0 leaves hidden frames empty."""
    smooth: bool = True
    """Correct and smooth the detector's boxes; false keeps them exactly as they came."""
