"""Clips whose detector has a quirk that none of the public ones has: its boxes tremble, or come twice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.training.augment import degraded, with_boxes, with_false_boxes, with_idle_scores
from tracklace.training.labelled import LabelledScene
from tracklace.training.simulator import redetect
from tracklace.training.simulator.chance import drift, log_uniform
from tracklace.training.simulator.detectors import PERFECT

REPEATING_SHARE, TREMBLING_SHARE, EXACT_SHARE = 0.12, 0.1, 0.25  # of the clips of boxes
JITTER, MEMORY_SAMPLES = (0.025, 0.2), (0.03, 2.5)  # in box sizes; and how long an error lasts
UNSCORED_JITTER = (0.06, 0.2)  # boxes without scores may be labels, which flicker less and are to stay
REPEATED_SHARE = (0.6, 1.0)  # of the objects; with fewer, two that walk together would look the same


def with_quirks(clips: list[LabelledScene], seed: Sequence[int]) -> list[LabelledScene]:
    """The clips, and copies of some with a quirk."""
    rng, copies = np.random.default_rng(seed), []
    for clip in [clip for clip in clips if not clip.scene.is_points and clip.labels["counts"].any()]:
        for quirk, share in ((repeating, REPEATING_SHARE), (trembling, TREMBLING_SHARE)):
            if rng.random() < share:
                copies.append(quirk(rng, clip))
        # Both ways, or the refiner would leave alone whatever has no misses, and not look at its jitter.
        if rng.random() < EXACT_SHARE and len((exact := _exact(rng, clip)).scene):
            copies += [exact, trembling(rng, with_idle_scores(rng, exact) if rng.random() < 0.6 else exact)]
    return clips + copies


def trembling(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """The boxes' centres, or sides, or both, are off by another amount in each frame."""
    scene = labelled.scene
    memory = log_uniform(rng, *MEMORY_SAMPLES) * scene.frames.sample_seconds
    errors = drift(rng, _owner(labelled), scene.time, memory, 4)
    errors *= np.exp(rng.choice([0, 0.6]) * rng.standard_normal((len(scene), 1)))  # with outliers
    shares = np.clip([1, rng.uniform(-0.5, 1.5)], 0, 1)  # of the centres, and of the sides
    if scene.is_scored:
        jitter = rng.permutation(shares) * log_uniform(rng, *JITTER)
    else:
        jitter = shares * log_uniform(rng, *UNSCORED_JITTER)
    return with_boxes(labelled, _off_by(scene.boxes, errors * np.repeat(jitter, 2)))


def repeating(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Most objects have further boxes that are nearly as sure, as from two detectors or no suppression."""
    scene, owner = labelled.scene, _owner(labelled)
    is_repeated = (rng.random(owner.max() + 1) < rng.uniform(*REPEATED_SHARE))[owner]
    rows, layers = np.flatnonzero(is_repeated), rng.choice([1, 1, 2, 4])
    like, series = np.tile(rows, layers), np.add.outer(np.arange(layers), owner[rows] * layers).ravel()
    lasting = drift(rng, series, scene.time[like], log_uniform(rng, 0.1, 20), 4)
    fresh = rng.standard_normal(lasting.shape)
    errors = lasting * log_uniform(rng, 0.04, 0.12) + fresh * log_uniform(rng, 0.01, 0.06)
    score = scene.confidence[like] * rng.uniform(rng.uniform(0.5, 0.95), 1, len(like))
    return with_false_boxes(labelled, like, _off_by(scene.boxes[like], errors), score)


def _exact(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    scene = labelled.scene
    frames = replace(scene.frames, sampled=np.ones(len(scene.frames), bool))
    return degraded(rng, redetect(rng, scene.name, labelled.labels, frames, scene.camera, PERFECT))


def _owner(labelled: LabelledScene) -> Ints:
    """(n,) a number from 1 for each object, and 0 for all other boxes."""
    return labelled.identity.clip(min=-1) + 1


def _off_by(boxes: Floats, errors: Floats) -> Floats:
    """With the centres moved by so many box sizes, and the sides' logarithms by so much."""
    sides = boxes[:, 2:] * np.exp(errors[:, 2:].clip(-1, 1))
    return np.hstack([boxes[:, :2] + (errors[:, :2] + 0.5) * boxes[:, 2:] - sides / 2, sides])
