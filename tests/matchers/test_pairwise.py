"""The filter, the assignment and the training that the papers' methods share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from torch_geometric.data import Batch

from tracklace.detections.scale import scaled
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.offline import candidate_graph, steady_tracks
from tracklace.matchers.pairwise.online import assign
from tracklace.matchers.pairwise.running_embeddings import RunningEmbeddings, cosines
from tracklace.models.shipped import weights_path
from tracklace.scene import Scene
from tracklace.training.labelled import FALSE_BOX, UNJUDGED
from tracklace.training.recipes.contract import RECIPES
from tracklace.training.recipes.pairwise import with_targets
from tracklace.training.simulated_appearance import with_simulated_embeddings
from tracklace.training.simulator import simulate

LEARNED = ["sgt", "hypergraph", "mpn-dense"]


@pytest.fixture(scope="module")
def clips():
    rng = np.random.default_rng(0)
    plain, other = (simulate(rng, "walkers", detector="sdp", fps=10, seconds=8, objects=8) for _ in range(2))
    return [plain, with_simulated_embeddings(other, rng)]


def one_object(frame, left, camera=None):
    table = pd.DataFrame({"frame": frame, "left": left, "top": 0, "width": 100, "height": 100, "score": 0.9})
    table = table.assign(detection_id=np.arange(len(table)), label="thing")
    scene = scaled(Scene.assemble("one", Frames.regular(max(frame) + 1, 25), table, camera))
    return scene, Evidence.gather(scene, np.ones(len(scene), np.float32))


def test_the_filter_equals_the_textbook_equations():
    frame = np.arange(20)
    left = 4.0 * frame + np.random.default_rng(0).normal(0, 2, 20)
    _, evidence = one_object(frame, left)
    noise, position_noise, velocity_noise, first = (each[0] for each in evidence.observations.dynamics)
    t, state, covariance = 1 / 25, np.array([left[0] / 100, 0]), np.diag([noise, first])
    step = np.array([[1, t], [0, 1]])
    process = np.diag([position_noise * t, 0]) + velocity_noise * np.array(
        [[t**3 / 3, t**2 / 2], [t**2 / 2, t]]
    )
    for position in left[1:] / 100:
        state, covariance = step @ state, step @ covariance @ step.T + process
        gain = covariance[:, 0] / (covariance[0, 0] + noise)
        state, covariance = state + gain * (position - state[0]), covariance - np.outer(gain, covariance[0])

    filtered = steady_tracks(evidence).states[-1]
    assert [filtered["box"][0] / 100, filtered["velocity"][0]] == pytest.approx(state, rel=1e-3)
    assert filtered["variance"][0] == pytest.approx(covariance[0, 0], rel=1e-3)


def test_forecasts_meet_across_a_gap_under_a_shaking_camera():
    frame, camera = np.r_[0:30, 45:75], Camera.still(75)
    camera.warp[:, 0, 2] = np.random.default_rng(0).normal(0, 40, 75)
    graph = candidate_graph(*one_object(frame, 5.0 * frame + camera.warp[:, 0, 2].cumsum()[frame], camera), 2)
    [skip] = np.flatnonzero((graph.source == 29) & (graph.target == 30))
    assert graph.edge_features["step_x"][skip] == pytest.approx(0.8, abs=1e-3)
    assert graph.edge_features["forecast_iou"][skip] > 0.95
    assert graph.edge_features["backward_forecast_iou"][skip] > 0.95


@pytest.mark.parametrize(
    ("gain", "chosen"),
    [([3, 2, 2], [0, 1, 1]), ([5, 2, 2], [1, 0, 0]), ([-1, -2, 2], [0, 0, 1]), ([0, 0, 0], [0, 0, 0])],
)
def test_assignment_leaves_unmatched_what_gains_nothing(gain, chosen):
    assert assign(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array(gain, float)).tolist() == chosen


@pytest.mark.parametrize("density", [0.03, 0.1, 0.6])
def test_assignment_equals_the_hungarian_method_on_the_whole_matrix(density):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        gains = rng.integers(-3, 12, (30, 25)) * (rng.random((30, 25)) < density)
        track, box = np.nonzero(gains)
        chosen, worthwhile = assign(track, box, gains[track, box]), np.maximum(gains, 0)
        assert len(set(track[chosen])) == len(set(box[chosen])) == chosen.sum()
        best = worthwhile[linear_sum_assignment(worthwhile, maximize=True)].sum()
        assert gains[track, box][chosen].sum() == best


def test_looks_are_compared_by_cosine_and_a_blank_one_gives_zero():
    embeddings = RunningEmbeddings.blank(3)
    embeddings.mean[:2, :, :2] = [[[2, 0], [0, 5]], [[3, 4], [3, -4]]]
    found = cosines(embeddings, embeddings, np.array([0, 0]), np.array([1, 2]))
    np.testing.assert_allclose(found, [[0.6, -0.8], [0, 0]], rtol=1e-6)


def test_only_the_nearest_detection_of_an_object_is_a_link():
    edges = torch.tensor([[0, 0, 1, 0, 3, 2], [1, 2, 2, 3, 4, 5]])
    found = with_targets(
        {"edge_index": edges}, np.array([5, 5, 5, FALSE_BOX, FALSE_BOX, UNJUDGED]), np.arange(6)
    )
    assert found.link.tolist() == [1, 0, 1, 0, 0, 0]
    assert found.link_weight.tolist() == [1, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("name", LEARNED)
def test_a_batch_scores_as_its_graphs_do_alone(name, clips):
    def edge_scores(graph):
        output = network(graph)
        return output[0] if isinstance(output, tuple) else output

    network, rng = RECIPES[name].make(), np.random.default_rng(0)
    samples = [each for clip in clips for each in list(RECIPES[name].samples(clip, rng))[-2:]]
    alone = torch.cat([edge_scores(each) for each in samples], dim=-1)
    torch.testing.assert_close(edge_scores(Batch.from_data_list(samples)), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", LEARNED)
def test_training_learns_and_fine_tuning_starts_from_the_given_weights(name, clips):
    recipe = replace(RECIPES[name], steps=24, batch_edges=300)
    batch = replace(recipe, batch_edges=10**9).batches(clips, 0)[0]
    untrained, trained = recipe.make(), recipe.train(clips, seed=0, start=None)
    tuned = replace(recipe, steps=4).train(clips, seed=0, start=weights_path(name, "default"))
    assert recipe.loss(tuned, batch) < recipe.loss(trained, batch) < recipe.loss(untrained, batch)


@pytest.mark.parametrize("name", LEARNED)
def test_training_without_boxes_is_refused(name, clips):
    nothing = np.zeros(0, int)
    empty = replace(clips[0], scene=clips[0].scene.select(nothing), identity=nothing)
    with pytest.raises(InputError, match="no boxes"):
        RECIPES[name].train([empty], seed=0, start=None)
