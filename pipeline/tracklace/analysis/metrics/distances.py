"""How near the tracks of points come to their labels. A box stands for its centre."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.overlaps import Boxes, overlaps
from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.kernels.compiler import inlined
from tracklace.scene import boxes_of
from tracklace.schema import has_points

MATCH_DISTANCE = "match_distance"  # a column of labels that are matched by distance, and not by IoU

_Length = TypeVar("_Length", float, Floats)


def match_distances(labels: pd.DataFrame, stated: float | None) -> Floats:
    """(labels,) how far a match may lie: as stated, else half a box's size, else half the points' spacing."""
    if stated or not len(labels):
        return np.full(len(labels), stated, float)
    if MATCH_DISTANCE in labels:
        return labels[MATCH_DISTANCE].to_numpy(float, copy=True)
    boxes = boxes_of(labels).astype(float)
    if not has_points(labels):
        size: Floats = np.sqrt(boxes[:, 2] * boxes[:, 3])
        return size / 2
    frame, points = labels["frame"].to_numpy(), boxes[:, :2]
    spacing = _to_nearest_neighbour(frame, points)
    if not spacing.any():  # one object at a time, which has only its own steps for a ruler
        order = np.lexsort((frame, labels["track_id"].to_numpy()))
        spacing = 2 * np.linalg.norm(np.diff(points[order], axis=0), axis=1)
    if not spacing.any():
        raise InputError("labels: one point at rest gives no scale; set evaluate.match_distance_pixels")
    return np.full(len(labels), np.median(spacing[spacing > 0]) / 2)


@inlined
def similarity_at(distance: _Length, match_distance: _Length) -> _Length:
    """What stands for the IoU of points: 1 in one place, 1/2 where a match ends, and 0 twice as far."""
    return 1 - distance / (2 * match_distance)


def nearness(truth: Boxes, predicted: Boxes, match_distance: Floats) -> tuple[Ints, Ints, Floats]:
    """As `overlaps`, with `similarity_at` for the IoU."""
    reach = 2 * match_distance
    row, column, _ = overlaps(_squares(truth, reach), _squares(predicted, reach.max(initial=0)))
    distance = np.linalg.norm(truth.centre[row] - predicted.centre[column], axis=1)
    near = distance < reach[row]
    return row[near], column[near], similarity_at(distance[near], match_distance[row[near]])


def _squares(boxes: Boxes, side: Floats | float) -> Boxes:
    sides = np.broadcast_to(np.reshape(side, (-1, 1)), (len(boxes), 2))
    return replace(boxes, box=np.hstack([boxes.centre - sides / 2, sides]).astype(np.float32))


def _to_nearest_neighbour(frame: Ints, points: Floats) -> Floats:
    """Each point's distance to the nearest other one in its frame, or 0 if it is alone."""
    from scipy.spatial import KDTree

    extent = np.linalg.norm(np.ptp(points, axis=0)) + 1
    apart = np.column_stack([points, (frame - frame.min()) * 2 * extent])
    distance: Floats = KDTree(apart).query(apart, [2], distance_upper_bound=extent)[0][:, 0]
    return np.where(np.isfinite(distance), distance, 0)
