import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.frames import Camera

GATE = {"gate": [[500, 100], [500, 300]]}


def moving(frames, shift=0.0, zoom=1.0, turn=0.0):
    """A camera that pans, and zooms and rolls about the picture's centre, by as much in every frame."""
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    camera = Camera.still(frames)
    camera.warp[1:] = np.column_stack([linear, (np.eye(2) - linear) @ [500, 300] + [shift, 0]])
    return camera


def seen_by(camera, path):
    seen, total = [], np.eye(3)
    for warp, point in zip(camera.warp, path, strict=True):
        total = np.vstack([warp, [0, 0, 1]]) @ total
        seen.append(total[:2] @ [*point, 1])
    return np.array(seen)


def test_a_pan_is_taken_out_of_counts_paths_and_metres(ask, walk):
    camera = moving(41, shift=5, turn=0.002, zoom=1.0002)
    standing, walking = np.tile([450, 200], (41, 1)), walk((602, 200), (402, 200))
    square = [{"pixel": [x, y], "metres": [x / 100, y / 100]} for x in (0, 500) for y in (0, 500)]
    paths = seen_by(camera, standing), seen_by(camera, walking)
    tables = ask(*paths, camera=camera, lines=GATE, reference_points=square)
    assert tables["crossings"][["track_id", "direction", "frame"]].to_numpy().tolist() == [
        [2, "leftward", 21]
    ]
    assert tables["summary"]["camera"].tolist() == ["compensated"] * 2
    assert tables["summary"]["path_pixels"].tolist() == pytest.approx([0, 200], abs=1.5)
    assert tables["summary"]["path_metres"].tolist() == pytest.approx([0, 2], abs=1e-3)


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        (moving(100, shift=10), r"frame 30 the camera has turned too far.*\[0, 29\]"),
        (moving(100, zoom=1.01), r"frame 5 the camera has zoomed or travelled.*\[0, 4\]"),
        (Camera(moving(100).warp, np.arange(100) == 60), r"frame 60 the video cuts.*\[0, 59\]"),
    ],
)
def test_shapes_are_refused_once_the_view_is_lost(ask, stand, camera, message):
    with pytest.raises(InputError, match=message):
        ask(stand((450, 200)), camera=camera, lines=GATE)


def test_motion_guessed_from_boxes_is_never_trusted(ask, walk):
    path, jolted = walk((402, 200), (602, 200)), moving(41, shift=0.1)
    assert len(ask(path, guessed=True, lines=GATE)["crossings"]) == 1
    with pytest.raises(InputError, match=r"boxes alone.*give the video or a gmc\.txt"):
        ask(path, camera=jolted, guessed=True, lines=GATE)
    assert ask(path, camera=jolted, guessed=True)["summary"]["path_pixels"].isna().all()


def test_a_frame_range_picks_one_shot(ask, walk):
    path = walk((402, 200), (602, 200), (402, 200))
    camera = Camera(moving(81).warp, np.arange(81) == 40)
    crossings = ask(path, camera=camera, lines=GATE, frame_range=[40, 999])["crossings"]
    assert crossings[["direction", "frame"]].to_numpy().tolist() == [["leftward", 61]]


def test_without_shapes_a_long_pan_is_compensated_and_travel_refused(ask):
    standing = np.tile([450, 200], (100, 1))
    pan, travel = moving(100, shift=10), moving(100, zoom=1.01)
    panned, travelled = (
        ask(seen_by(each, standing), camera=each)["summary"].squeeze() for each in (pan, travel)
    )
    assert (panned["camera"], panned["path_pixels"]) == ("compensated", 0)
    assert travelled["camera"] == "refused"
    assert travelled[["path_pixels", "pixels_per_second"]].isna().all()


def test_a_camera_that_rolls_while_an_object_rests_adds_no_turn(ask):
    camera = moving(400, turn=0.01)
    x = np.interp(np.arange(400), [0, 20, 380, 399], [100, 195, 195, 290])
    summary = ask(seen_by(camera, np.stack([x, np.full(400, 200)], axis=1)), camera=camera)["summary"]
    assert summary["path_pixels"].item() == pytest.approx(190, abs=1)


@pytest.mark.parametrize(("guessed", "state"), [(True, "assumed_fixed"), (False, "fixed")])
def test_a_camera_that_boxes_cannot_vouch_for_is_called_assumed(ask, walk, caplog, guessed, state):
    tables = ask(walk((402, 200), (602, 200)), guessed=guessed, lines=GATE)
    assert tables["summary"]["camera"].tolist() == [state]
    assert ("assume a fixed camera" in caplog.text) == guessed


def procession(speeds):
    """Objects 150 pixels apart, each moving right at its own pixels a frame, with a detector's noise."""
    noise = np.random.default_rng(0).normal(0, 1, (len(speeds), 60, 2))
    return [
        [100 + 150 * k, 200] + np.outer(np.arange(60), [speed, 0]) + noise[k]
        for k, speed in enumerate(speeds)
    ]


@pytest.mark.parametrize(("speeds", "count"), [([5] * 5, 2), ([-1.5] * 4, 1), ([5] * 5 + [7], 2)])
def test_objects_in_unison_are_counted_only_if_the_camera_is_known(ask, speeds, count):
    with pytest.raises(InputError, match=r"in unison.*camera\.motion"):
        ask(*procession(speeds), guessed=True, lines=GATE)
    assert len(ask(*procession(speeds), lines=GATE)["crossings"]) == count
    assert len(ask(*procession(speeds), guessed=True)["summary"]) == len(speeds)


@pytest.mark.parametrize(("speeds", "count"), [([4, 6, 5, 3, 7], 2), ([5] * 3, 2), ([0, 0, 5, 0, 0, 0], 1)])
def test_one_way_traffic_a_small_group_and_a_car_park_are_not_unison(ask, speeds, count):
    assert len(ask(*procession(speeds), guessed=True, lines=GATE)["crossings"]) == count
