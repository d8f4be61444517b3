"""The algebra that trains networks, and that the matchers written in torch borrow layers through."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

import torch
from torch import Tensor, nn

from tracklace.models.algebra import Inputs, Layer
from tracklace.models.files import Model

_Network = TypeVar("_Network", bound=Callable[..., Any])


class Trainable(nn.Module, Generic[_Network]):
    """The network that `make(algebra, *widths, **options)` returns, as a torch module.

    `shape` overrules the sizes that the network would choose, as `Model.shape` does.
    """

    def __init__(
        self,
        make: Callable[..., _Network],
        *widths: Inputs,
        shape: Mapping[str, int] | None = None,
        **options: bool,
    ) -> None:
        super().__init__()
        self._network = make(TorchAlgebra(self, shape or {}), *widths, **options)

    def forward(self, *inputs: Any) -> Any:
        return self._network(*inputs)


def as_model(module: nn.Module) -> Model:
    """The module's present weights, with what `TorchAlgebra` noted on its parts."""

    def noted(kind: str) -> dict[str, Any]:
        return {
            f"{path}.{name}".lstrip("."): value
            for path, part in module.named_modules()
            for name, value in vars(part).get(kind, {}).items()
        }

    weights = {name: tensor.contiguous().numpy() for name, tensor in module.state_dict().items()}
    return Model(weights, noted("noted_features"), noted("noted_shape"))


def sum_at(values: Tensor, node: Tensor, node_count: int) -> Tensor:
    """Add up each edge's value, or row, at one of its nodes."""
    return values.new_zeros((node_count, *values.shape[1:])).index_add_(0, node, values)


@dataclass(frozen=True)
class TorchAlgebra:
    """An `Algebra` on tensors, whose weights become the parameters of `module`."""

    module: nn.Module
    shape: Mapping[str, int]
    prefix: str = ""

    sum_at = staticmethod(sum_at)

    def __truediv__(self, name: str | int) -> Self:
        if str(name) not in dict(self.module.named_children()):
            self.module.add_module(str(name), nn.Module())
        return replace(self, module=self.module.get_submodule(str(name)), prefix=f"{self.prefix}{name}.")

    def size(self, name: str, usual: int) -> int:
        size = vars(self.module).setdefault("noted_shape", {})[name] = self.shape.get(
            self.prefix + name, usual
        )
        return size

    def linear(self, inputs: Inputs, outputs: int, *, bias: bool = True, relu: bool = False) -> Layer:
        if not isinstance(inputs, int):
            vars(self.module)["noted_features"], inputs = {"weight": list(inputs)}, len(inputs)
        layer = nn.Linear(inputs, outputs, bias)
        self.module.weight, self.module.bias = layer.weight, layer.bias
        # `forward` skips the hook machinery, which costs as much as these small products do.
        return partial(_rectified, layer) if relu else layer.forward

    def exp(self, values: Tensor) -> Tensor:
        return values.exp()

    def side_by_side(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=1)

    def relu(self, values: Tensor) -> Tensor:
        return values.clip(min=0)  # whose result, unlike that of `relu`, may be written to

    def weighted_sum_at(self, rows: Tensor, weight: Tensor, node: Tensor, node_count: int) -> Tensor:
        return sum_at(rows * weight[:, None], node, node_count)

    def take(self, values: Tensor, node: Tensor) -> Tensor:
        return values.index_select(0, node)

    def meet(self, edges: Tensor, earlier: Tensor, later: Tensor, source: Tensor, target: Tensor) -> Tensor:
        return edges.add_(self.take(earlier, source)).add_(self.take(later, target)).relu_()


def _rectified(layer: nn.Linear, values: Tensor) -> Tensor:
    return layer.forward(values).relu_()


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, and one thread: more cost time at these sizes, and could change the last bits."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)
