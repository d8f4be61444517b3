"""The eight ways in which a display matrix turns and mirrors a stored frame."""

from typing import NamedTuple, Self

import av
import numpy as np

from tracklace.arrays import Image


class Orientation(NamedTuple):
    """What sets a frame upright: a transposition, then the mirrorings."""

    transposed: bool = False
    mirrored_x: bool = False
    mirrored_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """The orientation nearest to the frame's display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) + abs(c) > abs(a) + abs(d) else cls(False, a < 0, d < 0)

    def turn_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The upright (width, height) of a stored one, or the reverse."""
        return (size[1], size[0]) if self.transposed else size

    def upright(self, image: Image) -> Image:
        """The stored image as a player shows it."""
        turned = image.swapaxes(0, 1) if self.transposed else image
        return np.ascontiguousarray(turned[:: -1 if self.mirrored_y else 1, :: -1 if self.mirrored_x else 1])
