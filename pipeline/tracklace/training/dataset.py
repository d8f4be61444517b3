"""The mix of real, redetected and simulated clips that a model is trained on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from tqdm import tqdm

from tracklace.detections.scale import pace_of
from tracklace.settings import Settings
from tracklace.training import augment
from tracklace.training.labelled import LabelledScene, labelled_span
from tracklace.training.sets import load_sets
from tracklace.training.simulator import KINDS, clip_seconds, redetect, simulate
from tracklace.training.simulator.detectors import draw_family
from tracklace.training.simulator.scenes import CLIP_SECONDS

DEFAULT_BOXES = 1_500_000
SIMULATED_SHARE = 0.44
REDETECTED_SHARE = 0.55  # of the rest, where there are real detections too
PLAIN_SHARE = 0.3  # of the clips with real detections: left exactly as they came
SHRUNK_SHARE, POINT_SHARE = 0.08, 0.07  # of the redetected clips
LEAST_CLIP_COST = 200  # boxes, so that a source of empty clips does not keep its turn for ever


class _Supply(NamedTuple):
    """A source of clips, and the share of all boxes that it should give."""

    draw: Callable[[Generator], LabelledScene]
    share: float


def training_scenes(
    set_dirs: Sequence[Path],
    seed: int,
    *,
    boxes: int = DEFAULT_BOXES,
    simulated_share: float = SIMULATED_SHARE,
    settings: Settings | None = None,
) -> list[LabelledScene]:
    """Read labelled sequences, and mix them with simulated ones. See `load_sets` and `mix_scenes`."""
    sequences = load_sets(set_dirs, settings or Settings())
    return mix_scenes(sequences, seed, boxes=boxes, simulated_share=simulated_share)


def mix_scenes(
    sequences: Sequence[LabelledScene],
    seed: int,
    *,
    boxes: int = DEFAULT_BOXES,
    simulated_share: float = SIMULATED_SHARE,
    redetected_share: float = REDETECTED_SHARE,
) -> list[LabelledScene]:
    """Shuffled clips with about `boxes` detections in all; without `sequences`, all of them simulated.

    A clip is named `real/<set>/<sequence>`, `redetected/<set>/<sequence>` or `simulated/<kind>`.
    """
    sequences = [part for each in sequences if len(each.labels) for part in _busy_parts(_prepared(each))]
    real = _balanced(_real_clip, sequences, [len(each.scene) for each in sequences], "real")
    label_counts = [int(each.labels["counts"].sum()) for each in sequences]
    redetected = _balanced(_redetected_clip, sequences, label_counts, "redetected")
    simulated = [_Supply(partial(_simulated_clip, name), kind.share) for name, kind in KINDS.items()]
    rest = 1 - simulated_share
    supplies = [
        *_scaled(real, rest * (1 - redetected_share)),
        *_scaled(redetected, rest * redetected_share if real else rest),
        *_scaled(simulated, simulated_share if redetected else 1.0),
    ]
    return _draw(np.random.default_rng(seed), supplies, boxes)


def _prepared(sequence: LabelledScene) -> LabelledScene:
    """On the matching clock, or a clip of some seconds would be two frames of a time lapse."""
    frames = sequence.scene.frames
    scene = replace(sequence.scene, frames=replace(frames, time=frames.time * pace_of(frames)))
    # Without the labels' `attrs`, which only scoring needs and pandas copies at every step.
    return replace(sequence, scene=scene, labels=pd.DataFrame(sequence.labels))


def _busy_parts(sequence: LabelledScene) -> list[LabelledScene]:
    """Cut wherever a whole clip could miss every label, as most would between a camera trap's visits."""
    frames = sequence.scene.frames
    labelled = np.unique(sequence.labels["frame"]) - frames.first
    cuts = np.flatnonzero(np.diff(frames.time[labelled]) > CLIP_SECONDS[1]) + 1
    parts = (augment.excerpt(sequence, range(part[0], part[-1] + 1)) for part in np.split(labelled, cuts))
    return list(parts) if len(cuts) else [sequence]


def _draw(rng: Generator, supplies: list[_Supply], boxes: int) -> list[LabelledScene]:
    """Draw at random, in proportion to the boxes that each supply still owes."""
    owed = np.array([supply.share for supply in supplies])
    owed *= boxes / owed.sum()
    clips = []
    with tqdm(
        total=boxes, desc="making clips", unit="box", unit_scale=True, disable=None, leave=False
    ) as bar:
        while owed.sum() > 0:
            debts = np.maximum(owed, 0)
            turn = rng.choice(len(supplies), p=debts / debts.sum())
            clip = supplies[turn].draw(rng)
            owed[turn] -= max(len(clip.scene), LEAST_CLIP_COST)
            if len(clip.scene) and len(clip.scene.frames) > 1:
                clips.append(clip)
                bar.update(len(clip.scene))
    return [clips[index] for index in rng.permutation(len(clips))]


def _balanced(
    make: Callable[[Generator, LabelledScene], LabelledScene],
    sequences: Sequence[LabelledScene],
    sizes: list[int],
    origin: str,
) -> list[_Supply]:
    """A supply for each set. Square roots keep a crowded sequence or a large set from drowning the rest."""
    sets = defaultdict(list)
    for sequence, size in zip(sequences, sizes, strict=True):
        name = f"{origin}/{sequence.scene.name}"
        if size:
            named = replace(sequence, scene=replace(sequence.scene, name=name))
            sets[name.rpartition("/")[0]].append((named, np.sqrt(size)))

    def draw(members: list[tuple[LabelledScene, float]], rng: Generator) -> LabelledScene:
        weights = np.array([weight for _, weight in members])
        return make(rng, members[rng.choice(len(members), p=weights / weights.sum())][0])

    return [
        _Supply(partial(draw, members), np.sqrt(sum(weight for _, weight in members)))
        for members in sets.values()
    ]


def _scaled(supplies: list[_Supply], share: float) -> list[_Supply]:
    total = sum(supply.share for supply in supplies)
    return [_Supply(draw, share * own / total) for draw, own in supplies if own > 0]


def _real_clip(rng: Generator, sequence: LabelledScene) -> LabelledScene:
    if rng.random() < PLAIN_SHARE:
        return _stretch(rng, sequence, stride=1)
    clip = _stretch(rng, sequence, augment.draw_stride(rng, sequence.scene.frames.fps))
    return augment.degraded(rng, augment.mirrored_or_retimed(rng, clip))


def _redetected_clip(rng: Generator, sequence: LabelledScene) -> LabelledScene:
    clip = augment.mirrored_or_retimed(
        rng, _stretch(rng, sequence, augment.draw_stride(rng, sequence.scene.frames.fps))
    )
    frames = replace(clip.scene.frames, sampled=np.ones(len(clip.scene.frames), bool))
    labels = augment.shrunk(rng, clip.labels) if rng.random() < SHRUNK_SHARE else clip.labels
    if clip.scene.is_points or rng.random() < POINT_SHARE:
        clip = redetect(rng, clip.scene.name, labels, frames, clip.scene.camera, draw_family(rng, 0.5, 0.7))
        return augment.as_points(rng, clip)
    return augment.degraded(rng, redetect(rng, clip.scene.name, labels, frames, clip.scene.camera))


def _simulated_clip(kind: str, rng: Generator) -> LabelledScene:
    clip = simulate(rng, kind)
    if KINDS[kind].lowest_fps and rng.random() < SHRUNK_SHARE / 2:
        scene = clip.scene
        clip = redetect(rng, scene.name, augment.shrunk(rng, clip.labels), scene.frames, scene.camera)
    return (augment.as_points if rng.random() < KINDS[kind].point_share else augment.degraded)(rng, clip)


def _stretch(rng: Generator, sequence: LabelledScene, stride: int) -> LabelledScene:
    """A random part of what is labelled, as long as its crowding allows."""
    span = labelled_span(sequence.labels, sequence.scene.frames.first)
    count, fps = len(span), sequence.scene.frames.fps
    boxes_per_frame = max(
        len(sequence.scene) / len(sequence.scene.frames), sequence.labels["counts"].sum() / count
    )
    length = min(max(round(clip_seconds(rng, boxes_per_frame * fps / stride) * fps), 2), count)
    start = span.start + int(rng.integers(count - length + 1))
    return augment.excerpt(
        sequence, range(start + int(rng.integers(min(stride, length))), start + length, stride)
    )
