"""The identity figures (Ristani et al., 2016)."""

import numpy as np

from tracklace.analysis.metrics.assignment import heaviest_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import MATCH_IOU


def identity_matches(comparison: Comparison) -> int:
    """IDTP: the most boxes that are right when each object is given one track for the whole sequence."""
    pair, objects, tracks = comparison.pairs
    shared = np.bincount(pair[comparison.iou >= MATCH_IOU], minlength=len(objects)).astype(float)
    met = np.flatnonzero(shared)
    return int(shared[met][heaviest_matching(objects[met], tracks[met], shared[met])].sum())
