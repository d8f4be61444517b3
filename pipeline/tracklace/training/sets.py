"""Sequences on disk, read for training."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace import formats
from tracklace.analysis.metrics.classes import of_scored_classes
from tracklace.analysis.metrics.distances import MATCH_DISTANCE, match_distances
from tracklace.arrays import Ints
from tracklace.camera.source import camera_motion
from tracklace.errors import InputError
from tracklace.formats.columns import UNFRAMED_COLUMN
from tracklace.formats.corrections import read_rows
from tracklace.formats.discovery import discover
from tracklace.formats.loading import load_dated_detections
from tracklace.formats.output_folders import MARK
from tracklace.formats.scope import Scope, labelled_frames
from tracklace.formats.track_ids import object_ids
from tracklace.frames import Frames
from tracklace.outputs import SCENE_TABLES, Outputs, sequence_of
from tracklace.scene import Scene
from tracklace.schema import BOX, DETECTIONS, POINT, has_points
from tracklace.settings import Settings
from tracklace.solver.corrections import Corrections
from tracklace.sources import Source
from tracklace.tracking import track_scene
from tracklace.training.augment import excerpt
from tracklace.training.labelled import FALSE_BOX, UNJUDGED, LabelledScene, label_scene, unlabelled_gaps
from tracklace.training.model_labels import sure_tracks, vouched_for
from tracklace.vision.tuned import embed_settings
from tracklace.vision.video import probe
from tracklace.vision.whole_video import WholeVideo

log = logging.getLogger(__name__)

Found = tuple[Path, Source]  # a sequence, and the folder of its set


def load_sets(set_dirs: Sequence[Path], settings: Settings) -> list[LabelledScene]:
    """Every labelled sequence, named `<set>/<sequence>`. One without detections has an empty scene.

    One with detections and pixels is embedded, unless it brings its own vectors.
    Each path is a sequence, a set of them, or a folder of sets. Raises `InputError` if one holds no labels.
    """
    sequences = []
    for path in map(Path, set_dirs):
        found = [] if is_output_folder(path) else sources_in(path)
        loaded = [_load(folder, source, settings) for folder, source in found if source.labels is not None]
        advice = "put each sequence's in its gt/ folder, or let mpn learn without them, with --from default"
        sequences += _with_objects(path, loaded, len(found), f"has no labels to train on; {advice}")
    return sequences


def load_footage(paths: Sequence[Path], settings: Settings) -> list[LabelledScene]:
    """As `load_sets`, but a sequence without labels is tracked with `settings`, and so model-labelled.

    A path may also be an output folder, whose tracks are then the labels of its detections.
    """
    sequences = []
    for path in paths:
        if is_output_folder(path):
            loaded = [_load_tracked(outputs, settings) for outputs in tracked_in(path)]
        else:
            loaded = [_load(*found, settings) for found in [*sources_in(path), *_beside_the_sets(path)]]
        advice = "check that `tracklace track` finds objects in it"
        sequences += _with_objects(path, loaded, len(loaded), f"has no labels and no tracks; {advice}")
    return sequences


def sources_in(path: Path) -> list[Found]:
    """The sequences at a path; where it is a folder of sets, those of the sets that have labels."""
    found = [(folder, source) for folder in _sets_in(path) or [path] for source in discover([folder])]
    for _, source in found:
        source.check()
    return found


def is_output_folder(path: Path) -> bool:
    """Whether `track` wrote to this folder. Labelled sequences that lie among its results prevail."""
    if not (path / MARK).exists():
        return False
    with suppress(InputError):  # it holds only results
        return not any(source.labels for source in discover([path]))
    return True


def tracked_in(folder: Path) -> list[Outputs]:
    """The sequences of an output folder that have tracks. Raises `InputError` for tracks of other boxes."""
    tracked = [Outputs(folder, sequence_of(file)) for file in sorted(folder.glob("tracks/[!.]*.parquet"))]
    for outputs in tracked:
        outputs.lineage([*SCENE_TABLES, "tracks"])
    return tracked


def load_truth(
    source: Source,
    settings: Settings,
    frames: Frames,
    epoch: datetime | None = None,
    is_unframed: bool = False,
) -> pd.DataFrame:
    """A sequence's `schema.LABELS`, with an id for each object."""
    labels = formats.load_labels(source, settings.detect, frames, epoch, is_unframed)
    return labels.assign(track_id=object_ids(labels, labels["counts"].to_numpy()))


def _sets_in(path: Path) -> list[Path]:
    return sorted({labels.parents[1] for labels in path.glob("*/*/gt")})


def _beside_the_sets(path: Path) -> list[Found]:
    """The sequences in a folder of sets that `sources_in` leaves out."""
    sets = set(_sets_in(path))
    return [
        (path, source)
        for source in (discover([path]) if sets else [])
        if sets.isdisjoint((source.labels or source.detections or source.pixels or path).parents)
    ]


def _with_objects(path: Path, loaded: list[LabelledScene], found: int, fault: str) -> list[LabelledScene]:
    loaded = [sequence for sequence in loaded if sequence.labels["counts"].any()]
    if not loaded:
        raise InputError(f"{path}: {fault}")
    if max(sequence.identity.max(initial=UNJUDGED) for sequence in loaded) == FALSE_BOX:
        raise InputError(
            f"{path}: no detection lies on a label; check that both have the same pixels and frame numbers "
            "(--first-frame), and the same objects (--classes)"
        )
    if len(loaded) < found:
        log.warning("%s: left out %d sequences that have no labels", path, found - len(loaded))
    return loaded


def _load(folder: Path, source: Source, settings: Settings) -> LabelledScene:
    source.check()
    folder = folder.resolve()
    set_name = folder.parent.name if source.name in (folder.name, folder.stem) else folder.name
    frames, detections, epoch = _detections(source, settings)
    if _runs_detector(source, settings):
        source = replace(source, detections=None, embeddings=None)  # the vectors are of other boxes
    labels = (
        load_truth(source, settings, frames, epoch, UNFRAMED_COLUMN in detections) if source.labels else None
    )
    if labels is not None:  # or the boxes of a class that nobody labelled would pass for false ones
        detections, labels = of_scored_classes(detections, labels, settings.detect.classes)
    embeddings = formats.load_embeddings(source, detections)
    scene = Scene.assemble(f"{set_name}/{source.name}", frames, detections, embeddings=embeddings)
    if labels is not None and has_points(labels) and not len(scene):
        scene = replace(scene, is_points=True)
    if source.pixels and len(scene):
        embed = None if len(scene.embeddings.detection_id) else embed_settings(settings)
        scene = WholeVideo(source.pixels, settings.camera, embed).completed(scene)
    else:
        from_warps = partial(formats.load_warps, source.warps, frames) if source.warps else None
        scene = replace(scene, camera=camera_motion(scene, settings.camera, from_warps))
    if labels is None:
        return _labelled(scene, sure_tracks(track_scene(scene, settings), frames), settings)
    return _on_labelled_frames(_labelled(scene, labels, settings), labelled_frames(labels))


def _on_labelled_frames(sequence: LabelledScene, labelled: Ints | None) -> LabelledScene:
    """As if only these frames had been filmed: on the others, every detection would pass for a false one."""
    # Every excerpt numbers its frames anew, and would be scored on the wrong ones.
    replace(Scope.of(sequence.labels), runs=None, bounds=None).attach(sequence.labels)
    kept = ~unlabelled_gaps(sequence)
    if labelled is not None:
        kept &= np.isin(sequence.scene.frames.number, labelled)
    elif not kept.all():
        log.info("%s: left out %d frames that have objects but no labels", sequence.scene.name, (~kept).sum())
    return sequence if kept.all() or not kept.any() else excerpt(sequence, np.flatnonzero(kept))


def _load_tracked(outputs: Outputs, settings: Settings) -> LabelledScene:
    scene = replace(outputs.scene(), name=f"{outputs.folder.name}/{outputs.name}")
    tracks, file = outputs.table("tracks"), outputs.corrections
    if file.exists():
        # A link that the tracks have yet to follow vouches for neither of them.
        applied = [
            group
            for group in Corrections.of(read_rows(file), scene).groups
            if tracks["track_id"][tracks["detection_id"].isin(scene.detection_id[group])].nunique() == 1
        ]
        tracks = vouched_for(tracks, scene, applied)
    return _labelled(scene, sure_tracks(tracks, scene.frames), settings)


def _runs_detector(source: Source, settings: Settings) -> bool:
    """As in `track`, but only without labels, from which detections are simulated instead."""
    is_wanted = source.detections is None or settings.detect.detector is not None
    return source.labels is None and source.pixels is not None and is_wanted


def _detections(source: Source, settings: Settings) -> tuple[Frames, pd.DataFrame, datetime | None]:
    video = probe(source.pixels, settings.detect.fps or source.fps) if source.pixels else None
    if source.pixels and video and _runs_detector(source, settings):
        log.info("detecting objects in %s; an output folder of `track` would save this", source.pixels)
        return *WholeVideo(source.pixels).detect(video, settings.detect), None
    if source.detections is not None:
        frames, detections, epoch = load_dated_detections(source, settings.detect, video)
        if len(detections) or source.labels is None:
            return frames, detections, epoch
    unfiltered = settings.detect.model_copy(update={"classes": None})  # the labels say what the frames are
    frames, _, epoch = load_dated_detections(replace(source, detections=source.labels), unfiltered, video)
    return frames, DETECTIONS.empty_table().to_pandas(), epoch


def _labelled(scene: Scene, labels: pd.DataFrame, settings: Settings) -> LabelledScene:
    """As `label_scene`. Points become boxes, which the simulated detectors and the refiner need.

    They are still matched by distance. Each has the size of its object's detections, if those are boxes.
    """
    if not has_points(labels):
        return label_scene(scene, labels)
    distance = match_distances(labels, settings.evaluate.match_distance_pixels)
    points = labels.rename(columns=dict(zip(POINT, BOX, strict=False)))
    matched = label_scene(scene, points.assign(width=0.0, height=0.0, **{MATCH_DISTANCE: distance}))
    labels, keys = matched.labels, ["frame", "track_id"]
    seen = pd.DataFrame(scene.boxes[:, 2:]).assign(
        frame=scene.frames.first + scene.frame.astype(np.int64), track_id=matched.identity
    )
    size = labels[keys].merge(seen, "left", keys).drop(columns="frame").set_index("track_id")
    size = size.groupby("track_id").ffill().groupby("track_id").bfill().fillna(size.median())
    sides = np.where(size > 0, size, labels[[MATCH_DISTANCE]])
    labels[BOX] = np.hstack([labels[BOX[:2]] - sides / 2, sides])
    return matched
