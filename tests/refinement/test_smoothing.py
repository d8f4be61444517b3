import numpy as np

from tracklace.refinement.smoothing import smooth_into


def dense_solution(position, time, weight, time_scale):
    acceleration = np.zeros((len(time) - 2, len(time)))
    for i, (before, after) in enumerate(zip(np.diff(time), np.diff(time)[1:], strict=False)):
        acceleration[i, i : i + 3] = (
            np.array([1 / before, -1 / before - 1 / after, 1 / after]) * 2 / (before + after)
        )
    system = np.diag(weight) + time_scale**4 * acceleration.T @ acceleration
    return np.linalg.solve(system, weight[:, None] * position)


def test_the_banded_solver_agrees_with_a_dense_one_on_each_run():
    rng = np.random.default_rng(0)
    position, time = rng.normal(size=(50, 4)).cumsum(axis=0), rng.uniform(0.02, 0.1, 50).cumsum()
    weight = np.where(rng.random(50) < 0.3, 1e-4, rng.uniform(0.2, 1, 50))
    opens = np.isin(np.arange(50), [0, 20, 21])
    step, seconds = np.diff(position, axis=0, prepend=0), np.diff(time, prepend=0)
    shifts = np.empty_like(position)
    smooth_into(shifts, step, seconds, opens, weight, 0.2)
    smoothed = position + shifts
    for run in (slice(0, 20), slice(21, 50)):
        np.testing.assert_allclose(
            smoothed[run], dense_solution(position[run], time[run], weight[run], 0.2), atol=1e-4
        )
    np.testing.assert_array_equal(smoothed[20], position[20])
