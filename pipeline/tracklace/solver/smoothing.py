"""A weighted smoother that penalises acceleration (Whittaker's), in time linear in the entries."""

import numpy as np

from tracklace.arrays import Flags, Floats, kernel


@kernel
def smoothing_shifts(
    step: Floats, seconds: Floats, opens: Flags, weight: Floats, time_scale: float
) -> Floats:
    """What to add to each entry to minimise sum(weight * shift^2) + time_scale^4 * sum(acceleration^2).

    `step` (entries, coordinates) and `seconds` are the changes since the entry before, so that precision
    does not depend on where a track is. The system has five bands, and is solved by LDL' factorisation.
    """
    count, coordinates = step.shape
    # Two spare rows at either end spare the recurrences any special case.
    diagonal, near, far = np.zeros(count + 4), np.zeros(count + 4), np.zeros(count + 4)
    shifts = np.zeros((count + 4, coordinates))
    diagonal[2:-2] = weight
    for i in range(1, count - 1):
        if opens[i] or opens[i + 1]:
            continue
        scale = 2 * time_scale**2 / (seconds[i] + seconds[i + 1])
        before, after = scale / seconds[i], scale / seconds[i + 1]
        middle = -before - after
        diagonal[i + 1] += before * before
        diagonal[i + 2] += middle * middle
        diagonal[i + 3] += after * after
        near[i + 1] += before * middle
        near[i + 2] += middle * after
        far[i + 1] = before * after
        for axis in range(coordinates):
            acceleration = after * step[i + 1, axis] - before * step[i, axis]
            shifts[i + 1, axis] -= before * acceleration
            shifts[i + 2, axis] -= middle * acceleration
            shifts[i + 3, axis] -= after * acceleration
    for i in range(2, count + 2):
        inverse = 1 / diagonal[i]
        near_factor, far_factor = near[i] * inverse, far[i] * inverse
        diagonal[i + 1] -= near[i] * near_factor
        diagonal[i + 2] -= far[i] * far_factor
        near[i + 1] -= far[i] * near_factor
        near[i], far[i] = near_factor, far_factor
        for axis in range(coordinates):
            shifts[i + 1, axis] -= near_factor * shifts[i, axis]
            shifts[i + 2, axis] -= far_factor * shifts[i, axis]
            shifts[i, axis] *= inverse
    for i in range(count + 1, 1, -1):
        for axis in range(coordinates):
            shifts[i, axis] -= near[i] * shifts[i + 1, axis] + far[i] * shifts[i + 2, axis]
    return shifts[2:-2]
