"""The algebra that runs trained networks, in kernels of `LANES` channels at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, load, store
from tracklace.models.algebra import Inputs, Layer
from tracklace.models.files import Model

_ROWS_AT_ONCE = 6  # enough to keep the multipliers busy, and few enough for the registers of AVX2 or NEON


@dataclass(frozen=True)
class CompiledAlgebra:
    """An `Algebra` on float32 arrays. Node and edge states must be whole multiples of `LANES` wide."""

    model: Model
    prefix: str = ""

    def __truediv__(self, name: str | int) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def size(self, name: str, usual: int) -> int:
        return self.model.shape.get(self.prefix + name, usual)

    def linear(self, inputs: Inputs, outputs: int, *, bias: bool = True, relu: bool = False) -> Layer:
        stored, padded = (
            self.model.matrix(self.prefix + "weight", outputs, inputs).T,
            outputs + -outputs % LANES,
        )
        matrix, offset = np.zeros((len(stored), padded), np.float32), np.zeros(padded, np.float32)
        matrix[:, :outputs] = stored
        if bias:
            offset[:outputs] = self.model.array(self.prefix + "bias", outputs)
        floor = 0.0 if relu else -np.inf
        return lambda values: _linear(values, matrix, offset, floor)[:, :outputs]

    def exp(self, values: Floats) -> Floats:
        return np.exp(values)

    def side_by_side(self, *parts: Floats) -> Floats:
        return np.concatenate(parts, axis=1)

    def relu(self, values: Floats) -> Floats:
        return _relu(values)

    def take(self, values: Floats, node: Ints) -> Floats:
        return values.take(node)

    def sum_at(self, values: Floats, node: Ints, node_count: int) -> Floats:
        return _sum_at(values, node, node_count)

    def weighted_sum_at(self, rows: Floats, weight: Floats, node: Ints, node_count: int) -> Floats:
        return _weighted_sum_at(rows, weight, node, node_count)

    def meet(self, edges: Floats, earlier: Floats, later: Floats, source: Ints, target: Ints) -> Floats:
        _meet(edges, earlier, later, source, target)
        return edges


@kernel
def _linear(values: Floats, matrix: Floats, offset: Floats, floor: float) -> Floats:
    """`max(values @ matrix + offset, floor)`. Each weight that is fetched serves six rows, `a` to `f`."""
    count, (inputs, outputs) = len(values), matrix.shape
    result = np.empty((count, outputs), np.float32)
    for a in range(0, count, _ROWS_AT_ONCE):
        # The final group repeats the last row.
        b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
        e, f = min(a + 4, count - 1), min(a + 5, count - 1)
        for column in range(0, outputs, LANES):
            at_a = at_b = at_c = at_d = at_e = at_f = load(offset, column)
            for k in range(inputs):
                weight = load(matrix, k * outputs + column)
                at_a, at_b = at_a + values[a, k] * weight, at_b + values[b, k] * weight
                at_c, at_d = at_c + values[c, k] * weight, at_d + values[d, k] * weight
                at_e, at_f = at_e + values[e, k] * weight, at_f + values[f, k] * weight
            store(result, a * outputs + column, max(at_a, floor))
            store(result, b * outputs + column, max(at_b, floor))
            store(result, c * outputs + column, max(at_c, floor))
            store(result, d * outputs + column, max(at_d, floor))
            store(result, e * outputs + column, max(at_e, floor))
            store(result, f * outputs + column, max(at_f, floor))
    return result


@inlined
def _width(states: Floats) -> int:
    assert states.shape[1] % LANES == 0, "states must fill whole lanes"
    return int(states.shape[1])


@kernel
def _relu(values: Floats) -> Floats:
    result = np.empty_like(values)
    for start in range(0, len(values) * _width(values), LANES):
        store(result, start, max(load(values, start), 0))
    return result


@kernel
def _sum_at(values: Floats, node: Ints, node_count: int) -> Floats:
    sums = np.zeros(node_count, np.float32)
    for edge in range(len(values)):
        sums[node[edge]] += values[edge]
    return sums


@kernel
def _weighted_sum_at(rows: Floats, weight: Floats, node: Ints, node_count: int) -> Floats:
    width = _width(rows)
    sums = np.zeros((node_count, width), np.float32)
    for edge in range(len(rows)):
        for column in range(0, width, LANES):
            place = node[edge] * width + column
            store(sums, place, load(sums, place) + load(rows, edge * width + column) * weight[edge])
    return sums


@kernel
def _meet(edges: Floats, earlier: Floats, later: Floats, source: Ints, target: Ints) -> None:
    width = _width(edges)
    for edge in range(len(edges)):
        for column in range(0, width, LANES):
            total = load(edges, edge * width + column) + load(earlier, source[edge] * width + column)
            store(edges, edge * width + column, max(total + load(later, target[edge] * width + column), 0))
