"""The page's pictures: one whole frame, both ends of the most doubtful links, and crops of the tracks."""

import base64
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracklace.analysis.report.budget import Budget
from tracklace.analysis.report.thumbnails import Thumbnail, jpeg
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Ints
from tracklace.vision.snapshots import SNAPSHOTS

_MORE_FRAMES = 8  # decoded only for the tracks' crops; each may cost a whole group of pictures
_CROPS_PER_TRACK = 4
_CERTAIN = 0.995  # from here on, the page would show a probability of 1.00


class Link(NamedTuple):
    """Two detections that follow each other in a track."""

    track_id: int
    probability: float
    gap: float  # in the units of `Trajectories.time`
    detection_ids: list[int]
    ends: list[Thumbnail]


def doubtful_links(paths: Trajectories, count: int, has_pixels: bool) -> list[Link]:
    """The least probable links, worst first. Without pixels, one window shows both ends of each."""
    detected = np.flatnonzero(paths.detected)
    probability = paths.link_probability[detected]
    firsts = np.searchsorted(detected, paths.first)  # a frame range may leave out their links' other ends
    probability[firsts[firsts < len(detected)]] = np.nan
    places = np.flatnonzero(probability < _CERTAIN)
    if len(places) > count > 0:  # a full sort of every link would cost more than the rest of the page
        places = places[probability[places] <= np.partition(probability[places], count)[count]]
    places = places[np.argsort(probability[places], kind="stable")[:count]]

    ends = np.stack([detected[places - 1], detected[places]], axis=1)
    nearby = _in_frames(paths, paths.frame[ends])
    return [
        Link(
            track_id=int(paths.track_id[paths.track_of(pair)[0]]),
            probability=float(paths.link_probability[pair[1]]),
            gap=float(paths.time[pair[1]] - paths.time[pair[0]]),
            detection_ids=paths.table["detection_id"].iloc[paths.table_row[pair]].tolist(),
            ends=[_thumbnail(paths, end, nearby, [end] if has_pixels else pair) for end in pair],
        )
        for pair in ends
    ]


def track_strips(paths: Trajectories, decoded: Iterable[int], limit: int) -> dict[int, list[Thumbnail]]:
    """Thumbnails by track id, the longest tracks first, and at most `limit` in all.

    They come from the frames at the indices `decoded`, and from a few more that show most other tracks.
    """
    frames, track = list(decoded), paths.track_of(np.arange(len(paths)))
    wanted = np.argsort(-np.diff(paths.start), kind="stable")[:limit]
    vertices = np.flatnonzero(paths.detected & np.isin(track, wanted, kind="table"))
    lacking = vertices
    for _ in range(_MORE_FRAMES):
        served = track[lacking[np.isin(paths.frame[lacking], frames, kind="table")]]
        if len(lacking := lacking[~np.isin(track[lacking], served, kind="table")]):
            # An object is clearest midway, and only half in view at its track's ends.
            inward = np.minimum(lacking - paths.first[track[lacking]], paths.last[track[lacking]] - lacking)
            frames.append(int(np.bincount(paths.frame[lacking], np.sqrt(1 + inward)).argmax()))

    nearby = _in_frames(paths, np.array(frames))
    usable = np.intersect1d(nearby, vertices, assume_unique=True)
    per_track = int(np.clip(limit // max(len(wanted), 1), 1, _CROPS_PER_TRACK))
    strips = {}
    for each in wanted[np.isin(wanted, track[usable])]:
        own = usable[track[usable] == each]
        places = np.linspace(0, len(own), min(per_track, len(own)), endpoint=False)
        spread = own[(places + len(own) / len(places) / 2).astype(int)]
        strips[int(paths.track_id[each])] = [_thumbnail(paths, vertex, nearby, [vertex]) for vertex in spread]
    return strips


def add_pictures(
    pixels: Path, paths: Trajectories, backdrop_frame: int, sized: list[tuple[Thumbnail, int]], budget: Budget
) -> str:
    """Give each thumbnail a picture of at most its size, in one pass. Returns the backdrop's URL."""
    by_frame = defaultdict(list)
    for thumbnail, size in sized:
        if thumbnail.is_on_picture:
            by_frame[int(paths.frames.index(thumbnail.frame))].append((thumbnail, size))
    backdrop, stretch = "", paths.frames.stretch
    for frame, image in SNAPSHOTS.read(pixels, paths.frames, {backdrop_frame, *by_frame}):
        if frame == backdrop_frame:
            backdrop = _data_url(jpeg(image, stretch, budget.backdrop_pixels))
        for thumbnail, size in by_frame[frame]:
            thumbnail.url = _data_url(jpeg(image, stretch, size, thumbnail.crop))
    return backdrop


def _in_frames(paths: Trajectories, frames: Ints) -> Ints:
    return np.flatnonzero(np.isin(paths.frame, frames, kind="table"))


def _thumbnail(paths: Trajectories, vertex: int, nearby: Ints, shown: Ints | list[int]) -> Thumbnail:
    others = nearby[(paths.frame[nearby] == paths.frame[vertex]) & (nearby != vertex)]
    [box], number = paths.boxes(np.array([vertex])), int(paths.frames.number[paths.frame[vertex]])
    boxes = paths.boxes(others), paths.boxes(np.array(shown))
    return Thumbnail.of(number, box, *boxes, paths.picture, paths.frames.stretch)


def _data_url(picture: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(picture).decode("ascii")
