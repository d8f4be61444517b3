"""From paths to the table of tracks."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.geometry.polygons import outside
from tracklace.kernels.compiler import kernel
from tracklace.kernels.lanes import padded
from tracklace.models.inference import loaded, shared_model
from tracklace.paths import Paths
from tracklace.refinement.extrapolation import FillBounds, extrapolate, past_meetings
from tracklace.refinement.interpolation import Timeline, fill_gaps
from tracklace.refinement.refiner import Refiner, refine
from tracklace.refinement.surroundings import Surroundings, samples_beyond
from tracklace.scene import ScaledScene
from tracklace.schema import BOX, POINT, SOURCES
from tracklace.settings import Settings
from tracklace.settings.graph import matching_seconds
from tracklace.settings.solve import SolveSettings

BATCH_BOXES = 200_000  # bounds the memory that features take
ALWAYS_FILLED_SECONDS = 0.5  # a track does not blink, even if the object is wholly hidden for so long
# A box raises HOTA when its expected overlap with the truth is above DetA / (1 + DetA), about this.
WORTH_FILLING = 0.35
WORTH_EXTRAPOLATING = 0.5  # more, since no later detection vouches for it
DETECTED, BETWEEN_SAMPLES, HIDDEN, LEFT_OUT = map(np.int8, (0, 1, 2, len(SOURCES)))


class _Shown(NamedTuple):
    """Some entries of a timeline, with their sources and final boxes."""

    frame: Ints
    row: Ints
    source: Ints
    beyond: Ints
    boxes: Floats


def tracks_table(scene: ScaledScene, paths: Paths, settings: Settings, ends: FillBounds) -> pd.DataFrame:
    """Fill, extend and smooth the paths, as `schema.TRACKS` ordered by frame and track."""
    order, track_id = track_by_track(paths)
    refiner = None if scene.is_points else loaded(Refiner, shared_model(settings), "refiner")
    reach_seconds = refiner.reach_seconds if refiner and settings.solve.extrapolate else 0
    fill_seconds = longest_fill(scene, settings.solve)
    ends = ends._replace(seconds=min(ends.seconds, reach_seconds, fill_seconds))
    shown = [_Shown(order[:0], order[:0], np.zeros(0, np.int8), order[:0], scene.boxes[:0])]
    shown += (
        _shown(view, around, line, refiner, ends, settings.solve.smooth)
        for view, rows in _views(scene, order, track_id)
        for around, line in timelines(view, paths, rows, fill_seconds, ends)
    )
    frame, row, source, beyond, boxes = map(np.concatenate, zip(*shown, strict=True))
    del shown
    by_frame = _stable_order(frame)
    outer = by_frame[beyond[by_frame] != 0]
    source[outer[past_meetings(frame[outer], row[outer], beyond[outer], boxes[outer])]] = LEFT_OUT
    by_frame = by_frame[source[by_frame] != LEFT_OUT]
    frame, row, source = frame[by_frame].astype(np.int64), row[by_frame].astype(np.int64), source[by_frame]
    filled, missing = source != DETECTED, np.float32(np.nan)
    label = _voted_labels(order, track_id, scene.label, scene.confidence, len(scene.label_names))
    columns = {
        "sequence": _text(np.zeros(len(row), np.int8), (scene.name,)),
        "frame": scene.frames.number[frame],
        "time": scene.true_frames.time[frame] if scene.frames.is_timed else np.full(len(frame), np.nan),
        "track_id": track_id[row].astype(np.int64),
        "label": _text(label[row], scene.label_names),
        **{side: boxes[by_frame, axis] for axis, side in enumerate(POINT if scene.is_points else BOX)},
        "score": np.where(filled, missing, scene.score[row]),
        "detection_id": pd.arrays.IntegerArray(scene.detection_id[row], filled),
        "source": _text(source, SOURCES),
        "link_probability": np.where(filled, missing, paths.link_probability[row]),
    }
    return pd.DataFrame(columns, copy=False)


def track_by_track(paths: Paths) -> tuple[Ints, Ints]:
    """The kept rows in order of track and time, and each row's track id: from 1, or 0 if it is not kept."""
    track_id = paths.identities() + 1
    return _stable_order(track_id)[np.count_nonzero(~paths.kept) :].astype(np.int32), track_id


def _views(scene: ScaledScene, order: Ints, track_id: Ints) -> list[tuple[ScaledScene, Ints]]:
    """The tracks that go along with any drift, and those of bystanders, each with the camera that suits."""
    if not (beside := scene.bystanders):
        return [(scene, order)]
    stands = (np.bincount(track_id, beside.stands - 0.5) > 0)[track_id[order]]
    return [(scene, order[~stands]), (beside.scene, order[stands])]


def longest_fill(scene: ScaledScene, settings: SolveSettings) -> float:
    """In seconds. A point is a measurement, and nothing about it says where it was while unseen."""
    stated = settings.max_fill_seconds
    return 0 if scene.is_points and stated is None else matching_seconds(stated, scene.pace)


def timelines(
    scene: ScaledScene, paths: Paths, order: Ints, fill_seconds: float, ends: FillBounds
) -> Iterator[tuple[Surroundings, Timeline]]:
    """The filled and extrapolated paths, in batches."""
    if not len(order):
        return
    frames, image = scene.frames, scene.image_bounds()
    around = Surroundings(
        scene.index,
        scene.scale,
        scene.frame,
        frames.time,
        frames.sample_index,
        image,
        padded(scene.confidence),
        padded(ends.tracked.astype(np.int32)),
        paths.successor,
        paths.link_probability,
    )
    starts = np.flatnonzero(paths.successor[order[:-1]] < 0) + 1  # of the tracks, which no batch may split
    for rows in np.split(order, starts[np.diff(starts // BATCH_BOXES, prepend=0) > 0]):
        yield around, extrapolate(scene, fill_gaps(scene, paths, rows, ends.gaps, fill_seconds), ends)


def _shown(
    scene: ScaledScene,
    around: Surroundings,
    line: Timeline,
    refiner: Refiner | None,
    ends: FillBounds,
    smooth: bool,
) -> _Shown:
    """The entries that are likely enough to go into the table."""
    boxes, overlap = line.boxes, np.ones(len(line.row), np.float32)
    if refiner:
        boxes, overlap = refine(scene, around, line, refiner)
    boxes = boxes if smooth else line.boxes
    outer, (left, top, right, bottom) = np.flatnonzero(line.beyond), around.image
    for area in ([(left, top), (right, top), (right, bottom), (left, bottom)], *ends.arenas):
        overlap[outer[outside(boxes[outer], area)]] = 0
    source = np.where(line.filled, LEFT_OUT, DETECTED)
    _admit_filled(around, line, overlap, source)
    keep = np.flatnonzero(source != LEFT_OUT)
    return _Shown(line.frame[keep], line.row[keep], source[keep], line.beyond[keep], boxes.take(keep, axis=0))


@kernel
def _admit_filled(around: Surroundings, line: Timeline, overlap: Floats, source: Ints) -> None:
    """Give the filled entries that are worth showing their `source`, an index into `SOURCES`."""
    for i in range(len(source)):
        if line.filled[i] and not line.beyond[i]:
            start, stop = around.frame[line.row[i]], around.frame[around.successor[line.row[i]]]
            is_brief = around.frame_time[stop] - around.frame_time[start] <= ALWAYS_FILLED_SECONDS
            if around.sample_index[stop] - around.sample_index[start] <= 1:
                source[i] = BETWEEN_SAMPLES
            elif is_brief or overlap[i] > WORTH_FILLING:
                source[i] = HIDDEN
        elif abs(line.beyond[i]) == 1:  # outward from the end, until the first that is unlikely
            way, entry = line.beyond[i], int(i)
            while (
                0 <= entry < len(source)
                and line.beyond[entry] * way > 0
                and overlap[entry] > WORTH_EXTRAPOLATING
            ):
                source[entry] = HIDDEN if samples_beyond(around, line, entry) else BETWEEN_SAMPLES
                entry += way


def _text(codes: Ints, names: tuple[str, ...]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, dtype=_categories(names), validate=False)


@lru_cache
def _categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(names, dtype="str"))


@kernel
def _stable_order(keys: Ints) -> Ints:
    """A counting sort of small numbers, which keeps equal ones in their order."""
    place = np.cumsum(np.bincount(keys))
    order = np.empty(len(keys), np.int64)
    for entry in range(len(keys) - 1, -1, -1):
        place[keys[entry]] -= 1
        order[place[keys[entry]]] = entry
    return order


@kernel
def _voted_labels(order: Ints, track_id: Ints, label: Ints, confidence: Floats, label_count: int) -> Ints:
    """(n,) for each kept box, the label with the most confidence in its track."""
    voted, votes, start = np.zeros(len(label), np.int32), np.zeros(label_count), 0
    for place in range(len(order)):
        row = order[place]
        votes[label[row]] += confidence[row] + 1e-3
        if place + 1 == len(order) or track_id[order[place + 1]] != track_id[row]:
            winner = votes.argmax()
            for member in order[start : place + 1]:
                voted[member] = winner
            votes[:], start = 0, place + 1
    return voted
