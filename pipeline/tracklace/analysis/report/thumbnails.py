"""A box among its neighbours, as the report and the review app show it. `plots.js` draws it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.geometry.boxes import Box

_WINDOW_BOX_SIZES = 1.6  # room for the neighbours, whom a wrong link usually leads to
_POINT_WINDOW_SHARE = 0.05  # of the picture's longer side: the least that is shown around a point
_MAX_NEIGHBOURS = 12
_JPEG_QUALITY = 78


@dataclass
class Thumbnail:
    """Boxes are left, top, width and height, in the pixels of the frame. A point has no size."""

    frame: int  # its number
    box: list[float]
    window: list[float]  # what is shown, which is square in the picture's true shape
    neighbours: list[list[float]]
    crop: list[int]  # the part of the window that lies on the picture
    url: str | None = None  # of that part's pixels

    @classmethod
    def of(
        cls, frame: int, box: Floats, others: Floats, shown: Floats, picture: Box, stretch: Floats
    ) -> Self:
        """`others` are the rest of the frame's boxes. The window holds all the (n, 4) boxes `shown`."""
        low, high = shown[:, :2].min(axis=0), (shown[:, :2] + shown[:, 2:]).max(axis=0)
        least = 0 if box[2] else _POINT_WINDOW_SHARE * max(picture[2:])
        sides = max(_WINDOW_BOX_SIZES * ((high - low) * stretch).max(), least) / stretch
        corner = (low + high - sides) / 2
        offset = np.abs(others[:, :2] + others[:, 2:] / 2 - corner - sides / 2)
        within = np.flatnonzero((offset < (others[:, 2:] + sides) / 2).all(axis=1))
        neighbours = others[within[np.argsort(offset[within].sum(axis=1), kind="stable")[:_MAX_NEIGHBOURS]]]
        start, stop = np.clip([corner, corner + sides + 1], 0, picture[2:]).astype(int)
        shapes = (
            each.astype(float).round(3).tolist() for each in (box, np.append(corner, sides), neighbours)
        )
        return cls(frame, next(shapes), next(shapes), next(shapes), np.append(start, stop - start).tolist())

    @property
    def is_on_picture(self) -> bool:
        """Whether there are any pixels to show."""
        return all(self.crop[2:])


def jpeg(image: Image, stretch: Floats, longest_side: int, crop: list[int] | None = None) -> bytes:
    """The image or a part of it, in its true shape, and scaled down to `longest_side` if it is larger."""
    import cv2

    if crop:
        left, top, width, height = crop
        image = image[top : top + height, left : left + width]
    extent = image.shape[1::-1] * stretch
    size = [max(1, round(side)) for side in extent * min(1.0, longest_side / extent.max())]
    small = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])
