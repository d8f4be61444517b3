"""The identity metrics, IDF1, IDP and IDR (Ristani et al., 2016)."""

import numpy as np

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import MIN_MATCH


def identity_matches(comparison: Comparison) -> int:
    """IDTP: the true positives under the best one-to-one assignment of whole tracks to objects."""
    pair, objects, tracks = comparison.pairs
    shared = np.bincount(pair[comparison.similarity >= MIN_MATCH], minlength=len(objects)).astype(float)
    met = np.flatnonzero(shared)
    return int(shared[met][max_weight_matching(objects[met], tracks[met], shared[met])].sum())
