"""Running a detector over one chunk of a video, and joining the chunks."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from tracklace.arrays import Flags
from tracklace.errors import InputError
from tracklace.formats.cleaning import as_detections
from tracklace.formats.extras import MEASURES, as_objects, storable
from tracklace.formats.records import Place, Records, categorical
from tracklace.formats.timeline import note_assumed_rate
from tracklace.frames import Frames
from tracklace.geometry.polygons import outside
from tracklace.scene import Scene
from tracklace.settings.detect import BACKGROUND, DEFAULT_DETECTOR, DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.function import DetectorFunction, FunctionDetector
from tracklace.vision.detect.loading import detector_called
from tracklace.vision.detect.predictor import Detector, Size
from tracklace.vision.detect.sampling import CONFIDENT_SCORE, candidates, sample
from tracklace.vision.detect.scores import discount_small
from tracklace.vision.detect.skipping import Skipping
from tracklace.vision.detect.tiles import tiled_predictor
from tracklace.vision.tuned import has_head
from tracklace.vision.video import decoding_order
from tracklace.vision.watching import Watcher, shared_pass

logger = logging.getLogger(__name__)

MIN_MOVING_SAMPLES = 20  # with fewer, there is too little motion to say that the detector misses it
MIN_FOUND_SHARE = 0.1  # of the samples with motion; under this share with a confident box is next to nothing


class DetectedChunk(NamedTuple):
    """What the detector made of a chunk."""

    sampled: Flags  # (frames of the chunk,)
    moving: Flags  # (frames of the chunk,) the samples in which something had moved
    table: pd.DataFrame  # `schema.DETECTIONS`, with any extras

    def scene(self, name: str, frames: Frames, chunk: range) -> Scene:
        """The chunk's boxes, as `boxes_in` will give them once the chunks are joined, but for their ids."""
        sampled = np.pad(self.sampled, (chunk.start, len(frames) - chunk.stop))
        return Scene.assemble(name, replace(frames, sampled=sampled), self.table)


def detect_chunk(
    path: Path,
    frames: Frames,
    chunk: range,
    settings: DetectSettings,
    device: str = "auto",
    function: DetectorFunction | None = None,
    watchers: Sequence[Watcher[Any]] = (),
) -> DetectedChunk:
    """The objects in the frames that are sampled from `chunk`, which the `watchers` are shown too.

    A `function` takes the place of `settings.detector`. Raises `InputError` for an unusable detector, an
    unknown class, an arena off the picture or a frame that does not decode.
    """
    if not frames.is_timed:
        note_assumed_rate()
    if settings.arena and frames.size and np.ptp(np.clip(settings.arena, 0, frames.size), axis=0).min() <= 1:
        raise InputError(
            f"{path}: detect.arena holds none of the {frames.size[0]}x{frames.size[1]} picture; "
            "give its corners in pixels of this picture"
        )
    name, classes, size = settings.detector or DEFAULT_DETECTOR, None, None
    if function is None and name == BACKGROUND:
        from tracklace.vision.detect.background.detector import detect_moving

        found, moving = detect_moving(path, frames, chunk, settings, watchers), set[int]()
    else:
        detector = detector_called(name, device) if function is None else FunctionDetector(function)
        found, moving = _detect_in_samples(path, frames, chunk, detector, settings, watchers)
        if isinstance(detector, FunctionDetector):  # whose classes and scale are known only from its results
            classes, size = settings.classes, frames.size
    if settings.arena:
        found = {index: each[~outside(each.boxes, settings.arena)] for index, each in found.items()}
    table = _table(found, frames.first, classes, size, path)
    return DetectedChunk(np.isin(chunk, list(found)), np.isin(chunk, list(moving)), table)


def join_chunks(frames: Frames, parts: Sequence[DetectedChunk]) -> tuple[Frames, pd.DataFrame]:
    """One sequence from what `detect_chunk` gave for each chunk, in order."""
    # An empty chunk lacks the detector's other columns, and would turn their integers into floats.
    tables = [part.table for part in parts if len(part.table)]
    detections = pd.concat(tables or [parts[0].table], ignore_index=True)
    detections["detection_id"] = np.arange(len(detections))
    return replace(frames, sampled=np.concatenate([part.sampled for part in parts])), detections


def note_missed_motion(name: str, frames: Frames, parts: Sequence[DetectedChunk]) -> None:
    """Warn, of the default detector's chunks, if it found next to nothing where things moved."""
    moving = frames.number[np.concatenate([part.moving for part in parts])]
    confident = np.concatenate(
        [part.table["frame"][part.table["score"] >= CONFIDENT_SCORE] for part in parts]
    )
    found = np.count_nonzero(np.isin(moving, confident))
    if len(moving) >= MIN_MOVING_SAMPLES and found < MIN_FOUND_SHARE * len(moving):
        logger.warning(
            "%s: the default detector found an object in %d of the %d sampled frames with motion. It knows "
            "people, vehicles and other everyday things. With a fixed camera, try --detector background; for "
            "small objects, detect.tile_pixels; else give your own --detector or detections",
            name,
            found,
            len(moving),
        )


def _detect_in_samples(
    path: Path,
    frames: Frames,
    chunk: range,
    detector: Detector,
    settings: DetectSettings,
    watchers: Sequence[Watcher[Any]],
) -> tuple[dict[int, Detected], set[int]]:
    """The objects in each sampled frame of `chunk`, in the frame's pixels, and the samples with motion."""
    assert frames.size is not None
    predictor = tiled_predictor(detector, frames.display_size, settings)
    skipping = Skipping(predictor, frames.size, settings)
    steady, halfway = candidates(frames, chunk, settings, decoding_order(path, frames))
    wanted, found = np.union1d(steady, halfway), {}
    with shared_pass(path, frames, wanted, watchers) as (pictures, show):
        counted = tqdm(pictures, "detecting", len(wanted), leave=False, unit="frame", disable=None)
        for picture, each in sample(counted, steady, skipping.detect, predictor.batch_size):
            found[picture.index] = each
            show(picture, each.boxes)
    reliable_side = predictor.reliable_side * skipping.scale[0] * math.sqrt(frames.pixel_aspect)
    # A tuned detector has learned what is clutter in such footage.
    if reliable_side and not (settings.detector and has_head(settings.detector)):
        found = discount_small(found, reliable_side, settings.min_score)
    return found, skipping.moving


def _table(
    found: dict[int, Detected], first: int, classes: tuple[str, ...] | None, size: Size | None, path: Path
) -> pd.DataFrame:
    """The boxes of `classes`, checked and cleaned as those of a detections file are."""
    indices = sorted(found)
    every = Detected.concatenate([found[index] for index in indices])
    frame = first + np.repeat(indices, [len(found[index]) for index in indices])
    place = Place(f"the detector's result for {path.name}", lambda row: f"frame {frame[row]}")
    names, codes = np.unique(every.label, return_inverse=True)
    label = categorical(codes, names.tolist())
    extras = {
        name: storable(as_objects(values, len(every)).infer_objects().rename(name))
        for name, values in every.extras.items()
    }
    records = Records(place, frame, tuple(every.boxes.T), score=every.score, label=label, extras=extras)
    records.check_scale(size)
    untyped = set() if len(every) else extras.keys() & MEASURES  # no rows show that they are numbers
    types = {"label": "str", **dict.fromkeys(untyped, "float32")}
    return pd.DataFrame(as_detections(records, classes)).astype(types)
