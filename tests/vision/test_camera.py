from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pandas as pd
import pytest

from tracklace.scene import Scene
from tracklace.settings.camera import CameraSettings
from tracklace.vision.video import probe
from tracklace.vision.whole_video import WholeVideo

WIDTH, HEIGHT, COUNT = 320, 192, 24
STEP = np.arange(COUNT)


def landscape(seed, width=2600, height=500):
    rng = np.random.default_rng(seed)
    layers = (rng.standard_normal((height // grain, width // grain)) for grain in (5, 15, 50))
    grey = 128 + 25 * sum(
        cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers
    )
    return np.repeat(grey.clip(0, 255).astype(np.uint8)[:, :, None], 3, axis=2)


def shot(lefts, seed=0, size=(WIDTH, HEIGHT)):
    """The views of a camera whose left edge is at each of `lefts`."""
    world = landscape(seed, height=max(500, size[1]))
    moves = (np.array([[1, 0, -left], [0, 1, 0]], float) for left in lefts)
    return [cv2.warpAffine(world, move, size, flags=cv2.INTER_CUBIC) for move in moves]


def plain(level, count=COUNT):
    return [np.full((HEIGHT, WIDTH, 3), level, np.uint8) for _ in range(count)]


def with_object(images, width, height, speed=3):
    """Paste a richly textured object that moves right, and return its boxes."""
    texture = landscape(9, 1000, 1000)[: 2 * height : 2, : 2 * width : 2]
    for step, image in enumerate(images):
        image[10 : 10 + height, speed * step : speed * step + width] = texture
    return {"frame": STEP, "left": speed * STEP, "top": 10, "width": width, "height": height}


@pytest.fixture
def measure(encode, tmp_path, monkeypatch):
    def run(images, boxes=None, every=1, chunks=None, motion="auto", tags=None):
        path = encode(tmp_path / "clip.mp4", images, preset="ultrafast", crf="16", tags=tags)
        frames = replace(probe(path), sampled=np.arange(len(images)) % every == 0)
        table = pd.DataFrame(boxes, columns=["frame", "left", "top", "width", "height"])
        scene = Scene.assemble("clip", frames, table.assign(detection_id=table.index, score=1, label="a"))
        monkeypatch.setattr("tracklace.vision.whole_video.chunks", lambda _: chunks or [range(len(frames))])
        return WholeVideo(path, CameraSettings(motion=motion)).completed(scene).camera

    return run


def is_still(camera):
    return (camera.warp == np.eye(2, 3)).all() and not camera.cut.any()


def centre_shifts(camera, centre=(WIDTH / 2, HEIGHT / 2)):
    return camera.warp[1:] @ [*centre, 1] - centre


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("speed", [4, 25])
def test_a_pan_is_measured_and_is_no_cut(measure, speed, every):
    camera = measure(shot(speed * STEP), every=every)
    np.testing.assert_allclose(centre_shifts(camera), [[-speed, 0]] * (COUNT - 1), atol=0.3)
    assert not camera.cut.any()


def test_warps_are_in_the_pixels_of_the_full_frame(measure):
    camera = measure(shot(10 * STEP[:4], size=(960, 540)))
    np.testing.assert_allclose(centre_shifts(camera, (480, 270)), [[-10, 0]] * 3, atol=0.3)


def test_a_pan_too_slow_to_see_between_frames_adds_up(measure):
    assert centre_shifts(measure(shot(0.15 * STEP)))[:, 0].sum() == pytest.approx(-0.15 * 23, abs=0.6)


def test_zoom_and_roll(measure):
    (image,) = shot([0])
    warp = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 1.5, 1.03)
    camera = measure([image, cv2.warpAffine(image, warp, (WIDTH, HEIGHT))])
    np.testing.assert_allclose(camera.warp[1, :, :2], warp[:, :2], atol=0.002)
    np.testing.assert_allclose(camera.warp[1, :, 2], warp[:, 2], atol=0.4)


def test_a_boxed_object_that_fills_most_of_the_picture_is_ignored(measure):
    images = shot(0 * STEP)
    assert is_still(measure(images, with_object(images, 240, 170)))


def test_an_object_without_a_box_on_a_bare_background_is_ignored(measure):
    images = plain(90)
    with_object(images, 70, 70)
    assert is_still(measure(images))


@pytest.mark.parametrize("noise", [0, 3, 20])
@pytest.mark.parametrize("scene", [plain(30), shot(0 * STEP)], ids=["featureless", "textured"])
def test_a_fixed_camera_is_exactly_still(measure, scene, noise):
    rng = np.random.default_rng(0)
    assert is_still(measure([rng.normal(image, noise).clip(0, 255).astype(np.uint8) for image in scene]))


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize(
    "images",
    [
        pytest.param(shot([0] * 10) + shot([0] * 14, seed=1), id="fixed"),
        pytest.param(shot(6 * STEP[:10]) + shot(8 * STEP[:14], seed=1), id="panning"),
        pytest.param(plain(60, 10) + plain(110, 14), id="featureless"),
    ],
)
def test_a_cut_is_marked_on_its_first_frame(measure, images, every):
    camera = measure(images, every=every)
    assert np.flatnonzero(camera.cut).tolist() == [10]
    np.testing.assert_array_equal(camera.warp[10], np.eye(2, 3))


@pytest.mark.parametrize("exposure", [1, 0.85])
def test_a_bright_object_that_enters_a_plain_shot_is_no_cut(measure, exposure):
    images = plain(110, 10) + plain(round(110 * exposure), 14)
    for image in images[10:]:
        image[60:, 100:220] = 250
    assert is_still(measure(images))


def test_a_cut_is_found_between_wide_black_bars(measure):
    images = shot([0] * 10) + shot([0] * 14, seed=1)
    for image in images:
        image[:, :110] = image[:, -110:] = 0
    assert np.flatnonzero(measure(images).cut).tolist() == [10]


def test_a_cut_is_found_under_a_logo(measure):
    images = shot([0] * 10) + shot([0] * 14, seed=1)
    with_object(images, 110, 50, speed=0)
    assert np.flatnonzero(measure(images).cut).tolist() == [10]


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("length", [1, 3])
def test_a_flash_is_no_cut_and_the_pan_goes_on_through_it(measure, level, length):
    images = shot(2 * STEP)
    images[10 : 10 + length] = plain(level, length)
    camera = measure(images)
    assert not camera.cut.any()
    np.testing.assert_allclose(centre_shifts(camera)[:, 0], -2, atol=0.3)


@pytest.mark.parametrize(("speed", "edge"), [(0, None), (1, 30)])
def test_a_blackout_is_no_cut_even_across_chunks(measure, speed, edge):
    images = shot(speed * np.arange(56))
    images[10:45] = plain(0, 35)
    camera = measure(images, every=3, chunks=edge and [range(edge), range(edge, 56)])
    assert not camera.cut.any()
    np.testing.assert_allclose(centre_shifts(camera)[:, 0], -speed, atol=0.1)


def test_another_shot_after_a_black_flash_is_a_cut(measure):
    images = shot([0] * 6) + plain(0, 2) + shot([0] * 6, seed=1)
    assert np.flatnonzero(measure(images, every=3).cut).tolist() == [6, 8]


def test_lights_going_down_are_no_cut(measure):
    images = shot(0 * STEP)
    assert is_still(measure(images[:10] + [image // 2 for image in images[10:]]))


@pytest.mark.parametrize("lights", [(1, 0.6), (1, 0.15), (0.15, 1)])
def test_a_change_of_light_is_no_cut_where_there_are_no_corners_to_follow(measure, lights):
    arena = plain(70, 1)[0]
    arena[20:170, 40:280] = 200
    assert is_still(measure([(arena * lights[step >= 10]).astype(np.uint8) for step in range(COUNT)]))


@pytest.mark.parametrize(
    "gain", [np.linspace(1.5, 0.1, WIDTH), np.repeat([0.3, 1], WIDTH // 2)], ids=["infrared", "lamp"]
)
def test_uneven_light_on_the_same_edges_is_no_cut(measure, gain):
    tiles = np.random.default_rng(0).integers(150, 170, (12, 20, 1)).repeat(16, 0).repeat(16, 1).repeat(3, 2)
    assert is_still(
        measure([np.uint8(tiles)] * 5 + [np.uint8((1.5 * tiles[..., ::-1] - 90) * gain[:, None])] * 5)
    )


def test_the_edges_of_bars_do_not_hide_a_cut_between_plain_shots(measure):
    images = np.array(plain(90, 5) + plain(170, 5))
    images[:, :24] = images[:, -24:] = 0
    assert np.flatnonzero(measure(list(images)).cut).tolist() == [5]


def test_a_cut_to_a_dark_shot_is_found(measure):
    images = shot([0] * 10) + [image // 8 for image in shot([0] * 14, seed=1)]
    assert np.flatnonzero(measure(images).cut).tolist() == [10]


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("markings", [0, 2, 5])
def test_a_lorry_without_a_box_that_drives_onto_a_plain_road_is_no_pan(measure, markings, every):
    images, lorry = plain(120), landscape(9)[:100, :260]
    for step, image in enumerate(images):
        for left in range(10, 60 * markings, 60):
            image[150:154, left : left + 30] = 230
        image[15:115, : 10 * step] = lorry[:, 260 - 10 * step :]
    assert is_still(measure(images, every=every))


@pytest.mark.parametrize("start", [0, 8])
@pytest.mark.parametrize("sky", [0, 100])
def test_a_pan_is_found_under_a_caption(measure, sky, start):
    lefts = 3 * np.maximum(STEP - start, 0)
    images = shot(lefts)
    for image in images:
        image[:sky] = 180
        cv2.putText(image, "2025-05-01 12:00 CAM 01 GATE NORTH", (2, 16), 0, 0.5, (255, 255, 255))
    np.testing.assert_allclose(centre_shifts(measure(images))[:, 0], -np.diff(lefts), atol=0.3)


@pytest.mark.parametrize("every", [1, 4])
def test_a_whip_pan_too_fast_to_follow_is_no_cut(measure, every):
    assert not measure(shot(250 * np.clip(STEP - 8, 0, 5)), every=every).cut.any()


@pytest.mark.parametrize("edge", [9, 10, 11])
def test_chunks_agree_with_one_pass(measure, edge):
    images = shot(5 * STEP[:10]) + shot(3 * STEP[:14], seed=1)
    whole, parts = (
        measure(images, every=3),
        measure(images, every=3, chunks=[range(edge), range(edge, COUNT)]),
    )
    np.testing.assert_array_equal(parts.cut, whole.cut)
    np.testing.assert_allclose(parts.warp, whole.warp, atol=0.02)  # a chunk adds frames at its ends


def test_one_frame_tiny_frames_and_a_camera_declared_fixed(measure):
    assert is_still(measure(shot([0])))
    assert is_still(measure(shot([0, 0, 0], size=(8, 2))))
    assert is_still(measure(shot(5 * STEP), motion="fixed"))


def test_a_rolling_camera_in_anamorphic_video(measure):
    world, size = landscape(0), (2 * WIDTH, HEIGHT)
    turns = [cv2.getRotationMatrix2D((WIDTH, HEIGHT / 2), degrees, 1) for degrees in range(4)]
    views = [cv2.warpAffine(world, turn, size, borderMode=cv2.BORDER_REFLECT) for turn in turns]
    squeezed = [cv2.resize(view, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for view in views]
    camera = measure(squeezed, tags={"sample_aspect_ratio": Fraction(2)})
    corner = np.array([WIDTH, HEIGHT, 1])
    expected = turns[1] @ (corner * [2, 1, 1]) / [2, 1]
    np.testing.assert_allclose(camera.warp[1:] @ corner, [expected] * 3, atol=0.5)
