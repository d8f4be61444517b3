"""What the user has said of one sequence's boxes, checked for contradictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tracklace.arrays import Ints
from tracklace.formats.corrections import Correction, FramedBox, read_rows
from tracklace.scene import Scene

SAME_BOX_SIZES = 0.05  # a side may move this far, as when the detector runs on another device


@dataclass(frozen=True)
class Corrections:
    """Boxes that must share an id, and pairs that must not, as indices into a scene's detections."""

    groups: tuple[Ints, ...] = ()  # each in order of time, with at most one box of any frame
    forbidden: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # (pairs, 2)
    pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # of every row, in their order

    @cached_property
    def named(self) -> Ints:
        """The detections that any correction names, in order."""
        return np.unique(self.pairs)

    @classmethod
    def read(cls, path: Path, scene: Scene) -> Self:
        """The file's rows for this scene. Raises as `of` does."""
        return cls.of([row for row in read_rows(path) if row.is_for(scene.name)], scene)

    @classmethod
    def of(cls, rows: Sequence[Correction], scene: Scene) -> Self:
        """Raises `InputError`, naming the file and the line, for a row that cannot hold."""
        pairs = _detections(rows, scene)
        groups: dict[int, dict[int, int]] = {}  # for each detection, its group's detections by frame
        for row, (a, b) in zip(rows, pairs.tolist(), strict=True):
            ours, theirs = (groups.setdefault(end, {scene.frame[end]: end}) for end in (a, b))
            if scene.frame[a] == scene.frame[b]:
                raise row.error(f"{_in_one_frame(scene, a, b)}; name boxes of different frames")
            if row.action == "link" and ours is not theirs:
                smaller, larger = sorted((ours, theirs), key=len)
                for frame, member in smaller.items():
                    if larger.setdefault(frame, member) != member:
                        clash = _in_one_frame(scene, larger[frame], member)
                        raise row.error(f"{clash}, yet the links give them one id; remove a link")
                    groups[member] = larger

        for row, (a, b) in zip(rows, pairs.tolist(), strict=True):
            if row.action == "forbid" and groups[a] is groups[b]:
                pair = f"detections {row.ids[0]} and {row.ids[1]}"
                raise row.error(f"{pair} are forbidden here but linked elsewhere; remove one")
        distinct = {id(group): group for group in groups.values() if len(group) > 1}.values()
        linked = tuple(map(np.array, sorted(sorted(group.values()) for group in distinct)))
        return cls(linked, pairs[np.array([row.action == "forbid" for row in rows], bool)], pairs)


def with_boxes(rows: Sequence[Correction], scene: Scene) -> list[Correction]:
    """The rows, where those with only ids gain their boxes. Raises `InputError` for an unknown id."""

    def framed(index: int) -> FramedBox:
        shortest = map(float, scene.boxes[index].astype(str))
        return FramedBox(int(scene.frames.number[scene.frame[index]]), *shortest)

    bare = [row for row in rows if not row.boxes]
    boxes = {
        row.ids: (framed(a), framed(b)) for row, (a, b) in zip(bare, _detections(bare, scene), strict=True)
    }
    return [replace(row, boxes=row.boxes or boxes[row.ids]) for row in rows]


def _detections(rows: Sequence[Correction], scene: Scene) -> Ints:
    """(rows, 2) the index of each end: by its box if the row gives that, else by its id."""
    pairs = scene.rows_of(np.array([row.ids for row in rows], np.int64).ravel()).reshape(-1, 2)
    for row, ends in zip(rows, pairs, strict=True):
        if row.boxes:
            ends[:] = [_find(scene, box, row) for box in row.boxes]
        elif ends.min() < 0:
            unknown = row.ids[ends.argmin()]
            raise row.error(f"{scene.name} has no detection {unknown}; take a detection_id from its tracks")
    return pairs


def _find(scene: Scene, box: FramedBox, row: Correction) -> int:
    """The detection at this place; of several that coincide, one with an id of the row, else the surest."""
    peers = np.arange(*np.searchsorted(scene.frame, scene.frames.index([box.frame, box.frame + 1])))
    offset = np.abs(scene.boxes[peers] - np.array(box[1:], np.float32))
    distance = offset[:, : 2 if scene.is_points else 4].max(axis=1)  # a point's size is only for matching
    if not (distance <= SAME_BOX_SIZES * min(box.width, box.height)).any():
        raise row.error(
            f"{scene.name} no longer has the box at ({box.left:g}, {box.top:g}) in frame {box.frame}; "
            "remove this row, or restore the detections that it was made for"
        )
    return int(peers[np.lexsort([~np.isin(scene.detection_id[peers], row.ids), distance])[0]])


def _in_one_frame(scene: Scene, a: int, b: int) -> str:
    first, second = sorted(scene.detection_id[[a, b]])
    return f"detections {first} and {second} are both in frame {scene.frames.number[scene.frame[a]]}"
