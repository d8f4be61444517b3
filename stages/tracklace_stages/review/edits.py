"""What the user can say of boxes, and the rows of the corrections file that each answer becomes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, StringConstraints

from tracklace.arrays import Ints
from tracklace.errors import InputError
from tracklace.formats.corrections import Correction, history
from tracklace.settings.section import Section
from tracklace.solver.corrections import ContradictionError, UnmetRowError, correction, track_corrections
from tracklace_stages.review.session import Tracks

MAX_BOXES = 100  # in one answer
_BOXES_NEEDED = {"same": 2, "different": 2, "swap": 2}

Statement = tuple[str, int, int]  # an action of the corrections file, and its two boxes


class Edit(Section):
    """One answer. Boxes are rows of the scene."""

    kind: Literal["same", "different", "line-up", "split", "swap", "delete", "keep", "label"]
    boxes: list[NonNegativeInt] = Field(min_length=1, max_length=MAX_BOXES)
    """For a line-up, its own box and then those that show the same object."""
    others: list[NonNegativeInt] = Field(default=[], max_length=MAX_BOXES)
    """For a line-up, the boxes that do not."""
    frame: NonNegativeInt = 0
    """The index of the first frame after a split or a swap."""
    label: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = ""


class RefusedAnswerError(InputError):
    """An answer that earlier ones rule out. Those are given by their places in the history."""

    def __init__(self, message: str, entries: list[int]) -> None:
        super().__init__(message)
        self.entries = entries


def with_answer(tracks: Tracks, edit: Edit) -> list[Correction]:
    """The corrections so far, and then this answer's. Raises `InputError` for one that means nothing."""
    if max(edit.boxes + edit.others) >= len(tracks.scene):
        raise InputError("There is no such box; reload the page.")
    if len(edit.boxes) < _BOXES_NEEDED.get(edit.kind, 1):
        raise InputError("Select two boxes first.")
    if tracks.outside[edit.boxes].any():
        raise InputError("That box lies outside the arena; draw a wider one first.")
    if edit.kind == "label" and not (edit.label and edit.label.isprintable()):
        raise InputError("Give the class a name, on one line.")
    earlier = tracks.corrections.rows
    number = 1 + max((int(row.answer) for row in earlier if row.answer.isdecimal()), default=0)
    rows = list(_rows(tracks, edit))
    if not rows:
        raise InputError("That would change nothing.")
    rows[0] = replace(rows[0], note=_in_words(tracks, edit))
    return [*earlier, *(replace(row, answer=str(number)) for row in rows)]


def without_answer(rows: Sequence[Correction], entry: int) -> list[Correction]:
    """The corrections less one entry of their history."""
    if entry >= len(entries := history(rows)):
        raise InputError("There is no such answer; reload the page.")
    if origin := rows[entries[entry].rows[0]].origin:  # the next `dvc repro` would bring it back
        raise InputError(f"Not undone: it is a row of the file that {origin} names. Remove it there.")
    return [row for place, row in enumerate(rows) if place not in entries[entry].rows]


def explained(error: UnmetRowError, earlier: Sequence[Correction]) -> RefusedAnswerError:
    """Why a new answer cannot follow the `earlier` rows, in the user's terms."""
    if not isinstance(error, ContradictionError):
        return RefusedAnswerError(f"Not applied: {error.problem}", [])
    entries = [k for k, entry in enumerate(history(earlier)) if any(row in entry.rows for row in error.rows)]
    reason = "" if error.frame is None else f", as one object would have two boxes in frame {error.frame}"
    return RefusedAnswerError(f"Not applied: it contradicts what you said before{reason}.", entries)


def _rows(tracks: Tracks, edit: Edit) -> Iterator[Correction]:
    scene, box = tracks.scene, edit.boxes[0]
    match edit.kind:
        case "delete" | "keep":
            yield from track_corrections(scene, edit.kind, tracks.rows_with(box))
        case "label":
            yield correction(scene, "label", box, box, edit.label)
        case "same" | "line-up":
            for dropped in (each for each in edit.boxes if not tracks.paths.kept[each]):
                yield from track_corrections(scene, "keep", tracks.rows_with(dropped))
    yield from (correction(scene, *statement) for statement in _statements(tracks, edit))


def _statements(tracks: Tracks, edit: Edit) -> Iterator[Statement]:
    """What the answer says of pairs of boxes."""
    frame, [box, *rest] = tracks.scene.frame, edit.boxes
    match edit.kind:
        case "same" | "line-up":
            for a, b in pairwise(sorted(edit.boxes)):
                if frame[a] == frame[b]:
                    number = tracks.scene.frames.number[frame[a]]
                    raise InputError(
                        f"Two of these boxes are in frame {number}, where an object has only one. "
                        "Choose one of them in another frame, or delete the track that repeats the other."
                    )
                yield "link", a, b
            yield from (("forbid", box, other) for other in edit.others)
        case "different":
            if frame[box] == frame[rest[0]]:
                raise InputError(
                    "Two boxes of one frame are never on one track. Choose one in another frame."
                )
            yield "forbid", box, rest[0]
        case "split":
            before, after = _parted(tracks, box, edit.frame)
            if not (len(before) and len(after)):
                raise InputError("Go to the first frame of the track's second part, and split it there.")
            yield from _apart(tracks, before, after)
        case "swap":
            ours, theirs = (_parted(tracks, each, edit.frame) for each in (box, rest[0]))
            if tracks.track_id[box] == tracks.track_id[rest[0]]:
                raise InputError("Both boxes are on one track. Select one box of each of the two tracks.")
            for (before, _), (_, after) in ((ours, theirs), (theirs, ours)):
                yield from _together(tracks, before, after)
            for before, after in (ours, theirs):
                yield from _apart(tracks, before, after)


def _apart(tracks: Tracks, before: Ints, after: Ints) -> Iterator[Statement]:
    """That two parts show different objects: at their ends, and wherever earlier answers say otherwise.

    The solver would obey both by taking out a few boxes. Stated, the contradiction is refused instead.
    """
    yield from _seam("forbid", before, after)
    side = np.zeros(len(tracks.scene), np.int8)
    side[before], side[after] = -1, 1
    for group in tracks.corrections.groups:
        yield from _seam("forbid", group[side[group] < 0], group[side[group] > 0])


def _together(tracks: Tracks, before: Ints, after: Ints) -> Iterator[Statement]:
    """The opposite of `_apart`."""
    yield from _seam("link", before, after)
    forbidden = tracks.corrections.forbidden
    for a, b in forbidden[np.isin(forbidden[:, 0], before) & np.isin(forbidden[:, 1], after)]:
        yield "link", a, b


def _seam(action: str, before: Ints, after: Ints) -> Iterator[Statement]:
    if len(before) and len(after):
        yield action, before[-1], after[0]


def _parted(tracks: Tracks, box: int, frame: int) -> tuple[Ints, Ints]:
    """The boxes of a track before a frame, and from it on."""
    if not tracks.paths.kept[box]:
        raise InputError("That box is in no track; restore it first.")
    rows = tracks.rows_with(box)
    return rows[tracks.scene.frame[rows] < frame], rows[tracks.scene.frame[rows] >= frame]


def _in_words(tracks: Tracks, edit: Edit) -> str:
    """With the ids that the tracks had when the user answered."""
    scene, track_id, [box, *rest] = tracks.scene, tracks.track_id, edit.boxes

    def track(row: int) -> str:
        return f"track {track_id[row]}" if track_id[row] else "a dropped track"

    def at(*rows: int) -> str:
        return " and ".join(f"{track(row)} in frame {scene.frames.number[scene.frame[row]]}" for row in rows)

    number = scene.frames.number[min(edit.frame, len(scene.frames) - 1)]
    match edit.kind:
        case "same" | "different":
            return f"{edit.kind.capitalize()}: {at(*edit.boxes)}"
        case "line-up":
            joined = [row for row in rest if track_id[row] != track_id[box]]
            parted = [row for row in edit.others if track_id[row] == track_id[box]]
            changes = [f"{word} {at(*rows)}" for word, rows in (("also", joined), ("not", parted)) if rows]
            return (
                f"The object of {at(box)} is {', and '.join(changes)}"
                if changes
                else f"Confirmed {track(box)}"
            )
        case "split":
            return f"Split {track(box)} at frame {number}"
        case "swap":
            return f"Swapped {track(box)} and {track(rest[0])} from frame {number}"
        case "delete":
            return f"Deleted {track(box)}" if track_id[box] else f"Not an object: {at(box)}"
        case "keep":
            return f"Kept {track(box)}" if track_id[box] else f"Restored {at(box)}"
        case "label":
            return f"Set the class of {track(box)} to {edit.label}"
