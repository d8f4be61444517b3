"""RF-DETR's exports: a stretched picture in; each query's box, class logits and any mask out."""

import json
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit

from tracklace.arrays import Floats, Image
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.onnx.session import Session
from tracklace.vision.detect.outlines import outline
from tracklace.vision.detect.predictor import Predictor, Size, refuse_zoom
from tracklace.vision.detect.selection import UNUSED_CLASS, select_queries, wanted_classes

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class RfDetr:
    """Recent exports state their class names and normalisation. Older ones' classes go by number."""

    def __init__(self, session: Session) -> None:
        shapes = session.output_shapes
        if session.size is None or session.is_grey or len(shapes["labels"]) != 3 or shapes["dets"][-1] != 4:
            raise session.refusal("has RF-DETR's output names, but not its shapes")
        self.session, self.input_size = session, session.size
        stated = json.loads(session.metadata.get("rfdetr_inference", "{}"))
        self.mean = 255 * np.array(stated.get("means", IMAGENET_MEAN), np.float32)
        self.std = 255 * np.array(stated.get("stds", IMAGENET_STD), np.float32)
        numbers = list(map(str, range(shapes["labels"][-1])))
        names = stated.get("class_id_to_name") or dict(zip(numbers, numbers, strict=True))
        self.class_names = np.array([names.get(number, UNUSED_CLASS) for number in numbers])

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """Pictures come at their own size, and are scaled as RF-DETR scales them, without antialiasing."""
        refuse_zoom(self.input_size, settings.zoom)
        wanted = wanted_classes(self.class_names.tolist(), settings)

        def decode(arrays: list[Floats]) -> Detected:
            outputs = dict(zip(self.session.output_shapes, arrays, strict=True))
            scores = expit(outputs["labels"]) * wanted
            found, queries = select_queries(outputs["dets"], scores, self.class_names, settings.min_score)
            found = found.transformed(size)
            if "masks" in outputs:
                masks = zip(outputs["masks"][queries], found.corners, strict=True)
                found = replace(found, extras={"polygon": [outline(*each, size) for each in masks]})
            return found.clipped((0, 0, *size))

        def predict(images: Sequence[Image]) -> list[Detected]:
            scaled = (cv2.resize(image.astype(np.float32), self.input_size) for image in images)
            return list(map(decode, self.session.run([(each - self.mean) / self.std for each in scaled])))

        return Predictor(size, predict, self.session.batch_size)
