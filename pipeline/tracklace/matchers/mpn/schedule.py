"""The rounds: short, sure links come first, so that long ones are judged between long tracklets."""

from typing import NamedTuple

from tracklace.frames import Frames
from tracklace.matchers.mpn.gating import Reach
from tracklace.settings.graph import GraphSettings


class Round(NamedTuple):
    """One pass over the whole sequence."""

    seconds: float  # the longest skip
    looks: int  # and the fewest sampled frames that it spans, for slow frame rates
    candidates: int  # for each end of a tracklet
    margin: float  # see `Reach`
    threshold: float  # links surer than this are made
    strictness: float  # an unlinked tracklet is dropped below this share of what a track needs in the end
    near: bool = False  # judged by the small network
    reopens: bool = False  # links at crossings are put to the network again, and look-alikes with them

    def reach(self, frames: Frames, settings: GraphSettings) -> Reach:
        """How far to look in this sequence."""
        look = frames.sample_seconds
        seconds = min(max(self.seconds, (self.looks + 0.5) * look), max(settings.max_gap_seconds, 1.5 * look))
        return Reach(float(seconds), self.candidates, float(self.margin), handovers=self.seconds > 0)


EVERY_GAP = float("inf")  # up to `max_gap_seconds`
ROUNDS = (
    Round(0.0, 2, 2, 15, 0.85, 0.7, near=True),
    Round(0.7, 4, 3, 40, 0.75, 0.95),
    Round(2.5, 8, 4, 50, 0.6, 0.95),
    Round(EVERY_GAP, 0, 3, 40, 0.5, 0.95, reopens=True),
    Round(2.0, 8, 3, 20, 0.5, 0.95, reopens=True),
    Round(EVERY_GAP, 0, 3, 40, 0.5, 1.0, reopens=True),
)
