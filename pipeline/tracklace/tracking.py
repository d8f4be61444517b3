"""The public call `track`: a video or detections in, tracks out."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tracklace.arrays import Floats, Image, Ints
from tracklace.camera.source import camera_motion
from tracklace.detections.scale import scaled
from tracklace.errors import InputError
from tracklace.formats.corrections import check_sequences
from tracklace.formats.extras import with_extras
from tracklace.formats.frame_detections import on_host
from tracklace.formats.in_memory import detections_from_table
from tracklace.frames import Camera, Embeddings, Frames, flattens
from tracklace.matchers import build_graph, classify
from tracklace.recovery.merging import with_recovered
from tracklace.refinement.heading import with_headings
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.applying import refuse, refuse_unused
from tracklace.settings.detect import DetectSettings
from tracklace.settings.embed import NO_BACKBONE
from tracklace.settings.params import with_corrections
from tracklace.settings.reading import ReadSettings
from tracklace.solver import solve
from tracklace.storage.locations import local_copy, reach
from tracklace.vision.tuned import embed_settings
from tracklace.vision.video import chunks
from tracklace.vision.whole_video import WholeVideo, frames_of_video

_DEFAULTS = Settings()
_STAGES = ("detect", "camera", "embed", "graph", "classify", "solve")
_FOR_DETECTORS = [f"detect.{key}" for key in DetectSettings.model_fields.keys() - ReadSettings.model_fields]
_FOR_FILES = ("detect.frame_stride", "detect.image_ids_are_frames")


def track(
    detections: pd.DataFrame | Iterable[Any] | None = None,
    fps: float | None = None,
    *,
    video: str | PathLike[str] | None = None,
    detector: str | PathLike[str] | Callable[[Image], Any] | None = None,
    name: str | None = None,
    size: tuple[int, int] | None = None,
    embeddings: ArrayLike | None = None,
    camera: ArrayLike | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Track the objects of one sequence, as the command would, and write no file.

    Args:
        detections: A DataFrame with `frame`, a box or a point, and optionally `score`, `label` and `time`. Or
            one item for each frame from 0: an (n, 4 to 6) array of x1, y1, x2, y2, score and class, a
            `supervision.Detections` or an Ultralytics `Results`. Without them, a detector runs on `video`.
        fps: Frames a second. It overrules the video's rate, and gives way to a `time` column.
        video: A video or an image folder, which gives times, camera motion and appearance.
        detector: As for `--detector`, or a function from an RGB array to one frame's detections.
        name: The value of the `sequence` column, by which a corrections file refers to these tracks.
        size: The image's width and height. Without it or a video, the extent of the boxes stands in.
        embeddings: (n, d) appearance vectors, one for each of the detections.
        camera: (frames, 2, 3) warps, row k taking frame k-1 into frame k. Without them, the camera's motion
            is estimated from the video, or else from the boxes.
        settings: `Settings`, or a dict laid out as params.yaml is.
        device: Where a detector or an appearance network runs: auto, cpu, cuda, cuda:N or mps.

    Returns:
        A row for each track and frame, as in `schema.TRACKS`, and then the detections' other columns.
        `detection_id` is a position in `detections`.

    Raises:
        InputError: An argument or a setting cannot be used; the message says why.
    """
    settings = _DEFAULTS if settings is None else Settings.parse(settings)
    _refuse_what_cannot_apply(settings, detections, video, detector, embeddings, camera)
    function = detector if callable(detector) else None
    named = None if function or detector is None else str(detector)
    settings = _with_detect(settings, {"fps": fps, "image_size": size, "detector": named})
    with nullcontext() if video is None else local_copy(reach(str(video))) as pixels:
        name = name or ("sequence" if pixels is None else pixels.name if pixels.is_dir() else pixels.stem)
        embed = embed_settings(settings) if embeddings is None else None
        measured = settings.camera if camera is None else None
        footage = WholeVideo(pixels, measured, embed, device) if pixels else None
        frames, columns, rows = _detections(detections, footage, function, settings.detect)
        vectors = None if embeddings is None else _embeddings(embeddings, rows, columns["detection_id"])
        scene = Scene.assemble(name, frames, columns, embeddings=vectors)
        if camera is not None:
            scene = replace(scene, camera=_camera(camera, frames, settings.detect))
        elif footage is None:
            scene = replace(scene, camera=camera_motion(scene, settings.camera))
        scene = footage.completed(scene) if footage else scene
        if settings.solve.corrections:
            check_sequences(Path(settings.solve.corrections), [name])
        if footage and settings.solve.recover:
            tracks = _track_and_recover(scene, settings, footage, function, detections is None)
        else:
            tracks = track_scene(scene, settings)
    return with_headings(with_extras(tracks, columns))


def track_scene(scene: Scene, settings: Settings) -> pd.DataFrame:
    """The graph, classify and solve stages, in memory."""
    scene = scaled(scene)
    return solve(scene, classify(scene, build_graph(scene, settings), settings), settings)


def _track_and_recover(
    scene: Scene,
    settings: Settings,
    footage: WholeVideo,
    function: Callable[[Image], Any] | None,
    has_detector: bool,
) -> pd.DataFrame:
    """As `track_scene`, with the boxes that a second look finds from the uncorrected tracks."""
    from tracklace.recovery.looking import crop_detector
    from tracklace.recovery.search import join_searches, search

    if scene.is_points:
        refuse(settings, ["solve.recover"], "points have no picture to look for")
    detector = crop_detector(settings.detect, footage.device, function) if has_detector else None
    tracks, arena = track_scene(scene, with_corrections(settings, None)), settings.detect.arena
    found = [search(footage.path, scene, tracks, chunk, detector, arena) for chunk in chunks(scene.frames)]
    tracks = track_scene(scene, settings) if settings.solve.corrections else tracks
    return with_recovered(tracks, join_searches(found), scene.frames)


def _with_detect(settings: Settings, stated: dict[str, Any]) -> Settings:
    """The settings, with these keys of `detect` where they are not None."""
    keys = settings.detect.model_dump(exclude_unset=True)
    keys |= {key: value for key, value in stated.items() if value is not None}
    return settings.model_copy(update={"detect": Settings.parse({"detect": keys}).detect})


def _refuse_what_cannot_apply(
    settings: Settings,
    detections: object,
    video: object,
    detector: object,
    embeddings: object,
    camera: object,
) -> None:
    if detections is None and video is None:
        raise InputError("track: give detections, or video=, or both")
    if detections is None and embeddings is not None:
        raise InputError("embeddings: describe your own detections; give those too")
    if detections is not None and detector is not None:
        raise InputError("detector: cannot apply, as detections are given; leave one of them out")
    if not settings.model_fields_set:
        return
    refuse_unused(settings, "tracklace.track", _STAGES)
    refuse(settings, _FOR_FILES, "no file of boxes is read")
    if detections is not None:
        refuse(settings, _FOR_DETECTORS, "detections are given, so no detector runs")
    if detector is not None:
        refuse(settings, ["detect.detector"], "a detector is given")
    if not isinstance(detections, pd.DataFrame):
        refuse(settings, ["detect.first_frame"], "only a table has frame numbers of its own")
    if video is None:
        refuse(settings, ["solve.recover"], "there is no video")
    if camera is not None:
        refuse(settings, ["camera"], "the camera's motion is given")
    if (video is None or embeddings is not None) and settings.embed.backbone != NO_BACKBONE:
        refuse(settings, ["embed"], "there is no video" if video is None else "embeddings are given")


def _detections(
    given: pd.DataFrame | Iterable[Any] | None,
    footage: WholeVideo | None,
    function: Callable[[Image], Any] | None,
    settings: DetectSettings,
) -> tuple[Frames, Mapping[str, Any], int]:
    """The frames, the columns of `schema.DETECTIONS` and the extras, and the number of boxes given."""
    video = frames_of_video(footage.path, settings) if footage else None
    if given is not None:
        return detections_from_table(given, settings, video)
    assert footage is not None and video is not None
    frames, table = footage.detect(video, settings, function)
    return frames, {str(name): values for name, values in table.items()}, len(table)


def _numbers(given: object, name: str, dtype: type[np.floating[Any]]) -> Floats:
    try:
        numbers = np.asarray(on_host(given.tolist() if isinstance(given, pd.Series) else given), dtype)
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


def _camera(given: ArrayLike, frames: Frames, settings: ReadSettings) -> Camera:
    warps = _numbers(given, "camera", np.float64)
    if warps.shape[1:] != (2, 3):
        raise InputError(f"camera: shape {warps.shape}; give (frames, 2, 3)")
    # Exactly one warp for each of the table's frames can only mean those frames, whatever their numbers.
    start = 0 if len(warps) == frames.count else frames.first - frames.origin
    if start < 0 or start + frames.count > len(warps):
        raise InputError(
            f"camera: covers frames {frames.origin} to {frames.origin + len(warps) - 1}, "
            f"but the detections span {frames.first} to {frames.number[-1]}; "
            "give a warp for each, or set detect.first_frame"
        )
    if start == frames.first == 1 and "first_frame" not in settings.model_fields_set:
        raise InputError(
            "camera: the detections start on frame 1, which may be the first warp's frame or the second's; "
            "set detect.first_frame to 1 or to 0"
        )
    rows = start + frames.number - frames.first
    camera = Camera.still(len(frames))  # the first frame has none before it
    camera.warp[1:] = warps[rows[1:]]
    if (flat := flattens(camera.warp)).any():
        raise InputError(f"camera: row {rows[flat.argmax()]} flattens or mirrors the image; use the identity")
    return camera
