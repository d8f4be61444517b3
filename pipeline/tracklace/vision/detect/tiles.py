"""Sliced inference for small objects: detect in overlapping tiles and in the whole picture, then merge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from tracklace.arrays import Flags, Floats, Image, Ints
from tracklace.geometry.boxes import SAME_OBJECT_IOU, iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Detector, Predictor, Size
from tracklace.vision.detect.selection import DUPLICATE_IOU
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

    Boxes from two windows show one object if they match within the area that both windows cover. The best
    matches are joined first, and never so that two boxes from one window become one. An object takes its best
    box from a window that holds all its pieces, or else the box around those, and its best score.
    """
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only tiles need it

    found = Detected.concatenate(parts)
    window, objects = np.repeat(range(len(parts)), list(map(len, parts))), DisjointSet(range(len(found)))
    for *_, first, second in sorted(_matches(found, window, windows), reverse=True):
        ours, theirs = (set(window[[*objects.subset(each)]]) for each in (first, second))
        if ours.isdisjoint(theirs):
            objects.merge(first, second)

    corners, score, kept = found.corners.copy(), found.score.copy(), []
    for group in map(sorted, objects.subsets()):
        around = np.r_[corners[group, :2].min(axis=0), corners[group, 2:].max(axis=0)]
        is_cut = _is_cut_off(around, windows[window[group]], windows[0])  # a piece's box may stop short
        kept.append(best := group[np.lexsort([-score[group], is_cut])[0]])
        score[best] = score[group].max()
        if is_cut.all():
            corners[best] = around
    return replace(found, corners=corners, score=score)[np.array(kept, np.int64)]


def _matches(found: Detected, window: Ints, windows: Ints) -> Iterator[tuple[bool, float, int, int]]:
    """Boxes that match where their windows overlap: whether of one class, their IoU there, and their rows."""
    for a, b in combinations(np.unique(window), 2):
        low, high = np.maximum(windows[a], windows[b])[:2], np.minimum(windows[a], windows[b])[2:]
        if (low < high).all():
            first, second = np.flatnonzero(window == a), np.flatnonzero(window == b)
            boxes = replace(found, corners=found.corners.clip(np.tile(low, 2), np.tile(high, 2))).boxes
            iou = iou_matrix(boxes[first], boxes[second])
            is_alike = found.label[first, None] == found.label[second]
            i, j = np.nonzero(iou > np.where(is_alike, SAME_OBJECT_IOU, DUPLICATE_IOU))
            yield from zip(is_alike[i, j], iou[i, j], first[i].tolist(), second[j].tolist(), strict=True)


def _is_cut_off(corners: Floats, windows: Ints, picture: Ints) -> Flags:
    """In which windows the box reaches a border that is not the picture's own."""
    margins = (corners - windows) * [1, 1, -1, -1] / np.tile(windows[:, 2:] - windows[:, :2], 2)
    return np.asarray(((margins < BORDER_SHARE) & (windows != picture)).any(axis=1))
