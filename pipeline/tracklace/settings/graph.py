"""Settings of the graph stage."""

from pydantic import Field

from tracklace.settings.section import Section

USUAL_GAP_SECONDS = 5.0


class GraphSettings(Section):
    """The `graph` section."""

    max_gap_seconds: float | None = Field(default=None, gt=0)
    """The longest absence bridged; twice this if hidden and appearance agrees. Unset: 5 s, or 25 samples."""
    reidentify_seconds: float = Field(default=0.0, ge=0)
    """An object that returns within this long, anywhere in the image, keeps its id if it looks the same."""

    def gap(self, pace: float) -> float:
        """The longest absence that motion may bridge, in the matching time of a scene with this `pace`."""
        return matching_seconds(self.max_gap_seconds, pace)

    def lookalike_gap(self, pace: float) -> float:
        """Likewise, the longest over which the network weighs motion and appearance together."""
        return 2 * self.gap(pace)


def matching_seconds(stated: float | None, pace: float) -> float:
    """A limit on gaps in matching time. One that is not stated is the usual one, on the slower clock."""
    return USUAL_GAP_SECONDS * max(pace, 1) if stated is None else stated * pace
