"""Higher Order Tracking Accuracy (Luiten et al., 2021)."""

import numpy as np

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import ROUNDING
from tracklace.arrays import Floats

THRESHOLDS = np.arange(1, 20) / 20


def hota_counts(comparison: Comparison) -> Floats:
    """(3, thresholds): the number of matches, the sum of their association scores, and that of their IoUs."""
    row, column, iou = comparison.label_row, comparison.box_row, comparison.iou
    pair, objects, tracks = comparison.pairs
    lengths = np.bincount(comparison.object)[objects] + np.bincount(comparison.track)[tracks]

    # Boxes are matched once, in favour of identities that agree over the whole sequence.
    agreement = np.bincount(pair, iou / (np.bincount(row, iou)[row] + np.bincount(column, iou)[column] - iou))
    alignment = agreement / (lengths - agreement)
    matched = max_weight_matching(row, column, alignment[pair] * iou)
    pair, iou = pair[matched], iou[matched]

    counts = np.zeros((3, len(THRESHOLDS)))
    for at, threshold in enumerate(THRESHOLDS):
        close = iou >= threshold - ROUNDING
        pair, iou = pair[close], iou[close]
        matches = np.bincount(pair, minlength=len(lengths))
        counts[:, at] = len(pair), (matches**2 / (lengths - matches)).sum(), iou.sum()
    return counts
