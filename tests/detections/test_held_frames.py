"""Footage filmed at 5 fps, and saved at 30."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tests.test_plain_scenes import (
    as_points,
    assert_right,
    ball,
    boxes,
    every_matcher,
    together,
    tracked,
    walkers,
)

from tracklace.analysis.answers.measure import answer
from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.detections.scale import scaled
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.matchers import build_graph, classify
from tracklace.scene import Scene
from tracklace.schema import BOX
from tracklace.settings import Settings
from tracklace.settings.report import Shapes


def runners():
    """They cover more than their width from one picture to the next, and pass each other."""
    t = np.arange(24)
    return together(*(boxes(k, 640 + (-1) ** k * (46 * t - 530), 150 + 70 * k, (30, 80)) for k in range(5)))


def held(table, times=6, noise=0.0):
    copies = pd.concat([table.assign(frame=times * table["frame"] + k) for k in range(times)])
    copies[BOX] += np.random.default_rng(0).normal(0, noise, (len(copies), 4))
    return copies.reset_index(drop=True)


def scene_of(table):
    table = table.assign(detection_id=table.index, label="thing")
    return Scene.assemble("s", Frames.regular(table["frame"].max() + 1, 30), table)


@pytest.mark.parametrize("times", [2, 3, 6, 15])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_only_the_first_frame_of_each_picture_is_matched(times, noise):
    scene = scaled(scene_of(held(runners(), times, noise)))
    sampled = np.flatnonzero(scene.held.scene.frames.sampled)
    assert sampled.tolist() == list(range(0, 24 * times, times))
    np.testing.assert_allclose(scene.boxes[scene.held.original], scene.boxes, atol=1)


@every_matcher
@pytest.mark.parametrize("points", [False, True])
def test_every_copy_is_in_its_objects_track(matcher, points):
    table = as_points(held(runners())) if points else held(runners())
    assert_right(table, tracked(table, matcher=matcher))


@pytest.mark.parametrize("shake", [0, 6])
def test_the_camera_moves_only_from_picture_to_picture_and_only_if_it_did(shake):
    table, offset = together(*walkers(6, frames=60)), np.random.default_rng(0).normal(0, shake, 60)
    table["left"] += offset[table["frame"]] + 4 * table["frame"]
    camera = camera_from_boxes(scene_of(held(table)))
    assert camera.moved[::6].mean() == pytest.approx(min(shake, 1), abs=0.1)
    assert not camera.moved[np.arange(360) % 6 > 0].any()


def test_an_original_takes_the_vector_of_its_copy():
    scene = scene_of(held(runners()))
    row = np.flatnonzero(scene.frame == 15)[0]
    scene = scaled(replace(scene, embeddings=Embeddings(scene.detection_id[[row]], np.ones((1, 4), "f4"))))
    [embedded] = scene.rows_of(scene.held.scene.embeddings.detection_id)
    assert scene.frame[embedded] == 12
    assert scene.boxes[embedded].tolist() == scene.boxes[row].tolist()


def test_objects_that_pause_when_they_like_hold_no_frames():
    moves = np.random.default_rng(0).random(300) < 0.2
    assert scaled(scene_of(boxes(0, 100 + 8 * np.cumsum(moves), 300, 50, jitter=0))).held is None
    assert scaled(scene_of(together(*walkers()))).held is None


def test_a_standing_object_that_is_missed_like_clockwork_loses_no_box():
    frame = np.arange(150)
    seen = frame[frame % 10 != 5]
    table = together(
        boxes(0, np.full(150, 100), 300, 50, jitter=0),
        boxes(1, np.full(len(seen), 400), 300, 50, score=0.6, frame=seen, jitter=0),
    )
    assert_right(table, tracked(table))


def test_a_slow_box_in_whole_pixels_holds_no_frames():
    assert scaled(scene_of(boxes(0, 100 + np.arange(300) // 5, 300, 50, jitter=0))).held is None


def test_a_belt_that_moves_in_steps_holds_no_frames_for_a_doubtful_passer_by():
    hop = 12 * (np.arange(300) // 10)
    parts = (boxes(k, 50 + hop + 100 * k, 360, 50, jitter=0.005) for k in range(8))
    table = together(*parts, boxes(20, 100 + 20 * np.arange(50), 600, (60, 160), 0.42, np.arange(100, 150)))
    assert_right(table, tracked(table, fps=10), 0.8)


def test_a_belt_that_moves_in_steps_holds_no_frames_for_a_ball():
    parts = [boxes(k, 60 + 100 * k + 15 * (np.arange(150) // 10), 690, 40, jitter=0) for k in range(10)]
    assert scaled(scene_of(together(*parts))).held
    table = together(*parts, ball(10).assign(score=0.9))
    assert_right(table, tracked(table))


def test_a_detector_that_is_never_sure_loses_no_copy_that_follows_a_miss():
    table = held(runners()).assign(score=lambda table: table["score"] / 2).sample(frac=0.9, random_state=0)
    assert (scaled(scene_of(table)).held.original >= 0).all()


def test_a_graph_that_was_stored_with_edges_on_copies_is_classified():
    scene = scene_of(held(runners()))
    graph = build_graph(scaled(scene, may_hold=False), Settings())
    assert classify(scene, graph, Settings()).node_probability.all()


def answered(tracks, x):
    """The tables for an upright line."""
    frames = Frames.regular(tracks["frame"].max() + 1, 30, size=(1280, 720))
    return answer(
        "s", tracks, frames, Camera.still(len(frames)), Shapes(lines={"gate": [[x, 0], [x, 720]]})
    ).tables


@pytest.mark.parametrize(("times", "noise"), [(6, 0), (12, 0), (12, 0.3), (20, 0), (40, 0)])
@pytest.mark.parametrize("is_points", [False, True])
def test_speeds_are_those_between_the_pictures(times, noise, is_points):
    t = np.arange(12)
    x = 100 + 2 * times * t  # 60 px a second
    table = together(*(boxes(k, x, 100 + 130 * k, (80, 100), jitter=0) for k in range(5)))
    table = held(table, times, noise)
    tracks = tracked(as_points(table) if is_points else table)
    tables = answered(tracks, x[5] + times)
    for name in ("crossings", "summary"):
        assert tables[name]["pixels_per_second"].tolist() == pytest.approx([60] * 5, rel=0.03)


@pytest.mark.parametrize("missed", ["pictures", "boxes"])
def test_misses_do_not_change_the_speeds(missed):
    x = 100 + 24 * np.arange(24)
    table = together(*(boxes(k, x + 30 * k, 50 + 85 * k, (80, 70), jitter=0) for k in range(8)))
    rng = np.random.default_rng(0)
    table = held(table.sample(frac=0.85, random_state=rng) if missed == "pictures" else table, 12)
    table = table.sample(frac=0.97 if missed == "boxes" else 1, random_state=rng, ignore_index=True)
    speed = answered(tracked(table), 500)["crossings"]["pixels_per_second"]
    assert speed.tolist() == pytest.approx([60] * 8, rel=0.05)


@pytest.mark.parametrize("is_held", [False, True])
def test_a_point_that_rests_on_a_line_is_not_counted_between_its_samples(is_held):
    t = np.arange(150)
    resting, passing = boxes(0, np.full(150, 640), 100, 60), boxes(1, 20 + 8 * t, 400, 60)
    table = as_points(together(resting, passing))
    plain = answered(tracked(table, fps=5), 640)["crossings"]
    table = pd.concat([table.assign(frame=6 * table["frame"] + k) for k in range(6 if is_held else 1)])
    assert len(answered(tracked(table), 640)["crossings"]) == len(plain) <= 2
