"""Labelled sequences on disk, read for training."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tracklace import formats
from tracklace.errors import InputError
from tracklace.formats.discovery import discover
from tracklace.frames import Frames
from tracklace.graph.box_camera import camera_from_boxes
from tracklace.scene import Scene
from tracklace.schema import DETECTIONS
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.training.labelled import LabelledScene, label_scene

log = logging.getLogger(__name__)


def load_sets(set_dirs: Sequence[Path], settings: Settings) -> list[LabelledScene]:
    """Every labelled sequence, whole, named `<set>/<sequence>`. One without detections has an empty scene.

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
    camera = formats.load_warps(source.warps, frames) if source.warps else camera_from_boxes(scene)
    labels = formats.load_labels(source, settings.detect, frames)
    return label_scene(replace(scene, camera=camera), labels)


def _video(source: Source, settings: Settings) -> Frames | None:
    if source.pixels is None:
        return None
    from tracklace.vision.video import probe

    return probe(source.pixels, source.fps or settings.detect.fps)
