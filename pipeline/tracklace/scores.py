"""Detector scores, brought to one scale."""

import numpy as np

from tracklace.arrays import Floats

UNSCORED = 0.9  # the confidence of a box whose score says nothing
_LARGEST_MARGIN = 12.0  # logits and SVM margins stay below this; scores above it are percentages or counts


def on_one_scale(scores: Floats) -> Floats:
    """(n,) float32 in 0..1, in the order of informative scores, whatever scale they came on."""
    known = np.isfinite(scores)
    if known.all():
        return _to_unit_range(scores)
    scaled = np.full(len(scores), UNSCORED, np.float32)
    scaled[known] = _to_unit_range(scores[known])
    return scaled


def is_informative(scores: Floats) -> bool:
    """Whether scores rank the boxes, rather than being absent, constant, or flags of 0 and 1."""
    scores = scores[np.isfinite(scores)]
    return bool(len(scores) > 0 and scores.min() < scores.max() and ((scores != 0) & (scores != 1)).any())


def _to_unit_range(scores: Floats) -> Floats:
    low, high = float(scores.min()), float(scores.max())
    if low >= 0 and high <= 1:
        return scores
    if high <= _LARGEST_MARGIN:
        return 0.5 + 0.5 * np.tanh(scores / 2)  # the logistic function, without overflow
    floor = min(low, 0.0)
    return (scores - floor) / np.float32(max(high, 100.0) - floor)
