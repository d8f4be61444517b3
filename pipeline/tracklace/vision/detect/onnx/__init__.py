"""Detectors exported to ONNX by Ultralytics or by RF-DETR, run with ONNX Runtime."""
