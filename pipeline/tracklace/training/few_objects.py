"""Clips with a few objects that the detector often loses, as in a video of one animal.

The mix is weighed by its boxes, so it has next to none of these.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from tracklace.training.augment import as_points, degraded
from tracklace.training.labelled import LabelledScene
from tracklace.training.mishaps import with_lapses
from tracklace.training.simulated_appearance import with_appearance
from tracklace.training.simulator import redetect
from tracklace.training.simulator.chance import log_uniform

COPIES = 3  # of each clip
OBJECTS, FEW_OBJECTS = (0.7, 5.0), 6  # in view at a time: to aim for, and at the most
POINT_SHARE = 0.15
FALTERING_SHARE = 0.65
LOST_SHARE, USUAL_LAPSE_SECONDS = (0.05, 0.9), (0.04, 2.0)  # of the time; less is lost, as lapses overlap
WITHOUT_FALSE_SHARE = 0.75  # of the faltering clips; false boxes would stand in for the lost object


def with_few_objects(clips: list[LabelledScene], seed: Sequence[int]) -> list[LabelledScene]:
    """The same clips, and copies of each with a few of its objects."""
    rng = np.random.default_rng(seed)
    copies = [few_of(rng, clip) for clip in clips * COPIES if clip.labels["counts"].any()]
    return clips + with_appearance([clip for clip in copies if len(clip.scene)], seed)


def has_many_objects(labelled: LabelledScene) -> bool:
    """Whether more objects are usually in view than `few_of` leaves."""
    return _in_view(labelled.labels[labelled.labels["counts"]]) > FEW_OBJECTS


def few_of(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Some of the objects, as a simulated detector finds them. In an open scene, they take turns."""
    scene, labels = labelled.scene, labelled.labels[labelled.labels["counts"]]
    tracks = rng.permutation(labels["track_id"].unique())
    count = max(round(len(tracks) * log_uniform(rng, *OBJECTS) / _in_view(labels)), 1)
    labels = labels[labels["track_id"].isin(tracks[:count])]
    labels = labels.assign(track_id=pd.factorize(labels["track_id"])[0])
    frames = replace(scene.frames, sampled=np.ones(len(scene.frames), bool))
    clip = redetect(rng, scene.name, labels, frames, scene.camera)
    if len(clip.scene) and rng.random() < FALTERING_SHARE:
        clip = _faltering(rng, clip)
    return (as_points if scene.is_points or rng.random() < POINT_SHARE else degraded)(rng, clip)


def _faltering(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    scene, usual = labelled.scene, log_uniform(rng, *USUAL_LAPSE_SECONDS)
    count = 1 + int(log_uniform(rng, *LOST_SHARE) * len(scene) / max(usual * scene.frames.fps, 1))
    clip = with_lapses(labelled, rng.integers(len(scene), size=count), rng.exponential(usual, count))
    return clip.only(clip.identity >= 0) if rng.random() < WITHOUT_FALSE_SHARE else clip


def _in_view(labels: pd.DataFrame) -> float:
    return len(labels) / max(labels["frame"].nunique(), 1)
