import numpy as np
import pytest

from tracklace.geometry.boxes import centres
from tracklace.schema import LABELS
from tracklace.training.simulator import KINDS, simulate
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import drift
from tracklace.training.simulator.lens import CUBOID, Lens
from tracklace.training.simulator.occlusion import in_sight


def steps(labels):
    """How far each label moved since the frame before, in its own longer side."""
    middle = labels.assign(x=labels["left"] + labels["width"] / 2, y=labels["top"] + labels["height"] / 2)
    change = middle.groupby("track_id")[["frame", "x", "y"]].diff()
    return (np.hypot(change["x"], change["y"]) / labels[["width", "height"]].max(axis=1))[
        change["frame"] == 1
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_valid_scenes(kind):
    rng = np.random.default_rng(0)
    for _ in range(4):
        labelled = simulate(rng, kind, seconds=3)
        scene, labels, real = labelled.scene, labelled.labels, labelled.identity >= 0
        assert scene.name == f"simulated/{kind}"
        assert list(labels) == LABELS.names
        assert not labels.duplicated(["frame", "track_id"]).any()
        assert labels["visibility"].between(0, 1.0001).all()
        assert np.isfinite(scene.boxes).all() and np.isfinite(scene.camera.warp).all()
        assert (scene.boxes[:, 2:] > 0).all()
        assert len(set(zip(scene.frame[real], labelled.identity[real], strict=True))) == real.sum()


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.lowest_fps])
def test_no_object_jumps_at_a_high_frame_rate(kind):
    labels = simulate(
        np.random.default_rng(1), kind, detector="perfect", fps=120, seconds=4, objects=24
    ).labels
    assert 0 < steps(labels).max() < 1


def test_insects_outfly_their_own_length_and_come_and_go_in_mid_image():
    rng = np.random.default_rng(0)
    hives = [simulate(rng, "insects", detector="perfect", fps=25, seconds=5, objects=30) for _ in range(6)]
    assert sum((steps(hive.labels) > 1).sum() for hive in hives) > 20
    arrivals = 0
    for hive in hives:
        first = hive.labels.groupby("track_id").first()
        place = first.loc[first["frame"] > 0, ["left", "top"]] / np.array(hive.scene.frames.size)
        arrivals += ((place > 0.1) & (place < 0.8)).all(axis=1).sum()
    assert arrivals > 20


def test_warps_follow_a_thing_that_stands_still():
    rng, time = np.random.default_rng(3), np.arange(200) / 25
    lens = Lens.watching(rng, len(time), 20, 0.4).operated(rng, time, chance=1).shaken(rng, time, 0.01)
    place = centres(lens.project(Bodies.standing(np.zeros((1, 2)), np.zeros(1), len(time)), CUBOID)[0])
    warp = lens.camera(rng).warp[1:]
    predicted = np.einsum("kij,kj->ki", warp[:, :, :2], place[:-1]) + warp[:, :, 2]
    assert np.abs(predicted - place[1:]).mean() < 0.2 * np.abs(np.diff(place, axis=0)).mean()


def test_only_nearer_boxes_of_the_same_frame_hide_a_box():
    boxes = np.array([[0, 0, 80, 80], [40, 0, 80, 80], [0, 40, 20, 80], [0, 0, 80, 80]], np.float32)
    share, visible, cover = in_sight(boxes, np.array([3, 2, 1, 9], np.float32), np.array([0, 3, 4]))
    assert share.tolist() == [0.375, 1, 1, 1]
    assert visible[0].tolist() == [0, 0, 40, 80]
    assert cover.tolist() == [1, -1, -1, -1]


def test_drift_has_unit_variance_and_each_track_forgets_at_the_stated_rate():
    noise = drift(
        np.random.default_rng(0), np.tile([0, 1], 20_000), np.repeat(np.arange(20_000) / 10, 2), 0.2
    )
    one, other = noise.reshape(-1, 2).T
    assert one.std() == pytest.approx(1, abs=0.03)
    assert np.corrcoef(one[2:], one[:-2])[0, 1] == pytest.approx(np.exp(-1), abs=0.03)
    assert np.corrcoef(one, other)[0, 1] == pytest.approx(0, abs=0.03)
