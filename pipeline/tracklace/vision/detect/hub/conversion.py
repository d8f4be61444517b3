"""Exporting a DETR to ONNX, and quantising it to 8-bit integers."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from tracklace.arrays import Image
from tracklace.vision.detect.hub.input import normalised
from tracklace.vision.detect.hub.queries import Classes
from tracklace.vision.detect.hub.speedups import fold_batch_norms

CALIBRATION_PICTURES, CALIBRATION_SIDE, LEAVES = 8, 256, 6000
INPUT = "pictures"
_BACKBONE_OPERATORS = ["Conv", "Add", "Relu", "MaxPool"]
# Weights of 7 bits, since without VNNI a processor adds pairs of products in 16 bits, which could overflow.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


def convert(model: Any, processor: Any, exact: Path, quantised: Path) -> None:
    """Write two ONNX files that take (1, height, width, 3) RGB bytes of any size, and give `Queries`.

    The backbone and the feed-forward layers are quantised. Quantising the rest would move the boxes.
    """
    fold_batch_norms(model)
    model.set_attn_implementation({"": "eager"})  # the fused kind exports with costly guards against NaN
    example = torch.zeros(1, CALIBRATION_SIDE, 2 * CALIBRATION_SIDE, 3, dtype=torch.uint8)
    with _quiet():
        program = torch.onnx.export(
            _FromBytes(model, processor).eval(),
            (example,),
            input_names=[INPUT],
            dynamic_shapes=(dict.fromkeys((1, 2), torch.export.Dim.DYNAMIC),),
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        edges = [processor.size["shortest_edge"], processor.size.get("longest_edge")]
        described = {"classes": asdict(Classes.of(model.config)), "edges": edges}
        program.model.metadata_props.update({key: json.dumps(value) for key, value in described.items()})
        onnx.save(exported := program.model_proto, exact)
        _quantise(exported, {model.config.encoder_ffn_dim, model.config.decoder_ffn_dim}, exact, quantised)


class _FromBytes(nn.Module):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.model, self.processor = model, processor

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.model(pixel_values=normalised(pictures, self.processor))
        return outputs.logits, outputs.pred_boxes


def _quantise(model: onnx.ModelProto, feed_forward_widths: set[int], exact: Path, quantised: Path) -> None:
    nodes, shapes = model.graph.node, {weight.name: weight.dims for weight in model.graph.initializer}
    first, *_, last = (position for position, node in enumerate(nodes) if node.op_type == "Conv")
    backbone = [node.name for node in nodes[first : last + 1] if node.op_type in _BACKBONE_OPERATORS]
    quantization.quantize_static(
        exact,
        quantised,
        _Calibration(),
        op_types_to_quantize=_BACKBONE_OPERATORS,
        nodes_to_quantize=backbone,
        activation_type=quantization.QuantType.QUInt8,
        **_WEIGHTS,
    )
    products = (node for node in nodes if node.op_type == "MatMul")
    wide = [node.name for node in products if feed_forward_widths & set(shapes.get(node.input[1], ()))]
    quantization.quantize_dynamic(quantised, quantised, ["MatMul"], nodes_to_quantize=wide, **_WEIGHTS)


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Drawn pictures set the ranges of activations, so it does not matter which video came first."""

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        self._inputs = ({INPUT: _dead_leaves(random)[None]} for _ in range(CALIBRATION_PICTURES))

    def get_next(self) -> dict[str, Image] | None:
        return next(self._inputs, None)


def _dead_leaves(random: np.random.Generator) -> Image:
    """Overlapping discs whose radii follow a power law, which have the statistics of natural pictures."""
    image = np.zeros((CALIBRATION_SIDE, CALIBRATION_SIDE, 3), np.uint8)
    radii = (2 / np.sqrt(random.uniform(1e-3, 1, LEAVES))).astype(int)
    centres = random.integers(0, CALIBRATION_SIDE, (LEAVES, 2))
    colours = (random.uniform(0, 255, (LEAVES, 1)) + random.normal(0, 40, (LEAVES, 3))).clip(0, 255)
    for centre, radius, colour in zip(centres.tolist(), radii.tolist(), colours.tolist(), strict=True):
        cv2.circle(image, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)
    return image


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the exporter's and the quantiser's advice, which is for those who write such code."""
    handlers = logging.root.handlers[:]  # the quantiser logs to the root, which gives that a handler
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
        logging.root.handlers[:] = handlers
