"""The user's own function as the detector: an RGB picture in, that picture's detections out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.formats.frame_detections import frame_detections
from tracklace.formats.records import are_fractions
from tracklace.settings.detect import DetectSettings
from tracklace.storage.user_code import FunctionName
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Predictor, Size

DetectorFunction = Callable[[Image], Any]


@dataclass(frozen=True)
class FunctionDetector:
    """The function returns whatever `formats.frame_detections` takes."""

    function: DetectorFunction

    @classmethod
    def load(cls, name: FunctionName) -> Self:
        """Import the function. Raises `InputError` if it is not there."""
        if not callable(function := name.load()):
            raise InputError(f"detector {name}: is not a function; check the name")
        return cls(function)

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """The function sees each picture at its own size, times `settings.zoom`."""
        width, height = (max(1, round(side * settings.zoom)) for side in size)
        return Predictor((width, height), lambda images: [self._call(each, settings) for each in images])

    def _call(self, image: Image, settings: DetectSettings) -> Detected:
        function: Any = self.function
        is_ultralytics = hasattr(function, "overrides") and hasattr(function, "predictor")
        if is_ultralytics:  # which takes BGR
            result = function(np.ascontiguousarray(image[..., ::-1]), conf=settings.min_score, verbose=False)
        else:
            result = function(image.copy())  # it may draw on it, and appearance is yet to be read
        found = frame_detections(result, "the detector's result")
        size = image.shape[1::-1]
        if found.image_size and found.image_size != size:  # nothing says where in the picture a crop lay
            raise InputError(
                "the detector's result: is of a {}x{} picture, but it was given one of {}x{}, so its boxes "
                "lie in a crop or a scaled copy; return an array of boxes in the given picture's pixels, or "
                "pass that on as it is and set detect.arena or detect.zoom".format(*found.image_size, *size)
            )
        score = np.full(len(found), np.nan) if found.score is None else np.array(found.score, float)
        detected = Detected(found.corners, score, np.array(found.class_names, str), found.extras)
        if are_fractions(tuple(detected.boxes.T)):
            detected = replace(detected, corners=detected.corners * np.tile(size, 2))
        is_weak = (score >= 0) & (score < settings.min_score)  # a negative score has another scale
        if not (score % 1).any():  # flags or classes, which say nothing against a box; or else padding
            is_weak &= detected.boxes[:, 2] == 0
        return detected[~is_weak]
