"""Detector scores, brought to one scale."""

import numpy as np

from tracklace.arrays import Floats

UNSCORED = 0.9  # the confidence of a box whose score says nothing
SURE_CONFIDENCE = 0.7  # above the score cuts that common trackers start tracks from
_LARGEST_MARGIN = 12.0  # logits and SVM margins stay below this, or reach well below zero too
_LEAST_PERCENT = 50.0  # that the best of percentages reach; other scores are divided by their highest
_STRAY_SHARE = 0.01  # so few scores do not decide the scale: they are slips, or stand for "unknown"
_LEAST_FOR_STRAY = 10  # among this many scores, one may be a stray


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
    low, high = _usual_range(scores)
    scores = scores[(scores >= low) & (scores <= high)]
    return bool(len(scores) > 0 and scores.min() < scores.max() and ((scores != 0) & (scores != 1)).any())


def _usual_range(scores: Floats) -> tuple[float, float]:
    """0..1 if only strays lie outside it; else the range without the strays at either end."""
    strays = max(int(_STRAY_SHARE * len(scores)), len(scores) >= _LEAST_FOR_STRAY)
    if np.count_nonzero((scores < 0) | (scores > 1)) <= strays:
        return 0.0, 1.0
    low, high = np.partition(scores, [strays, -1 - strays])[[strays, -1 - strays]]
    return float(low), float(high)


def _to_unit_range(scores: Floats) -> Floats:
    low, high = _usual_range(scores)
    if low >= 0 and high <= 1:
        return scores.clip(0, 1)
    if high <= _LARGEST_MARGIN or -low > high / 4:
        return 0.5 + 0.5 * np.tanh(scores / 2)  # the logistic function, without overflow
    floor = min(low, 0.0)
    return ((scores - floor) / np.float32((100 if _LEAST_PERCENT <= high <= 100 else high) - floor)).clip(
        0, 1
    )
