"""Rare events that no smooth motion explains: an object darts, or the recording loses frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.training.augment import closed_up
from tracklace.training.labelled import LabelledScene, label_boxes
from tracklace.training.shards import Shard
from tracklace.training.simulator.chance import log_uniform

DARTING_SHARE = 0.3  # of the closed scenes; in others, one that darts cannot be told from a newcomer
CLOSED_TURNOVER = 1.2  # the most objects that a closed scene has, for each that is usually in view
DART_SIZES = (0.7, 5.0)
LOSSY_SHARE = 0.04
LONGEST_LOSS_SECONDS = 0.3


def with_mishaps(shard: Shard, seed: Sequence[int]) -> list[LabelledScene]:
    """The shard's clips, some of them with darts or with lost frames."""
    rng, clips = np.random.default_rng(seed), shard()
    clips = [
        darting(rng, clip) if rng.random() < DARTING_SHARE and _is_closed(clip) else clip for clip in clips
    ]
    # Points cannot be matched to their labels again, as their boxes were.
    return [
        clip if clip.scene.is_points or rng.random() > LOSSY_SHARE else lossy(rng, clip) for clip in clips
    ]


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
    moved, labels = replace(scene, boxes=boxes).ordered(), labels.assign(left=truth[:, 0], top=truth[:, 1])
    return LabelledScene(moved, labels, labelled.identity[scene.rows_of(moved.detection_id)])


def lossy(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Runs of frames are lost, as by a network camera, so that everything jumps ahead at once."""
    frames = labelled.scene.frames
    longest = max(round(LONGEST_LOSS_SECONDS * frames.fps), 1)
    is_lost = np.zeros(len(frames), bool)
    for start in np.flatnonzero(rng.random(len(frames)) < log_uniform(rng, 0.02, 0.3) / longest):
        is_lost[start : start + rng.integers(longest) + 1] = True
    is_lost[[0, -1]] = False
    return closed_up(labelled, is_lost)


def _is_closed(labelled: LabelledScene) -> bool:
    labels = labelled.labels
    return 0 < labels["track_id"].nunique() <= CLOSED_TURNOVER * len(labels) / len(labelled.scene.frames)
