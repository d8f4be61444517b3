"""Videos with their labelled boxes, from labelled sequences or from the tracks of an output folder."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tracklace.analysis.metrics.classes import of_scored_classes
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.geometry.polygons import Polygon
from tracklace.outputs import Outputs
from tracklace.schema import BOX, has_points
from tracklace.settings import Settings
from tracklace.training.model_labels import sure_tracks
from tracklace.training.sets import is_output_folder, load_truth, sources_in, tracked_in
from tracklace.vision.video import probe

log = logging.getLogger(__name__)

MIN_VISIBILITY = 0.2  # a detector cannot learn to find what it cannot see

Arenas = tuple[Polygon, ...]  # only what lies within all of them is labelled
Recorded = Callable[[Outputs], tuple[Path | None, Arenas]]  # the pixels that a sequence was tracked in


class LabelledVideo(NamedTuple):
    """What a detector learns from."""

    pixels: Path
    frames: Frames
    objects: pd.DataFrame  # `frame` as an index of `frames`, `track_id`, `label`, and a box in the picture
    ignored: pd.DataFrame  # likewise: crowds and distractors, which are neither objects nor background
    arenas: Arenas = ()


def load_videos(paths: Sequence[Path], settings: Settings, recorded: Recorded) -> list[LabelledVideo]:
    """Every sequence that has pixels and boxes to learn. Raises `InputError` for a path that has none."""
    videos = []
    for path in paths:
        found = _tracked(path, recorded) if is_output_folder(path) else _labelled(path, settings)
        if not (usable := [video for video in found if len(video.objects)]):
            raise InputError(
                f"{path}: has no video with labelled boxes; put each one's labels in its gt/ folder, "
                "or give an output folder of `tracklace track`"
            )
        videos += usable
    return videos


def _labelled(path: Path, settings: Settings) -> Iterator[LabelledVideo]:
    for _, source in sources_in(path):
        if source.pixels and source.labels:
            frames = probe(source.pixels, settings.detect.fps or source.fps)
            labels = load_truth(source, settings, frames)
            _, labels = of_scored_classes(labels[:0], labels, settings.detect.classes)
            yield _video(source.pixels, frames, labels)
        else:
            log.warning(
                "%s is left out, as it has no %s", source.name, "labels" if source.pixels else "video"
            )


def _tracked(folder: Path, recorded: Recorded) -> Iterator[LabelledVideo]:
    for outputs in tracked_in(folder):
        pixels, arenas = recorded(outputs)
        if not pixels:
            log.warning("%s is left out, as it has no video", outputs.name)
            continue
        frames = outputs.frames()
        log.info("%s is model-labelled", outputs.name)
        yield _video(pixels, frames, sure_tracks(outputs.table("tracks"), frames))._replace(arenas=arenas)


def _video(pixels: Path, frames: Frames, labels: pd.DataFrame) -> LabelledVideo:
    if has_points(labels):
        raise InputError(f"{pixels}: is labelled with points; a detector needs boxes")
    assert frames.size is not None
    objects = labels[["track_id", "label"]].assign(frame=labels["frame"] - frames.first)
    for start, extent, limit in zip(BOX[:2], BOX[2:], frames.size, strict=True):
        objects[start] = labels[start].clip(0, limit)
        objects[extent] = (labels[start] + labels[extent]).clip(0, limit) - objects[start]
    is_seen = (objects[BOX[2:]].min(axis=1) >= 1) & frames.sampled[objects["frame"]]
    is_object = labels["counts"] & ~(labels["visibility"] < MIN_VISIBILITY)
    is_ignored = labels["distractor"]
    return LabelledVideo(pixels, frames, objects[is_seen & is_object], objects[is_seen & is_ignored])
