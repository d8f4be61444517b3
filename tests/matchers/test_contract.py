"""What every matcher promises, whatever its method."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Camera, Embeddings, Frames
from tracklace.graph import Graph
from tracklace.matchers import build_graph, classify
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.classify import MatcherName
from tracklace.solver import solve

FRAMES = 40


@pytest.fixture(params=get_args(MatcherName))
def settings(request):
    return Settings.parse({"classify": {"matcher": request.param}})


def walkers(count=3, frames=range(FRAMES)):
    """People who walk to the right, far apart; `who` is the truth."""
    frame, who = (
        grid.ravel() for grid in np.meshgrid(np.array(frames, int), np.arange(count), indexing="ij")
    )
    jitter = np.random.default_rng(0).normal(0, 0.6, (5, len(frame)))
    return pd.DataFrame(
        {
            "detection_id": 7 + 3 * np.arange(len(frame)),
            "frame": frame,
            "left": 200 + 250 * who + 2 * frame + jitter[0],
            "top": 300 + 30 * who + jitter[1],
            "width": 60 + jitter[2],
            "height": 160 + jitter[3],
            "score": 0.93 + jitter[4] / 100,
            "label": "person",
            "who": who,
        }
    )


def scene_of(table, frames=FRAMES, **parts):
    return Scene.assemble("walkers", Frames.regular(frames, 25, size=(1920, 1080)), table, **parts)


def embeddings_of(table):
    rng = np.random.default_rng(1)
    vector = rng.normal(size=(table["who"].max() + 1, 24))[table["who"]] + rng.normal(
        0, 0.3, (len(table), 24)
    )
    return Embeddings(table["detection_id"].to_numpy(), vector.astype(np.float32))


def scored(scene, settings):
    """The scored graph, once it has been checked."""
    graph = classify(scene, build_graph(scene, settings), settings)
    assert len(graph.node_probability) == len(scene)
    assert len(graph.source) == len(graph.target) == len(graph.edge_probability)
    assert graph.source.dtype == graph.target.dtype == np.int32
    for probability in (graph.node_probability, graph.edge_probability):
        assert probability.dtype == np.float32
        assert ((probability >= 0) & (probability <= 1)).all()
    assert (scene.frame[graph.source] < scene.frame[graph.target]).all()
    assert len(set(zip(graph.source, graph.target, strict=True))) == len(graph.source)
    return graph


def groups(scene, settings):
    """The detection ids of each track."""
    tracks = solve(scene, scored(scene, settings), settings).dropna(subset="detection_id")
    return {frozenset(ids) for _, ids in tracks.groupby("track_id")["detection_id"]}


def true_groups(table, *keys):
    return {frozenset(ids) for _, ids in table.groupby(["who", *keys])["detection_id"]}


@pytest.mark.parametrize("frames", [0, 1, FRAMES])
def test_an_empty_scene_gives_no_tracks(settings, frames):
    assert groups(scene_of(walkers(0), frames), settings) == set()


@pytest.mark.parametrize("count", [1, 3])
def test_one_frame_gives_no_edges(settings, count):
    scene = scene_of(walkers(count, [0]), frames=1)
    assert len(scored(scene, settings).source) == 0
    assert all(len(group) == 1 for group in groups(scene, settings))


@pytest.mark.parametrize("with_embeddings", [False, True])
def test_each_walker_is_one_track(settings, with_embeddings):
    table = walkers(6)
    scene = scene_of(table, embeddings=embeddings_of(table) if with_embeddings else None)
    assert groups(scene, settings) == true_groups(table)


def test_embeddings_reach_the_probabilities(settings):
    table = walkers(6).query("not 15 <= frame < 25")
    plain, informed = (
        scored(scene_of(table, embeddings=each), settings) for each in (None, embeddings_of(table))
    )
    assert not np.array_equal(plain.edge_probability, informed.edge_probability)


def test_tracks_carry_on_over_frames_without_boxes(settings):
    table = walkers().query("not 18 <= frame < 23")
    assert groups(scene_of(table), settings) == true_groups(table)


def test_tracks_carry_on_between_sampled_frames(settings):
    table = walkers(frames=range(0, FRAMES, 3))
    scene = scene_of(table)
    scene = replace(scene, frames=replace(scene.frames, sampled=np.arange(FRAMES) % 3 == 0))
    assert groups(scene, settings) == true_groups(table)


def test_unrelated_classes_never_join(settings):
    table = walkers()
    table["label"] = np.where(table["frame"] < 20, "person", "dog")
    scene = scene_of(table)
    graph = scored(scene, settings)
    assert (scene.label[graph.source] == scene.label[graph.target]).all()
    assert groups(scene, settings) == true_groups(table, "label")


def test_no_track_crosses_a_cut(settings):
    table = walkers().assign(shot=lambda rows: rows["frame"] >= 20)
    camera = Camera(Camera.still(FRAMES).warp, np.arange(FRAMES) == 20)
    assert groups(scene_of(table, camera=camera), settings) == true_groups(table, "shot")


def test_a_jolt_of_the_camera_swaps_nobody(settings):
    table = walkers()
    table.loc[table["frame"] >= 20, ["left", "top"]] += [250, 30]  # each lands where the next one was
    camera = Camera.still(FRAMES)
    camera.warp[20, :, 2] = 250, 30
    assert groups(scene_of(table, camera=camera), settings) == true_groups(table)


def test_no_edge_is_longer_than_the_setting_allows(settings):
    scene = scene_of(walkers().query("not 15 <= frame < 25"))
    settings = Settings.parse(settings.model_dump() | {"graph": {"max_gap_seconds": 0.3}})
    graph = scored(scene, settings)
    assert (scene.time[graph.target] - scene.time[graph.source]).max() <= 0.3


def test_an_edge_to_a_box_that_another_window_set_aside_is_ignored():
    table, settings = walkers(), Settings()
    graph = build_graph(scene := scene_of(table), settings)
    graph.node_probability[[31, 61]] = 0
    tracks = solve(scene, classify(scene, graph, settings), settings).dropna(subset="detection_id")
    kept = table[~table["detection_id"].isin(scene.detection_id[[31, 61]])]
    assert {frozenset(ids) for _, ids in tracks.groupby("track_id")["detection_id"]} == true_groups(kept)


def test_graphs_survive_their_tables(settings):
    table = walkers(6).query("not (who == 2 and 15 <= frame < 25)")
    scene = scene_of(table, embeddings=embeddings_of(table))
    direct = scored(scene, settings)
    stored = Graph.from_tables(scene, *build_graph(scene, settings).to_tables(scene))
    stored = Graph.from_tables(scene, *classify(scene, stored, settings).to_tables(scene))
    for expected, found in zip(direct.to_tables(scene), stored.to_tables(scene), strict=True):
        pd.testing.assert_frame_equal(expected, found, check_exact=True)
