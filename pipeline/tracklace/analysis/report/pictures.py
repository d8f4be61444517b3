"""The page's pictures: one whole frame, and both ends of the most doubtful links."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracklace.analysis.report.budget import Budget
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Floats, Image, Ints
from tracklace.schema import has_points
from tracklace.vision.video import read_frames

_CROP_BOX_SIZES = 1.6  # room for the neighbours, whom a wrong link usually leads to
_POINT_CROP_SHARE = 0.05  # of the picture's longer side: the least that is shown around a point
_MAX_NEIGHBOURS = 12
_JPEG_QUALITY = 78


class Crop(NamedTuple):
    """A part of a frame, and the box that it was cut from."""

    url: str
    box: list[int]


@dataclass
class End:
    """One detection of a link. Boxes are left, top, width and height, in the pixels of its frame."""

    detection_id: int
    frame: int
    box: list[float]
    window: list[float]  # what the page shows, which is square in the picture's true shape
    neighbours: list[list[float]]
    crop: Crop | None = None


class Link(NamedTuple):
    """Two detections that follow each other in a track."""

    track_id: int
    probability: float
    gap: float  # in the units of `Trajectories.time`
    ends: list[End]


def doubtful_links(paths: Trajectories, count: int, has_pixels: bool) -> list[Link]:
    """The least probable links, worst first, each with the boxes around its two ends."""
    detected = np.flatnonzero(paths.detected)
    probability = paths.link_probability[detected]
    firsts = np.searchsorted(detected, paths.first)  # a frame range may leave out their links' other ends
    probability[firsts[firsts < len(detected)]] = np.nan
    places = np.flatnonzero(~np.isnan(probability))
    if len(places) > count > 0:  # a full sort of every link would cost more than the rest of the page
        places = places[probability[places] <= np.partition(probability[places], count)[count]]
    places = places[np.argsort(probability[places], kind="stable")[:count]]

    ends = np.stack([detected[places - 1], detected[places]], axis=1)
    nearby = np.flatnonzero(np.isin(paths.frame, paths.frame[ends], kind="table"))  # vertices in their frames
    return [_link(paths, vertices, nearby, has_pixels) for vertices in ends]


def add_pictures(
    pixels: Path, paths: Trajectories, backdrop_frame: int, links: list[Link], budget: Budget
) -> str:
    """In one pass of decoding, add a `crop` to each end of `links`; return the backdrop as a data URL."""
    ends_by_frame = defaultdict(list)
    for link in links:
        for end in link.ends:
            ends_by_frame[int(paths.frames.index(end.frame))].append(end)
    backdrop, stretch = "", paths.frames.stretch
    for frame, image in read_frames(pixels, paths.frames, [backdrop_frame, *ends_by_frame]):
        if frame == backdrop_frame:
            backdrop = _data_url(image, stretch, budget.backdrop_pixels)
        for end in ends_by_frame[frame]:
            end.crop = _crop(image, end.window, stretch, budget.crop_pixels)
    return backdrop


def _link(paths: Trajectories, vertices: Ints, nearby: Ints, has_pixels: bool) -> Link:
    """Each end has a window of its own where there are crops. Otherwise one window shows both."""
    boxes = paths.boxes(vertices).astype(float)
    least = _POINT_CROP_SHARE * max(paths.picture[2:]) if has_points(paths.table) else 0
    windows = [_window(box[None] if has_pixels else boxes, paths.frames.stretch, least) for box in boxes]
    ends = [
        End(
            detection_id=int(paths.table["detection_id"].iloc[int(paths.table_row[vertex])]),
            frame=int(paths.frames.number[paths.frame[vertex]]),
            box=box.round(3).tolist(),
            window=window.round(3).tolist(),
            neighbours=_neighbours(paths, vertex, nearby, window).round(3).tolist(),
        )
        for vertex, box, window in zip(vertices, boxes, windows, strict=True)
    ]
    return Link(
        track_id=int(paths.track_id[paths.track_of(vertices)[0]]),
        probability=float(paths.link_probability[vertices[1]]),
        gap=float(paths.time[vertices[1]] - paths.time[vertices[0]]),
        ends=ends,
    )


def _window(boxes: Floats, stretch: Floats, least: float) -> Floats:
    """A box around (n, 4) boxes that is square once stretched, with a side of at least `least`."""
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    sides = max(_CROP_BOX_SIZES * ((high - low) * stretch).max(), least) / stretch
    return np.array([*(low + high - sides) / 2, *sides])


def _neighbours(paths: Trajectories, vertex: int, nearby: Ints, window: Floats) -> Floats:
    """The other boxes of a vertex's frame that reach into the window, the most central first."""
    others = paths.boxes(nearby[(paths.frame[nearby] == paths.frame[vertex]) & (nearby != vertex)]).astype(
        float
    )
    offset = np.abs(others[:, :2] + others[:, 2:] / 2 - window[:2] - window[2:] / 2)
    shown = np.flatnonzero((offset < (others[:, 2:] + window[2:]) / 2).all(axis=1))
    neighbours: Floats = others[shown[np.argsort(offset[shown].sum(axis=1), kind="stable")[:_MAX_NEIGHBOURS]]]
    return neighbours


def _crop(image: Image, window: list[float], stretch: Floats, longest_side: int) -> Crop | None:
    """The part of the window that lies on the image, if any does."""
    left, top, width, height = window
    x, y = max(int(left), 0), max(int(top), 0)
    part = image[y : max(int(top + height) + 1, 0), x : max(int(left + width) + 1, 0)]
    box = [x, y, part.shape[1], part.shape[0]]
    return Crop(_data_url(part, stretch, longest_side), box) if part.size else None


def _data_url(image: Image, stretch: Floats, longest_side: int) -> str:
    import cv2

    extent = image.shape[1::-1] * stretch
    size = [max(1, round(side)) for side in extent * min(1.0, longest_side / extent.max())]
    small = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode("ascii")
