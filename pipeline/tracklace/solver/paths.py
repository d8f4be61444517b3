"""The solver's answer: disjoint paths through the detections."""

from dataclasses import dataclass

from tracklace.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Paths:
    """Each kept row lies on exactly one path, and no other row lies on any."""

    kept: Flags  # (n,)
    successor: Ints  # (n,) int32 row of the path's next box, or -1
    link_probability: Floats  # (n,) float32 of the link from the previous box; NaN where there is none
