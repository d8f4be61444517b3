"""Rewrites of a detector's layers that make it faster and leave its boxes where they were."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

BOX_OUTPUTS = 4
FROZEN_NORM_EPSILON = 1e-5  # transformers' frozen batch norms keep it in their code


def speed_up(model: nn.Module, classes: int, dtype: torch.dtype) -> None:
    """Fold batch norms away and store weights as `dtype`, for inference under autocast."""
    fold_batch_norms(model)
    # Heads share weights with decoders.
    untouched = {weight for part in exempt_from_autocast(model, classes) for weight in part.parameters()}
    for layer in model.modules():
        if type(layer) is nn.Conv2d and layer.kernel_size == (1, 1):
            # Dilation means nothing here. Without it, torch takes another kernel on one thread than on
            # several, and the boxes' last digits would depend on the number of workers.
            layer.dilation = (2, 2)
        if type(layer) in (nn.Linear, nn.Conv2d) and layer.weight not in untouched:
            layer.to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


def exempt_from_autocast(model: nn.Module, classes: int) -> list[nn.Module]:
    """Have the parts that need float32 compute in it, and return them."""
    exact = [part for name, part in model.named_modules() if _needs_float32(name, part, classes)]
    for part in exact:
        part.forward = partial(_in_float32, part.forward)
    return exact


def _needs_float32(name: str, part: nn.Module, classes: int) -> bool:
    """Output layers, and decoders that refine boxes: bfloat16 moves a box in steps of 1/256 of the image."""
    if isinstance(part, nn.Linear):
        return part.out_features in (BOX_OUTPUTS, classes, classes + 1)
    return name.endswith("decoder") and any(hasattr(layer, "sampling_offsets") for layer in part.modules())


def _in_float32(forward: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value

    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        return forward(*map(widened, arguments), **{key: widened(value) for key, value in options.items()})


def fold_batch_norms(model: nn.Module) -> None:
    """Move each batch norm's scale and shift into the convolution that feeds it."""
    for parent in list(model.modules()):
        _fold_children(parent)


def _fold_children(parent: nn.Module) -> None:
    for (convolution_name, convolution), (name, norm) in pairwise(list(parent.named_children())):
        is_norm = type(norm) is nn.BatchNorm2d or type(norm).__name__.endswith("FrozenBatchNorm2d")
        # In pre-activation blocks `conv1` is listed before `norm2`, which it need not feed alone.
        is_pair = isinstance(parent, nn.Sequential) or _digits(convolution_name) == _digits(name)
        if type(convolution) is nn.Conv2d and is_norm and is_pair:
            state = norm.state_dict()
            convolution.weight, convolution.bias = nn.utils.fuse_conv_bn_weights(
                convolution.weight,
                convolution.bias,
                state["running_mean"],
                state["running_var"],
                getattr(norm, "eps", FROZEN_NORM_EPSILON),
                state.get("weight"),
                state.get("bias"),
            )
            setattr(parent, name, nn.Identity())


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))
