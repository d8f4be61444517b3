"""Labelled sequences on disk, read for training."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace import formats
from tracklace.camera.source import camera_motion
from tracklace.errors import InputError
from tracklace.formats.discovery import discover
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.scene import Scene
from tracklace.schema import DETECTIONS
from tracklace.settings import Settings
from tracklace.settings.camera import CameraSettings
from tracklace.settings.embed import EmbedSettings
from tracklace.sources import Source
from tracklace.training.labelled import LabelledScene, label_scene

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
    pixels, warps = source.pixels if len(scene) else None, source.warps
    camera = camera_motion(
        scene,
        settings.camera,
        from_pixels=partial(_camera_from_pixels, pixels, frames, detections, settings.camera)
        if pixels
        else None,
        from_warps=partial(formats.load_warps, warps, frames) if warps else None,
    )
    scene = replace(scene, camera=camera)
    if pixels and not len(scene.embeddings.detection_id):
        scene = replace(scene, embeddings=_embeddings(pixels, scene, settings.embed))
    return label_scene(scene, labels)


def _camera_from_pixels(
    pixels: Path, frames: Frames, detections: pd.DataFrame, settings: CameraSettings
) -> Camera:
    from tracklace.vision.camera import camera_chunk
    from tracklace.vision.video import chunks

    parts = [camera_chunk(pixels, frames, each, detections, settings) for each in chunks(frames)]
    return Camera(np.concatenate([part.warp for part in parts]), np.concatenate([part.cut for part in parts]))


def _embeddings(pixels: Path, scene: Scene, settings: EmbedSettings) -> Embeddings:
    from tracklace.vision.embed import embed_chunk
    from tracklace.vision.video import chunks

    parts = [embed_chunk(pixels, scene, each, settings) for each in chunks(scene.frames)]
    parts = [part for part in parts if len(part.detection_id)] or [Embeddings.none()]
    ids, vectors = [part.detection_id for part in parts], [part.vector for part in parts]
    return Embeddings(np.concatenate(ids), np.concatenate(vectors))


def _video(source: Source, settings: Settings) -> Frames | None:
    if source.pixels is None:
        return None
    from tracklace.vision.video import probe

    return probe(source.pixels, settings.detect.fps or source.fps)
