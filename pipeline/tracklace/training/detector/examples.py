"""Training examples: a picture with its boxes, and views of the same objects in frames nearby."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from tracklace.arrays import Floats, Image, Ints
from tracklace.storage.locations import local_copy
from tracklace.training.detector.footage import LabelledVideo
from tracklace.training.labelled import label_boxes
from tracklace.vision.detect.hub.input import Layout
from tracklace.vision.embed.head import CROP_SIZE
from tracklace.vision.video import read_frames

PARTNERS = 2  # other frames in which an example's objects are looked for
PARTNER_SECONDS = 3.0  # at most so far away: about as long as an occlusion
MAX_VIEWED_OBJECTS = 24  # bounds the cost of a crowd


class Views(NamedTuple):
    """Some of one frame's objects."""

    track_id: Ints
    crops: Image  # (n, height, width, 3)


@dataclass(frozen=True, eq=False)
class Example:
    """What one step learns from."""

    picture: Image
    layout: Layout
    label: NDArray[np.str_]  # (n,)
    boxes: Floats  # (n, 4) left, top, width and height, as fractions of the layout's canvas
    views: list[Views]  # of this frame, and then of its partners


def draw_examples(
    videos: Sequence[LabelledVideo], count: int, processor: Any, zoom: float, rng: Generator
) -> list[Example]:
    """About `count` examples, spread evenly over the frames that have objects; every class is among them."""
    labelled = [np.unique(video.objects["frame"]) for video in videos]
    share = min(count / sum(map(len, labelled)), 1)
    examples: list[Example] = []
    for video, frames in zip(videos, labelled, strict=True):
        assert video.frames.size is not None
        spread = frames[np.linspace(0, len(frames) - 1, round(share * len(frames))).astype(int)]
        chosen = np.union1d(spread, video.objects.groupby("label", observed=True)["frame"].min())
        examples += _examples(video, chosen, Layout.choose(processor, video.frames.size, zoom), rng)
    return examples


def _examples(video: LabelledVideo, chosen: Ints, layout: Layout, rng: Generator) -> Iterator[Example]:
    assert video.frames.size is not None
    labelled, by_frame = np.unique(video.objects["frame"]), video.objects.groupby("frame")
    groups = {frame: [frame, *_partners(frame, labelled, video.frames.time, rng)] for frame in chosen}
    to_fractions = np.tile(np.divide(layout.picture, video.frames.size) / layout.canvas, 2)
    with local_copy(video.pixels) as pixels:
        viewed = read_frames(pixels, video.frames, np.concatenate(list(groups.values())))
        views = {frame: _views(image, by_frame.get_group(frame)) for frame, image in viewed}
        for frame, picture in read_frames(pixels, video.frames, chosen, size=layout.picture):
            objects = by_frame.get_group(frame)
            boxes = (label_boxes(objects) * to_fractions).astype(np.float32)
            label, partners = objects["label"].to_numpy(str), [views[k] for k in groups[frame]]
            yield Example(_judged(picture, video, frame, objects), layout, label, boxes, partners)


def _judged(picture: Image, video: LabelledVideo, frame: int, objects: pd.DataFrame) -> Image:
    """Grey outside the arenas and on what is ignored, or the objects there would be learned as background."""
    assert video.frames.size is not None
    zoom = np.divide(picture.shape[1::-1], video.frames.size)
    is_shown = np.ones(picture.shape[:2], np.uint8)
    for arena in video.arenas:
        is_shown &= cv2.fillPoly(np.zeros_like(is_shown), [np.rint(arena * zoom).astype(np.int32)], 1)
    for shown, boxes in ((0, video.ignored[video.ignored["frame"] == frame]), (1, objects)):
        for left, top, width, height in np.rint(label_boxes(boxes) * np.tile(zoom, 2)).astype(int):
            is_shown[top : top + height, left : left + width] = shown
    return np.where(is_shown[..., None], picture, np.uint8(128))


def _partners(frame: int, labelled: Ints, time: Floats, rng: Generator) -> Ints:
    """Other labelled frames nearby; where labels are sparse, the next ones on either side."""
    place = np.searchsorted(labelled, frame)
    is_near = np.abs(time[labelled] - time[frame]) <= PARTNER_SECONDS
    is_near[max(place - 1, 0) : place + 2], is_near[place] = True, False
    return rng.permutation(labelled[is_near])[:PARTNERS]


def _views(image: Image, objects: pd.DataFrame) -> Views:
    objects = objects.nsmallest(MAX_VIEWED_OBJECTS, "track_id")  # so that nearby frames keep the same ones
    boxes = label_boxes(objects)
    corners = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, :2] + boxes[:, 2:])]).astype(int)
    crops = [
        cv2.resize(image[top:bottom, left:right], CROP_SIZE, interpolation=cv2.INTER_AREA)
        for left, top, right, bottom in corners
    ]
    return Views(objects["track_id"].to_numpy(), np.stack(crops))
