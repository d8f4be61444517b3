"""What a detector reports."""

from typing import NamedTuple

from tracklace.arrays import Floats, Ints


class Detected(NamedTuple):
    """The objects in one frame."""

    boxes: Floats  # (n, 4) float32 left, top, width, height, in pixels of the upright frame
    score: Floats  # (n,) float32 in 0..1
    label: Ints  # (n,) index into the detector's class names

    def above(self, min_score: float) -> "Detected":
        """Without the weaker boxes."""
        kept = self.score > min_score
        return Detected(self.boxes[kept], self.score[kept], self.label[kept])
