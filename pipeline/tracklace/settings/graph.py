"""Settings of the graph stage."""

from pydantic import Field

from tracklace.settings.section import Section


class GraphSettings(Section):
    """The `graph` section."""

    max_gap_seconds: float = Field(default=5.0, gt=0, le=60)
    """The longest absence that motion may bridge; twice this where appearance agrees."""
    reidentify_seconds: float = Field(default=0.0, ge=0)
    """An object that returns within this long, anywhere in the image, keeps its id if it looks the same."""

    @property
    def lookalike_seconds(self) -> float:
        """The longest absence over which the network weighs motion and appearance together."""
        return 2 * self.max_gap_seconds
