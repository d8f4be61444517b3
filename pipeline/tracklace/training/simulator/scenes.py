"""Simulated worlds, and simulated detectors to look at them or at real labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.frames import Camera, Frames
from tracklace.training.labelled import LabelledScene, label_scene
from tracklace.training.simulator import animals, particles, people, roads
from tracklace.training.simulator.chance import log_uniform, pick
from tracklace.training.simulator.detection import detect, detect_by_the_book, detect_perfectly
from tracklace.training.simulator.detectors import DETECTORS, PERFECT, TEXTBOOK, draw_family, varied
from tracklace.training.simulator.world import World, draw_labels

# Frames a second, and how often each is drawn.
FRAME_RATES = {
    1: 0.5,
    2: 2,
    3: 1.5,
    5: 4,
    7: 7,
    10: 13,
    12: 4,
    15: 9,
    20: 9,
    25: 22,
    30: 22,
    50: 2,
    60: 3,
    120: 0.7,
    240: 0.5,
}
ANY_RATE = {5: 4, 12: 1, 25: 1, 30: 2, 60: 2, 240: 0.5}  # matching plays slower footage at the first
CLIP_FRAMES = (15, 300)  # of a world whose clock is the frame
CLIP_SECONDS = (10.0, 40.0)
SHORTEST_SECONDS = 8.0  # even a crowded clip outlasts the longest link
CLIP_BOXES = 9_000  # a crowded clip is cut towards this, so that many clips fit in a training set


class Kind(NamedTuple):
    """A kind of world, and how to draw one."""

    build: Callable[[Generator, Floats, int], World]
    share: float  # of the simulated boxes in a training set
    objects: tuple[int, int]  # at a time, in view or not
    lowest_fps: float | None  # below which nobody could follow the objects; None if the clock is the frame
    perfect_share: float = 0.0  # extra chance that the detections are the labels
    textbook_share: float = 0.0  # and of the rest, that their errors owe nothing to occlusion
    point_share: float = 0.03  # chance that a training clip gives only the centres


KINDS = {
    "walkers": Kind(people.walkers, 22, (5, 70), 1),
    "crowd": Kind(people.crowd, 12, (70, 260), 5),
    "strolling": Kind(roads.strolling, 7, (8, 45), 5),
    "pavement": Kind(roads.pavement, 5, (8, 60), 5),
    "dancers": Kind(people.dancers, 7, (3, 30), 10),
    "athletes": Kind(people.athletes, 7, (8, 24), 7),
    "traffic": Kind(roads.traffic, 7, (12, 70), 2),
    "driving": Kind(roads.driving, 7, (8, 50), 5),
    "insects": Kind(animals.insects, 26, (5, 70), 12, perfect_share=0.6),
    "fish": Kind(animals.fish, 10, (3, 50), 7, perfect_share=0.25),
    "particles": Kind(particles.particles, 12, (1, 150), None, 0.3, 0.8, point_share=0.4),
    "belt": Kind(particles.belt, 3, (3, 40), None, 0.15, 0.7, point_share=0.15),
    "cells": Kind(particles.cells, 9, (8, 150), None, 0.6, 0.4, point_share=0.35),
}


def simulate(
    rng: Generator,
    kind: str | None = None,
    *,
    detector: str | None = None,
    fps: float | None = None,
    seconds: float | None = None,
    objects: int | None = None,
) -> LabelledScene:
    """A scene named `simulated/<kind>`. What is not given is drawn; `detector` is as for `redetect`."""
    kind = kind or pick(rng, {name: each.share for name, each in KINDS.items()})
    build, _, object_range, lowest_fps, perfect_share, textbook_share, _ = KINDS[kind]
    objects = objects or round(log_uniform(rng, *object_range))
    if lowest_fps is None:
        fps = fps or pick(rng, ANY_RATE)
        seconds = seconds or min(log_uniform(rng, *CLIP_FRAMES), CLIP_BOXES / objects) / fps
    highest_fps = max(4 * CLIP_BOXES / SHORTEST_SECONDS / objects, 30)
    fps = fps or pick(
        rng, {rate: share for rate, share in FRAME_RATES.items() if (lowest_fps or 0) <= rate <= highest_fps}
    )
    seconds = seconds or clip_seconds(rng, objects * fps)
    frames = Frames.regular(max(round(seconds * fps), 2), fps)

    world = build(rng, frames.time, objects)
    labels = draw_labels(rng, world, frames.time)
    frames, family = (
        replace(frames, size=world.lens.size),
        detector or draw_family(rng, perfect_share, textbook_share),
    )
    return redetect(rng, f"simulated/{kind}", labels, frames, world.lens.camera(rng), family)


def redetect(
    rng: Generator,
    name: str,
    labels: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    detector: str | None = None,
) -> LabelledScene:
    """Look at labels with a detector: `PERFECT`, `TEXTBOOK`, a key of `DETECTORS`, or by default any.

    The labels are ordered by frame, and their frames and track ids count from 0.
    """
    family = detector or draw_family(rng)
    if family == PERFECT:
        scene = detect_perfectly(labels, frames, camera)
    elif family == TEXTBOOK:
        scene = detect_by_the_book(rng, labels, frames, camera)
    else:
        scene = detect(rng, varied(rng, DETECTORS[family]), labels, frames, camera)
    return label_scene(replace(scene, name=name), labels[labels["counts"] | labels["distractor"]])


def clip_seconds(rng: Generator, boxes_per_second: float) -> float:
    """A length for one training clip."""
    affordable = CLIP_BOXES / max(boxes_per_second, 1.0)
    return float(np.clip(affordable, SHORTEST_SECONDS, rng.uniform(*CLIP_SECONDS)))
