"""Lowering the scores of small boxes, of which DETR reports many where there is nothing."""

from dataclasses import replace

import numpy as np

from tracklace.vision.detect.detected import Detected

SCORE_POWER = 4  # so that the confident boxes alone say how large the objects are


def discount_small(found: dict[int, Detected], reliable_side: float, min_score: float) -> dict[int, Detected]:
    """Lower the scores of boxes that are smaller than `reliable_side` and than their class's usual box.

    Most such boxes are clutter that stays put, which a tracker takes for an object. A box with a quarter of
    the usual area has its score raised to the fourth power.
    """
    every = Detected.concatenate(list(found.values()))
    area, score = every.boxes[:, 2:].prod(axis=1), every.score
    for name in np.unique(every.label):
        own = every.label == name
        weights = score[own].astype(float) ** SCORE_POWER
        usual = np.quantile(area[own], 0.5, weights=weights, method="inverted_cdf")
        score[own] **= np.maximum(1, min(usual, reliable_side**2) / area[own])
    scores = np.split(score, np.cumsum(list(map(len, found.values())))[:-1])
    return {
        index: replace(frame, score=lowered)[lowered > min_score]
        for (index, frame), lowered in zip(found.items(), scores, strict=True)
    }
