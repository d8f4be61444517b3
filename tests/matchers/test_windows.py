from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.metrics import evaluate
from tracklace.detections.scale import scaled
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.graph import Graph
from tracklace.matchers import windows
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.graph import GraphSettings
from tracklace.tracking import track_scene
from tracklace.training.simulator import simulate

SETTINGS = GraphSettings(max_gap_seconds=1, reidentify_seconds=6)


def scattered_scene(embedded):
    rng = np.random.default_rng(0)
    frame = rng.choice(np.r_[0:400, 700:1000], 1500)
    table = pd.DataFrame(
        {"detection_id": rng.permutation(1500), "frame": frame + 7, "left": rng.random(1500)}
    )
    table = table.assign(top=0, width=1, height=1, score=1, label="object")
    camera = Camera(rng.random((1000, 2, 3)), rng.random(1000) < 0.1)
    vectors = Embeddings(rng.permutation(1500)[:900], rng.random((900, 1), np.float32)) if embedded else None
    return scaled(Scene.assemble("long", Frames.regular(1000, 10, first=7), table, camera, vectors))


def build(scene, _):
    """Every pair within reach, with features from each part of the scene."""
    gap = scene.frame - scene.frame[:, None]
    reach = 60 if scene.embeddings.vector.size else 10
    source, target = np.array(np.nonzero((gap > 0) & (gap <= reach)), np.int32)
    look = np.zeros(len(scene))
    look[scene.rows_of(scene.embeddings.detection_id)] = scene.embeddings.vector.ravel()
    nodes = {
        "look": look,
        "pan": scene.camera.warp[scene.frame, 0, 2] + scene.camera.cut[scene.frame],
        "number": scene.frame + scene.frames.first,
    }
    graph = Graph.scored(scene.boxes[:, 0], source, target, look[source] * look[target])
    return replace(graph, edge_features={"end": scene.time[target]}, node_features=nodes)


def classify(scene, graph):
    """Scores that depend on a node's edges both ways."""
    degree = np.bincount(np.r_[graph.source, graph.target], minlength=len(scene))
    scored = Graph.scored(degree, graph.source, graph.target, graph.edge_features["end"])
    return replace(scored, node_features=graph.node_features)


@pytest.mark.parametrize(
    ("embedded", "limit", "largest"), [(False, 400, 400), (True, 700, 700), (False, 10, 330)]
)
def test_windows_give_the_graph_of_a_single_pass(monkeypatch, embedded, limit, largest):
    monkeypatch.setattr(windows, "WINDOW_BOXES", limit)
    scene, sizes = scattered_scene(embedded), []
    graph = Graph.of_nodes(scene.confidence)
    for work in (build, classify):

        def watched(part, given, work=work):
            sizes.append(len(part))
            return work(part, given)

        whole, graph = work(scene, graph), windows.in_windows(scene, graph, watched, SETTINGS)
        for expected, stitched in zip(whole.to_tables(scene), graph.to_tables(scene), strict=True):
            pd.testing.assert_frame_equal(stitched, expected)
    assert max(sizes) <= largest
    assert sum(sizes) <= 2 * 2 * len(scene)


def test_a_short_sequence_passes_straight_through():
    scene = scattered_scene(False)
    assert windows.in_windows(scene, None, lambda part, _: part, SETTINGS) is scene


def test_windows_cost_the_tracker_no_accuracy(monkeypatch):
    world = simulate(np.random.default_rng(0), "walkers", seconds=3600, objects=30, fps=15)
    assert len(world.scene) > 1.5 * windows.WINDOW_BOXES
    scores = []
    for limit in (len(world.scene), windows.WINDOW_BOXES):
        monkeypatch.setattr(windows, "WINDOW_BOXES", limit)
        scores.append(evaluate(track_scene(world.scene, Settings()), world.labels).scores()["HOTA"])
    single_pass, windowed = scores
    assert single_pass > 60
    assert windowed > single_pass - 0.3
