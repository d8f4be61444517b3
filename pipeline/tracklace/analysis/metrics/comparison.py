"""TrackEval's preprocessing: remove distractors and ignored boxes, and compute the overlaps of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.distances import nearness
from tracklace.analysis.metrics.overlaps import MIN_MATCH, Boxes, overlaps
from tracklace.analysis.metrics.regions import mostly_in_one
from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.records import IGNORE_REGION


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

    Labels with a `match_distance` column are compared by distance, and others by IoU.
    """
    truth, predicted = Boxes.of(labels), Boxes.of(tracks)
    counts, distractor = (labels[name].to_numpy(bool)[truth.row] for name in ("counts", "distractor"))
    region = (labels["label"] == IGNORE_REGION).to_numpy()[truth.row]
    if "match_distance" in labels:
        row, column, similarity = nearness(truth, predicted, labels["match_distance"].to_numpy()[truth.row])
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
    objects, object_ids = _identities(truth, labels, counts)
    followed, track_ids = _identities(predicted, tracks, ~ignored)
    frames = truth.frame[counts], predicted.frame[~ignored]
    return Comparison(*frames, objects, followed, object_ids, track_ids, row, column, similarity)


def _identities(boxes: Boxes, table: pd.DataFrame, kept: Flags) -> tuple[Ints, Ints]:
    """Each kept box's index among the objects, and the id of each object.

    An id that is twice on a frame shows that each class has its own numbers. Otherwise the class is no part
    of an identity, since a tracker may change its mind about it.
    """
    index, ids = _factorize(boxes.track_id[kept])
    if "label" not in table or table["label"].nunique() < 2 or not len(ids):
        return index, ids
    frame = boxes.frame[kept]
    if np.diff(np.sort((frame - frame[0]) * len(ids) + index)).all():
        return index, ids
    label, names = pd.factorize(table["label"], use_na_sentinel=False)
    index, pairs = _factorize(index * np.int64(len(names)) + label[boxes.row[kept]])
    return index, ids[pairs // len(names)]


def _factorize(values: Ints) -> tuple[Ints, Ints]:
    """Each value's index among the distinct ones, and those, ascending."""
    index, distinct = pd.factorize(values, sort=True)
    return index.astype(np.int32), distinct
