"""Any transformers object detector of the DETR family, whose queries each give a box and class logits."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch

from tracklace.arrays import Floats, Image
from tracklace.errors import InputError
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.hub.input import Layout, network_inputs
from tracklace.vision.detect.hub.speedups import speed_up
from tracklace.vision.detect.predictor import Predictor, Size
from tracklace.vision.detect.selection import select_queries, wanted_classes
from tracklace.vision.device import Batcher, choose_device, fast_dtype
from tracklace.vision.pretrained import from_transformers, loading

GPU_BATCH = 8  # a CPU is fastest with one image, which keeps more of its features in cache
SOFTMAX_MODELS = ("detr", "table-transformer", "yolos")  # those with a "no object" class
RELIABLE_SIDE_PIXELS = 96  # for those: three cells of the feature map, and COCO's bound for "large"

_ADVICE = (
    "give `background`, FILE.onnx, module:function, or the Hugging Face id or folder of an object detector "
    "with safetensors weights"
)


class Network:
    """A model on its device."""

    def __init__(self, name: str, device: str) -> None:
        self.name, self.device = name, choose_device(device)
        self.dtype = fast_dtype(self.device)
        self.model, self.processor = load_detector(name)
        config = self.model.config
        self.class_names = np.array([config.id2label.get(n, str(n)) for n in range(max(config.id2label) + 1)])
        # DETR trains "no object" with a tenth of the weight, which multiplies every object's odds by ten.
        self.no_object_weight = float(config.eos_coefficient) if config.model_type in SOFTMAX_MODELS else None
        speed_up(self.model, config.num_labels, self.dtype)
        self.model.to(self.device)
        self.batcher = Batcher(1 if self.device.type == "cpu" else GPU_BATCH)

    def predictor(self, size: Size, settings: DetectSettings) -> Predictor:
        """Pictures come at the scale that the model was trained at."""
        layout = Layout.choose(self.processor, size, settings.zoom)
        wanted = wanted_classes(self.class_names.tolist(), settings)

        def predict(images: Sequence[Image]) -> list[Detected]:
            queries = chain.from_iterable(self.batcher.map(lambda batch: self._run(batch, layout), images))
            return [
                select_queries(boxes, scores * wanted, self.class_names, settings.min_score)[0].transformed(
                    layout.canvas
                )
                for boxes, scores in queries
            ]

        is_overconfident = (self.no_object_weight or 1) < 1
        return Predictor(layout.picture, predict, self.batcher.size, RELIABLE_SIDE_PIXELS * is_overconfident)

    @torch.inference_mode()
    def _run(self, images: Sequence[Image], layout: Layout) -> list[tuple[Floats, Floats]]:
        """Each image's (queries, 4) centred boxes, as fractions, and (queries, classes) scores."""
        inputs = network_inputs(images, self.processor, layout, self.device)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = self.model(**inputs)
        logits, boxes = outputs.logits.float().cpu(), outputs.pred_boxes.float().cpu()
        if logits.isnan().any() or boxes.isnan().any():
            raise InputError(f"detector {self.name!r} gives NaN on {self.device}; check its weights")
        if self.no_object_weight is None:
            scores = logits.sigmoid()
        else:
            logits[..., -1] -= math.log(self.no_object_weight)
            scores = logits.softmax(dim=-1)[..., :-1]
            scores *= scores == scores.amax(dim=-1, keepdim=True)  # the classes exclude each other
        return list(zip(boxes.numpy(), scores.numpy(), strict=True))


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
