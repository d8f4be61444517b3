"""What the usual mix lacks: darts, beating wings, lapses of the detector and lost frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.schema import BOX
from tracklace.training.augment import closed_up
from tracklace.training.labelled import LabelledScene, label_boxes
from tracklace.training.simulator.chance import log_uniform

DARTING_SHARE = 0.3  # of the closed scenes; in others, one that darts cannot be told from a newcomer
CLOSED_TURNOVER = 1.2  # the most objects that a closed scene has, for each that is usually in view
DART_SIZES = (0.7, 5.0)
LAPSING_SHARE, LAPSE_SECONDS = 0.6, (0.2, 4.5)  # of the closed scenes with few false boxes
FEW_FALSE = 0.05  # of the boxes; more would stand in for the lost object, and be called false
FLAPPING_SHARE = 0.04
LOSSY_SHARE = 0.04
LONGEST_LOSS_SECONDS = 0.3


def with_mishaps(clips: list[LabelledScene], seed: Sequence[int]) -> list[LabelledScene]:
    """The same clips, some of them with mishaps."""
    rng = np.random.default_rng(seed)
    for mishap, share, suits in (
        (darting, DARTING_SHARE, _is_closed),
        (flapping, FLAPPING_SHARE, _has_boxes),
        (lossy, LOSSY_SHARE, _has_boxes),  # points cannot be matched to their labels again
        (lapsing, LAPSING_SHARE, lambda clip: _is_closed(clip) and np.mean(clip.identity < 0) < FEW_FALSE),
    ):
        clips = [mishap(rng, clip) if rng.random() < share and suits(clip) else clip for clip in clips]
    return [clip for clip in clips if len(clip.scene)]


def darting(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Now and then an object leaps aside between two frames, and goes on from there as it would have."""
    scene, labels = labelled.scene, labelled.labels
    boxes, truth = scene.boxes.copy(), label_boxes(labels)
    track, frame = labels["track_id"].to_numpy(), labels["frame"].to_numpy() - scene.frames.first
    for label in rng.integers(len(labels), size=1 + int(log_uniform(rng, 0.1, 2) * (track.max() + 1))):
        size, angle = np.sqrt(truth[label, 2:].prod()), rng.uniform(0, 2 * np.pi)
        leap = log_uniform(rng, *DART_SIZES) * size * np.array([np.cos(angle), np.sin(angle)])
        truth[(track == track[label]) & (frame >= frame[label]), :2] += leap
        boxes[(labelled.identity == track[label]) & (scene.frame >= frame[label]), :2] += leap
    return _with_boxes(labelled, boxes, truth)


def flapping(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Each box's sides beat within a few frames, as a bird's do, or those of something that tumbles."""
    scene, labels = labelled.scene, labelled.labels
    track, frame = labels["track_id"].to_numpy(), labels["frame"].to_numpy() - scene.frames.first
    beat = log_uniform(rng, 0.4, np.pi) * rng.uniform(0.8, 1.2, track.max() + 1)  # radians a frame
    phase = rng.uniform(0, 2 * np.pi, len(beat))
    depth = rng.uniform(0.15, 0.75) * rng.permutation([1, rng.uniform(-1, 0.3)])

    def beating(boxes: Floats, owner: Ints, frame: Ints) -> Floats:
        swing = np.sin(beat[owner.clip(0)] * frame + phase[owner.clip(0)]) * (owner >= 0)
        growth = boxes[:, 2:] * np.expm1(np.outer(swing, depth))
        return np.asarray(boxes + np.hstack([-growth / 2, growth]), np.float32)

    found = beating(scene.boxes, labelled.identity, scene.frame)
    return _with_boxes(labelled, found, beating(label_boxes(labels), track, frame))


def lapsing(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Now and then the detector loses an object in plain view for a while, however good it is otherwise."""
    count = 1 + int(log_uniform(rng, 0.1, 2) * labelled.labels["track_id"].nunique())
    rows = rng.integers(len(labelled.scene), size=count)
    return with_lapses(labelled, rows, [log_uniform(rng, *LAPSE_SECONDS) for _ in rows])


def with_lapses(labelled: LabelledScene, rows: Ints, seconds: Iterable[float]) -> LabelledScene:
    """The object of each of these boxes is lost from then on, for so many seconds."""
    time, identity = labelled.scene.time, labelled.identity
    is_lost = np.zeros(len(time), bool)
    for row, lapse in zip(rows, seconds, strict=True):
        is_lost |= (identity == identity[row]) & (time >= time[row]) & (time - time[row] < lapse)
    return labelled.only(~is_lost | (identity < 0))


def lossy(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Runs of frames are lost, as by a network camera, so that everything jumps ahead at once."""
    frames = labelled.scene.frames
    longest = max(round(LONGEST_LOSS_SECONDS * frames.fps), 1)
    is_lost = np.zeros(len(frames), bool)
    for start in np.flatnonzero(rng.random(len(frames)) < log_uniform(rng, 0.02, 0.3) / longest):
        is_lost[start : start + rng.integers(longest) + 1] = True
    is_lost[[0, -1]] = False
    return closed_up(labelled, is_lost)


def _with_boxes(labelled: LabelledScene, boxes: Floats, truth: Floats) -> LabelledScene:
    moved = replace(labelled.scene, boxes=boxes).ordered()
    labels = labelled.labels.assign(**dict(zip(BOX, truth.T, strict=True)))
    return LabelledScene(moved, labels, labelled.identity[labelled.scene.rows_of(moved.detection_id)])


def _has_boxes(labelled: LabelledScene) -> bool:
    return len(labelled.labels) > 0 and not labelled.scene.is_points


def _is_closed(labelled: LabelledScene) -> bool:
    labels = labelled.labels
    return 0 < labels["track_id"].nunique() <= CLOSED_TURNOVER * len(labels) / len(labelled.scene.frames)
