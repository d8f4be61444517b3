import numpy as np
import pandas as pd
import pytest

from tracklace.detections.scale import USUAL_STEP, pace_of, scaled
from tracklace.frames import Camera, Frames
from tracklace.scene import Scene


def scene_of(lanes, fps=30, camera=None, points=False):
    """Each lane is the left edges of one 10 px box, 1000 px from the next lane; NaN is a miss."""
    lane, frame = np.nonzero(np.isfinite(lanes))
    x, y = np.array(lanes, float)[lane, frame], 1000.0 * lane
    place = {"x": x, "y": y} if points else {"left": x, "top": y, "width": 10, "height": 10}
    table = pd.DataFrame(place).assign(frame=frame, score=0.9, label="a").reset_index(names="detection_id")
    frames = Frames.regular(frame.max() + 1, fps, size=(4000, 4000))
    return scaled(Scene.assemble("lanes", frames, table, camera))


def scales(scene, lane):
    return scene.scale[scene.boxes[:, 1] == 1000 * lane]


def test_each_object_has_the_scale_that_makes_its_step_the_usual_one():
    scene = scene_of(np.outer([1, 6, 50], np.arange(20)))
    assert scales(scene, 0) == pytest.approx(1)
    assert scales(scene, 1) == pytest.approx(0.6 / USUAL_STEP)
    assert scales(scene, 2) == pytest.approx(5 / USUAL_STEP)
    assert scene.spacing[0] == pytest.approx(np.hypot(1000, 6))


def test_the_scale_follows_an_object_that_sets_off():
    found = scales(scene_of([30 * np.maximum(np.arange(40) - 20, 0)]), 0)
    assert found[:15] == pytest.approx(1)
    assert found[20:] == pytest.approx(15)


def test_two_jumps_may_be_chance():
    assert scales(scene_of([[0] * 10 + [40] + [80] * 10]), 0) == pytest.approx(1)


def test_a_box_between_misses_takes_the_scale_of_its_like():
    left = 40.0 * np.arange(30)
    left[[14, 16]] = np.nan
    assert scales(scene_of([left]), 0) == pytest.approx(20)


def test_the_cameras_motion_is_not_the_objects():
    camera = Camera.still(20)
    camera.warp[:, 0, 2] = 50
    assert scales(scene_of([50 * np.arange(20)], camera=camera), 0) == pytest.approx(1)


def test_scattered_clutter_has_no_scale():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 1000, (3000, 2)), columns=["left", "top"])
    table = table.assign(width=10, height=10, frame=table.index // 10, score=0.9, label="a")
    scene = Scene.assemble("clutter", Frames.regular(300, 30), table.reset_index(names="detection_id"))
    assert np.median(scaled(scene).scale) < 1.5


@pytest.mark.parametrize(("step", "side"), [(2, 50), (100, 500)])
def test_points_are_sized_by_their_steps_or_else_their_spacing(step, side):
    scene = scene_of(np.outer([step, step], np.arange(20)), points=True)
    assert scene.boxes[:, 2:] == pytest.approx(side, rel=0.01)


@pytest.mark.parametrize(("fps", "pace"), [(1 / 300, 1 / 1500), (5, 1), (25, 1), (60, 1), (240, 4)])
def test_matching_time_has_an_ordinary_rate(fps, pace):
    assert pace_of(Frames.regular(100, fps)) == pytest.approx(pace)


def test_a_pause_between_bursts_is_no_slow_rate():
    assert pace_of(Frames(np.r_[0:20, 10**6 : 10**6 + 20] / 30, np.ones(40, bool))) == 1
