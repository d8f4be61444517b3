"""The solver's answer: disjoint paths through the detections."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel

# The most that a link may claim if it was made only to meet a head count.
GUESSED_PROBABILITY = 0.25


@dataclass(frozen=True)
class Paths:
    """Each kept row lies on exactly one path, and no other row lies on any."""

    kept: Flags  # (n,)
    successor: Ints  # (n,) int32 row of the path's next box, or -1
    link_probability: Floats  # (n,) float32 of the link from the previous box; NaN where there is none
    number: Ints | None = None  # (n,) int32 what `identities` gives, where it is not by first appearance

    def identities(self) -> Ints:
        """(n,) int32 number of each row's path, from 0 in order of first appearance; -1 where not kept."""
        return identities(self.kept, self.successor) if self.number is None else self.number

    def regrouped(self, identity: Ints, new_probability: Floats) -> Self:
        """The paths through rows of equal `identity`. A new link takes its target's `new_probability`."""
        successor = successors(identity)
        linked = np.flatnonzero(successor >= 0)
        target = successor[linked]
        probability = np.full(len(identity), np.nan, np.float32)
        unchanged = self.successor[linked] == target
        probability[target] = np.where(unchanged, self.link_probability[target], new_probability[target])
        return type(self)(identity >= 0, successor, probability)


def rows_by_identity(identity: Ints) -> dict[int, Ints]:
    """The rows of each identity other than -1, in order of time."""
    order = np.argsort(identity, kind="stable")
    starts = np.flatnonzero(np.diff(identity[order], prepend=-1))
    return dict(zip(identity[order[starts]].tolist(), np.split(order, starts)[1:], strict=True))


@kernel
def identities(kept: Flags, successor: Ints) -> Ints:
    """(n,) int32 the chain of each kept row, numbered in order of first appearance; -1 for the others."""
    identity, count = np.full(len(kept), -1, np.int32), 0
    for row in range(len(kept)):
        if kept[row] and identity[row] < 0:
            identity[row] = count
            count += 1
        if successor[row] >= 0:
            identity[successor[row]] = identity[row]
    return identity


@kernel
def successors(identity: Ints) -> Ints:
    """(n,) int32 the next row of each row's identity, or -1. An identity of -1 is nobody's."""
    successor, following = np.full(len(identity), -1, np.int32), np.full(identity.max() + 1, -1, np.int32)
    for row in range(len(identity) - 1, -1, -1):
        if identity[row] >= 0:
            successor[row], following[identity[row]] = following[identity[row]], row
    return successor


@kernel
def predecessors(successor: Ints) -> Ints:
    """The inverse of `successor`."""
    predecessor = np.full(len(successor), -1, successor.dtype)
    for row in range(len(successor)):
        if successor[row] >= 0:
            predecessor[successor[row]] = row
    return predecessor
