"""Any transformers object detector of the DETR family, under torch."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch

from tracklace.arrays import Image
from tracklace.errors import InputError
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.hub.input import Layout, network_inputs
from tracklace.vision.detect.hub.queries import Classes, Queries
from tracklace.vision.detect.hub.speedups import speed_up
from tracklace.vision.detect.predictor import Predictor, Size
from tracklace.vision.device import Batcher, choose_device, fast_dtype
from tracklace.vision.pretrained import from_transformers, loading

GPU_BATCH = 8  # a CPU is fastest with one image, which keeps more of its features in cache

_ADVICE = (
    "give `background`, FILE.onnx, module:function, or the Hugging Face id or folder of an object detector "
    "with safetensors weights"
)


class Network:
    """A model on its device."""

    def __init__(self, name: str, model: Any, processor: Any, device: str) -> None:
        self.name, self.model, self.processor, self.device = name, model, processor, choose_device(device)
        self.dtype, self.classes = fast_dtype(self.device), Classes.of(model.config)
        speed_up(self.model, model.config.num_labels, self.dtype)
        self.model.to(self.device)
        self.batcher = Batcher(1 if self.device.type == "cpu" else GPU_BATCH)

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """Pictures come at the scale that the model was trained at."""
        layout, read = Layout.choose(self.processor, size, settings.zoom), self.classes.reader(settings)

        def predict(images: Sequence[Image]) -> list[Detected]:
            batches = self.batcher.map(lambda batch: self._run(batch, layout), images)
            return [read(queries, layout.canvas) for queries in chain.from_iterable(batches)]

        return Predictor(layout.picture, predict, self.batcher.size, self.classes.reliable_side)

    @torch.inference_mode()
    def _run(self, images: Sequence[Image], layout: Layout) -> list[Queries]:
        inputs = network_inputs(images, self.processor, layout, self.device)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = self.model(**inputs)
        logits, boxes = outputs.logits.float().cpu(), outputs.pred_boxes.float().cpu()
        if logits.isnan().any() or boxes.isnan().any():
            raise InputError(f"detector {self.name!r} gives NaN on {self.device}; check its weights")
        return list(map(Queries, logits.numpy(), boxes.numpy()))


def load_detector(name: str) -> tuple[Any, Any]:
    """The model and its image processor. Raises `InputError` if `name` is not a whole detector."""
    with loading(f"detector {name!r}", _ADVICE):
        from transformers import AutoModelForObjectDetection as Detector

        try:  # once downloaded, no request is made
            model, processor, missing = from_transformers(Detector, name, local_files_only=True)
        except OSError:
            model, processor, missing = from_transformers(Detector, name)
        if missing:
            raise ValueError(f"it has no weights for {min(missing)}")
    return model.requires_grad_(False), processor
