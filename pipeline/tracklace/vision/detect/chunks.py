"""Running a detector over one chunk of a video, and joining the chunks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.arrays import Flags
from tracklace.errors import InputError
from tracklace.formats.class_names import canonical
from tracklace.frames import Frames
from tracklace.schema import BOX, DEFAULT_LABEL
from tracklace.settings.detect import BACKGROUND, DEFAULT_DETECTOR, DetectSettings
from tracklace.vision.detect.detected import Detected


def detect_chunk(
    path: Path, frames: Frames, chunk: range, settings: DetectSettings, device: str = "auto"
) -> tuple[Flags, pd.DataFrame]:
    """Which frames of `chunk` were sampled, and the `schema.DETECTIONS` that it found there.

    Raises `InputError` for an unusable detector, an unknown class or a frame that does not decode.
    """
    name = settings.detector or DEFAULT_DETECTOR
    if name == BACKGROUND:
        from tracklace.vision.detect.background.detector import detect_moving

        names: Sequence[str] = (DEFAULT_LABEL,)
        wanted_classes(name, names, settings.classes)
        found = detect_moving(path, frames, chunk, settings)
    else:
        from tracklace.vision.detect.hub.network import load_network

        network = load_network(name, device)
        names = network.class_names
        found = network.detect(path, frames, chunk, wanted_classes(name, names, settings.classes), settings)
    return np.isin(chunk, list(found)), _table(found, names, frames.first)


def join_chunks(frames: Frames, parts: Sequence[tuple[Flags, pd.DataFrame]]) -> tuple[Frames, pd.DataFrame]:
    """One sequence from what `detect_chunk` gave for each chunk, in order."""
    detections = pd.concat([table for _, table in parts], ignore_index=True)
    detections["detection_id"] = np.arange(len(detections))
    return replace(frames, sampled=np.concatenate([sampled for sampled, _ in parts])), detections


def wanted_classes(detector: str, names: Sequence[str], classes: Sequence[str] | None) -> Flags:
    """Which of a detector's class `names` are among `classes`, by any of their names."""
    known = [canonical(name) for name in names]
    for name in classes or ():
        if canonical(name) not in known:
            valid = ", ".join(sorted(set(names) - {"N/A"}))
            raise InputError(f"detector {detector!r} has no class {name!r}; choose from {valid}")
    return np.isin(known, [canonical(name) for name in classes or names])


def _table(found: dict[int, Detected], names: Sequence[str], first: int) -> pd.DataFrame:
    indices = sorted(found)
    boxes, score, label = (
        np.concatenate(part) for part in zip(*(found[index] for index in indices), strict=True)
    )
    return pd.DataFrame(
        {
            "detection_id": np.arange(len(score)),
            "frame": first + np.repeat(indices, [len(found[index].score) for index in indices]),
            **dict(zip(BOX, boxes.T, strict=True)),
            "score": score,
            "label": pd.array(np.array(names, object)[label], dtype="str"),
        }
    )
