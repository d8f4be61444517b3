"""The user's own function as the detector: an RGB picture in, that picture's detections out."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.formats.frame_detections import frame_detections
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Predictor, Size
from tracklace.vision.detector_names import FunctionName, file_states

DetectorFunction = Callable[[Image], Any]

# What each module was loaded from, for workers, which outlive edits and serve one project after another.
_loaded_from: dict[str, object] = {}


@dataclass(frozen=True)
class FunctionDetector:
    """The function returns whatever `formats.frame_detections` takes."""

    function: DetectorFunction

    @classmethod
    def load(cls, name: FunctionName) -> Self:
        """Import the function. Raises `InputError` if it is not there."""
        folder, sources = str(name.root()), name.source_files()
        states = file_states(name.files())
        stale = [module for module in sources if _loaded_from.get(module, states) != states]
        for module in stale:
            sys.modules.pop(module, None)
        _loaded_from.update(dict.fromkeys(sources, states))
        if name.folder is not None and sys.path[0] != folder:
            sys.path.insert(0, folder)  # and left there, since the function may import when it is called
        importlib.invalidate_caches()
        function: Any = importlib.import_module(name.module)
        for attribute in name.function.split("."):
            function = getattr(function, attribute, None)
        if not callable(function):
            raise InputError(f"detector {name}: the module has no function {name.function}; check the name")
        return cls(function)

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """The function sees each picture at its own size, times `settings.zoom`."""
        width, height = (max(1, round(side * settings.zoom)) for side in size)
        return Predictor((width, height), lambda images: [self._call(each, settings) for each in images])

    def _call(self, image: Image, settings: DetectSettings) -> Detected:
        function: Any = self.function
        if hasattr(function, "overrides") and hasattr(
            function, "predictor"
        ):  # an Ultralytics model takes BGR
            result = function(np.ascontiguousarray(image[..., ::-1]), conf=settings.min_score, verbose=False)
        else:
            result = function(image)
        found = frame_detections(result, "the detector's result")
        score = np.full(len(found), np.nan) if found.score is None else np.array(found.score, float)
        detected = Detected(found.corners, score, np.array(found.class_names, str), found.extras)
        return detected[~((score >= 0) & (score < settings.min_score))]  # a negative score has another scale
