"""Choosing the boxes to embed, cropping them, and describing the crops."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints
from tracklace.frames import Embeddings, Frames
from tracklace.scene import Scene
from tracklace.settings.embed import HISTOGRAMS, EmbedSettings
from tracklace.vision.embed.histograms import CROP_SIZE, histograms
from tracklace.vision.video.pictures import Picture
from tracklace.vision.watching import watch

CROPS_AT_ONCE = 128
MIN_CONFIDENCE_SHARE = 0.2  # of the 90th percentile; weaker boxes are mostly background or duplicates
NETWORK_WEIGHT = 2.0  # a network's unit vectors vary about half as much as the histograms

_Crop = tuple[int, ...]  # the frame index, then left, top, right and bottom in whole pixels


class AppearanceWatcher:
    """A `Watcher` that describes the visible, confident boxes in the first occupied frame of each time slot.

    The vectors depend on the chunk's boxes alone. Raises `InputError` if the backbone does not load.
    """

    def __init__(self, path: Path, settings: EmbedSettings, device: str = "auto") -> None:
        self._path, self._settings, self._device = path, settings, device
        self._wanted: set[_Crop] | None = None  # unknown while the detector is at work
        self._slot = -np.inf
        self._waiting: dict[_Crop, Image] = {}
        self._vectors: dict[_Crop, Floats] = {}

    def expect(self, scene: Scene | None) -> Ints:
        if scene is not None:
            self._wanted = set(self._chosen(scene)[1]) - self._vectors.keys() - self._waiting.keys()
        return np.array([frame for frame, *_ in self._wanted or ()], np.int64)

    def see(self, picture: Picture, boxes: Floats | None) -> None:
        if boxes is None or not len(boxes):
            return
        slot = self._slot_of(picture.time)
        if self._wanted is None and slot == self._slot:
            return
        self._slot = slot
        for left, top, right, bottom in _corners_inside(boxes, picture.frames).tolist():
            crop = picture.index, left, top, right, bottom
            if right > left and bottom > top and (self._wanted is None or crop in self._wanted):
                self._waiting[crop] = picture.image[top:bottom, left:right].copy()  # not to keep the frame
            if len(self._waiting) == CROPS_AT_ONCE:
                self._describe_waiting()

    def result(self, scene: Scene) -> Embeddings:
        """The vectors, with rows of `scene` in place of ids, which a chunk's boxes may not have yet."""
        watch(self._path, scene, [self])
        self._describe_waiting()
        rows, crops = self._chosen(scene)
        return (
            Embeddings(rows, np.stack([self._vectors[crop] for crop in crops]))
            if crops
            else Embeddings.none()
        )

    def _chosen(self, scene: Scene) -> tuple[Ints, list[_Crop]]:
        if not len(scene):
            return np.zeros(0, np.int64), []
        frames = np.unique(scene.frame)
        firsts = frames[np.unique(self._slot_of(scene.frames.time[frames]), return_index=True)[1]]
        level, corners = scene.confidence, _corners_inside(scene.boxes, scene.frames)
        is_clear = (corners[:, 2:] > corners[:, :2]).all(axis=1)
        is_clear &= level >= MIN_CONFIDENCE_SHARE * np.quantile(level, 0.9)
        rows = np.flatnonzero(np.isin(scene.frame, firsts) & is_clear)
        return rows, list(map(tuple, np.column_stack([scene.frame, corners])[rows].tolist()))

    def _slot_of(self, time: Any) -> Any:
        return np.floor(time * self._settings.frames_per_second + 0.01)  # timestamps are rounded

    def _describe_waiting(self) -> None:
        if self._waiting:
            vectors = _describe(list(self._waiting.values()), self._settings, self._device)
            self._vectors |= zip(self._waiting, vectors, strict=True)
            self._waiting = {}


def _corners_inside(boxes: Floats, frames: Frames) -> Ints:
    """(n, 4) left, top, right and bottom of the pixels that each box touches."""
    assert frames.size is not None
    near, far = np.floor(boxes[:, :2]), np.ceil(boxes[:, :2] + boxes[:, 2:])
    return np.hstack([near, far]).clip(0, frames.size * 2).astype(np.int64)


def _describe(crops: list[Image], settings: EmbedSettings, device: str) -> Floats:
    parts, name = [], settings.backbone or HISTOGRAMS
    if name == HISTOGRAMS or settings.add_histograms:
        parts.append(histograms(_resized(crops, CROP_SIZE)))
    if name != HISTOGRAMS:
        from tracklace.vision.embed.backbone import load_backbone

        backbone = load_backbone(name, device)
        parts.append(NETWORK_WEIGHT * backbone.describe(_resized(crops, backbone.network.size)))
    return np.hstack(parts, dtype=np.float32)


def _resized(crops: list[Image], size: tuple[int, int]) -> Image:
    """(n, height, width, 3). Going by twice the size averages like INTER_AREA, several times faster."""
    double = (2 * size[0], 2 * size[1])
    return np.stack([cv2.resize(cv2.resize(crop, double), size) for crop in crops])
