import numba
import numpy as np
import pytest

from tracklace.kernels.lanes import LANES, counting, largest, load, padded, smallest, store, total, where


@numba.njit
def mixed(a, b, out):
    x, y = load(a, 3), load(b, 0)
    store(out, 0, where((x > y) & (counting(5) < 15), (x - 2 * y) ** 2 / y, max(min(x + 1, y), 0.25)))


@numba.njit
def reduced(values):
    lanes = load(values, 0)
    return largest(lanes), smallest(lanes)


def test_lanes_compute_what_numpy_does():
    a, b = np.random.default_rng(0).normal(size=(2, 40)).astype(np.float32)
    out = np.zeros(LANES + 1, np.float32)
    mixed(a, b, out)
    x, y = a[3 : 3 + LANES], b[:LANES]
    chosen = (x > y) & (np.arange(LANES) < 10)
    expected = np.where(chosen, (x - 2 * y) ** 2 / y, np.maximum(np.minimum(x + 1, y), 0.25))
    np.testing.assert_allclose(out, [*expected, 0], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_reduction_sees_every_lane(dtype):
    for lane in range(LANES):
        assert reduced(np.roll(np.arange(-3, 13, dtype=dtype), lane)) == (12, -3)


def test_padding_adds_nothing_to_a_total():
    assert numba.njit(lambda values: total(load(values, 1)))(padded(np.float32([1, 2, 4]))) == 6


def test_a_strided_array_is_refused():
    with pytest.raises(AssertionError, match="contiguous"):
        reduced(np.zeros(2 * LANES, np.float32)[::2])


@pytest.mark.parametrize("start", [-1, 5])
def test_bounds_checking_covers_every_lane(start):
    summed, ones = (
        numba.njit(boundscheck=True)(lambda values, k: total(load(values, k))),
        np.ones(20, np.float32),
    )
    assert summed(ones, 4) == LANES
    with pytest.raises(IndexError):
        summed(ones, start)
