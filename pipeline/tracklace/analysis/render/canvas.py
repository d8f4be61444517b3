"""Lines and text on a frame of the rendered video."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints
from tracklace.geometry.boxes import Box

Colour = tuple[int, int, int]

WHITE = (235, 235, 235)
INK = (15, 18, 25)
_FAR_PIXELS = 20_000  # OpenCV takes 32-bit coordinates, and long over a line that is far outside
_FONT = cv2.FONT_HERSHEY_SIMPLEX


@dataclass(frozen=True)
class Canvas:
    """Where the sequence's pixels lie on the rendered frames."""

    picture: Box
    scale: Floats  # canvas pixels for each stored pixel, in x and in y

    @cached_property
    def pen(self) -> int:
        """The width of a thin line."""
        return max(1, round(max(self.picture[2:] * self.scale) / 1000))

    def place(self, points: Floats) -> Ints:
        """(..., 2) points of the sequence in canvas pixels."""
        scaled = (points - np.array(self.picture[:2])) * self.scale
        return np.ascontiguousarray(scaled.round().clip(-_FAR_PIXELS, _FAR_PIXELS), np.int32)

    def stroke(self, image: Image, lines: Floats, colour: Colour, pens: int) -> None:
        """Draw (n, points, 2) lines, given in the sequence's pixels."""
        cv2.polylines(image, list(self.place(lines)), False, colour, pens * self.pen, cv2.LINE_AA)

    def tag_size(self, text: str) -> tuple[int, int]:
        """The width and height of `tag`'s patch."""
        (width, height), _ = cv2.getTextSize(text, _FONT, self._font_size, 1)
        return width + 2 * (1 + self.pen), height + 2 * (1 + self.pen)

    def tag(self, image: Image, text: str, corner: list[int], colour: Colour) -> None:
        """Text on a patch of colour that stands on `corner`, moved into the picture if need be."""
        (width, height), margin = self.tag_size(text), 1 + self.pen
        left, bottom = max(corner[0], 0), max(corner[1], height)
        cv2.rectangle(image, (left, bottom - height), (left + width, bottom), colour, -1)
        cv2.putText(
            image, text, (left + margin, bottom - margin), _FONT, self._font_size, INK, 1, cv2.LINE_AA
        )

    @property
    def _font_size(self) -> float:
        return 0.25 + 0.17 * self.pen
