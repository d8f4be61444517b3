"""Telling which tool exported an ONNX file."""

from pathlib import Path

from tracklace.vision.detect.onnx.rf_detr import RfDetr
from tracklace.vision.detect.onnx.session import Session
from tracklace.vision.detect.onnx.yolo import Yolo
from tracklace.vision.detect.predictor import Detector


def load_onnx(path: Path, device: str) -> Detector:
    """The detector in the file. Raises `InputError` for a model of any other kind."""
    session = Session(path, device)
    if {"dets", "labels"} <= session.output_shapes.keys():
        return RfDetr(session)
    if "names" in session.metadata:
        return Yolo(session)
    raise session.refusal("has neither Ultralytics' class names nor RF-DETR's outputs")
