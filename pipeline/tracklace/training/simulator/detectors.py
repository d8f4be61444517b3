"""Families of detectors, described by their errors.

The first five are fitted to the output of public detectors on the training sets from DanceTrack, MOT17 and
KITTI, as `benchmarks/detector_errors.py` measures it. The rest are estimates that start from those.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tracklace.training.simulator.chance import log_uniform, pick

VISIBILITY = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
EVIDENCE = (0.0, 0.2, 0.4, 0.6, 0.9, 1.3, 1.8, 2.5, 4.0)


@dataclass(frozen=True)
class Detector:
    """An object is found when its evidence, which is `evidence` plus unit normal noise, is above 0."""

    evidence: tuple[float, ...]  # at each `VISIBILITY`: the probit of the recall before suppression
    scores: tuple[float, ...]  # at each `EVIDENCE`
    score_floors: tuple[float, ...]  # what users of such a detector cut at
    small_penalty: float  # evidence lost with each halving of size below the scene's median
    jitter: tuple[float, float]  # of a clear box's side edges, and of its top and bottom, in box sizes
    hidden_jitter: float  # how many times larger it is on a hidden object
    tail: float  # 0 for normal errors; more makes most of them smaller and a few much larger
    flicker: float  # share of the variance of errors that is new in each frame
    shrink: float  # how far a box retreats to the part in sight; below 0, it spills over what hides it
    merge_iou: float  # two objects that overlap this much get one box between them
    nms_iou: float
    duplicates: float  # extra boxes on and between objects, for each object, before suppression
    phantoms: float  # boxes on nothing, for each object
    false_evidence: float  # mean evidence of both
    clipped: float  # chance that boxes stop at the image's edge when the labels do not


_DANCE_YOLOX = Detector(
    evidence=(0.35, 1.2, 1.7, 2.0, 2.3, 2.7),
    scores=(0.1, 0.3, 0.55, 0.72, 0.8, 0.85, 0.9, 0.95, 0.985),
    score_floors=(0.1, 0.1, 0.1, 0.3, 0.5),
    small_penalty=0.1,
    jitter=(0.052, 0.021),
    hidden_jitter=2.9,
    tail=0.9,
    flicker=0.08,
    shrink=-0.04,
    merge_iou=0.75,
    nms_iou=0.7,
    duplicates=0.07,
    phantoms=0.015,
    false_evidence=0.3,
    clipped=0.5,
)
_FRCNN = Detector(
    evidence=(-2.4, -2.0, -1.2, 1.1, 2.0, 2.6),
    scores=(0.05, 0.5, 0.9, 0.98, 0.997, 0.999, 1.0, 1.0, 1.0),
    score_floors=(0.05, 0.05, 0.5, 0.9),
    small_penalty=1.0,
    jitter=(0.033, 0.016),
    hidden_jitter=3.5,
    tail=0.5,
    flicker=0.15,
    shrink=0.25,
    merge_iou=0.4,
    nms_iou=0.3,
    duplicates=0.08,
    phantoms=0.02,
    false_evidence=0.15,
    clipped=1.0,
)
_SDP = replace(
    _FRCNN,
    evidence=(-1.1, 0.0, 0.7, 1.3, 1.7, 1.8),
    scores=(0.4, 0.9, 0.98, 0.99, 1.0, 1.0, 1.0, 1.0, 1.0),
    score_floors=(0.4,),
    small_penalty=0.6,
    jitter=(0.08, 0.034),
    tail=0.1,
    hidden_jitter=1.7,
    flicker=0.5,
    shrink=0.05,
    merge_iou=0.55,
    nms_iou=0.45,
    duplicates=0.06,
    phantoms=0.02,
    false_evidence=0.2,
    clipped=0.05,
)
_DPM = replace(
    _SDP,
    evidence=(-2.0, -1.6, -1.2, -0.3, 0.4, 1.4),
    scores=(-0.5, -0.3, -0.05, 0.2, 0.55, 1.0, 1.6, 2.3, 3.8),
    score_floors=(-0.5, -0.5, 0.0),
    small_penalty=2.0,
    jitter=(0.11, 0.055),
    flicker=0.05,
    nms_iou=0.5,
    duplicates=0.25,
    phantoms=0.1,
    false_evidence=0.35,
    clipped=0.3,
)
_RRC = replace(
    _FRCNN,
    evidence=(-0.1, 1.1, 1.5, 1.9, 2.1, 2.3),
    scores=(0.1, 0.8, 0.99, 0.998, 1.0, 1.0, 1.0, 1.0, 1.0),
    score_floors=(0.1, 0.1, 0.5),
    small_penalty=0.6,
    jitter=(0.027, 0.025),
    hidden_jitter=2.4,
    tail=0.7,
    flicker=0.05,
    shrink=0.03,
    merge_iou=0.8,
    nms_iou=0.65,
    duplicates=0.02,
    false_evidence=0.12,
)
# The scores and the cloud of weak boxes of YOLOX on MOT17, with the misses of footage that it never saw.
_YOLOX = replace(
    _DANCE_YOLOX,
    evidence=(-0.25, 0.75, 1.4, 1.9, 2.3, 2.7),
    scores=(0.01, 0.06, 0.22, 0.45, 0.68, 0.8, 0.87, 0.91, 0.95),
    score_floors=(0.01, 0.01, 0.01, 0.1, 0.1, 0.3),
    small_penalty=0.6,
    jitter=(0.062, 0.025),
    hidden_jitter=2.2,
    tail=0.5,
    flicker=0.05,
    shrink=0.06,
    merge_iou=0.68,
    duplicates=0.45,
    phantoms=0.25,
    false_evidence=0.2,
    clipped=0.2,
)
# A set predictor: no suppression, scores piled up near 1, and boxes around just the part in sight.
_DETR = replace(
    _FRCNN,
    evidence=(-1.3, 0.1, 1.0, 1.7, 2.2, 2.6),
    scores=(0.05, 0.45, 0.75, 0.89, 0.96, 0.987, 0.995, 0.998, 0.9997),
    score_floors=(0.05, 0.3, 0.5, 0.5, 0.7, 0.9),
    small_penalty=0.7,
    jitter=(0.05, 0.02),
    hidden_jitter=2.2,
    flicker=0.3,
    shrink=0.7,
    merge_iou=0.6,
    nms_iou=1.0,
    duplicates=0.25,
    phantoms=0.12,
    false_evidence=0.33,
)
# A stock one-stage detector that was not trained on the scene: middling scores, and no boxes on the hidden.
_STOCK = replace(
    _DETR,
    scores=(0.05, 0.15, 0.27, 0.38, 0.52, 0.65, 0.76, 0.85, 0.93),
    score_floors=(0.05, 0.1, 0.25, 0.25, 0.5),
    flicker=0.2,
    nms_iou=0.65,
    duplicates=0.12,
    phantoms=0.05,
)

PERFECT = "perfect"  # the labels themselves, without their ids
TEXTBOOK = "textbook"  # errors that owe nothing to occlusion
DETECTORS = {
    "dance-yolox": _DANCE_YOLOX,
    "frcnn": _FRCNN,
    "sdp": _SDP,
    "dpm": _DPM,
    "rrc": _RRC,
    "yolox": _YOLOX,
    "detr": _DETR,
    "stock": _STOCK,
}
# How often each family is drawn: mostly detectors like those in use today.
SHARES = {
    "yolox": 28.0,
    "dance-yolox": 16.0,
    "detr": 14.0,
    "stock": 12.0,
    "rrc": 7.0,
    "frcnn": 7.0,
    "sdp": 7.0,
    "dpm": 4.0,
    PERFECT: 6.0,
    TEXTBOOK: 8.0,
}


def draw_family(rng: Generator, perfect_share: float = 0.0, textbook_share: float = 0.0) -> str:
    """The name of a family. The shares are extra chances of those two, tried in turn."""
    if rng.random() < perfect_share:
        return PERFECT
    return TEXTBOOK if textbook_share and rng.random() < textbook_share else pick(rng, SHARES)


def varied(rng: Generator, detector: Detector) -> Detector:
    """Another member of the family, on footage that suits it better or worse."""
    blind = rng.normal(0, 0.35) * (1 - np.array(VISIBILITY))
    sloppy = log_uniform(rng, 0.65, 1.5)
    return replace(
        detector,
        evidence=tuple(np.array(detector.evidence) + rng.normal(0, 0.3) + blind),
        score_floors=(float(rng.choice(detector.score_floors)),),
        small_penalty=detector.small_penalty * log_uniform(rng, 0.4, 1.8),
        jitter=(detector.jitter[0] * sloppy, detector.jitter[1] * sloppy * log_uniform(rng, 0.75, 1.4)),
        tail=detector.tail * rng.uniform(0.5, 1.2),
        flicker=min(detector.flicker * log_uniform(rng, 0.5, 2), 0.8),
        shrink=min(detector.shrink * log_uniform(rng, 0.4, 2), 1.0),
        merge_iou=detector.merge_iou + rng.normal(0, 0.06),
        nms_iou=detector.nms_iou * (rng.uniform(0.9, 1.15) if detector.nms_iou < 1 else 1),
        duplicates=detector.duplicates * log_uniform(rng, 0.4, 2),
        phantoms=detector.phantoms * log_uniform(rng, 0.2, 2.5),
        false_evidence=detector.false_evidence * log_uniform(rng, 0.75, 1.4),
    )
