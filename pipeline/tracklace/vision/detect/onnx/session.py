"""An ONNX model of one image input, on its device."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tracklace.arrays import Floats
from tracklace.errors import InputError
from tracklace.execution.serial import stated_threads

CUDA, DIRECT_ML, CORE_ML, CPU = (f"{name}ExecutionProvider" for name in ("CUDA", "Dml", "CoreML", "CPU"))
_PROVIDERS = {"auto": (CUDA, DIRECT_ML), "cuda": (CUDA,), "mps": (CORE_ML,), "cpu": ()}
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class Session:
    """Raises `InputError` if the file is no such model, or if the device that was asked for does not work."""

    def __init__(self, path: Path, device: str) -> None:
        self.path, self._session = path, open_session(path, device)
        self._turn = threading.Lock()  # DirectML takes one call at a time
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.output_shapes = {output.name: output.shape for output in self._session.get_outputs()}
        [self._input, *others] = self._session.get_inputs()
        if others or len(self._input.shape) != 4 or self._input.type not in _INPUT_TYPES:
            raise self.refusal("does not take one batch of float images")
        batch, channels, height, width = (side if isinstance(side, int) else 0 for side in self._input.shape)
        self.batch_size, self.is_grey = batch or 1, channels == 1
        self.size = (width, height) if width and height else None  # None if the model takes any size

    def run(self, images: Sequence[Floats]) -> list[list[Floats]]:
        """Each image's float32 outputs, from normalised images laid out as (height, width[, channels])."""
        results: list[list[Floats]] = []
        for start in range(0, len(images), self.batch_size):
            batch = [np.atleast_3d(image).transpose(2, 0, 1) for image in images[start:][: self.batch_size]]
            filled = np.array(
                batch + batch[-1:] * (self.batch_size - len(batch)), _INPUT_TYPES[self._input.type]
            )
            with self._turn:
                outputs = [
                    np.asarray(each, np.float32)
                    for each in self._session.run(None, {self._input.name: filled})
                ]
            if any(np.isnan(output).any() for output in outputs):
                raise InputError(f"{self.path}: gives NaN; check its weights, or export it in float32")
            results += ([output[index] for output in outputs] for index in range(len(batch)))
        return results

    def refusal(self, problem: str) -> InputError:
        """The error for a model that cannot be used."""
        advice = (
            "export a YOLO (v8 or later) or an RF-DETR, or call the model in a --detector module:function"
        )
        return InputError(f"{self.path}: {problem}; {advice}")


def open_session(path: Path, device: str) -> Any:
    """ONNX Runtime's session of the file, on the device. Raises `InputError`."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import
    import onnxruntime

    kind, _, card = device.partition(":")
    gpus = [name for name in _PROVIDERS[kind] if name in onnxruntime.get_available_providers()]
    if CUDA in gpus:
        onnxruntime.preload_dlls()  # the CUDA libraries that came with torch
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = stated_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoding needs the cores too
    providers = [(name, {"device_id": int(card)} if card else {}) for name in gpus]
    try:
        session = onnxruntime.InferenceSession(path, options, [*providers, CPU])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        cause = str(error).strip().partition("\n")[0].rpartition(" : ")[2]
        raise InputError(f"{path}: does not load ({cause}); export the model again") from error
    if kind not in ("auto", "cpu") and session.get_providers()[0] == CPU:
        raise InputError(
            f"ONNX Runtime cannot use device {device}; use --device cpu, or for CUDA install "
            "onnxruntime-gpu in place of onnxruntime"
        )
    return session
