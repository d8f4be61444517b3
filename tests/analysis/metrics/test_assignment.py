import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tracklace.analysis.metrics.assignment import max_weight_matching


@pytest.mark.parametrize("ties", [False, True])
def test_the_matching_is_as_heavy_as_the_dense_solvers(ties):
    rng = np.random.default_rng(0)
    for _ in range(500):
        shape = rng.integers(1, 14, 2)
        weights = (rng.integers(1, 4, shape) if ties else rng.random(shape)) * (
            rng.random(shape) < rng.random()
        )
        row, column = (ends.astype(np.int32) for ends in np.nonzero(weights))
        weight = weights[row, column].astype(float)
        taken = max_weight_matching(row + 5, column + 3, weight)
        assert len(set(row[taken])) == len(set(column[taken])) == taken.sum()
        assert weight[taken].sum() == pytest.approx(
            weights[linear_sum_assignment(weights, maximize=True)].sum()
        )
