"""What a detector reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.vision.detect.outlines import largest_contour

_POINT_STRIDES = {"polygon": 2, "keypoints": 3}  # extras that list points, as x, y or as x, y, score


@dataclass(frozen=True)
class Detected:
    """The objects in one picture."""

    corners: Floats  # (n, 4) x1, y1, x2, y2 in pixels
    score: Floats  # (n,) NaN where the detector gives none
    label: NDArray[np.str_]  # (n,) class names
    extras: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # further columns, of n values each

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, which: Ints | Flags) -> Self:
        indices = np.arange(len(self))[which]
        extras = {name: [values[index] for index in indices] for name, values in self.extras.items()}
        return type(self)(self.corners[indices], self.score[indices], self.label[indices], extras)

    @property
    def boxes(self) -> Floats:
        """(n, 4) float32 left, top, width, height."""
        return np.hstack([self.corners[:, :2], self.corners[:, 2:] - self.corners[:, :2]], dtype=np.float32)

    def transformed(self, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> Self:
        """The same objects with every point (x, y) moved to (x, y) * `scale` + `shift`.

        A mask covers one picture, so it becomes a polygon.
        """
        extras = dict(self.extras)
        if "mask" in extras:
            extras["polygon"] = [
                each if each is None else largest_contour(each) for each in extras.pop("mask")
            ]

        def move(values: Any, stride: int) -> Any:
            if np.asarray(values).dtype.kind not in "fiu":  # None, or a layout of the detector's own
                return values
            points = np.array(values, np.float32).reshape(-1, stride)
            points[:, :2] = points[:, :2] * scale + shift  # type: ignore[operator]
            return points.reshape(np.shape(values))

        for name in extras.keys() & _POINT_STRIDES:
            extras[name] = [move(each, _POINT_STRIDES[name]) for each in extras[name]]
        return replace(self, corners=move(self.corners, 2), extras=extras)

    def clipped(self, window: ArrayLike) -> Self:
        """The boxes cut to the window x1, y1, x2, y2, without those that lie outside it."""
        low, high = np.tile(np.reshape(window, (2, 2)), 2)
        inside = replace(self, corners=self.corners.clip(low, high))
        return inside[inside.boxes[:, 2:].min(axis=1) > 0]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The objects of all parts, with None where a part lacks one of the extras."""
        names = dict.fromkeys(name for part in parts for name in part.extras)
        extras = {
            name: [value for part in parts for value in part.extras.get(name, [None] * len(part))]
            for name in names
        }
        columns = zip(*((part.corners, part.score, part.label) for part in parts), strict=True)
        corners, score, label = map(np.concatenate, columns)
        return cls(corners, score, label, extras)


def corners_of(centred: Floats) -> Floats:
    """(n, 4) x1, y1, x2, y2 of boxes given as centre x, centre y, width, height."""
    return np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])
