"""Turn labels, real or simulated, into what a detector would have reported."""

from dataclasses import dataclass
from math import gamma, pi
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.random import Generator

from tracklace.arrays import Flags, Floats, Ints
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.geometry.boxes import box_at, iou
from tracklace.kernels.compiler import kernel
from tracklace.scene import Scene
from tracklace.schema import DEFAULT_LABEL
from tracklace.training.labelled import label_boxes
from tracklace.training.simulator.chance import drift, log_uniform
from tracklace.training.simulator.detectors import EVIDENCE, VISIBILITY, Detector
from tracklace.training.simulator.occlusion import clip_boxes, in_sight, visibility_of
from tracklace.training.simulator.phantoms import phantoms

# Real errors decay on two time scales; the slow one holds about a third of what is not new in each frame.
FAST_SECONDS, SLOW_SECONDS, SLOW_SHARE = 0.2, 2.5, 0.33
SLOPPINESS = 0.35  # log of the growth in box error as evidence falls by one: weak boxes fit badly
PIXEL_JITTER = 0.25
DUPLICATE_JITTER = (0.24, 0.13)  # of the side edges, and of the top and bottom, in box sizes


@dataclass(frozen=True)
class _Objects:
    """The labels that a detector can respond to, ordered by frame."""

    frame: Ints
    time: Floats
    track: Ints
    boxes: Floats
    visibility: Floats
    visible: Floats  # (n, 4) the box around the part in sight
    cover: Ints  # row of the object in front, or the object's own


def detect(rng: Generator, detector: Detector, labels: pd.DataFrame, frames: Frames, camera: Camera) -> Scene:
    """Imitate `detector` on labels that are ordered by frame, with frames and track ids counted from 0."""
    objects = _objects(labels, frames)
    parts = [
        _findings(rng, detector, objects),
        _duplicates(rng, detector, objects),
        phantoms(rng, detector, objects.frame, objects.boxes, frames.time, camera),
    ]
    frame, boxes, evidence = map(np.concatenate, zip(*parts, strict=True))
    if frames.size is not None:
        inside = clip_boxes(boxes, frames.size)
        labels_clipped = np.abs(clip_boxes(objects.boxes, frames.size) - objects.boxes).max(initial=0) < 3
        evidence[inside[:, 2:].min(axis=1) < 2] = -1
        if rng.random() < (max(detector.clipped, 0.7) if labels_clipped else detector.clipped):
            boxes = inside
    score = np.interp(evidence, EVIDENCE, detector.scores)
    rows = np.flatnonzero(
        (evidence > 0) & (score >= detector.score_floors[0]) & (boxes[:, 2:].min(axis=1) >= 2)
    )
    rows = rows[np.lexsort((-evidence[rows], frame[rows]))]
    rows = rows[_unsuppressed(frame[rows], boxes[rows], detector.nms_iou)]
    return _scene(frames, camera, frame[rows], boxes[rows], score[rows])


def detect_perfectly(labels: pd.DataFrame, frames: Frames, camera: Camera) -> Scene:
    """Every label that counts, as a detection with a score of 1."""
    labels = labels[labels["counts"]]
    return _scene(frames, camera, labels["frame"].to_numpy(), label_boxes(labels), np.ones(len(labels)))


def detect_by_the_book(rng: Generator, labels: pd.DataFrame, frames: Frames, camera: Camera) -> Scene:
    """The labels with white noise or none, missed at random, among boxes scattered at random."""
    labels = labels[labels["counts"]]
    frame, boxes = labels["frame"].to_numpy(), label_boxes(labels)
    memory = log_uniform(rng, 0.03, 100) / frames.fps
    luck = drift(rng, labels["track_id"].to_numpy(), frames.time[frame], memory)[:, 0]
    found = np.flatnonzero(luck > NormalDist().inv_cdf(log_uniform(rng, 0.01, 0.25)))
    clutter = rng.integers(max(len(frame), 1), size=int(len(frame) * rng.choice([0, 0, 0.01, 0.05, 0.15])))
    frame = np.concatenate([frame[found], rng.integers(len(frames), size=len(clutter))])
    boxes = boxes[np.concatenate([found, clutter])]
    noise = rng.choice([0, log_uniform(rng, 0.01, 0.08)], p=[0.3, 0.7]) * rng.standard_normal(boxes.shape)
    boxes = np.column_stack([boxes[:, :2] + noise[:, :2] * boxes[:, 2:], boxes[:, 2:] * np.exp(noise[:, 2:])])
    lowest = rng.choice([1.0, 0.8, 0.6, 0.4])
    score = np.concatenate([rng.uniform(lowest, 1, len(found)), rng.uniform(0.1, 0.7, len(clutter))])
    return _scene(frames, camera, frame, boxes, score)


def _objects(labels: pd.DataFrame, frames: Frames) -> _Objects:
    boxes, frame = label_boxes(labels), labels["frame"].to_numpy(np.int64)
    visibility = visibility_of(labels)
    # What shows more, or else stands lower, is in front.
    depth = -(visibility + 1e-5 * (boxes[:, 1] + boxes[:, 3]))
    _, visible, cover = in_sight(boxes, depth, np.searchsorted(frame, np.arange(len(frames) + 1)))
    real = (labels["counts"] | labels["distractor"]).to_numpy()
    cover = np.where((cover >= 0) & real[cover], cover, np.arange(len(cover)))
    cover = (np.cumsum(real) - 1)[cover[real]]
    track = labels["track_id"].to_numpy(np.int64)[real]
    return _Objects(
        frame[real], frames.time[frame[real]], track, boxes[real], visibility[real], visible[real], cover
    )


def _findings(rng: Generator, detector: Detector, objects: _Objects) -> tuple[Ints, Floats, Floats]:
    """The frame, box and evidence of each object's own detection."""
    luck = _errors(rng, objects.track, objects.time, detector.flicker / 4, 1, 0.7)[:, 0]
    size = np.log2(objects.boxes[:, 2:].prod(axis=1)) / 2
    small = np.maximum(np.median(size) - size, 0) if len(size) else size
    in_view = np.interp(objects.visibility, VISIBILITY, detector.evidence)
    evidence = in_view - detector.small_penalty * small + luck

    retreat, affinity, owner = drift(rng, objects.track, objects.time, 0.5, 3).T
    shrink = np.clip(detector.shrink * (1 + 0.7 * retreat), -0.3, 1)
    boxes = objects.boxes + shrink[:, None] * (objects.visible - objects.boxes)
    _merge(boxes, evidence, objects.boxes, objects.cover, detector.merge_iou + 0.1 * affinity, owner.copy())

    hidden = 1 + (detector.hidden_jitter - 1) * (1 - objects.visibility)
    scale = hidden * np.exp(0.25 * small - SLOPPINESS * luck - SLOPPINESS**2)
    errors = _errors(rng, objects.track, objects.time, detector.flicker, 4, SLOW_SHARE)
    errors = _heavy_tailed(errors, detector.tail)
    boxes = _displaced(boxes, errors * scale[:, None] * np.tile(detector.jitter, 2))
    return objects.frame, boxes + PIXEL_JITTER * rng.standard_normal(boxes.shape, np.float32), evidence


def _duplicates(rng: Generator, detector: Detector, objects: _Objects) -> tuple[Ints, Floats, Floats]:
    """Bursts of loose boxes on an object or between it and the one in front, mostly when half hidden."""
    layers = 1 + int(3 * detector.duplicates)
    excess = _errors(rng, objects.track, objects.time, detector.flicker, layers, SLOW_SHARE)
    excess += NormalDist().inv_cdf(detector.duplicates / layers)
    excess += np.interp(objects.visibility, (0, 0.4, 1), (-0.2, 0.45, -0.3))[:, None]
    rows, layer = np.nonzero(excess > 0)
    errors = _errors(
        rng, objects.track[rows] * layers + layer, objects.time[rows], detector.flicker / 4, 5, 0.85
    )
    between = np.clip(0.3 + 0.3 * errors[:, 4:], 0, 0.7)
    boxes = objects.boxes[rows] + between * (objects.boxes[objects.cover[rows]] - objects.boxes[rows])
    boxes = _displaced(boxes, errors[:, :4] * np.tile(DUPLICATE_JITTER, 2) * log_uniform(rng, 0.75, 1.3))
    return objects.frame[rows], boxes, excess[rows, layer] * 2 * detector.false_evidence


def _errors(
    rng: Generator, track: Ints, time: Floats, flicker: float, channels: int, slow_share: float
) -> Floats:
    """(n, channels) unit normal noise, of which `flicker` is white and the rest is remembered."""
    white = rng.standard_normal((len(track), channels), np.float32)
    fast, slow = (drift(rng, track, time, seconds, channels) for seconds in (FAST_SECONDS, SLOW_SECONDS))
    remembered = (1 - slow_share) ** 0.5 * fast + slow_share**0.5 * slow
    return np.asarray(flicker**0.5 * white + (1 - flicker) ** 0.5 * remembered)


def _heavy_tailed(normal: Floats, tail: float) -> Floats:
    """Raise unit normal numbers to the power 1 + `tail`, keeping their signs and their variance."""
    variance = 2 ** (1 + tail) * gamma(1.5 + tail) / pi**0.5
    return np.asarray(normal * np.abs(normal) ** tail / variance**0.5)


def _displaced(boxes: Floats, errors: Floats) -> Floats:
    """Move the left, top, right and bottom edges by (n, 4) `errors`, in box sizes."""
    size = boxes[:, 2:] * np.exp(np.clip(errors[:, 2:] - errors[:, :2], -1, 1))
    centre = boxes[:, :2] + boxes[:, 2:] * (1 + errors[:, :2] + errors[:, 2:]) / 2
    return np.hstack([centre - size / 2, size]).astype(np.float32)


def _scene(frames: Frames, camera: Camera, frame: Ints, boxes: Floats, score: Floats) -> Scene:
    return Scene(
        "simulated",
        frames,
        camera,
        Embeddings.none(),
        np.arange(len(frame)),
        frame.astype(np.int32),
        boxes.astype(np.float32),
        score.astype(np.float32),
        np.zeros(len(frame), np.int32),
        (DEFAULT_LABEL,),
    ).ordered()


@kernel
def _merge(
    boxes: Floats, evidence: Floats, truth: Floats, cover: Ints, merge_iou: Floats, owner: Floats
) -> None:
    """Where two objects overlap enough, the front one's box spans both, and glides as `owner` drifts."""
    for row, front in enumerate(cover):
        excess = iou(box_at(truth, row), box_at(truth, front)) - merge_iou[row]
        if front == row or excess < -0.15:
            continue
        fused = min(1 + excess / 0.15, 1.0)  # sets in gradually
        toward = fused / (1 + np.exp(1.0 - 1.5 * owner[row]))
        outward = np.sqrt(toward * fused)  # it grows before it lets go
        for axis in range(2):
            start, end = boxes[front, axis], boxes[front, axis] + boxes[front, axis + 2]
            to_start, to_end = truth[row, axis] - start, truth[row, axis] + truth[row, axis + 2] - end
            start += to_start * (toward if to_start > 0 else outward)
            end += to_end * (toward if to_end < 0 else outward)
            boxes[front, axis], boxes[front, axis + 2] = start, max(end - start, 1.0)
        evidence[row] -= 1.2 * fused**3
        evidence[front] -= 0.3 * fused


@kernel
def _unsuppressed(frame: Ints, boxes: Floats, nms_iou: float) -> Flags:
    """Greedy non-maximum suppression of boxes that are ordered by frame, and then from strong to weak."""
    kept = np.ones(len(frame), np.bool_)
    for row in range(len(frame)):
        other = row + 1
        while kept[row] and other < len(frame) and frame[other] == frame[row]:
            kept[other] &= iou(box_at(boxes, row), box_at(boxes, other)) <= nms_iou
            other += 1
    return kept
