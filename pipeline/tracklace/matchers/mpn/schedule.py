"""The rounds: short, sure links come first, so that long ones are scored between long tracklets."""

from typing import NamedTuple

from tracklace.matchers.mpn.gating import Gate
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings


class Round(NamedTuple):
    """One pass over the whole sequence."""

    seconds: float  # the longest skip
    samples: int  # and the fewest sampled frames that it spans, for slow frame rates
    candidates: int  # for each end of a tracklet
    margin: float  # see `Gate`
    threshold: float  # links surer than this are made
    strictness: float  # an unlinked tracklet is dropped below this share of what a track needs in the end
    near: bool = False  # scored by the small network
    splits: bool = False  # chains are split at crossings first, and look-alikes become candidates

    def gate(self, scene: ScaledScene, settings: GraphSettings) -> Gate:
        """This round's gate for one sequence."""
        sample = scene.frames.sample_seconds
        seconds = min(
            max(self.seconds, (self.samples + 0.5) * sample), max(settings.gap(scene.pace), 1.5 * sample)
        )
        return Gate(float(seconds), self.candidates, float(self.margin), merges=self.seconds > 0)


EVERY_GAP = float("inf")  # up to `max_gap_seconds`
ROUNDS = (
    Round(0.0, 2, 2, 6, 0.85, 0.7, near=True),
    Round(1.2, 4, 3, 16, 0.6, 0.95),
    Round(3.0, 8, 3, 8, 0.5, 0.95, splits=True),
    Round(EVERY_GAP, 0, 5, 60, 0.5, 1.0, splits=True),
    # Among so many cut ends, those that are really loose seldom meet their partners; here they are alone.
    Round(EVERY_GAP, 0, 4, 60, 0.5, 1.0),
)
