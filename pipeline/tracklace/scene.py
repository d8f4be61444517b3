"""One sequence's detections as the arrays that the graph, the matchers and the solver work on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.geometry.box_index import BoxIndex, index_boxes
from tracklace.kernels.compiler import kernel
from tracklace.schema import extra_names, geometry, has_points
from tracklace.scores import UNSCORED, on_one_scale

MAX_BOXES_PER_FRAME = 10_000


@dataclass(frozen=True)
class Scene:
    """Detections ordered by frame, then from left to right. A "row" anywhere means a row of these arrays."""

    name: str
    frames: Frames
    camera: Camera
    embeddings: Embeddings
    detection_id: Ints  # (n,) int64
    frame: Ints  # (n,) int32 row of `frames`, not the frame's number
    boxes: Floats  # (n, 4) float32 left, top, width, height; a point is (x, y, 0, 0)
    score: Floats  # (n,) float32 on the detector's own scale; NaN where it gave none
    label: Ints  # (n,) int32 index into `label_names`
    label_names: tuple[str, ...]
    is_points: bool = False  # whether the detections are positions without a size
    extras: Mapping[str, Any] = field(default_factory=dict)  # the other columns and their `detection_id`

    def __len__(self) -> int:
        return len(self.frame)

    @classmethod
    def assemble(
        cls,
        name: str,
        frames: Frames,
        detections: pd.DataFrame | Mapping[str, Any],
        camera: Camera | None = None,
        embeddings: Embeddings | None = None,
    ) -> Self:
        """The scene of a valid `schema.DETECTIONS` table, or of its columns as arrays, in any row order.

        Without `camera`, the camera is still. Raises `InputError` for a frame with too many boxes.
        """
        (label, names), extras = label_codes(detections), extra_names(detections)
        return cls(
            name,
            frames,
            camera or Camera.still(len(frames)),
            embeddings or Embeddings.none(),
            np.asarray(detections["detection_id"], np.int64),
            frames.index(detections["frame"]).astype(np.int32),
            boxes_of(detections),
            np.asarray(detections["score"], np.float32),
            label,
            names,
            has_points(detections),
            {name: detections[name] for name in (*extras, "detection_id") if extras},
        ).ordered()

    def ordered(self) -> Self:
        """The same detections, sorted by frame and then by left edge."""
        per_frame = np.bincount(self.frame, minlength=1)
        if per_frame.max() > MAX_BOXES_PER_FRAME:
            raise InputError(
                f"{self.name}: frame {self.frames.number[per_frame.argmax()]} has {per_frame.max():,} boxes, "
                f"over the limit of {MAX_BOXES_PER_FRAME:,}; check the frame column, or drop weak boxes"
            )
        order = np.argsort(_frame_and_left(self.frame, self.boxes[:, 0].copy().view(np.int32)))
        _break_ties(order, self.frame, self.boxes, self.score, self.label, self.detection_id)
        return self.select(order)

    def select(self, rows: Ints) -> Self:
        """The scene with only these detections; the frames stay as they are."""
        return replace(
            self,
            detection_id=self.detection_id[rows],
            frame=self.frame[rows],
            boxes=self.boxes.take(rows, axis=0),
            score=self.score[rows],
            label=self.label[rows],
        )

    @cached_property
    def time(self) -> Floats:
        """(n,) seconds at which each detection was made."""
        return self.frames.time[self.frame]

    @cached_property
    def unit_score(self) -> Floats | None:
        """(n,) float32 the scores in 0..1; None if they do not rank the boxes."""
        return on_one_scale(self.score)

    @property
    def is_scored(self) -> bool:
        """Whether the scores rank the boxes."""
        return self.unit_score is not None

    @cached_property
    def confidence(self) -> Floats:
        """(n,) float32 `unit_score`, or else one value for all."""
        return np.full(len(self), UNSCORED, np.float32) if self.unit_score is None else self.unit_score

    @cached_property
    def frame_start(self) -> Ints:
        """(frames + 1,) offsets: frame k holds rows `frame_start[k]` up to `frame_start[k + 1]`."""
        return np.searchsorted(self.frame, np.arange(len(self.frames) + 1, dtype=np.int32))

    @cached_property
    def index(self) -> BoxIndex:
        """The boxes, laid out for searches within a frame."""
        return index_boxes(self.boxes, self.frame_start)

    @cached_property
    def next_sampled(self) -> Ints:
        """(frames,) the next frame of the same shot that the detector looked at, or -1."""
        sampled = np.flatnonzero(self.frames.sampled).astype(np.int32)
        shot = self.camera.shot[sampled]
        following = np.full(len(self.frames), -1, np.int32)
        following[sampled[:-1]] = np.where(shot[1:] == shot[:-1], sampled[1:], -1)
        return following

    def image_bounds(self) -> Floats:
        """Left, top, right and bottom of the image; where its size is unknown, of the boxes' extent."""
        if self.frames.size:
            return np.array([0, 0, *self.frames.size], np.float32)
        left, top, width, height = self.boxes.T
        right, bottom = (left + 0.9 * width).max(), (top + 0.9 * height).max()
        return np.array(
            [min(0, (left + width / 2).min()), min(0, (top + height / 2).min()), right, bottom], np.float32
        )

    def rows_of(self, detection_ids: Ints) -> Ints:
        """The row of each detection id, or -1 where the scene has none such."""
        return pd.Index(self.detection_id).get_indexer(pd.Index(detection_ids))


@dataclass(frozen=True, kw_only=True)
class ScaledScene(Scene):
    """A scene with the rulers that matching measures by; see `detections.scale`.

    Its `frames` are in matching time, and its `camera` includes any drift.
    A point has a box, whose top left corner it is.
    """

    scale: Floats  # (n,) float32, at least 1: motion is measured in so many box sizes
    spacing: Floats  # (n,) float32 pixels to the nearest other object of like size
    steady_run: Ints  # (n,) int32 shared by a fast object's boxes while its steps are alike; else -1
    unit_score: Floats | None = field()  # kept by any part, whose own scores may suggest another scale
    pace: float  # seconds of matching time in a true second
    true_frames: Frames
    held: "Held | None" = None  # only where the footage holds each picture for several frames
    bystanders: "Bystanders | None" = None  # only where some boxes do not go along with a drift

    def select(self, rows: Ints) -> Self:
        rulers = {name: getattr(self, name)[rows] for name in ("scale", "spacing", "steady_run")}
        unit_score = None if self.unit_score is None else self.unit_score[rows]
        return replace(super().select(rows), **rulers, unit_score=unit_score, held=None, bystanders=None)


class Held(NamedTuple):
    """What there is to match in a scene with held frames; see `detections.held_frames`."""

    scene: ScaledScene  # without them
    original: Ints  # (n,) the row that each box is a copy of, or its own; -1 for a stray in a held frame


class Bystanders(NamedTuple):
    """What stands beside a belt; see `detections.drift`."""

    scene: ScaledScene  # all the boxes, with the drift left in
    stands: Flags  # (n,)


def boxes_of(table: pd.DataFrame | Mapping[str, Any]) -> Floats:
    """(n, 4) float32 the left, top, width and height of a table's rows. A point is (x, y, 0, 0)."""
    columns = [np.asarray(table[name], np.float32) for name in geometry(table)]
    return np.stack(columns + [np.zeros_like(columns[0])] * (4 - len(columns)), axis=1)


def label_codes(table: pd.DataFrame | Mapping[str, Any]) -> tuple[Ints, tuple[str, ...]]:
    """Each row's `label` as a code into the names that occur, and those names in alphabetical order."""
    labels = table["label"]
    coded = labels if isinstance(labels, pd.Categorical) else pd.Categorical(labels)
    given = coded.categories.tolist()
    present = sorted(np.flatnonzero(np.bincount(coded.codes)), key=given.__getitem__)
    code = np.zeros(len(given), np.int32)
    code[present] = np.arange(len(present))
    return code.take(coded.codes), tuple(given[k] for k in present)


@kernel
def _frame_and_left(frame: Ints, left_bits: Ints) -> Ints:
    """One integer that sorts as (frame, left) does, since NumPy sorts a single key many times faster."""
    keys = np.empty(len(frame), np.int64)
    for row in range(len(frame)):
        bits = left_bits[row]
        keys[row] = (np.int64(frame[row]) << 32) + (bits if bits >= 0 else -(bits & 0x7FFFFFFF))
    return keys


@kernel
def _break_ties(order: Ints, frame: Ints, boxes: Floats, score: Floats, label: Ints, identity: Ints) -> None:
    """Finish `order` by insertion where boxes of one frame share their left edge."""
    for place in range(1, len(order)):
        while place > 0:
            a, b = order[place - 1], order[place]
            if boxes[a, 0] != boxes[b, 0] or frame[a] != frame[b]:
                break
            rank_a, rank_b = int(score[a] < score[b]), int(score[b] < score[a])
            key_a = (boxes[a, 1], boxes[a, 2], boxes[a, 3], rank_a, label[a], identity[a])
            if key_a <= (boxes[b, 1], boxes[b, 2], boxes[b, 3], rank_b, label[b], identity[b]):
                break
            order[place - 1], order[place] = b, a
            place -= 1
