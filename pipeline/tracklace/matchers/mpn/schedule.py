"""The rounds: short, sure links come first, so that long ones are judged between long tracklets."""

from typing import NamedTuple

from tracklace.frames import Frames
from tracklace.graph.candidates import Reach
from tracklace.settings.graph import GraphSettings


class Round(NamedTuple):
    """One pass over the whole sequence."""

    seconds: float  # the longest skip
    looks: int  # and the fewest sampled frames that it spans, for slow frame rates
    candidates: int
    threshold: float  # links surer than this are made
    reopens: bool = False  # links at crossings are put to the network again
    reidentifies: bool = False  # look-alikes are candidates too

    def reach(self, frames: Frames, settings: GraphSettings, handovers: bool) -> Reach:
        """How far to look in this sequence."""
        look = frames.look_seconds
        seconds = min(max(self.seconds, (self.looks + 0.5) * look), max(settings.max_gap_seconds, 1.5 * look))
        return Reach(float(seconds), self.candidates, handovers)


ROUNDS = (
    Round(0.0, 2, 3, 0.9),
    Round(0.25, 3, 3, 0.85),
    Round(0.7, 4, 4, 0.75),
    Round(1.8, 6, 5, 0.65),
    Round(1.0, 4, 5, 0.5, reopens=True),
    Round(float("inf"), 0, 7, 0.5, reidentifies=True),
    Round(float("inf"), 0, 7, 1.0, reidentifies=True),  # left to the solver
)
