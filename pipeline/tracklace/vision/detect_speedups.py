"""Rewrites of a detector's layers that make it faster and leave its boxes where they were."""

from itertools import pairwise

import torch
from torch import Tensor, nn

BOX_OUTPUTS = 4
FROZEN_NORM_EPSILON = 1e-5  # transformers' frozen batch norms keep it in their code


def speed_up(model: nn.Module, classes: int, dtype: torch.dtype) -> None:
    """Fold batch norms away and store weights as `dtype`, for inference under autocast."""
    for parent in list(model.modules()):
        _fold_batch_norms(parent)
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear and layer.out_features in (BOX_OUTPUTS, classes, classes + 1):
                setattr(parent, name, _FullPrecision(layer))
            elif type(layer) is nn.Linear:
                layer.to(dtype)
            elif type(layer) is nn.Conv2d:
                layer.to(dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]


class _FullPrecision(nn.Module):
    """An output layer. In bfloat16 a box would move in steps of 1/256 of the image, and scores would tie."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return nn.functional.linear(features.float(), self.weight, self.bias)


def _fold_batch_norms(parent: nn.Module) -> None:
    """Move each batch norm's scale and shift into the convolution that feeds it."""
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
