"""What the numbers on a YOLO label's line mean: a box, a box with keypoints, or a polygon.

The format does not say, so it is judged from the whole folder. After the class comes one of those, then
perhaps a score, then perhaps an id.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.records import Numbers, from_centres, from_corners

BOX_FIELDS = 4

_TAIL_FIELDS = 2  # a score and an id
_MOST = 0.9  # of the lines or keypoints; a few may lie anywhere
_SLACK = 0.1  # of a shape's size


@dataclass(frozen=True)
class Lines:
    """The numbers after the class on every line, end to end."""

    numbers: Floats
    start: Ints  # (lines,) index into `numbers`
    count: Ints  # (lines,)

    def fields(self, first: Ints | int, width: int) -> Floats:
        """(lines, width) the fields from `first` on, with NaN where a line has fewer."""
        at = np.reshape(first, (-1, 1)) + np.arange(width)
        index = (self.start[:, None] + at).clip(max=len(self.numbers) - 1)
        return np.where(at < self.count[:, None], self.numbers[index], np.nan)


@dataclass(frozen=True)
class Shapes:
    """Each line's meaning, in fractions of the image."""

    box: tuple[Numbers, ...]  # left, top, width, height
    tail: Floats  # (lines, 2) the fields after the shape
    keypoints: Floats | None = None  # (lines, keypoints, 3) x, y, confidence
    polygons: list[Floats | None] | None = None  # (corners, 2) each

    @classmethod
    def of(cls, lines: Lines) -> Self:
        """Judge the lines, each of which has at least a box's fields."""
        box = from_centres(*lines.fields(0, BOX_FIELDS).T)
        if lines.count.max(initial=0) <= BOX_FIELDS + _TAIL_FIELDS:
            return cls(box, lines.fields(BOX_FIELDS, _TAIL_FIELDS))
        if (pose := _keypoints(lines)) is not None:
            scored = np.pad(pose, [(0, 0), (0, 0), (0, 3 - pose.shape[2])], constant_values=1)
            return cls(box, lines.fields(BOX_FIELDS + pose[0].size, _TAIL_FIELDS), keypoints=scored)
        length = lines.count - _tail_length(lines)
        polygons = [
            lines.numbers[start : start + n].reshape(-1, 2) if n > BOX_FIELDS else None
            for start, n in zip(lines.start, length, strict=True)
        ]
        sides = np.array(box).T
        for row, points in enumerate(polygons):
            if points is not None:
                sides[row] = from_corners(*points.min(axis=0), *points.max(axis=0))
        return cls(tuple(sides.T), lines.fields(length, _TAIL_FIELDS), polygons=polygons)


def _tail_length(lines: Lines) -> Ints:
    """(lines,) how many fields follow pairs of coordinates."""
    last = lines.numbers[lines.start + lines.count - 1]
    is_id = (last >= 1) & (last % 1 == 0)
    has_ids = is_id.all() or (last[is_id] > 1).any()  # a lone 1 is the picture's edge
    return np.where(lines.count % 2, 1, _TAIL_FIELDS * (is_id & has_ids & (lines.count > BOX_FIELDS)))


def _keypoints(lines: Lines) -> Floats | None:
    """(lines, keypoints, 2 or 3) if the lines are of one length and end in points inside their boxes."""
    shortest = int(lines.count.min())  # some lines may lack the id
    if lines.count.max() > shortest + 1 or shortest <= BOX_FIELDS + _TAIL_FIELDS:
        return None
    pairs = lines.fields(0, int((lines.count - _tail_length(lines)).min())).reshape(len(lines.count), -1, 2)
    if pairs.shape[1] == 4 and np.allclose(pairs[:, 0] + pairs[:, 2], pairs[:, 1] + pairs[:, 3], atol=1e-3):
        return None  # the corners of oriented boxes
    triples = lines.fields(BOX_FIELDS, (shortest - BOX_FIELDS) // 3 * 3).reshape(len(pairs), -1, 3)
    if _lie_in_boxes(triples[..., :2], pairs):
        return triples
    # Read as a box, a polygon's first two corners hold all the others too; but its size is then one of them.
    others = np.delete(pairs, 1, axis=1)
    low, high = others.min(axis=1), others.max(axis=1)
    is_corner = _within(pairs[:, 1], (low + high) / 2, high - low)
    return pairs[:, 2:] if is_corner.mean() < 1 / 2 and _lie_in_boxes(pairs[:, 2:], pairs) else None


def _lie_in_boxes(points: Floats, pairs: Floats) -> bool:
    inside = _within(points, pairs[:, :1], pairs[:, 1:2]) | ~points.any(axis=2)  # (0, 0) is an unseen one
    return bool(inside.size and inside.mean() >= _MOST)


def _within(points: Floats, centre: Floats, size: Floats) -> Flags:
    inside: Flags = (np.abs(points - centre) <= size / 2 + _SLACK * size.max(axis=-1, keepdims=True)).all(
        axis=-1
    )
    return inside
