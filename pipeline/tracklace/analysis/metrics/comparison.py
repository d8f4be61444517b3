"""TrackEval's preprocessing: remove distractors and ignored boxes, and compute the overlaps of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.distances import MATCH_DISTANCE, nearness
from tracklace.analysis.metrics.overlaps import MIN_MATCH, Boxes, overlaps
from tracklace.analysis.metrics.regions import mostly_in_one
from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.records import IGNORE_REGION
from tracklace.formats.track_ids import object_ids


@dataclass(frozen=True)
class Comparison:
    """The labels and the predicted boxes that are scored, and their overlaps as a sparse matrix, by label."""

    label_frame: Ints  # (labels,)
    box_frame: Ints  # (boxes,)
    object: Ints  # (labels,) index into `object_ids`
    track: Ints  # (boxes,) index into `track_ids`
    object_ids: Ints
    track_ids: Ints
    label_row: Ints  # (overlaps,)
    box_row: Ints  # (overlaps,)
    similarity: Floats  # (overlaps,) the IoU of boxes, or the nearness of points

    @cached_property
    def pairs(self) -> tuple[Ints, Ints, Ints]:
        """The distinct (object, track) pairs: each overlap's pair, and each pair's object and track."""
        tracks = np.int64(max(len(self.track_ids), 1))
        pair, keys = _factorize(self.object[self.label_row] * tracks + self.track[self.box_row])
        return pair, (keys // tracks).astype(np.int32), (keys % tracks).astype(np.int32)


def compare(tracks: pd.DataFrame, labels: pd.DataFrame, excused: Flags) -> Comparison:
    """Drop boxes that match a distractor, and unmatched ones that are `excused` or lie in a region to ignore.

    Labels with a `MATCH_DISTANCE` column are compared by distance, and others by IoU.
    """
    truth, predicted = Boxes.of(labels), Boxes.of(tracks)
    counts, distractor = (labels[name].to_numpy(bool)[truth.row] for name in ("counts", "distractor"))
    region = (labels["label"] == IGNORE_REGION).to_numpy()[truth.row]
    if MATCH_DISTANCE in labels:
        row, column, similarity = nearness(truth, predicted, labels[MATCH_DISTANCE].to_numpy()[truth.row])
    else:
        row, column, similarity = overlaps(truth, predicted)

    ignored = excused[predicted.row]
    if region.any():
        ignored |= mostly_in_one(truth.select(region), predicted)
    if distractor.any() or ignored.any():
        close = np.flatnonzero((similarity >= MIN_MATCH) & ~region[row])
        matched = close[max_weight_matching(row[close], column[close], similarity[close])]
        ignored[column[matched]] = distractor[row[matched]]

    kept = counts[row] & ~ignored[column]
    row = (np.cumsum(counts, dtype=np.int32) - 1)[row[kept]]
    column = (np.cumsum(~ignored, dtype=np.int32) - 1)[column[kept]]
    similarity = similarity[kept]
    objects, label_ids = _identities(truth, labels, counts)
    followed, track_ids = _identities(predicted, tracks, ~ignored)
    frames = truth.frame[counts], predicted.frame[~ignored]
    return Comparison(*frames, objects, followed, label_ids, track_ids, row, column, similarity)


def _identities(boxes: Boxes, table: pd.DataFrame, kept: Flags) -> tuple[Ints, Ints]:
    """Each kept box's index among the objects, and the track id of each object."""
    rows = boxes.row[kept]
    index, objects = _factorize(object_ids(table, rows).to_numpy(np.int64)[rows])
    ids = np.empty_like(objects)
    ids[index] = boxes.track_id[kept]
    return index, ids


def _factorize(values: Ints) -> tuple[Ints, Ints]:
    """Each value's index among the distinct ones, and those, ascending."""
    index, distinct = pd.factorize(values, sort=True)
    return index.astype(np.int32), distinct
