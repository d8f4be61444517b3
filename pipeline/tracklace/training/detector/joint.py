"""A detector and an appearance head that share one backbone, and their losses."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy
from torchvision.ops import box_convert, box_iou

from tracklace.matchers.hypergraph.sinkhorn import log_sinkhorn
from tracklace.training.detector.examples import Example
from tracklace.vision.detect.hub.input import Layout, network_inputs
from tracklace.vision.detect.hub.speedups import exempt_from_autocast
from tracklace.vision.device import fast_dtype
from tracklace.vision.embed.head import CROP_SIZE, AppearanceHead, backbone_of, stripe_features

DIMENSIONS = 128
TEMPERATURE = 0.1
UNMATCHED_COSINE = 0.5  # two views that are less alike had better stay unmatched
SAMPLE_EXAMPLES = 4  # from which a class finds the old one that it starts from

_CLASS_LAYERS = ("class_labels_classifier", "class_embed", "score_head")  # with a row for each class


class JointModel(nn.Module):
    """`detector`, changed in place to find the classes of `examples`, and a new `head`.

    A frozen backbone runs only once on each example.
    """

    def __init__(self, detector: Any, processor: Any, examples: Sequence[Example], is_frozen: bool) -> None:
        super().__init__()
        self.detector, self.processor, self.backbone = detector, processor, backbone_of(detector)
        self.eval().requires_grad_()  # one picture a step is too few for batch norms
        self.backbone.requires_grad_(not is_frozen)
        exempt_from_autocast(detector, detector.config.num_labels)
        is_fast = fast_dtype(detector.device) == torch.bfloat16  # gradients would underflow in float16
        self._autocast = partial(torch.autocast, detector.device.type, torch.bfloat16, is_fast)
        remembered = cache if is_frozen else lambda compute: compute
        self._stages, self._stripes = remembered(self._compute_stages), remembered(self._compute_stripes)
        with torch.no_grad():
            self._replace_classes(examples)
            mean = torch.cat([self._stripes(example)[0] for example in examples]).mean(dim=0)
            self.head = AppearanceHead(len(mean), DIMENSIONS, device=mean.device)
            self.head.bias.copy_(-self.head.weight @ mean)  # what all crops share would make them all alike

    def detection_loss(self, example: Example) -> Tensor:
        """The loss that the detector's family was trained with."""
        classes = [self.detector.config.label2id[name] for name in example.label]
        boxes = box_convert(self._tensor(example.boxes), "xywh", "cxcywh")
        targets = {"class_labels": self._tensor(classes), "boxes": boxes}
        loss: Tensor = self._detect(example, labels=[targets]).loss
        return loss

    def association_loss(self, example: Example) -> Tensor:
        """Cross-entropy of the soft assignment, by appearance, of the objects to each partner frame's."""
        own, *others = (self.head(stripes) for stripes in self._stripes(example))
        loss: Tensor = own.new_zeros(())
        for views, other in zip(example.views[1:], others, strict=True):
            is_same = self._tensor(example.views[0].track_id[:, None] == views.track_id).float()
            row, column = self._tensor(np.indices(is_same.shape)).flatten(1)
            scores = ((own @ other.T).flatten() - UNMATCHED_COSINE) / TEMPERATURE
            assignment = log_sinkhorn(scores, row, column, *map(own.new_zeros, is_same.shape)).exp()
            loss = loss + binary_cross_entropy(assignment.clamp(max=1), is_same.flatten(), reduction="sum")
        return loss / (len(own) * max(len(others), 1))

    def _replace_classes(self, examples: Sequence[Example]) -> None:
        """Each class starts with the weights of the old one that the detector takes its objects for."""
        config, names = self.detector.config, sorted({str(name) for each in examples for name in each.label})
        rows = [self._likest_class(name, examples) for name in names]
        for name, weights in self.detector.named_parameters():
            if any(layer in name for layer in _CLASS_LAYERS):  # any further row is for "no object"
                weights.data = torch.cat([weights[rows], weights[config.num_labels :]])
        config.id2label, config.label2id = dict(enumerate(names)), {name: k for k, name in enumerate(names)}

    def _likest_class(self, name: str, examples: Sequence[Example]) -> int:
        votes = []
        for example in [each for each in examples if name in each.label][:SAMPLE_EXAMPLES]:
            found = self._detect(example)
            truth = box_convert(self._tensor(example.boxes[example.label == name]), "xywh", "xyxy")
            overlap = box_iou(truth, box_convert(found.pred_boxes[0], "cxcywh", "xyxy"))
            shares = found.logits[0, :, : self.detector.config.num_labels].softmax(dim=1)
            votes.append(overlap.square() @ shares)
        return int(torch.cat(votes).sum(dim=0).argmax())

    def _detect(self, example: Example, **targets: object) -> Any:
        stages = [(maps.float(), mask) for maps, mask in self._stages(example)]
        self.backbone.forward = lambda *_: stages  # transformers has no argument for ready-made features
        try:
            with self._autocast():
                return self.detector(**self._inputs([example.picture], example.layout), **targets)
        finally:
            del self.backbone.forward

    def _compute_stages(self, example: Example) -> list[tuple[Tensor, Tensor]]:
        """The feature maps that the detector reads, each with its mask, in half the memory."""
        inputs = self._inputs([example.picture], example.layout)
        pixels = inputs["pixel_values"]
        with self._autocast():
            stages = self.backbone(pixels, inputs.get("pixel_mask", torch.ones_like(pixels[:, 0])))
        if hasattr(self.detector.model, "input_projection"):  # one projection, of the last stage
            stages = stages[-1:]
        return [(maps.to(torch.bfloat16), mask) for maps, mask in stages]

    def _compute_stripes(self, example: Example) -> Sequence[Tensor]:
        crops = np.concatenate([views.crops for views in example.views])
        pixels = self._inputs(crops, Layout(CROP_SIZE, CROP_SIZE))["pixel_values"]
        with self._autocast():
            stripes = stripe_features(self.backbone, pixels)
        return torch.split(stripes, [len(views.crops) for views in example.views])

    def _inputs(self, images: Any, layout: Layout) -> dict[str, Tensor]:
        return network_inputs(images, self.processor, layout, self.detector.device)

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self.detector.device)
