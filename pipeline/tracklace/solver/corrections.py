"""What the user has said of one sequence's boxes, checked for contradictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.corrections import (
    PAIR_ACTIONS,
    Correction,
    FramedBox,
    boxes_text,
    listed_boxes,
    read_rows,
)
from tracklace.scene import Scene

SAME_BOX_SIZES = 0.05  # a side may move this far, as when the detector runs on another device
BOXES_PER_ROW = 400  # of `track_boxes`, since a spreadsheet cuts a cell at 32,767 characters


class UnmetRowError(InputError):
    """A row that cannot hold on these detections, under these settings, or after the rows before it."""

    index: int  # its position
    problem: str  # the message without the file and the line

    @classmethod
    def at(cls, rows: Sequence[Correction], index: int, problem: str) -> Self:
        """The error that names this row's file and line."""
        error = cls(str(rows[index].error(problem)))  # with one argument, so that a worker can pickle it
        error.index, error.problem = index, problem
        return error


class ContradictionError(UnmetRowError):
    """Rows that cannot all hold."""

    rows: Sequence[int] = ()  # their positions; without any one of them, the rest would hold
    frame: int | None = None  # the number of the frame in which one object would have two boxes, if any


@dataclass(frozen=True)
class Corrections:
    """The rows of a corrections file, with their boxes as indices into a scene's detections."""

    rows: tuple[Correction, ...] = ()
    pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # (rows, 2), earlier box first
    groups: tuple[Ints, ...] = ()  # that must share an id; each in order of time, with one box of a frame

    @cached_property
    def actions(self) -> NDArray[np.str_]:
        """(rows,) the action of each."""
        return np.array([row.action for row in self.rows], str)

    @cached_property
    def forbidden(self) -> Ints:
        """(pairs, 2) the boxes that must not share an id."""
        forbidden: Ints = self.pairs[self.actions == "forbid"]
        return forbidden

    @cached_property
    def named(self) -> Ints:
        """The detections that any correction names, in order."""
        return np.unique(self.pairs)

    def starts_with(self, earlier: "Corrections") -> bool:
        """Whether these only add rows to the earlier ones."""
        count = len(earlier.rows)
        return self.rows[:count] == earlier.rows and np.array_equal(self.pairs[:count], earlier.pairs)

    def among(self, kept: Flags) -> Self:
        """The same, with groups that hold only these boxes."""
        return replace(self, groups=tuple(group[kept[group]] for group in self.groups if kept[group].any()))

    @classmethod
    def read(cls, path: Path, scene: Scene) -> Self:
        """The file's rows for this scene. Raises as `of` does."""
        return cls.of([row for row in read_rows(path) if row.is_for(scene.name)], scene)

    @classmethod
    def of(cls, rows: Sequence[Correction], scene: Scene) -> Self:
        """Raises `UnmetRowError`, naming the file and the line, for a row that cannot hold."""
        if not rows:
            return cls()
        pairs = np.sort(_detections(rows, scene))
        links = np.flatnonzero([row.action == "link" for row in rows])

        def contradiction(index: int, problem: str, ends: Sequence[int], links: Ints) -> ContradictionError:
            first, second = scene.frames.number[scene.frame[list(ends)]].tolist()
            error = ContradictionError.at(rows, index, problem)
            error.rows = sorted({index, *links[_chain(pairs[links], *ends)].tolist()})
            error.frame = first if first == second else None
            return error

        groups: dict[int, dict[int, int]] = {}  # for each detection, its group's detections by frame
        for index, (row, (a, b)) in enumerate(zip(rows, pairs.tolist(), strict=True)):
            ours, theirs = (groups.setdefault(end, {scene.frame[end]: end}) for end in (a, b))
            if (a != b or row.action in PAIR_ACTIONS) and scene.frame[a] == scene.frame[b]:
                problem = f"{_in_one_frame(scene, a, b)}; name boxes of different frames"
                raise UnmetRowError.at(rows, index, problem)
            if row.action == "link" and ours is not theirs:
                smaller, larger = sorted((ours, theirs), key=len)
                for frame, member in smaller.items():
                    if larger.setdefault(frame, member) != member:
                        clash = larger[frame], member
                        problem = f"{_in_one_frame(scene, *clash)}, yet the links give them one id"
                        raise contradiction(index, f"{problem}; remove a link", clash, links[links <= index])
                    groups[member] = larger

        for index, (row, (a, b)) in enumerate(zip(rows, pairs.tolist(), strict=True)):
            if row.action == "forbid" and groups[a] is groups[b]:
                problem = f"detections {row.ids[0]} and {row.ids[1]} are forbidden here but linked elsewhere"
                raise contradiction(index, f"{problem}; remove one", (a, b), links)
        distinct = {id(group): group for group in groups.values() if len(group) > 1}.values()
        linked = tuple(map(np.array, sorted(sorted(group.values()) for group in distinct)))
        return cls(tuple(rows), pairs, linked)


def with_boxes(rows: Sequence[Correction], scene: Scene) -> list[Correction]:
    """The rows, where those with only ids gain their boxes. Raises `InputError` for an unknown id."""
    bare = [row for row in rows if not row.boxes]
    ends = zip(bare, _detections(bare, scene), strict=True)
    boxes = {row.ids: (_framed(scene, a), _framed(scene, b)) for row, (a, b) in ends}
    return [replace(row, boxes=row.boxes or boxes[row.ids]) for row in rows]


def correction(scene: Scene, action: str, a: int, b: int, label: str = "") -> Correction:
    """The row that says this of two of the scene's boxes."""
    ids = int(scene.detection_id[a]), int(scene.detection_id[b])
    return Correction(ids, action, (_framed(scene, a), _framed(scene, b)), label=label)


def track_corrections(scene: Scene, action: str, boxes: Ints) -> list[Correction]:
    """The rows that `delete` or `keep` just these boxes. Each begins on the last one's end."""
    starts = range(0, max(len(boxes) - 1, 1), BOXES_PER_ROW - 1)
    return [
        replace(
            correction(scene, action, part[0], part[-1]),
            track_boxes=boxes_text(scene.detection_id[part].tolist(), (_framed(scene, box) for box in part)),
        )
        for part in (boxes[start : start + BOXES_PER_ROW] for start in starts)
    ]


def listed_detections(row: Correction, scene: Scene) -> Ints:
    """Those of the row's `track_boxes` that are still detected, in order."""
    listed = listed_boxes(row)
    found = _nearest(scene, listed[:, 1:], listed[:, :1].astype(np.int64))
    return np.unique(found[found >= 0])


def _framed(scene: Scene, index: int) -> FramedBox:
    shortest = map(float, scene.boxes[index].astype(str))
    return FramedBox(int(scene.frames.number[scene.frame[index]]), *shortest)


def _detections(rows: Sequence[Correction], scene: Scene) -> Ints:
    """(rows, 2) the index of each end: by its box if the row gives that, else by its id."""
    pairs: Ints = np.array([row.ids for row in rows], np.int64).reshape(-1, 2)
    if not all(row.boxes for row in rows):
        pairs = scene.rows_of(pairs.ravel()).reshape(-1, 2)
    boxed = [index for index, row in enumerate(rows) if row.boxes]
    boxes = np.array([rows[index].boxes for index in boxed], float).reshape(-1, len(FramedBox._fields))
    ids = np.array([rows[index].ids for index in boxed], np.int64).reshape(-1, 2).repeat(2, axis=0)
    pairs[boxed] = _nearest(scene, boxes, ids).reshape(-1, 2)
    for index, end in np.argwhere(pairs < 0)[:1].tolist():
        row = rows[index]
        problem = f"{scene.name} has no detection {row.ids[end]}; take a detection_id from its tracks"
        if box := row.boxes and row.boxes[end]:
            problem = (
                f"{scene.name} no longer has the box at ({box.left:g}, {box.top:g}) in frame {box.frame}; "
                "remove this row, or restore the detections that it was made for"
            )
        raise UnmetRowError.at(rows, index, problem)
    return pairs


def _nearest(scene: Scene, boxes: Floats, ids: Ints) -> Ints:
    """(n,) the detection at each of these (n, 5) framed boxes, or -1.

    Of several that coincide, it is one with any of the box's (n, k) ids, else the surest.
    """
    start, stop = (
        scene.frame_start[scene.frames.index(boxes[:, 0] + step).clip(0, len(scene.frames))]
        for step in (0, 1)
    )
    owner = np.repeat(np.arange(len(boxes)), stop - start)
    peers = start[owner] + np.arange(len(owner)) - np.searchsorted(owner, owner)
    offset = np.abs(scene.boxes[peers] - boxes[owner, 1:].astype(np.float32))
    distance = offset[:, : 2 if scene.is_points else 4].max(axis=1)  # a point's size is only for matching
    is_near = distance <= SAME_BOX_SIZES * boxes[owner, 3:].min(axis=1)
    owner, peers, distance = owner[is_near], peers[is_near], distance[is_near]
    order = np.lexsort([(scene.detection_id[peers, None] != ids[owner]).all(axis=1), distance, owner])
    matched, best = np.unique(owner[order], return_index=True)
    found = np.full(len(boxes), -1)
    found[matched] = peers[order[best]]
    return found


def _chain(links: Ints, start: int, end: int) -> list[int]:
    """The positions of the fewest of these (n, 2) links that lead from one box to the other."""
    import networkx

    graph = networkx.Graph((a, b, {"position": place}) for place, (a, b) in enumerate(links.tolist()))
    return [graph.edges[step]["position"] for step in pairwise(networkx.shortest_path(graph, start, end))]


def _in_one_frame(scene: Scene, a: int, b: int) -> str:
    first, second = sorted(scene.detection_id[[a, b]])
    return f"detections {first} and {second} are both in frame {scene.frames.number[scene.frame[a]]}"
