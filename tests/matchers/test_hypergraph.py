from itertools import permutations, product

import numpy as np
import pygmtools
import pytest
import torch

from tracklace.matchers.hypergraph import hyperedges
from tracklace.matchers.hypergraph.network import Hyperedges, second_order_message, third_order_message
from tracklace.matchers.hypergraph.sinkhorn import log_sinkhorn


def all_against_all(tracks, boxes):
    """`start` and `box` where every track may match every box."""
    return np.arange(tracks + 1) * boxes, np.tile(np.arange(boxes), tracks)


def angle_cosines(points):
    arms = [(points[k - 1] - points[k], points[k - 2] - points[k]) for k in range(3)]
    return np.array([a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in arms])


@pytest.mark.parametrize("kept_share", [1.0, 0.5])
@pytest.mark.parametrize("iterations", [1, 3, 20])
def test_sinkhorn_equals_pygmtools(kept_share, iterations):
    rng = np.random.default_rng(0)
    scores, row_slack, column_slack = rng.normal(0, 3, (5, 7)), rng.normal(size=5), rng.normal(size=7)
    scores[rng.random(scores.shape) > kept_share] = -np.inf
    row, column = np.nonzero(np.isfinite(scores))
    found = log_sinkhorn(
        *map(torch.tensor, (scores[row, column], row, column, row_slack, column_slack)), iterations
    )
    expected = pygmtools.sinkhorn(
        scores, unmatch1=row_slack, unmatch2=column_slack, max_iter=2 * iterations, backend="numpy"
    )
    np.testing.assert_allclose(found.exp(), expected[row, column], atol=1e-9)


def test_sinkhorn_survives_extreme_scores():
    scores = torch.tensor([500.0, -500.0, 500.0], requires_grad=True)
    found = log_sinkhorn(
        scores, torch.tensor([0, 0, 1]), torch.tensor([0, 1, 1]), torch.zeros(2), torch.zeros(2)
    )
    found.sum().backward()
    assert found.exp().tolist() == pytest.approx([1, 0, 1], abs=0.3)
    assert scores.grad.isfinite().all()


def test_the_sparse_third_order_equals_a_dense_einsum():
    rng = np.random.default_rng(0)
    tracks, boxes = rng.uniform(0, 1000, (6, 2)), rng.uniform(0, 1000, (5, 2))
    dense = np.zeros((30, 30, 30))
    for triangle, matched in product(hyperedges.triangles(tracks), permutations(range(5), 3)):
        change = np.abs(angle_cosines(tracks[triangle]) - angle_cosines(boxes[list(matched)])).sum()
        for cell in permutations(5 * triangle + matched):
            dense[cell] = np.exp(-change / hyperedges.ANGLE_SIGMA)
    values = rng.normal(size=(30, 4))
    degree = (dense > 0).sum(axis=(1, 2))
    expected = np.einsum("abc,bd,cd->ad", dense, values, values) / degree[:, None]

    triples = Hyperedges(*map(torch.tensor, hyperedges.third_order(tracks, *all_against_all(6, 5), boxes)))
    np.testing.assert_allclose(third_order_message(torch.tensor(values), triples), expected, atol=1e-5)


def test_the_sparse_second_order_equals_a_dense_product():
    rng = np.random.default_rng(0)
    (start, box), track = all_against_all(4, 3), np.repeat(np.arange(4), 3)
    residuals, values = rng.normal(size=(12, 2)), rng.normal(size=(12, 4))
    compatible = (track[:, None] != track) & (box[:, None] != box)
    dense = compatible * np.exp(
        -np.linalg.norm(residuals[:, None] - residuals, axis=2) / hyperedges.OFFSET_SIGMA
    )

    pairs = Hyperedges(
        *map(torch.tensor, hyperedges.second_order(rng.normal(size=(4, 2)), start, box, residuals))
    )
    expected = dense @ values / compatible.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(second_order_message(torch.tensor(values), pairs), expected)


def test_a_track_is_paired_with_its_nearest_and_never_with_itself():
    places = np.column_stack([[0.0, 0.0, *range(1, 9)], np.zeros(10)])
    (receiver, sender), _ = hyperedges.second_order(
        places, 2 * np.arange(11), np.arange(20), np.zeros((20, 2))
    )
    for track in (0, 1):
        assert set(sender[receiver // 2 == track] // 2) == set(range(hyperedges.NEIGHBOURS + 1)) - {track}


def test_triples_grow_linearly_with_the_objects():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 2000, (200, 2))
    triples, _ = hyperedges.third_order(points, np.arange(201) * 4, rng.integers(200, size=800), points)
    assert 200 * 4**3 < triples.shape[1] <= 2 * 200 * 4**3


@pytest.mark.parametrize(
    "points",
    [np.zeros((6, 2)), np.full((6, 2), 1000.0), np.arange(12.0).reshape(6, 2)],
    ids=["the origin", "one place", "one line"],
)
def test_degenerate_layouts_have_finite_affinities(points):
    _, affinity = hyperedges.third_order(points, *all_against_all(6, 6), points)
    assert len(affinity)
    assert np.isfinite(affinity).all()
