"""Ultralytics' exports, from YOLOv8 on: boxes, oriented boxes, poses and segments.

The first output lists candidates in one of two layouts, each ending in the task's own values (an angle,
keypoints, or the coefficients of the mask prototypes in the second output):

    raw      (4 + classes + own, anchors)   centre x, centre y, width, height, a score for each class
    decoded  (detections, 6 + own)          x1, y1, x2, y2, score, class; after NMS, or an NMS-free head
"""

import ast
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected, corners_of
from tracklace.vision.detect.onnx.session import Session
from tracklace.vision.detect.outlines import outline
from tracklace.vision.detect.predictor import Predictor, Size, refuse_zoom
from tracklace.vision.detect.selection import DUPLICATE_IOU, suppress_duplicates, wanted_classes

PADDING_GREY = 114  # as in training


class Yolo:
    """The file's metadata gives the task, the class names and the size that it was exported at."""

    def __init__(self, session: Session) -> None:
        self.session, self.task = session, session.metadata.get("task", "detect")
        kind = session.metadata.get("head") or session.metadata.get("description", "").partition(" model")[0]
        if self.task not in ("detect", "obb", "pose", "segment") or "detr" in kind.lower():
            raise session.refusal("is not a YOLO that finds objects")
        names = self._stated("names", {})
        self.class_names = np.array(list(names.values()) if isinstance(names, dict) else names, str)
        self.keypoint_shape = self._stated("kpt_shape", (0, 3))

    def _stated(self, key: str, default: Any) -> Any:
        try:
            return ast.literal_eval(self.session.metadata.get(key, repr(default)))
        except (SyntaxError, ValueError):
            raise self.session.refusal(f"has unreadable metadata under {key!r}") from None

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """Pictures come at their own size, and are letterboxed: scaled to fit the input, and centred."""
        wanted = wanted_classes(self.class_names.tolist(), settings)
        if self.session.size:
            refuse_zoom(self.session.size, settings.zoom)
        bounds = np.multiply(self.session.size or self._stated("imgsz", [640, 640])[::-1], settings.zoom)
        width, height = (max(1, round(side * min(bounds / size))) for side in size)
        stride = self._stated("stride", 32)
        canvas = self.session.size or (width + -width % stride, height + -height % stride)
        left, top = (canvas[0] - width) // 2, (canvas[1] - height) // 2
        scale = np.divide(size, (width, height))

        def letterbox(image: Image) -> Floats:
            padded = np.full((canvas[1], canvas[0], 3), PADDING_GREY, np.uint8)
            padded[top : top + height, left : left + width] = cv2.resize(image, (width, height))
            pixels = cv2.cvtColor(padded, cv2.COLOR_RGB2GRAY) if self.session.is_grey else padded
            return pixels / np.float32(255)

        def predict(images: Sequence[Image]) -> list[Detected]:
            outputs = self.session.run(list(map(letterbox, images)))
            found = (self._decode(each, canvas, wanted, settings.min_score) for each in outputs)
            return [each.transformed(scale, -scale * (left, top)).clipped((0, 0, *size)) for each in found]

        return Predictor(size, predict, self.session.batch_size)

    def _decode(self, outputs: list[Floats], canvas: Size, wanted: Flags, min_score: float) -> Detected:
        """The objects in one picture, in the pixels of the network's input."""
        table, prototypes = outputs[0], outputs[-1]
        own_counts = {"obb": 1, "pose": math.prod(self.keypoint_shape), "segment": len(prototypes)}
        is_decoded = self._is_decoded(table, own_counts.get(self.task, 0))
        if is_decoded:
            box, score, classes, own = table[:, :4], table[:, 4], table[:, 5].astype(int), table[:, 6:]
        else:
            box, scores, own = np.split(table.T, [4, 4 + len(wanted)], axis=1)
            score, classes = scores.max(axis=1), scores.argmax(axis=1)
        kept = (score > min_score) & wanted[classes]
        box, own = box[kept], own[kept]
        found = Detected(box if is_decoded else corners_of(box), score[kept], self.class_names[classes[kept]])
        max_iou = 1.0 if is_decoded else DUPLICATE_IOU
        if self.task == "obb":  # in both layouts, these have a centre and a size
            found = _oriented(found, box, own[:, 0])
        survivors = suppress_duplicates(found, max_iou, oriented=self.task == "obb")
        found, own = found[survivors], own[survivors]
        if self.task == "pose":
            points = own.reshape(len(own), *self.keypoint_shape)
            scored = np.pad(points, [(0, 0), (0, 0), (0, 3 - points.shape[2])], constant_values=1)
            return replace(found, extras={"keypoints": [each.ravel() for each in scored]})
        if self.task == "segment":
            masks = zip(np.tensordot(own, prototypes, 1), found.corners, strict=True)
            return replace(found, extras={"polygon": [outline(*each, canvas) for each in masks]})
        return found

    def _is_decoded(self, table: Floats, own_count: int) -> bool:
        fits_raw = table.ndim == 2 and table.shape[0] == 4 + len(self.class_names) + own_count
        fits_decoded = table.ndim == 2 and table.shape[1] == 6 + own_count
        if not (fits_raw or fits_decoded):
            raise self.session.refusal(f"gives an output of shape {table.shape}, which is not YOLO's")
        if fits_raw and fits_decoded:
            return bool(self._stated("end2end", False) or self._stated("args", {}).get("nms"))
        return bool(fits_decoded)


def _oriented(found: Detected, centred: Floats, radians: Floats) -> Detected:
    """The boxes turned about their centres: a polygon each, and the upright box around it."""
    turned = zip(centred.tolist(), np.degrees(radians).tolist(), strict=True)
    points = np.reshape([cv2.boxPoints((box[:2], box[2:], angle)) for box, angle in turned], (-1, 4, 2))
    corners = np.hstack([points.min(axis=1), points.max(axis=1)])
    return replace(found, corners=corners, extras={"polygon": list(points.reshape(-1, 8))})
