"""Tracks and counts drawn over their video, as an MP4 that plays in a browser."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import repeat
from pathlib import Path

import av
import numpy as np
import pandas as pd
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from tqdm import tqdm

from tracklace.analysis.answers import Answers
from tracklace.analysis.render.canvas import WHITE, Canvas
from tracklace.analysis.render.counters import Counters
from tracklace.analysis.render.overlay import Overlay
from tracklace.analysis.trajectories import Trajectories, shown_area
from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.settings.report import Shapes
from tracklace.storage.tables import atomic_path
from tracklace.vision.video import read_frames

_LONGER_SIDE_PIXELS = (640, 1920)  # below, ids are unreadable; above, some browsers stop decoding
_CANVAS_RGB = (20, 26, 36)
_MIN_FPS = 1.0  # a time lapse is sped up to this
_LONGEST_STILL_SECONDS = 10.0  # and a pause in the recording is cut to this
_TICKS_PER_SECOND = 90_000  # about; a frame lasts a whole number of ticks, so players show the exact rate
# The fastest preset, plus two cheap tools that it leaves out: one hides block edges, one shrinks the file.
_ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "25", "x264-params": "deblock=0,0:cabac=1"}


def render(
    path: Path,
    tracks: pd.DataFrame,
    frames: Frames,
    camera: Camera,
    pixels: Path | None = None,
    *,
    answers: Answers | None = None,
    caption: str = "",
) -> None:
    """Write H.264 with one frame for each of `frames`, at its own time; on a plain canvas without `pixels`.

    `answers` adds its shapes, counts and clock. `caption` follows each frame's number.
    Raises `InputError` for a sequence without frames, or a video that does not decode.
    """
    if not len(frames):
        raise InputError(f"{path}: the sequence has no frames, so there is nothing to render")
    shapes = answers.shapes if answers else Shapes()
    paths = Trajectories.from_table(tracks, frames, camera, shapes.anchor)
    area = shown_area(paths.picture, frames, shapes)
    extent = area[2:] * frames.stretch
    scale = float(np.clip(extent.max(), *_LONGER_SIDE_PIXELS) / extent.max())
    width, height = (max(1, round(side * scale)) for side in extent)

    images: Iterable[Image] = repeat(np.full((height, width, 3), _CANVAS_RGB, np.uint8), len(frames))
    if pixels is not None:
        images = (image for _, image in read_frames(pixels, frames, range(len(frames)), size=(width, height)))
    canvas = Canvas(area, scale * frames.stretch)
    drawn = _drawn(map(_with_even_sides, images), paths, camera, canvas, answers, caption)
    with (
        atomic_path(path) as partial,
        tqdm(drawn, path.stem, len(frames), unit="frame", disable=None) as progress,
    ):
        _encode(partial, progress, frames, (width + width % 2, height + height % 2))


def _drawn(
    images: Iterable[Image],
    paths: Trajectories,
    camera: Camera,
    canvas: Canvas,
    answers: Answers | None,
    caption: str,
) -> Iterator[Image]:
    frames, overlay = paths.frames, Overlay(paths, camera, canvas)
    counters = answers and Counters(answers, canvas, max(frames.fps, _MIN_FPS))
    clocks = answers.clock.wall_times(frames.time) if answers and answers.clock.source else None
    for index, image in enumerate(images):
        if counters:
            counters.draw_shapes(image, index)
        overlay.draw(image, index)
        if counters:
            counters.draw_counts(image, index)
        clock = "" if clocks is None else f"{clocks[index]:%Y-%m-%d %H:%M:%S}"
        text = "   ".join(filter(None, [f"frame {frames.number[index]}", clock, caption]))
        canvas.tag(image, text, [0, image.shape[0]], WHITE)
        yield image


def _with_even_sides(image: Image) -> Image:
    """A copy to draw on. Browsers need 4:2:0 colour, which needs even sides."""
    return np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], mode="edge")


def _encode(path: Path, images: Iterable[Image], frames: Frames, size: tuple[int, int]) -> None:
    rate = Fraction(max(frames.fps, _MIN_FPS)).limit_denominator(1001)
    tick_seconds = Fraction(1, rate.numerator * max(1, _TICKS_PER_SECOND // rate.numerator))
    steps = np.diff(frames.time, prepend=frames.time[0]) * min(1, frames.fps / _MIN_FPS)
    seconds = np.cumsum(np.minimum(steps, _LONGEST_STILL_SECONDS))
    ticks = np.round(seconds / float(tick_seconds)).astype(np.int64)
    with av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", rate, _ENCODER_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        codec, converter = stream.codec_context, VideoReformatter()
        codec.width, codec.height = size
        codec.pix_fmt, codec.colorspace, codec.color_range = "yuv420p", Colorspace.ITU709, ColorRange.MPEG
        codec.time_base = tick_seconds
        codec.thread_type = "FRAME"  # so that it encodes while the next frames are drawn
        for tick, image in zip(ticks.tolist(), images, strict=True):
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(image, "rgb24"),
                format=codec.pix_fmt,
                dst_colorspace=codec.colorspace,
                dst_color_range=codec.color_range,
            )
            frame.pts, frame.time_base = tick, tick_seconds
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
