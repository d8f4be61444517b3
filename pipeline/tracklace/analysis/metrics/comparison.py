"""TrackEval's preprocessing: remove distractors and ignored boxes, and compute the overlaps of the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.overlaps import MATCH_IOU, ROUNDING, Boxes, overlaps
from tracklace.arrays import Floats, Ints
from tracklace.formats.records import IGNORE_REGION

_SHARE_IN_REGION = 0.5 + ROUNDING  # KITTI's rule for a box in an area that nobody annotated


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
    iou: Floats  # (overlaps,)

    @cached_property
    def pairs(self) -> tuple[Ints, Ints, Ints]:
        """The distinct (object, track) pairs: each overlap's pair, and each pair's object and track."""
        tracks = np.int64(max(len(self.track_ids), 1))
        pair, keys = _factorize(self.object[self.label_row] * tracks + self.track[self.box_row])
        return pair, (keys // tracks).astype(np.int32), (keys % tracks).astype(np.int32)


def compare(tracks: pd.DataFrame, labels: pd.DataFrame, ignored_height: float) -> Comparison:
    """Drop boxes that match a distractor, and unmatched ones that are tiny or lie in a region to ignore."""
    truth, predicted = Boxes.of(labels), Boxes.of(tracks)
    counts, distractor = (labels[name].to_numpy(bool)[truth.row] for name in ("counts", "distractor"))
    region = (labels["label"] == IGNORE_REGION).to_numpy()[truth.row]
    row, column, iou = overlaps(truth, predicted)

    ignored = predicted.box[:, 3] <= ignored_height if ignored_height else np.zeros(len(predicted), bool)
    if region.any():
        _, inside, share = overlaps(truth.select(region), predicted, share_of_second=True)
        ignored[inside[share > _SHARE_IN_REGION]] = True
    if distractor.any() or ignored.any():
        close = np.flatnonzero((iou >= MATCH_IOU) & ~region[row])
        matched = close[max_weight_matching(row[close], column[close], iou[close])]
        ignored[column[matched]] = distractor[row[matched]]

    kept = counts[row] & ~ignored[column]
    row = (np.cumsum(counts, dtype=np.int32) - 1)[row[kept]]
    column = (np.cumsum(~ignored, dtype=np.int32) - 1)[column[kept]]
    iou = iou[kept]
    objects, object_ids = _factorize(truth.track_id[counts])
    followed, track_ids = _factorize(predicted.track_id[~ignored])
    frames = truth.frame[counts], predicted.frame[~ignored]
    return Comparison(*frames, objects, followed, object_ids, track_ids, row, column, iou)


def _factorize(values: Ints) -> tuple[Ints, Ints]:
    """Each value's index among the distinct ones, and those, ascending."""
    index, distinct = pd.factorize(values, sort=True)
    return index.astype(np.int32), distinct
