"""Detector scores, brought to one scale."""

import numpy as np

from tracklace.arrays import Floats

UNSCORED = 0.9  # the confidence of a box whose score says nothing
SURE_CONFIDENCE = 0.7  # above the score cuts that common trackers start tracks from
_LARGEST_MARGIN = 12.0  # logits and SVM margins stay below this, or reach well below zero too
_LEAST_PERCENT = 50.0  # that the best of percentages reach; other scores are divided by their highest
_STRAY_SHARE = 0.01  # so few scores do not decide the scale: they are slips, or stand for "unknown"
_LEAST_FOR_STRAY = 10  # among this many scores, one may be a stray


def on_one_scale(scores: Floats) -> Floats | None:
    """(n,) float32 in 0..1, in the order of the scores, whatever scale they came on.

    None if they do not rank the boxes, being absent, constant, or flags of 0 and 1.
    """
    is_known = np.isfinite(scores)
    known = scores[is_known]
    low, high = _usual_range(known)
    usual = known[(known >= low) & (known <= high)]
    if not (len(usual) > 0 and usual.min() < usual.max() and ((usual != 0) & (usual != 1)).any()):
        return None
    scaled = np.full(len(scores), UNSCORED, np.float32)
    scaled[is_known] = _to_unit_range(known, low, high)
    return scaled


def _usual_range(scores: Floats) -> tuple[float, float]:
    """0..1 if only strays lie outside it; else the range without the strays at either end."""
    strays = max(int(_STRAY_SHARE * len(scores)), len(scores) >= _LEAST_FOR_STRAY)
    if np.count_nonzero((scores < 0) | (scores > 1)) <= strays:
        return 0.0, 1.0
    low, high = np.partition(scores, [strays, -1 - strays])[[strays, -1 - strays]]
    return float(low), float(high)


def _to_unit_range(scores: Floats, low: float, high: float) -> Floats:
    if low >= 0 and high <= 1:
        return scores.clip(0, 1)
    if high <= _LARGEST_MARGIN or -low > high / 4:
        return 0.5 + 0.5 * np.tanh(scores / 2)  # the logistic function, without overflow
    floor = min(low, 0.0)
    return ((scores - floor) / np.float32((100 if _LEAST_PERCENT <= high <= 100 else high) - floor)).clip(
        0, 1
    )
