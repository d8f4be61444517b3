"""Which candidate matches can hold together, in twos and threes, and how well their geometry agrees.

A vertex is one candidate match. Vertices are ordered by track, and `start` gives each track's first.
"""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel

NEIGHBOURS = 6
OFFSET_SIGMA = 0.5  # box sizes by which the offset between two neighbours may change
ANGLE_SIGMA = 0.3  # sigma 3 of equation 12


def second_order(tracks: Floats, start: Ints, box: Ints, residuals: Floats) -> tuple[Ints, Floats]:
    """(2, pairs) receiving and sending vertices, of a track and of one of its nearest, and their agreement.

    `tracks` holds the tracks' centres, and `residuals` each vertex's box less its track, in box sizes.
    """
    _, nearest = KDTree(tracks).query(tracks, range(1, NEIGHBOURS + 2))  # each finds itself too
    most = len(box) * (NEIGHBOURS + 1) * np.diff(start).max(initial=0)
    pairs = _pairs(np.ascontiguousarray(nearest[:, : len(tracks)]), start, box, most)
    disagreement = np.hypot(*(residuals[pairs[0]] - residuals[pairs[1]]).T)
    return pairs, np.exp(-disagreement / OFFSET_SIGMA)


def third_order(tracks: Floats, start: Ints, box: Ints, boxes: Floats) -> tuple[Ints, Floats]:
    """(3, triples) vertices that map a Delaunay triangle of tracks onto three boxes, and equation 12."""
    corners = triangles(tracks)
    return _triples(corners, tracks, start, box, boxes, len(corners) * np.diff(start).max(initial=0) ** 3)


def triangles(points: Floats) -> Ints:
    """(triangles, 3) int32. Points in a line, or on one another, are nudged apart."""
    if len(points) <= 3:
        return np.arange(3 * (len(points) // 3), dtype=np.int32).reshape(-1, 3)
    # Qhull fails on points that lie close together and far from the origin.
    return np.asarray(Delaunay(points - points[0], qhull_options="QJ").simplices)


@kernel
def _pairs(nearest: Ints, start: Ints, box: Ints, most: int) -> Ints:
    pairs, found = np.empty((2, most), np.int64), 0
    for track in range(len(nearest)):
        for other in nearest[track]:
            for a in range(start[track], start[track + 1]):
                for b in range(start[other], start[other + 1]):
                    if other != track and box[a] != box[b]:
                        pairs[0, found], pairs[1, found] = a, b
                        found += 1
    return pairs[:, :found].copy()


@kernel
def _triples(
    corners: Ints, tracks: Floats, start: Ints, box: Ints, boxes: Floats, most: int
) -> tuple[Ints, Floats]:
    triples, affinity, found = np.empty((3, most), np.int64), np.empty(most, np.float32), 0
    for i, j, k in corners:
        before = _cosines(tracks, i, j, k)
        for a in range(start[i], start[i + 1]):
            for b in range(start[j], start[j + 1]):
                for c in range(start[k], start[k + 1]):
                    if box[a] != box[b] and box[b] != box[c] and box[a] != box[c]:
                        after, change = _cosines(boxes, box[a], box[b], box[c]), 0.0
                        for corner in range(3):
                            change += abs(after[corner] - before[corner])
                        triples[0, found], triples[1, found], triples[2, found] = a, b, c
                        affinity[found] = np.exp(-change / ANGLE_SIGMA)
                        found += 1
    return triples[:, :found].copy(), affinity[:found].copy()


@kernel
def _cosines(points: Floats, i: int, j: int, k: int) -> tuple[float, float, float]:
    """Of a triangle's angles at its three corners."""
    a = np.hypot(points[j, 0] - points[k, 0], points[j, 1] - points[k, 1]) + 1e-3
    b = np.hypot(points[i, 0] - points[k, 0], points[i, 1] - points[k, 1]) + 1e-3
    c = np.hypot(points[i, 0] - points[j, 0], points[i, 1] - points[j, 1]) + 1e-3
    return (
        (b * b + c * c - a * a) / (2 * b * c),
        (a * a + c * c - b * b) / (2 * a * c),
        (a * a + b * b - c * c) / (2 * a * b),
    )
