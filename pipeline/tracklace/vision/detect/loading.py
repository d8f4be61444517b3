"""Loading the detector that `detect.detector` names."""

from pathlib import Path

from tracklace.execution.cards import PerCard
from tracklace.storage.user_code import FunctionName, file_states
from tracklace.vision.detect.function import FunctionDetector
from tracklace.vision.detect.predictor import Detector
from tracklace.vision.detector_names import detector_files, is_onnx, located


def detector_called(name: str, device: str) -> Detector:
    """A process loads it once for each version of its files, and for each card."""
    return _load(located(name), device, file_states(detector_files(name)))


@PerCard
def _load(name: str, device: str) -> Detector:
    if function := FunctionName.parse(name):
        return FunctionDetector.load(function)
    if is_onnx(name):
        from tracklace.vision.detect.onnx.loading import load_onnx

        return load_onnx(Path(name), device)
    from tracklace.vision.detect.hub.loading import load_hub_detector

    return load_hub_detector(name, device)
