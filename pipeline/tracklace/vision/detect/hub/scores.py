"""Calibrating the overconfident scores of DETR and other detectors with a "no object" class."""

from typing import Any

import numpy as np

from tracklace.vision.detect.detected import Detected

SOFTMAX_MODELS = ("detr", "table-transformer", "yolos")  # those with a "no object" class
RELIABLE_SIDE_PIXELS = 96  # of the input: three cells of the feature map, and COCO's bound for "large"
SCORE_POWER = 4  # so that the confident boxes alone say how large the objects are


def no_object_weight(config: Any) -> float:
    """The weight of "no object" in training. DETR's tenth multiplies every object's odds by ten."""
    return float(config.eos_coefficient) if config.model_type in SOFTMAX_MODELS else 1.0


def discount_small(found: dict[int, Detected], scale: float, min_score: float) -> dict[int, Detected]:
    """Lower the scores of boxes that are small both in the input and beside their class's confident boxes.

    Most such boxes are clutter that stays put, which a tracker takes for an object. A box with a quarter of
    the usual area has its score raised to the fourth power. `scale` is input pixels for each frame pixel.
    """
    boxes, score, label = (np.concatenate(part) for part in zip(*found.values(), strict=True))
    area = boxes[:, 2] * boxes[:, 3]
    for number in np.unique(label):
        own = label == number
        weights = score[own].astype(float) ** SCORE_POWER
        usual = np.quantile(area[own], 0.5, weights=weights, method="inverted_cdf")
        score[own] **= np.maximum(1, min(usual, (RELIABLE_SIDE_PIXELS / scale) ** 2) / area[own])
    scores = np.split(score, np.cumsum([len(frame.score) for frame in found.values()])[:-1])
    return {
        index: frame._replace(score=lowered).above(min_score)
        for (index, frame), lowered in zip(found.items(), scores, strict=True)
    }
