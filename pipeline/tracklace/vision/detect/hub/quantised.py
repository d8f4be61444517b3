"""A DETR on the CPU, in 8-bit integers under ONNX Runtime, with a check against float32."""

import json
import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.hub.queries import Classes, Queries
from tracklace.vision.detect.onnx.session import open_session
from tracklace.vision.detect.predictor import Predictor, Size, in_strides, trained_size
from tracklace.vision.detect.sampling import CONFIDENT_SCORE
from tracklace.vision.video.pictures import resized

logger = logging.getLogger(__name__)

EXACT, QUANTISED = "float32.onnx", "int8.onnx"
CHECK_PIXELS = 150_000  # a picture is scaled down to this, so that the check costs little
MIN_IOU = 0.85  # of the median confident box; a sound conversion gives about 0.97


class QuantisedNetwork:
    """The two files that `conversion.convert` wrote into a folder."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._folder = name, folder
        self._quantised = open_session(folder / QUANTISED, "cpu")
        metadata = self._quantised.get_modelmeta().custom_metadata_map
        self._classes, self._edges = Classes(**json.loads(metadata["classes"])), json.loads(metadata["edges"])

    @cached_property
    def _exact(self) -> Any:
        return open_session(self._folder / EXACT, "cpu")

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """It checks its first pictures against float32, and goes on in float32 if their boxes disagree."""
        read, calls = self._classes.reader(settings), count(1)
        is_sound: bool | None = None

        def run(session: Any, image: Image) -> Detected:
            logits, boxes = session.run(None, {session.get_inputs()[0].name: image[None]})
            if np.isnan(logits).any() or np.isnan(boxes).any():
                raise InputError(f"detector {self.name!r} gives NaN; check its weights")
            return read(Queries(logits[0], boxes[0]), (image.shape[1], image.shape[0]))

        def predict(images: Sequence[Image]) -> list[Detected]:
            nonlocal is_sound
            if is_sound is None and next(calls).bit_count() == 1:  # ever more seldom while nothing is found
                is_sound = self._check(run, images[0])
            return [run(self._exact if is_sound is False else self._quantised, image) for image in images]

        picture = trained_size(size, settings.zoom, *self._edges)
        return Predictor(picture, predict, reliable_side=self._classes.reliable_side, takes_any_size=True)

    def _check(self, run: Callable[[Any, Image], Detected], image: Image) -> bool | None:
        height, width, _ = image.shape
        small = resized(image, in_strides((width, height), min(1, np.sqrt(CHECK_PIXELS / (width * height)))))
        is_sound = agree(run(self._exact, small), run(self._quantised, small))
        if is_sound is False:
            logger.info("8-bit integers move the boxes of %s, so a chunk runs in float32", self.name)
        return is_sound


def agree(first: Detected, second: Detected) -> bool | None:
    """Whether most confident boxes of each have a close match in the other; None if there are none."""
    iou = iou_matrix(first.boxes, second.boxes) * (first.label[:, None] == second.label)
    best = np.r_[iou.max(axis=1, initial=0), iou.max(axis=0, initial=0)]
    confident = best[np.r_[first.score, second.score] >= CONFIDENT_SCORE]
    return bool(np.median(confident) >= MIN_IOU) if len(confident) else None
