"""The Python call: detections in, tracks out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tracklace.arrays import Floats, Ints
from tracklace.camera.source import camera_motion
from tracklace.errors import InputError
from tracklace.formats.corrections import check_sequences
from tracklace.formats.table import detections_from_table
from tracklace.frames import Camera, Embeddings, Frames, flattens
from tracklace.matchers import build_graph, classify
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.solver import solve


def track(
    detections: pd.DataFrame,
    fps: float | None = None,
    *,
    name: str = "sequence",
    size: tuple[int, int] | None = None,
    embeddings: ArrayLike | None = None,
    camera: ArrayLike | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Link one sequence's detections into tracks.

    Args:
        detections: `frame`, `left`, `top`, `width` and `height`, and optionally `score`, `label` and `time`.
        fps: Frames a second, where there is no `time` column.
        name: The value of the `sequence` column, by which a corrections file refers to these tracks.
        size: The image's width and height. Without it, the reach of the boxes stands in.
        embeddings: (n, d) appearance vectors, one for each row of `detections`.
        camera: (frames, 2, 3) warps, row k taking frame k-1 into frame k. Without them, the camera's motion
            is estimated from the boxes.
        settings: `Settings`, or a dict laid out as params.yaml is.

    Returns:
        A row for each track and frame, as in `schema.TRACKS`; `detection_id` is a position in `detections`.

    Raises:
        InputError: An argument cannot be used; the message says why.
    """
    settings = Settings.parse(settings)
    if not isinstance(detections, pd.DataFrame):
        raise InputError(f"detections: expected a pandas DataFrame, not {type(detections).__name__}")
    stated = {key: value for key, value in {"fps": fps, "image_size": size}.items() if value is not None}
    reading = Settings.parse({"detect": settings.detect.model_dump(exclude_unset=True) | stated}).detect
    frames, columns = detections_from_table(detections, reading)
    vectors = (
        None if embeddings is None else _embeddings(embeddings, len(detections), columns["detection_id"])
    )
    scene = Scene.assemble(name, frames, columns, embeddings=vectors)
    from_warps = None if camera is None else partial(_camera, camera, frames)
    scene = replace(scene, camera=camera_motion(scene, settings.camera, from_warps=from_warps))
    if settings.solve.corrections:
        check_sequences(Path(settings.solve.corrections), [scene.name])
    return track_scene(scene, settings)


def track_scene(scene: Scene, settings: Settings) -> pd.DataFrame:
    """The graph, classify and solve stages, in memory."""
    return solve(scene, classify(scene, build_graph(scene, settings), settings), settings)


def _numbers(given: object, name: str, dtype: type[np.floating[Any]]) -> Floats:
    try:
        numbers = np.asarray(given, dtype)
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected a regular array of numbers") from None
    if not (finite := np.isfinite(numbers)).all():
        raise InputError(f"{name}: holds NaN or infinity, at {np.argwhere(~finite)[0].tolist()}; correct it")
    return numbers


def _embeddings(given: ArrayLike, rows: int, kept: Ints) -> Embeddings:
    vectors = _numbers(given, "embeddings", np.float32)
    if vectors.ndim != 2 or len(vectors) != rows:
        raise InputError(f"embeddings: shape {vectors.shape}; give ({rows}, d), one row for each detection")
    return Embeddings(kept, vectors if len(kept) == rows else vectors[kept])


def _camera(given: ArrayLike, frames: Frames) -> Camera:
    warps = _numbers(given, "camera", np.float64)
    if warps.shape[1:] != (2, 3):
        raise InputError(f"camera: shape {warps.shape}; give (frames, 2, 3)")
    # Exactly one warp for each of the table's frames can only mean those frames, whatever their numbers.
    start = 0 if len(warps) == len(frames) else frames.first - frames.origin
    if start < 0 or start + len(frames) > len(warps):
        raise InputError(
            f"camera: covers frames {frames.origin} to {frames.origin + len(warps) - 1}, "
            f"but the detections span {frames.first} to {frames.first + len(frames) - 1}; "
            "give a warp for each, or set detect.first_frame"
        )
    camera = Camera.still(len(frames))  # the first frame has none before it
    camera.warp[1:] = warps[start + 1 : start + len(frames)]
    if (flat := flattens(camera.warp)).any():
        raise InputError(
            f"camera: row {start + flat.argmax()} flattens or mirrors the image; use the identity"
        )
    return camera
