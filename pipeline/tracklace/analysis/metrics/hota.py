"""Higher Order Tracking Accuracy (Luiten et al., 2021)."""

import numpy as np

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import ROUNDING
from tracklace.arrays import Floats

THRESHOLDS = np.arange(1, 20) / 20


def hota_counts(comparison: Comparison) -> Floats:
    """(3, thresholds): the number of matches, and the sums of their association scores and similarities."""
    row, column, similarity = comparison.label_row, comparison.box_row, comparison.similarity
    pair, objects, tracks = comparison.pairs
    lengths = np.bincount(comparison.object)[objects] + np.bincount(comparison.track)[tracks]

    # Boxes are matched once, in favour of identities that agree over the whole sequence.
    agreement = np.bincount(
        pair,
        similarity
        / (np.bincount(row, similarity)[row] + np.bincount(column, similarity)[column] - similarity),
    )
    alignment = agreement / (lengths - agreement)
    matched = max_weight_matching(row, column, alignment[pair] * similarity)
    pair, similarity = pair[matched], similarity[matched]

    counts = np.zeros((3, len(THRESHOLDS)))
    for at, threshold in enumerate(THRESHOLDS):
        close = similarity >= threshold - ROUNDING
        pair, similarity = pair[close], similarity[close]
        matches = np.bincount(pair, minlength=len(lengths))
        counts[:, at] = len(pair), (matches**2 / (lengths - matches)).sum(), similarity.sum()
    return counts
