"""Running a detector over one chunk of a video, and joining the chunks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.cleaning import as_detections
from tracklace.formats.extras import MEASURES, as_objects, run_lengths, storable
from tracklace.formats.records import Place, Records, categorical
from tracklace.frames import Frames
from tracklace.settings.detect import BACKGROUND, DEFAULT_DETECTOR, DetectSettings
from tracklace.storage.user_code import FunctionName, file_states
from tracklace.vision.detect.background.detector import detect_moving
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.function import DetectorFunction, FunctionDetector
from tracklace.vision.detect.predictor import Detector
from tracklace.vision.detect.sampling import sample
from tracklace.vision.detect.scores import discount_small
from tracklace.vision.detect.tiles import tiled_predictor
from tracklace.vision.detector_names import detector_files, is_onnx, located
from tracklace.vision.video import read_frames


def detect_chunk(
    path: Path,
    frames: Frames,
    chunk: range,
    settings: DetectSettings,
    device: str = "auto",
    function: DetectorFunction | None = None,
) -> tuple[Flags, pd.DataFrame]:
    """Which frames of `chunk` were sampled, and the `schema.DETECTIONS` found there, with any extras.

    A `function` takes the place of `settings.detector`. Raises `InputError` for an unusable detector, an
    unknown class or a frame that does not decode.
    """
    name, classes = settings.detector or DEFAULT_DETECTOR, None
    if function is None and name == BACKGROUND:
        found = detect_moving(path, frames, chunk, settings)
    else:
        detector = load_detector(name, device) if function is None else FunctionDetector(function)
        found = _detect_in_samples(path, frames, chunk, detector, settings)
        if isinstance(detector, FunctionDetector):  # whose classes are known only from its results
            classes = settings.classes
    if settings.arena:
        found = {index: each.within(settings.arena) for index, each in found.items()}
    return np.isin(chunk, list(found)), _table(found, frames.first, classes, path)


def join_chunks(frames: Frames, parts: Sequence[tuple[Flags, pd.DataFrame]]) -> tuple[Frames, pd.DataFrame]:
    """One sequence from what `detect_chunk` gave for each chunk, in order."""
    detections = pd.concat([table for _, table in parts], ignore_index=True)
    detections["detection_id"] = np.arange(len(detections))
    return replace(frames, sampled=np.concatenate([sampled for sampled, _ in parts])), detections


def load_detector(name: str, device: str) -> Detector:
    """The detector called `name`, which a process loads once for each version of its files."""
    return _load(located(name), device, file_states(detector_files(name)))


@lru_cache(maxsize=1)
def _load(name: str, device: str, _version: object) -> Detector:
    if function := FunctionName.parse(name):
        return FunctionDetector.load(function)
    if is_onnx(name):
        from tracklace.vision.detect.onnx.loading import load_onnx

        return load_onnx(Path(name), device)
    from tracklace.vision.detect.hub.network import Network

    return Network(name, device)


def _detect_in_samples(
    path: Path, frames: Frames, chunk: range, detector: Detector, settings: DetectSettings
) -> dict[int, Detected]:
    """The objects in each sampled frame of `chunk`, in the frame's own pixels."""
    assert frames.size is not None
    predictor = tiled_predictor(detector, frames.display_size, settings)
    scale = np.divide(frames.size, predictor.size)

    def detect(indices: Ints) -> dict[int, Detected]:
        images = (image for _, image in read_frames(path, frames, indices, size=predictor.size))
        found: list[Detected] = []
        with tqdm(desc="detecting", total=len(indices), unit="frame", leave=False, disable=None) as bar:
            while batch := list(islice(images, predictor.batch_size)):
                found += (_in_frame(each, scale) for each in predictor.predict(batch))
                bar.update(len(batch))
        return dict(zip(indices.tolist(), found, strict=True))

    found = sample(frames, chunk, settings, detect)
    reliable_side = predictor.reliable_side * scale[0] * math.sqrt(frames.pixel_aspect)
    return discount_small(found, reliable_side, settings.min_score) if reliable_side else found


def _in_frame(found: Detected, scale: Floats) -> Detected:
    """The objects in the frame's pixels, with any masks encoded, since a chunk's would fill the memory."""
    if (scale != 1).any() or "mask" not in found.extras:
        return found.transformed(scale)
    return replace(found, extras={**found.extras, "mask": list(map(run_lengths, found.extras["mask"]))})


def _table(
    found: dict[int, Detected], first: int, classes: tuple[str, ...] | None, path: Path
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
    untyped = set() if len(every) else extras.keys() & MEASURES  # no rows show that they are numbers
    types = {"label": "str", **dict.fromkeys(untyped, "float32")}
    return pd.DataFrame(as_detections(records, classes)).astype(types)
