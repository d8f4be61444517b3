from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.camera.steps import warps_from_steps
from tracklace.frames import Frames
from tracklace.scene import Scene

COUNT, FPS = 150, 30
STEP = np.arange(COUNT)[:, None]


def filmed(offset, objects=12, *, speed=1.5, noise=0.3, every=1, stretch=0, whole_pixels=False, seed=0):
    """Boxes about 30 by 70 that drift their own ways, all displaced by (frames, 2) `offset`."""
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, [1800, 900], (objects, 2))
    size = (
        [30, 70]
        * rng.uniform(0.7, 1.4, (objects, 1))
        * (1 + stretch * rng.standard_normal((COUNT, objects, 2)))
    )
    centre = start + speed * rng.standard_normal((objects, 2)) * STEP[:, None] + offset[:, None]
    boxes = np.concatenate([centre - size / 2, size], axis=2) + noise * rng.standard_normal(
        (COUNT, objects, 4)
    )
    table = pd.DataFrame(boxes.reshape(-1, 4), columns=["left", "top", "width", "height"])
    table = (table.round() if whole_pixels else table).assign(
        frame=np.repeat(STEP, objects), score=0.9, label="a"
    )
    frames = replace(Frames.regular(COUNT, FPS), sampled=STEP[:, 0] % every == 0)
    return Scene.assemble(
        "filmed", frames, table[table["frame"] % every == 0].reset_index(names="detection_id")
    )


def shift_errors(scene, offset):
    rows = np.flatnonzero(scene.frames.sampled)
    found = camera_from_boxes(scene).warp[:, :, 2].cumsum(axis=0)
    return np.abs(np.diff((found - offset)[rows], axis=0)) / np.diff(rows)[:, None]


@pytest.mark.parametrize(
    ("offset", "options"),
    [
        pytest.param(0 * STEP * [1, 1], {}, id="walkers"),
        pytest.param(0 * STEP * [1, 1], {"noise": 3, "objects": 3}, id="three shaky boxes"),
        pytest.param(0 * STEP * [1, 1], {"speed": 15, "objects": 200}, id="a swarm"),
        pytest.param(0 * STEP * [1, 1], {"every": 10, "objects": 60}, id="3 fps"),
        pytest.param(40 * np.sin(STEP / 3) * [1, 1], {"objects": 1}, id="a lone object"),
        pytest.param(STEP * [3, 1], {"speed": 0.1}, id="a group"),
        pytest.param(STEP * [12, 0], {"speed": 0, "noise": 0}, id="a convoy"),
        pytest.param(STEP * [-45, 0], {"speed": 0}, id="a fast belt"),
        pytest.param(
            (STEP // 20 % 2).cumsum(axis=0) * [25, 0], {"speed": 0}, id="a belt that stops and starts"
        ),
        pytest.param(STEP * [2.5, 0.5], {"speed": 0, "noise": 0, "whole_pixels": True}, id="whole pixels"),
        pytest.param(np.maximum(STEP - 70, 0) * [3, 0], {"speed": 0}, id="a group sets off"),
        pytest.param(12 * np.sin(STEP / 5) * [1, 0.5], {"speed": 0.2, "stretch": 0.12}, id="dancers"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_moving_objects_are_not_a_moving_camera(offset, options, seed):
    camera = camera_from_boxes(filmed(offset, seed=seed, **options))
    np.testing.assert_array_equal(camera.warp, np.tile(np.eye(2, 3), (COUNT, 1, 1)))


@pytest.mark.parametrize(
    "offset",
    [
        pytest.param(np.random.default_rng(1).normal(0, 4, (COUNT, 2)), id="tremble"),
        pytest.param(np.random.default_rng(2).normal(0, 40, (COUNT, 2)), id="violent shake"),
        pytest.param((STEP >= 80) * [90, -40], id="one jolt"),
        pytest.param(np.clip(STEP - 60, 0, 20) * [50, 0], id="a sudden pan"),
    ],
)
@pytest.mark.parametrize("every", [1, 4])
def test_shakes_and_pans_are_found(offset, every):
    errors = shift_errors(filmed(offset, every=every), offset)
    assert errors.mean() < 0.8
    assert errors.max() < 3


@pytest.mark.parametrize(("columns", "lanes"), [(1, 6), (1, 10), (8, 1), (5, 4), (20, 10)])
@pytest.mark.parametrize(("weakest", "missed"), [(0.6, 0), (0.1, 0), (0.9, 0.15), (0.4, 0.1)])
@pytest.mark.parametrize("speed", [0, 5])
def test_a_formation_with_flickering_and_missed_boxes_is_no_jump(columns, lanes, weakest, missed, speed):
    rng = np.random.default_rng(0)
    frame, column, lane = np.indices((300, columns, lanes)).reshape(3, -1)
    boxes = {"left": 90 * column + speed * frame, "top": 130 * lane, "width": 40, "height": 100}
    table = pd.DataFrame(boxes) + rng.normal(0, 1.5, (len(frame), 4))
    table = table.assign(frame=frame, score=rng.uniform(weakest, 0.98, len(frame)), label="a")
    table = table[rng.random(len(frame)) >= missed].reset_index(names="detection_id")
    assert not camera_from_boxes(Scene.assemble("rows", Frames.regular(300, 10), table)).warp[:, :, 2].any()


def test_no_boxes_mean_no_motion():
    scene = filmed(STEP * [0, 0]).select(np.zeros(0, int))
    assert not camera_from_boxes(scene).warp[:, :, 2].any()


def test_a_step_is_shared_out_so_that_its_parts_compose_to_it():
    a, b = 1.2 * np.exp(0.1j), 30 - 8j
    warp = warps_from_steps(6, np.array([1, 4]), np.array([[a, b]]))
    point = np.array([100.0, 50.0])
    for part in warp:
        point = part @ [*point, 1]
    assert complex(*point) == pytest.approx(a * (100 + 50j) + b)
    assert [(part != np.eye(2, 3)).any() for part in warp] == [False, False, True, True, True, False]
