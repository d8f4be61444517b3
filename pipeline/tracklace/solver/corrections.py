"""What the user has said of one sequence's boxes, checked for contradictions."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from tracklace.arrays import Ints
from tracklace.formats.corrections import read_rows
from tracklace.scene import Scene


@dataclass(frozen=True)
class Corrections:
    """Boxes that must share an id, and pairs that must not, as rows of a scene."""

    groups: tuple[Ints, ...] = ()  # each in order of time, with at most one box of any frame
    forbidden: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # (pairs, 2)

    @cached_property
    def named(self) -> Ints:
        """The rows that any correction names, in order."""
        return np.unique(np.concatenate([*self.groups, self.forbidden.ravel()]))

    @classmethod
    def read(cls, path: Path, scene: Scene) -> Self:
        """The file's rows for this scene. Raises `InputError`, naming the line, for one that cannot hold."""
        lines, place = read_rows(path)
        lines = [line for line in lines if not line.sequence or line.names(scene.name)]
        ids = np.array([(line.source_id, line.target_id) for line in lines], np.int64).reshape(-1, 2)
        pairs = scene.rows_of(ids.ravel()).reshape(-1, 2)
        groups: dict[int, dict[int, int]] = {}  # for each row, its group's rows by frame
        for line, (a, b) in zip(lines, pairs.tolist(), strict=True):
            if min(a, b) < 0:
                unknown = line.source_id if a < 0 else line.target_id
                problem = f"{scene.name} has no detection {unknown}; take a detection_id from its tracks"
                raise place.error(line.position, problem)
            ours, theirs = (groups.setdefault(row, {scene.frame[row]: row}) for row in (a, b))
            if scene.frame[a] == scene.frame[b]:
                problem = f"{_in_one_frame(scene, a, b)}; name boxes of different frames"
                raise place.error(line.position, problem)
            if line.action == "link" and ours is not theirs:
                smaller, larger = sorted((ours, theirs), key=len)
                for frame, row in smaller.items():
                    if larger.setdefault(frame, row) != row:
                        clash = _in_one_frame(scene, larger[frame], row)
                        problem = f"{clash}, yet the links give them one id; remove a link"
                        raise place.error(line.position, problem)
                    groups[row] = larger

        forbids = np.array([line.action == "forbid" for line in lines], bool)
        for line, (a, b) in zip(lines, pairs.tolist(), strict=True):
            if line.action == "forbid" and groups[a] is groups[b]:
                pair = f"detections {line.source_id} and {line.target_id}"
                problem = f"{pair} are forbidden here but linked elsewhere; remove one"
                raise place.error(line.position, problem)
        distinct = {id(group): group for group in groups.values() if len(group) > 1}.values()
        return cls(tuple(map(np.array, sorted(sorted(group.values()) for group in distinct))), pairs[forbids])


def _in_one_frame(scene: Scene, a: int, b: int) -> str:
    first, second = sorted(scene.detection_id[[a, b]])
    return f"detections {first} and {second} are both in frame {scene.frame[a] + scene.frames.first}"
