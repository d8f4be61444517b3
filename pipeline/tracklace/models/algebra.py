"""The few operations that the default model's networks are written in.

Each network is written once, against `Algebra`. `TorchAlgebra` trains it, and `CompiledAlgebra` runs it
several times faster than torch can at these sizes, without the seconds that importing torch takes.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, TypeAlias

Array: TypeAlias = Any  # a NumPy array or a torch tensor, whichever the algebra works on
Layer = Callable[[Array], Array]
Inputs = int | Sequence[str]  # a width, or the names of the features


class Algebra(Protocol):
    """Arithmetic on (rows, channels) arrays, and a place for one part of a network to keep its weights."""

    def __truediv__(self, name: str | int) -> Self:
        """The same algebra, for the part with this name."""

    def size(self, name: str, usual: int) -> int:
        """A width or depth of this part: that of the stored model, or `usual` for a new one."""

    def linear(self, inputs: Inputs, outputs: int, *, bias: bool = True, relu: bool = False) -> Layer:
        """This part as a fully connected layer."""

    def exp(self, values: Array) -> Array:
        """e to the power of each value."""

    def side_by_side(self, *parts: Array) -> Array:
        """The parts' channels, joined."""

    def relu(self, values: Array) -> Array:
        """A copy without negative values."""

    def take(self, values: Array, node: Array) -> Array:
        """For each edge, the value of one of its nodes."""

    def sum_at(self, values: Array, node: Array, node_count: int) -> Array:
        """Add up each edge's value at one of its nodes."""

    def weighted_sum_at(self, rows: Array, weight: Array, node: Array, node_count: int) -> Array:
        """Add up each edge's row, times its weight, at one of its nodes."""

    def meet(self, edges: Array, earlier: Array, later: Array, source: Array, target: Array) -> Array:
        """`relu(edges + earlier[source] + later[target])`, written over `edges`."""
