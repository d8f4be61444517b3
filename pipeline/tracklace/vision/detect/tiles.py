"""Sliced inference for small objects: detect in overlapping tiles and in the whole picture, then merge."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from tracklace.arrays import Flags, Floats, Image, Ints
from tracklace.geometry.boxes import SAME_OBJECT_IOU, iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Detector, Predictor, Size
from tracklace.vision.video.pictures import resized

OVERLAP_SHARE = 0.2  # of a tile's side, at least; a smaller object lies whole in some tile
BORDER_SHARE = 0.01  # of a tile's side; a box this near to the tile's border may be cut off by it


def tiled_predictor(detector: Detector, size: Size, settings: DetectSettings) -> Predictor:
    """A predictor that works in tiles of `settings.tile_pixels`, where pictures of `size` are larger."""
    whole, side = detector.predictor(size, settings), settings.tile_pixels
    if side is None or max(size) <= side:
        return whole
    tile_size = min(side, size[0]), min(side, size[1])
    tile, origins = detector.predictor(tile_size, settings), product(*map(_starts, size, tile_size))
    windows = np.array([(0, 0, *size), *((x, y, x + tile_size[0], y + tile_size[1]) for x, y in origins)])

    def predict(image: Image) -> Detected:
        return merge(_predict_in(image, windows[:1], whole) + _predict_in(image, windows[1:], tile), windows)

    reliable_side = tile.reliable_side * tile_size[0] / tile.size[0]
    return Predictor(size, lambda images: list(map(predict, images)), reliable_side=reliable_side)


def _starts(length: int, side: int) -> list[int]:
    """Where evenly spread tiles begin along one axis."""
    count = 1 + math.ceil((length - side) / (side * (1 - OVERLAP_SHARE)))
    return [round(start) for start in np.linspace(0, length - side, count)]


def _predict_in(image: Image, windows: Ints, predictor: Predictor) -> list[Detected]:
    """The objects in each of (n, 4) equally large windows, in the pixels of the whole image."""
    scale = (windows[0, 2:] - windows[0, :2]) / predictor.size
    crops = [resized(image[y1:y2, x1:x2], predictor.size) for x1, y1, x2, y2 in windows]
    parts = zip(predictor.predict(crops), windows, strict=True)
    return [found.transformed(scale, window[:2]) for found, window in parts]


def merge(parts: Sequence[Detected], windows: Ints) -> Detected:
    """One box for each object, from those found in (n, 4) windows, of which the first is the whole picture.

    Boxes from two windows show one object if they match within the area that both windows cover. An object
    takes its best box that no border cuts off, or else the box around all its pieces, and its best score.
    """
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only tiles need it

    found, counts = Detected.concatenate(parts), list(map(len, parts))
    starts, objects = np.cumsum([0, *counts]), DisjointSet(range(len(found)))
    for a, b in combinations(np.flatnonzero(counts).tolist(), 2):
        shared = np.r_[np.maximum(windows[a], windows[b])[:2], np.minimum(windows[a], windows[b])[2:]]
        for first, second in _mutual_matches(parts[a], parts[b], shared):
            objects.merge(int(starts[a] + first), int(starts[b] + second))

    is_cut = _is_cut_off(found.corners, np.repeat(windows, counts, axis=0), windows[0])
    corners, score, kept = found.corners.copy(), found.score.copy(), []
    for group in map(sorted, objects.subsets()):
        kept.append(best := group[np.lexsort([-score[group], is_cut[group]])[0]])
        score[best] = score[group].max()
        if is_cut[best]:
            corners[best] = np.r_[corners[group, :2].min(axis=0), corners[group, 2:].max(axis=0)]
    return replace(found, corners=corners, score=score)[np.array(kept, np.int64)]


def _mutual_matches(first: Detected, second: Detected, shared: Ints) -> Ints:
    """(n, 2) pairs of boxes that are each other's best match once clipped to the `shared` window."""
    if (shared[2:] <= shared[:2]).any():
        return np.zeros((0, 2), np.int64)
    low, high = np.tile(shared.reshape(2, 2), 2)
    iou = iou_matrix(*(replace(each, corners=each.corners.clip(low, high)).boxes for each in (first, second)))
    iou = np.where(first.label[:, None] == second.label, np.nan_to_num(iou), 0)
    return np.argwhere((iou > SAME_OBJECT_IOU) & (iou == iou.max(axis=0)) & (iou == iou.max(axis=1)[:, None]))


def _is_cut_off(corners: Floats, windows: Ints, picture: Ints) -> Flags:
    """Which boxes reach a border of their window that is not the picture's own."""
    margins = (corners - windows) * [1, 1, -1, -1] / np.tile(windows[:, 2:] - windows[:, :2], 2)
    return np.asarray(((margins < BORDER_SHARE) & (windows != picture)).any(axis=1))
