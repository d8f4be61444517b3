"""Steady runs: the boxes of a fast object, told by their like steps.

Beyond half their spacing, as on a belt or a busy road, objects are nearer another's place than their own.
"""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.neighbours import (
    Neighbours,
    is_like_size,
    is_like_step,
    search_nearest,
    searched_labels,
)
from tracklace.geometry.box_index import BoxIndex, strip_start
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import as_float32, shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.top_k import TopTwo, empty_top_two
from tracklace.paths import predecessors
from tracklace.scene import Scene

RESIDUAL_SHARE = 0.15  # of a step: how far the next box may lie from where the same step again leads
# And at a run's start, these shares of the spacing and of the step to the nearest neighbour. In a crowd some
# box is always near, and in a row of objects that wander, the next is as near as one of them moves.
SEED_SPACINGS, SEED_STEPS = 0.2, 0.3
LONGEST_SPACINGS = 4.0  # the longest first step that is tried
LENGTH_COST = 0.03  # of a step, counted as a residual: among evenly spaced objects, the shortest wins
OWN_STEPS = 1.5  # the longest step of a box whose nearest neighbours already show how it moves
RELINKED_SHARE = 0.1  # of the boxes that are fast or on no chain; chance finds fewer new links than this
# Where runs are too rare to count for so many tries, only one box in so many is tried, which saves time.
PATIENCE, SPARSE_SEEDS = 100, 7


class _Search(NamedTuple):
    box_index: BoxIndex
    frame: Ints
    following: Ints
    warp: Floats
    free: Ints  # each box's label, or -1 if no run may take it
    longest: Floats  # the square of the longest step by which it may be reached
    seed_residual: Floats  # the longest that a run may have there at its start
    ahead: TopTwo
    behind: TopTwo


def links_of_runs(scene: Scene, nearest: Neighbours, short: Floats) -> Neighbours:
    """Only the links of runs of four or more evenly spaced boxes, whose steps are over `short` pixels."""
    own_step = np.where(nearest.successor >= 0, np.hypot(*nearest.step.T), np.inf)
    search = _Search(
        scene.index,
        scene.frame,
        scene.next_sampled,
        scene.camera.warp,
        searched_labels(scene),
        _longest_steps(nearest, short),
        np.minimum(SEED_SPACINGS * nearest.spacing, SEED_STEPS * own_step),
        empty_top_two(len(scene)),
        empty_top_two(len(scene)),
    )
    successor, step = _link_runs(search, nearest.spacing, short)
    return nearest._replace(successor=successor, step=step)


def overruled(nearest: Neighbours, runs: Neighbours, restless: int) -> Neighbours | None:
    """The chains with the links of `runs` in them. None if those are few, for so many `restless` boxes."""
    is_linked = runs.successor >= 0
    if np.count_nonzero(is_linked & (runs.successor != nearest.successor)) <= RELINKED_SHARE * restless:
        return None
    is_replaced = is_linked | (predecessors(runs.successor)[nearest.successor] >= 0)
    return nearest._replace(
        successor=np.where(is_replaced, runs.successor, nearest.successor),
        step=np.where(is_linked[:, None], runs.step, nearest.step),
    )


@kernel
def steady_runs(found: Neighbours, is_fast: Flags) -> Ints:
    """(n,) a number that fast boxes share while three or more like steps in a row join them; else -1."""
    successor, step, before = found.successor, found.step, predecessors(found.successor)
    run, is_steady = np.full(len(successor), -1, np.int32), np.zeros(len(successor), np.bool_)
    for b in range(len(run)):
        a, c = before[b], successor[b]
        is_inner = is_fast[b] and min(a, c) >= 0 and successor[c] >= 0
        if is_inner and is_like_step(step, b, a) and is_like_step(step, b, c):
            is_steady[a] = is_steady[b] = is_steady[c] = True
    for a in np.flatnonzero(is_steady):
        run[a] = run[successor[a]] = run[a] if run[a] >= 0 else a
    return run


@kernel
def _longest_steps(nearest: Neighbours, short: Floats) -> Floats:
    """Boxes that are chained calmly or steadily go no faster, or a row of parked cars would be a run."""
    successor, square = nearest.successor, nearest.step[:, 0] ** 2 + nearest.step[:, 1] ** 2
    longest, run = np.full(len(short), np.inf, np.float32), steady_runs(nearest, square > short**2)
    for a, b in enumerate(successor):
        if b >= 0 and successor[b] >= 0 and square[a] <= short[a] ** 2 and square[b] <= short[b] ** 2:
            longest[a] = longest[b] = longest[successor[b]] = 0
        elif b >= 0 and run[a] == run[b] >= 0:
            longest[a] = longest[b] = OWN_STEPS**2 * square[a]
    return longest


@kernel
def _link_runs(search: _Search, spacing: Floats, short: Floats) -> tuple[Ints, Floats]:
    """Each box's successor in a run, and the step to it. Each run is followed to its end at once."""
    successor, step = np.full(len(spacing), -1, np.int32), np.zeros((len(spacing), 2), np.float32)
    misses = 0
    for start in range(len(spacing)):
        is_skipped = misses > PATIENCE and start % SPARSE_SEEDS != 0
        if is_skipped or search.free[start] < 0 or min(spacing[start], search.longest[start]) == 0:
            continue
        row, label, misses = start, search.free[start], min(misses + 1, 2 * PATIENCE)
        after, x, y = _first_step(search, row, spacing[start], short[start])
        while after >= 0:
            successor[row], step[row, 0], step[row, 1], search.free[after] = after, x, y, -1
            row, misses = after, max(misses - int(1 / RELINKED_SHARE), 0)
            after, x, y = _next_step(search, row, label, x, y, False)
    return successor, step


@inlined
def _first_step(search: _Search, row: int, spacing: float, short: float) -> tuple[int, float, float]:
    """The box of the next sample from which the two likest steps lead on, or -1; and the step."""
    index, frame, label = search.box_index, search.frame[row], search.free[row]
    later, reach = search.following[frame], LONGEST_SPACINGS * spacing
    box = warp_box(box_at(index.boxes, row), search.warp, frame, later)
    best, least, longest = (-1, 0.0, 0.0), np.inf, min(reach**2, search.longest[row])
    for second in range(strip_start(index, later, box[0] - reach), index.start[later + 1]):
        other = box_at(index.boxes, second)
        if other[0] > box[0] + reach:
            break
        x, y = shift(box, other)
        if search.free[second] == label and short**2 < x * x + y * y < longest and is_like_size(box, other):
            third, x2, y2 = _next_step(search, second, label, x, y, True)
            if third < 0:
                continue
            fourth, x3, y3 = _next_step(search, third, label, x2, y2, True)
            cost = (x2 - x) ** 2 + (y2 - y) ** 2 + (x3 - x2) ** 2 + (y3 - y2) ** 2
            cost += LENGTH_COST**2 * (x * x + y * y)
            if fourth >= 0 and cost < least:
                best, least = (second, x, y), cost
    return best


@inlined
def _next_step(
    search: _Search, row: int, label: int, x: float, y: float, is_seed: bool
) -> tuple[int, float, float]:
    """The free box of the next sample to which a step of about (x, y) leads, or -1; and the step."""
    index, frame = search.box_index, search.frame[row]
    later = search.following[frame]
    if later < 0 or x * x + y * y > search.longest[row]:
        return -1, x, y
    box = warp_box(box_at(index.boxes, row), search.warp, frame, later)
    expected = as_float32((box[0] + x, box[1] + y, box[2], box[3]))
    search_nearest(index, later, expected, search.free, row, label, search.ahead, search.behind)
    tolerance = search.seed_residual[row] if is_seed else np.inf
    if search.ahead.score[row] * min(RESIDUAL_SHARE**2 * (x * x + y * y), tolerance**2) <= 1:
        return -1, x, y
    after = search.ahead.partner[row]
    x, y = shift(box, box_at(index.boxes, after))
    return (after if x * x + y * y <= search.longest[after] else -1), x, y
