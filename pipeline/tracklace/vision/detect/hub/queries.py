"""From the queries of a DETR-family network, each a box and class logits, to detections."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from tracklace.arrays import Floats
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Size
from tracklace.vision.detect.selection import select_queries, wanted_classes

SOFTMAX_MODELS = ("detr", "table-transformer", "yolos")  # those with a "no object" class
RELIABLE_SIDE_PIXELS = 96  # for those: three cells of the feature map, and COCO's bound for "large"


class Queries(NamedTuple):
    """What the network gives for one picture."""

    logits: Floats  # (queries, classes), and a last column for "no object" where the model has one
    centred: Floats  # (queries, 4) centre x, centre y, width and height, as fractions of the picture


@dataclass(frozen=True)
class Classes:
    """What a model's logits mean."""

    names: list[str]
    # DETR trains "no object" with a tenth of the weight, which multiplies every object's odds by ten.
    no_object_weight: float | None

    @classmethod
    def of(cls, config: Any) -> Self:
        """From a transformers configuration."""
        names = [config.id2label.get(number, str(number)) for number in range(max(config.id2label) + 1)]
        return cls(names, float(config.eos_coefficient) if config.model_type in SOFTMAX_MODELS else None)

    @property
    def reliable_side(self) -> float:
        """For `Predictor`: the models that overrate every box report much small clutter."""
        return RELIABLE_SIDE_PIXELS * ((self.no_object_weight or 1) < 1)

    def reader(self, settings: DetectSettings) -> Callable[[Queries, Size], Detected]:
        """The function that gives the wanted objects among the queries, in a picture of that size."""
        wanted, names = wanted_classes(self.names, settings), np.array(self.names)

        def read(queries: Queries, size: Size) -> Detected:
            scores = self._scores(queries.logits) * wanted
            return select_queries(queries.centred, scores, names, settings.min_score)[0].transformed(size)

        return read

    def _scores(self, logits: Floats) -> Floats:
        if self.no_object_weight is None:
            return np.asarray(expit(logits))
        corrected = np.hstack([logits[:, :-1], logits[:, -1:] - math.log(self.no_object_weight)])
        scores = softmax(corrected, axis=1)[:, :-1]
        return np.asarray(scores * (scores == scores.max(axis=1, keepdims=True)))  # they exclude each other
