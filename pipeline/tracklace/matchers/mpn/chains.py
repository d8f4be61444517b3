"""Chains: the links made so far. A tracklet is a run of settled links, so splitting a chain gives two."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.scene import ScaledScene


class Chains(NamedTuple):
    """The links made so far, with one entry for each box."""

    successor: Ints  # row, or -1
    predecessor: Ints
    step: Floats  # (n, 4) change of centre and log size since the predecessor, less the camera's
    probability: Floats  # of the link to the successor
    settled: Flags  # whether the link to the successor is part of a tracklet, and not split for rescoring
    discarded: Flags  # the box turned out to be false, or to repeat another


class Tracklets(NamedTuple):
    """The runs of settled links, in order of their first frame."""

    first: Ints  # row
    last: Ints
    length: Ints  # boxes
    of_box: Ints  # (n,) each box's tracklet; -1 if it was discarded


def unlinked(count: int) -> Chains:
    """Every box on its own."""
    successor, predecessor = np.full((2, count), -1, np.int32)
    return Chains(
        successor,
        predecessor,
        np.zeros((count, 4), np.float32),
        np.zeros(count, np.float32),
        *np.zeros((2, count), bool),
    )


def link(chains: Chains, scene: ScaledScene, tails: Ints, heads: Ints, probability: Floats) -> None:
    """Join each tail to its head.

    Where the two tracklets overlap in time they are merged: the later one loses its repeated boxes.
    """
    _link(chains, scene.boxes, scene.frame, scene.camera.warp, tails, heads)
    chains.probability[tails] = probability


@kernel
def _link(chains: Chains, boxes: Floats, frame: Ints, warp: Floats, tails: Ints, heads: Ints) -> None:
    for k in range(len(tails)):
        tail, head = tails[k], heads[k]
        while frame[head] <= frame[tail]:
            duplicate, head = head, chains.successor[head]
            chains.discarded[duplicate], chains.settled[duplicate] = True, False
            chains.successor[duplicate] = chains.predecessor[duplicate] = -1
        chains.successor[tail], chains.predecessor[head], chains.settled[tail] = head, tail, True
        before, after = warp_box(box_at(boxes, tail), warp, frame[tail], frame[head]), box_at(boxes, head)
        chains.step[head, 0], chains.step[head, 1] = shift(before, after)
        chains.step[head, 2] = np.log(after[2] / before[2])
        chains.step[head, 3] = np.log(after[3] / before[3])


@inlined
def step_along(
    chains: Chains, row: int, backward: bool, offset: tuple[float, float, float, float]
) -> tuple[int, float, float, float, float]:
    """The next row one way along a chain, or -1, and the `offset` of centre and log size, moved to it."""
    onward = chains.predecessor[row] if backward else chains.successor[row]
    later, sign = (row, -1) if backward else (onward, 1)
    x, y = offset[0] + sign * chains.step[later, 0], offset[1] + sign * chains.step[later, 1]
    return onward, x, y, offset[2] + sign * chains.step[later, 2], offset[3] + sign * chains.step[later, 3]


@kernel
def discard(chains: Chains, first_rows: Ints) -> None:
    """Take whole chains out of the graph."""
    for row in first_rows:
        while row >= 0:
            after = chains.successor[row]
            chains.discarded[row], chains.settled[row] = True, False
            chains.successor[row] = chains.predecessor[row] = -1
            row = after


@kernel
def drop_unsettled(chains: Chains) -> None:
    """Remove the links that were split and not made again."""
    for row in range(len(chains.successor)):
        if chains.successor[row] >= 0 and not chains.settled[row]:
            chains.predecessor[chains.successor[row]] = -1
            chains.successor[row] = -1


@kernel
def tracklets_of(chains: Chains) -> Tracklets:
    """Number the runs of settled links."""
    boxes = len(chains.successor)
    first, last, length = np.empty(boxes, np.int32), np.empty(boxes, np.int32), np.empty(boxes, np.int32)
    of_box, count = np.full(boxes, -1, np.int32), 0
    for row in range(boxes):
        if chains.discarded[row]:
            continue
        before = chains.predecessor[row]
        if before >= 0 and chains.settled[before]:
            tracklet = of_box[before]
        else:
            tracklet, first[count], length[count] = count, row, 0
            count += 1
        of_box[row], last[tracklet] = tracklet, row
        length[tracklet] += 1
    return Tracklets(first[:count], last[:count], length[:count], of_box)
