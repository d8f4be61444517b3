"""Tiny ONNX models with the inputs, outputs and metadata of Ultralytics' and RF-DETR's exports."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def _save(path, nodes, constants, shape, outputs, metadata):
    initializers = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, size) for name, size in outputs.items()]
    graph = helper.make_graph(nodes, "detector", [images], results, initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


def constant_model(path, outputs, shape=(1, 3, 64, 64), **metadata):
    """A model that gives every picture these outputs."""
    constants = {f"{name}_value": np.float32([value] * shape[0]) for name, value in outputs.items()}
    nodes = [helper.make_node("Identity", [f"{name}_value"], [name]) for name in outputs]
    sizes = {name: constants[f"{name}_value"].shape for name in outputs}
    return _save(path, nodes, constants, shape, sizes, metadata)


def red_spot_yolo(path, shape=(1, 3, 64, 64), names=("spot",), **metadata):
    """A raw YOLO with one anchor: the box around the pixels whose first channel is above 0.8, scored 0.9."""
    node = helper.make_node
    constants = {"zero": np.int64(0), "bright": np.float32(0.8), "one": np.float32(1), "two": np.float32(2)}
    constants |= {"tail": np.float32([0.9] + [0] * (len(names) - 1)), "layout": np.int64([1, -1, 1])}
    constants["xy"] = np.int64([2, 1])
    nodes = [
        node("Gather", ["images", "zero"], ["red"], axis=1),
        node("Greater", ["red", "bright"], ["mask"]),
        node("NonZero", ["mask"], ["indices"]),
        node("Gather", ["indices", "xy"], ["whole"], axis=0),
        node("Cast", ["whole"], ["points"], to=TensorProto.FLOAT),
        node("ReduceMin", ["points"], ["low"], axes=[1], keepdims=0),
        node("ReduceMax", ["points"], ["last"], axes=[1], keepdims=0),
        node("Add", ["last", "one"], ["high"]),
        node("Add", ["low", "high"], ["sum"]),
        node("Div", ["sum", "two"], ["centre"]),
        node("Sub", ["high", "low"], ["size"]),
        node("Concat", ["centre", "size", "tail"], ["row"], axis=0),
        node("Reshape", ["row", "layout"], ["output0"]),
    ]
    metadata = {"names": dict(enumerate(names)), "task": "detect", **metadata}
    return _save(path, nodes, constants, shape, {"output0": [1, 4 + len(names), 1]}, metadata)


def mean_colour_rf_detr(path, **metadata):
    """An RF-DETR with one query in the middle of the picture, whose three logits are the input's means."""
    nodes = [
        helper.make_node("Identity", ["box"], ["dets"]),
        helper.make_node("ReduceMean", ["images"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node("Reshape", ["means", "layout"], ["labels"]),
    ]
    constants = {"box": np.float32([[[0.5, 0.5, 0.25, 0.5]]]), "layout": np.int64([1, 1, 3])}
    return _save(path, nodes, constants, (1, 3, 32, 32), {"dets": [1, 1, 4], "labels": [1, 1, 3]}, metadata)
