"""Any transformers object detector, run over chosen frames of a video."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.ops import batched_nms, box_convert, nms
from tqdm import tqdm

from tracklace.arrays import Flags, Image, Ints
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.hub.input import Layout, network_inputs
from tracklace.vision.detect.hub.scores import discount_small, no_object_weight
from tracklace.vision.detect.hub.speedups import speed_up
from tracklace.vision.detect.sampling import sample
from tracklace.vision.device import Batcher, choose_device, fast_dtype
from tracklace.vision.pretrained import from_transformers, loading
from tracklace.vision.video import read_frames

GPU_BATCH = 8  # a CPU is fastest with one image, which keeps more of its features in cache
DUPLICATE_OVERLAP = 0.7  # IoU above which a weaker box of the same class is the same object
RELABELLED_OVERLAP = 0.9  # the same for another class, such as one van reported as both car and truck

_ADVICE = "give `background`, or the Hugging Face id or folder of an object detector with safetensors weights"


class Network:
    """A loaded detector."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device, self.dtype = name, device, fast_dtype(device)
        self.model, self.processor = _load(name)
        labels = self.model.config.id2label
        self.class_names = [labels.get(number, str(number)) for number in range(max(labels) + 1)]
        self.no_object_weight = no_object_weight(self.model.config)
        speed_up(self.model, len(labels), self.dtype)
        self.model.to(device)
        self.batcher = Batcher(1 if device.type == "cpu" else GPU_BATCH)

    def detect(
        self, path: Path, frames: Frames, chunk: range, wanted: Flags, settings: DetectSettings
    ) -> dict[int, Detected]:
        """The objects of the `wanted` classes in each sampled frame of `chunk`."""
        size = frames.size
        assert size is not None
        layout = Layout.choose(self.processor, frames.display_size, settings.zoom)

        def detect_batch(batch: Sequence[tuple[int, Image]]) -> dict[int, Detected]:
            results = self._predict([image for _, image in batch], layout, size, settings.min_score)
            return {
                at: _suppress_duplicates(each, wanted) for (at, _), each in zip(batch, results, strict=True)
            }

        def detect_frames(indices: Ints) -> dict[int, Detected]:
            found: dict[int, Detected] = {}
            images = read_frames(path, frames, indices, size=layout.picture)
            with tqdm(desc="detecting", total=len(indices), unit="frame", leave=False, disable=None) as bar:
                while batch := list(islice(images, self.batcher.size)):
                    for part in self.batcher.map(detect_batch, batch):
                        found |= part
                    bar.update(len(batch))
            return found

        found = sample(frames, chunk, settings, detect_frames)
        if self.no_object_weight < 1:
            scale = layout.picture[0] / size[0] / math.sqrt(frames.pixel_aspect)
            return discount_small(found, scale, settings.min_score)
        return found

    @torch.inference_mode()
    def _predict(
        self, images: Sequence[Image], layout: Layout, size: tuple[int, int], min_score: float
    ) -> list[dict[str, Tensor]]:
        """Each image's `scores`, `labels` and corner `boxes`, in the pixels of a frame of `size`."""
        inputs = network_inputs(images, self.processor, layout, self.device)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = self.model(**inputs)
        outputs.logits, outputs.pred_boxes = outputs.logits.float().cpu(), outputs.pred_boxes.float().cpu()
        if outputs.logits.isnan().any() or outputs.pred_boxes.isnan().any():
            raise InputError(f"detector {self.name!r} gives NaN on {self.device}; check its weights")
        outputs.logits[..., -1] -= math.log(self.no_object_weight)
        width, height = (size[axis] * layout.canvas[axis] / layout.picture[axis] for axis in (0, 1))
        sizes = torch.tensor([[height, width]] * len(images))
        return list(self.processor.post_process_object_detection(outputs, min_score, sizes))


@lru_cache(maxsize=1)
def load_network(name: str, device: str) -> Network:
    """The detector called `name`, loaded once for each process."""
    return Network(name, choose_device(device))


def _load(name: str) -> tuple[Any, Any]:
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


def _suppress_duplicates(result: dict[str, Tensor], wanted: Flags) -> Detected:
    """The wanted classes' boxes after non-maximum suppression, by falling score."""
    corners, score, label = result["boxes"], result["scores"], result["labels"]
    usable = torch.from_numpy(wanted)[label] & (corners[:, 2:] > corners[:, :2]).all(dim=1)
    kept = usable.nonzero()[:, 0]
    kept = kept[batched_nms(corners[kept], score[kept], label[kept], DUPLICATE_OVERLAP)]
    kept = kept[nms(corners[kept], score[kept], RELABELLED_OVERLAP)]
    boxes = box_convert(corners[kept], "xyxy", "xywh")
    return Detected(boxes.numpy(), score[kept].numpy(), label[kept].numpy())
