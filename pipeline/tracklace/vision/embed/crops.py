"""Choosing the boxes to embed, cropping them, and describing the crops."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from tracklace.arrays import Floats, Image, Ints
from tracklace.frames import Embeddings
from tracklace.scene import Scene
from tracklace.settings.embed import HISTOGRAMS, NO_BACKBONE, EmbedSettings
from tracklace.vision.embed.histograms import CROP_SIZE, histograms
from tracklace.vision.video import read_frames

CROPS_AT_ONCE = 128
MIN_CONFIDENCE_SHARE = 0.2  # of the 90th percentile; weaker boxes are mostly background or duplicates
NETWORK_WEIGHT = 2.0  # a network's unit vectors vary about half as much as the histograms


def embed_chunk(
    path: Path, scene: Scene, chunk: range, settings: EmbedSettings, device: str = "auto"
) -> Embeddings:
    """Vectors for boxes in the frames `chunk` of the video or image folder at `path`.

    They depend on that chunk's boxes alone. Raises `InputError` if the backbone does not load.
    """
    if settings.backbone == NO_BACKBONE:
        return Embeddings.none()
    scene = scene.select(np.arange(scene.frame_start[chunk.start], scene.frame_start[chunk.stop]))
    scene = scene.select(_detections_to_embed(scene, settings.frames_per_second))
    if not len(scene):
        return Embeddings.none()
    crops, vectors = _crops(path, scene), []
    while batch := list(islice(crops, CROPS_AT_ONCE)):
        vectors.append(_describe(batch, settings, device))
    return Embeddings(scene.detection_id, np.concatenate(vectors))


def _detections_to_embed(scene: Scene, frames_per_second: float) -> Ints:
    """Indices of the visible, confident detections in the first occupied frame of each time slot."""
    if not len(scene):
        return np.zeros(0, np.int64)
    frames = np.unique(scene.frame)
    slot = np.floor(scene.frames.time[frames] * frames_per_second + 0.01)  # timestamps are rounded
    chosen = np.isin(scene.frame, frames[np.unique(slot, return_index=True)[1]])
    level, corners = scene.confidence, _corners_inside(scene)
    visible = (corners[:, 2:] > corners[:, :2]).all(axis=1)
    return np.flatnonzero(chosen & visible & (level >= MIN_CONFIDENCE_SHARE * np.quantile(level, 0.9)))


def _corners_inside(scene: Scene) -> Ints:
    """(n, 4) left, top, right and bottom of the pixels that each box touches."""
    assert scene.frames.size is not None
    near, far = np.floor(scene.boxes[:, :2]), np.ceil(scene.boxes[:, :2] + scene.boxes[:, 2:])
    return np.hstack([near, far]).clip(0, scene.frames.size * 2).astype(np.int64)


def _crops(path: Path, scene: Scene) -> Iterator[Image]:
    """Each detection's pixels, in the scene's order."""
    corners = _corners_inside(scene)
    for frame, image in read_frames(path, scene.frames, np.unique(scene.frame)):
        for left, top, right, bottom in corners[scene.frame_start[frame] : scene.frame_start[frame + 1]]:
            yield image[top:bottom, left:right].copy()  # a view would keep its whole frame in memory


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
