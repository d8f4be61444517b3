"""Which labels and which tracked boxes overlap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.boxes import Box, intersection, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.scene import boxes_of

ROUNDING = 1e-9  # an IoU of exactly a threshold must pass it
MIN_MATCH = 0.5 - ROUNDING
_FURTHEST_PIXEL = 2.0**17  # boxes beyond it share one place in the order, which costs only time


@dataclass(frozen=True)
class Boxes:
    """Boxes with identities, by frame and then from left to right."""

    row: Ints  # in the table that they came from
    frame: Ints
    track_id: Ints
    box: Floats  # (n, 4) float32

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Order a table of tracks or labels."""
        frame, track_id = table["frame"].to_numpy(np.int64), table["track_id"].to_numpy(np.int64)
        box = boxes_of(table)
        order = np.argsort(_position(frame, box[:, 0], frame.min() if len(frame) else 0))
        return cls(order, frame[order], track_id[order], box.take(order, axis=0))

    @cached_property
    def centre(self) -> Floats:
        """(n, 2) float64."""
        return np.add(self.box[:, :2], self.box[:, 2:] / 2, dtype=float)

    def select(self, kept: Flags) -> Self:
        """Only these boxes."""
        if kept.all():
            return self
        return type(self)(
            self.row[kept], self.frame[kept], self.track_id[kept], self.box.compress(kept, axis=0)
        )


def overlaps(first: Boxes, second: Boxes, share_of_second: bool = False) -> tuple[Ints, Ints, Floats]:
    """The rows of each overlapping pair, ordered by `first`, and its IoU or the share of `second`."""
    start = second.frame[0] if len(second) else 0
    position = _position(second.frame, second.box[:, 0], start)
    order = np.argsort(position, kind="stable")  # at no cost, unless the boxes were resized since `Boxes.of`
    position = position[order]
    left, width = first.box[:, 0], first.box[:, 2]
    low = np.searchsorted(position, _position(first.frame, left - second.box[:, 2].max(initial=0) - 1, start))
    high = np.searchsorted(position, _position(first.frame, left + width + 1, start), side="right")
    row, column, value = _overlaps(first.box, second.box.take(order, axis=0), low, high, share_of_second)
    return row, order.astype(np.int32)[column], value


def _position(frame: Ints, x: Floats, start: int) -> Ints:
    """One number that sorts as (frame, whole pixel) does."""
    pixel = (x.clip(-_FURTHEST_PIXEL, _FURTHEST_PIXEL) + _FURTHEST_PIXEL).astype(np.int64)
    position: Ints = (frame - start) * int(4 * _FURTHEST_PIXEL) + pixel
    return position


@inlined
def _exact_box(boxes: Floats, row: int) -> Box:
    """One row in float64, so that rounding does not move an IoU across a threshold."""
    return (
        np.float64(boxes[row, 0]),
        np.float64(boxes[row, 1]),
        np.float64(boxes[row, 2]),
        np.float64(boxes[row, 3]),
    )


@kernel
def _overlaps(first: Floats, second: Floats, low: Ints, high: Ints, share: bool) -> tuple[Ints, Ints, Floats]:
    count = 0
    for i in range(len(first)):
        for j in range(low[i], high[i]):
            if intersection(_exact_box(first, i), _exact_box(second, j)) > 0:
                count += 1
    row, column, value = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
    count = 0
    for i in range(len(first)):
        for j in range(low[i], high[i]):
            a, b = _exact_box(first, i), _exact_box(second, j)
            shared = intersection(a, b)
            if shared > 0:
                row[count], column[count] = i, j
                value[count] = shared / (b[2] * b[3]) if share else iou(a, b)
                count += 1
    return row, column, value
