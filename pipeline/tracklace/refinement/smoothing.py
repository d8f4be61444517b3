"""A weighted smoother that penalises acceleration (Whittaker's), in time linear in the entries."""

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.geometry.boxes import Box, box_at
from tracklace.kernels.compiler import inlined, kernel


@kernel
def smooth_into(
    shifts: Floats, step: Floats, seconds: Floats, opens: Flags, weight: Floats, time_scale: float
) -> None:
    """Find (entries, 4) `shifts` to minimise sum(weight * shift^2) + time_scale^4 * sum(acceleration^2).

    `step` and `seconds` are the changes since the entry before, so that precision does not depend on where
    a track is. The system has five bands; its LDL' factors are made row by row, as the rows are.
    """
    count, zero = len(step), (0.0, 0.0, 0.0, 0.0)
    factors, partial = np.empty((count, 2)), np.empty((count, 4))
    diagonal = next_diagonal = near = 0.0  # what earlier rows have added to this row and the next
    right = next_right = zero
    for i in range(count):
        # The acceleration at entry i + 1 is a * x[i] + b * x[i + 1] + c * x[i + 2].
        a = b = c = 0.0
        acceleration = zero
        if i + 2 < count and not (opens[i + 1] or opens[i + 2]):
            scale = 2 * time_scale**2 / ((seconds[i + 1] + seconds[i + 2]) * seconds[i + 1] * seconds[i + 2])
            a, c = scale * seconds[i + 2], scale * seconds[i + 1]
            b, acceleration = -a - c, _plus(_plus(zero, c, box_at(step, i + 2)), -a, box_at(step, i + 1))
        inverse, near, far = 1 / (diagonal + weight[i] + a * a), near + a * b, a * c
        right = _plus(right, -a, acceleration)
        near_factor, far_factor = near * inverse, far * inverse
        factors[i, 0], factors[i, 1] = near_factor, far_factor
        partial[i, 0], partial[i, 1], partial[i, 2], partial[i, 3] = _plus(zero, inverse, right)
        diagonal, next_diagonal = next_diagonal + b * b - near * near_factor, c * c - far * far_factor
        near = b * c - far * near_factor
        right, next_right = (
            _plus(_plus(next_right, -b, acceleration), -near_factor, right),
            _plus(_plus(zero, -c, acceleration), -far_factor, right),
        )
    later = latest = zero
    for i in range(count - 1, -1, -1):
        later, latest = _plus(_plus(box_at(partial, i), -factors[i, 1], latest), -factors[i, 0], later), later
        shifts[i, 0], shifts[i, 1], shifts[i, 2], shifts[i, 3] = later


@inlined
def _plus(base: Box, factor: float, other: Box) -> Box:
    return (
        base[0] + factor * other[0],
        base[1] + factor * other[1],
        base[2] + factor * other[2],
        base[3] + factor * other[3],
    )
