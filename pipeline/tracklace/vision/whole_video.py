"""The stages that read pixels, over all of a video's chunks in this process.

Each imports its decoder or network when it is called, so that tracking from boxes alone loads none.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.scene import Scene
from tracklace.settings.camera import CameraSettings
from tracklace.settings.detect import DetectSettings
from tracklace.settings.embed import NO_BACKBONE, EmbedSettings
from tracklace.vision.video import chunks, probe


def frames_of_video(path: Path, settings: DetectSettings) -> Frames:
    """The video's frames. Raises `InputError` if the settings state another size."""
    frames = probe(path, settings.fps)
    if settings.image_size not in (None, frames.size):
        raise InputError(
            f"{path}: has the size {frames.size}, not {settings.image_size}; give boxes in its pixels"
        )
    return frames


def detect_video(
    path: Path, frames: Frames, settings: DetectSettings, device: str, function: Callable[[Image], Any] | None
) -> tuple[Frames, pd.DataFrame]:
    """The frames, of which the detector sampled some, and its `schema.DETECTIONS`."""
    from tracklace.vision.detect import detect_chunk, join_chunks

    parts = [detect_chunk(path, frames, chunk, settings, device, function) for chunk in chunks(frames)]
    return join_chunks(frames, parts)


def camera_of_video(
    path: Path, frames: Frames, detections: pd.DataFrame | Mapping[str, Any], settings: CameraSettings
) -> Camera:
    """The camera's motion and cuts on every frame."""
    from tracklace.vision.camera import camera_chunk

    table = pd.DataFrame(detections, copy=False)
    parts = [camera_chunk(path, frames, chunk, table, settings) for chunk in chunks(frames)]
    return Camera(np.concatenate([part.warp for part in parts]), np.concatenate([part.cut for part in parts]))


def embed_video(path: Path, scene: Scene, settings: EmbedSettings, device: str = "auto") -> Embeddings:
    """The appearance of the scene's boxes."""
    from tracklace.vision.embed import embed_chunk

    ranges = [] if settings.backbone == NO_BACKBONE else chunks(scene.frames)
    parts = [embed_chunk(path, scene, chunk, settings, device) for chunk in ranges]
    parts = [part for part in parts if len(part.detection_id)] or [Embeddings.none()]
    ids, vectors = [part.detection_id for part in parts], [part.vector for part in parts]
    return Embeddings(np.concatenate(ids), np.concatenate(vectors))
