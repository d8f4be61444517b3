"""Each end's history: its mean box over ever longer stretches, which see past a crossing."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.geometry.boxes import Box
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, Records, features
from tracklace.matchers.mpn.chains import Chains, step_along
from tracklace.matchers.mpn.detection_features import DetectionFeatures
from tracklace.matchers.mpn.edge_features import sizes_per_pixel

STRETCH_SECONDS = (0.1, 0.3, 0.7, 1.5, 3.0)  # from the end, to where each stretch stops
STRETCH_MIN_BOXES = (1, 2, 4, 7, 12)  # up to there, so that slow frame rates fill every stretch
STRETCHES = len(STRETCH_SECONDS)

# Means over each stretch, counted from the end's box. `offset` is of centre x, y and log width, height.
HISTORY = features("stretches", seconds=STRETCHES, overlap=STRETCHES, real=STRETCHES, offset=(STRETCHES, 4))


@kernel
def describe_histories(detections: DetectionFeatures, chains: Chains, rows: Ints, backward: bool) -> Records:
    """A `HISTORY` for each row, looking back along its chain, or forward."""
    histories = np.zeros(len(rows), HISTORY)
    for k in range(len(rows)):
        history, row, walked = histories[k], rows[k], 0
        t = x = y = w = h = 0.0
        for stretch in range(STRETCHES):
            start, st = walked, 0.0
            sx = sy = sw = sh = overlap = real = 0.0
            while row >= 0 and (abs(t) <= STRETCH_SECONDS[stretch] or walked < STRETCH_MIN_BOXES[stretch]):
                st, sx, sy, sw, sh, walked = st + t, sx + x, sy + y, sw + w, sh + h, walked + 1
                overlap, real = overlap + detections.overlap[row], real + detections.real[row]
                row, x, y, w, h = step_along(chains, row, backward, (x, y, w, h))
                t = detections.time[row] - detections.time[rows[k]]
            if walked > start:  # a stretch that a gap skips gives its place to the next
                place, share = int(history.stretches), 1 / (walked - start)
                history.seconds[place], history.stretches = st * share, place + 1
                history.overlap[place], history.real[place] = overlap * share, real * share
                for axis, total in enumerate((sx, sy, sw, sh)):
                    history.offset[place, axis] = total * share
    return histories


@inlined
def describe_history(node: Record, side: int, history: Record, size: float) -> None:
    """Fill one side of a node: how clear and how sure each stretch is, and how fast the object moved."""
    node.stretches[side] = history.stretches / STRETCHES
    for stretch in range(int(history.stretches)):
        node.past_overlap[side, stretch] = history.overlap[stretch]
        node.past_clutter[side, stretch] = 1 - history.real[stretch]
        if stretch:
            x, y = _velocity(history, stretch - 1)
            node.past_speed[side, stretch - 1] = np.sqrt(x * x + y * y) / size / 2
            for axis in range(2):
                growth = history.offset[stretch, 2 + axis] - history.offset[0, 2 + axis]
                node.past_size[side, stretch - 1, axis] = (2 + axis) * growth


@inlined
def compare_histories(
    edge: Record, before: Box, after: Box, seconds: float, tail: Record, head: Record
) -> None:
    """Fill an edge: the change of size between like stretches, and how well each foresees the other."""
    x, y = shift(before, after)
    per_x, per_y = sizes_per_pixel(before, after)
    wider, taller = np.log(after[2] / before[2]), np.log(after[3] / before[3])
    for stretch in range(int(max(tail.stretches, head.stretches))):
        a, b = min(stretch, int(tail.stretches) - 1), min(stretch, int(head.stretches) - 1)
        edge.past_size_ratio[stretch, 0] = 2 * (wider + head.offset[b, 2] - tail.offset[a, 2])
        edge.past_size_ratio[stretch, 1] = 3 * (taller + head.offset[b, 3] - tail.offset[a, 3])
        gap_x, gap_y = x + head.offset[b, 0] - tail.offset[a, 0], y + head.offset[b, 1] - tail.offset[a, 1]
        edge.past_shift[stretch, 0], edge.past_shift[stretch, 1] = gap_x * per_x, gap_y * per_y
        apart = seconds + head.seconds[b] - tail.seconds[a]
        for side, history in enumerate((tail, head)):
            if stretch + 1 < history.stretches:
                velocity_x, velocity_y = _velocity(history, stretch)
                edge.past_residual[side, stretch, 0] = (gap_x - velocity_x * apart) * per_x
                edge.past_residual[side, stretch, 1] = (gap_y - velocity_y * apart) * per_y


@inlined
def _velocity(history: Record, stretch: int) -> tuple[float, float]:
    """In pixels a second, between this stretch and the next."""
    seconds = history.seconds[stretch + 1] - history.seconds[stretch]
    seconds = np.copysign(max(abs(seconds), np.float32(1e-6)), seconds)  # timestamps may all but coincide
    return (
        (history.offset[stretch + 1, 0] - history.offset[stretch, 0]) / seconds,
        (history.offset[stretch + 1, 1] - history.offset[stretch, 1]) / seconds,
    )
