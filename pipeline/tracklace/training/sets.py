"""Labelled sequences on disk, read for training."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace import formats
from tracklace.analysis.metrics.distances import match_distances
from tracklace.camera.source import camera_motion
from tracklace.errors import InputError
from tracklace.formats.discovery import discover
from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.schema import DETECTIONS, POINT, has_points
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.training.labelled import LabelledScene, label_scene
from tracklace.vision.video import probe
from tracklace.vision.whole_video import camera_of_video, embed_video

log = logging.getLogger(__name__)


def load_sets(set_dirs: Sequence[Path], settings: Settings) -> list[LabelledScene]:
    """Every labelled sequence, whole, named `<set>/<sequence>`. One without detections has an empty scene.

    One with detections and pixels is embedded, unless it brings its own vectors.
    Each path is a sequence, a set of them, or a folder of sets. Raises `InputError` if one holds no labels.
    """
    sequences = []
    for path in map(Path, set_dirs):
        found = [(folder, source) for folder in _sets_in(path) for source in discover([folder])]
        for _, source in found:
            source.check()
        loaded = [_load(folder, source, settings) for folder, source in found if source.labels is not None]
        loaded = [sequence for sequence in loaded if sequence.labels["counts"].any()]
        if not loaded:
            raise InputError(f"{path}: has no labels to train on; put each sequence's in its gt/ folder")
        if len(loaded) < len(found):
            log.warning("%s: left out %d sequences that have no labels", path, len(found) - len(loaded))
        sequences += loaded
    return sequences


def _sets_in(path: Path) -> list[Path]:
    return sorted({labels.parents[1] for labels in path.glob("*/*/gt")}) or [path]


def _load(folder: Path, source: Source, settings: Settings) -> LabelledScene:
    folder = folder.resolve()
    set_name = folder.parent.name if source.name in (folder.name, folder.stem) else folder.name
    name, video = f"{set_name}/{source.name}", _video(source, settings)
    if source.detections is None:  # the labels then say what the frames are
        frames = formats.load_detections(replace(source, detections=source.labels), settings.detect, video)[0]
        detections: pd.DataFrame = DETECTIONS.empty_table().to_pandas()
    else:
        frames, detections = formats.load_detections(source, settings.detect, video)
    scene = Scene.assemble(name, frames, detections, embeddings=formats.load_embeddings(source, detections))
    labels = formats.load_labels(source, settings.detect, frames)
    if has_points(labels):
        labels, scene = (
            _as_squares(labels, settings),
            replace(scene, is_points=scene.is_points or not len(scene)),
        )
    pixels, warps = source.pixels if len(scene) else None, source.warps
    camera = camera_motion(
        scene,
        settings.camera,
        from_pixels=partial(camera_of_video, pixels, frames, detections, settings.camera) if pixels else None,
        from_warps=partial(formats.load_warps, warps, frames) if warps else None,
    )
    scene = replace(scene, camera=camera)
    if pixels and not len(scene.embeddings.detection_id):
        scene = replace(scene, embeddings=embed_video(pixels, scene, settings.embed))
    return label_scene(scene, labels)


def _as_squares(labels: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Labelled points as squares, since training tells which detection is which object by overlap."""
    side = np.median(match_distances(labels, settings.evaluate.match_distance_pixels))
    corners = labels[POINT] - side / 2
    return labels.drop(columns=POINT).assign(left=corners["x"], top=corners["y"], width=side, height=side)


def _video(source: Source, settings: Settings) -> Frames | None:
    if source.pixels is None:
        return None
    return probe(source.pixels, settings.detect.fps or source.fps)
