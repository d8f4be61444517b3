from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from tracklace.analysis.answers import answer
from tracklace.analysis.palette import PALETTE
from tracklace.analysis.render import render
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.settings.report import ReportSettings


@pytest.fixture
def rendered(tmp_path):
    def images(tracks, frames, camera=None, pixels=None, **keys):
        camera, settings = camera or Camera.still(len(frames)), ReportSettings.parse(keys)
        answers = answer("s", tracks, frames, camera, settings, survey=settings) if keys else None
        render(tmp_path / "out.mp4", tracks, frames, camera, pixels, answers=answers)
        with av.open(tmp_path / "out.mp4") as video:
            return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]

    return images


def inked(patch):
    """Where a patch of the plain canvas has been drawn on."""
    return patch.max(axis=-1) > 110


def test_odd_sized_pixels_become_a_file_that_browsers_play(tmp_path, tracks_along, rendered):
    (tmp_path / "images").mkdir()
    for index in range(3):
        cv2.imwrite(tmp_path / f"images/{index}.png", np.full((361, 641, 3), (30, 70 * index, 200), np.uint8))
    frames = Frames.regular(3, 30000 / 1001, size=(641, 361))
    images = rendered(tracks_along([(100, 100)] * 3), frames, pixels=tmp_path / "images")
    for index, image in enumerate(images):
        assert image.shape == (362, 642, 3)
        np.testing.assert_allclose(image[200, 400], (200, 70 * index, 30), atol=5)
        np.testing.assert_allclose(image[80, 120], PALETTE[1], atol=50)
    with av.open(tmp_path / "out.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == (
            "h264",
            "yuv420p",
            3,
        )
        assert stream.average_rate * 1001 == 30000
    content = (tmp_path / "out.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_anamorphic_video_is_drawn_in_its_true_shape(tracks_along, rendered):
    frames = replace(Frames.regular(1, 10, size=(320, 360)), pixel_aspect=2.0)
    (image,) = rendered(tracks_along([(100, 200)]), frames)
    assert image.shape == (360, 640, 3)
    np.testing.assert_allclose(np.flatnonzero(inked(image[180]))[[0, -1]], [160, 240], atol=2)


def test_frames_keep_their_own_times(tmp_path, tracks_along, rendered):
    times = np.array([0, 0.04, 0.05, 0.5, 0.54])
    rendered(tracks_along([(100, 100)] * 5), Frames(7 + times, np.ones(5, bool)))
    with av.open(tmp_path / "out.mp4") as video:
        np.testing.assert_allclose([frame.time for frame in video.decode()], times, atol=1e-4)


def test_filled_boxes_look_different(tracks_along, rendered):
    tracks = tracks_along([(100, 100)], [(200, 100)], [(300, 100)]).assign(width=80.0, height=80.0)
    tracks["source"] = ["detected", "between_samples", "hidden"]
    (image,) = rendered(tracks, Frames.regular(1, 10, size=(640, 360)))
    solid, thin, dashed = (inked(image[135:146, left : left + 80]) for left in (80, 180, 280))
    assert solid.any(axis=0).all() and thin.any(axis=0).all()
    assert solid.sum() > 1.5 * thin.sum()
    assert 0.4 < dashed.any(axis=0).mean() < 0.8


@pytest.mark.parametrize(("pan", "has_trail"), [(0, True), (5, False)])
def test_a_trail_shows_motion_over_the_ground(tracks_along, walk, rendered, pan, has_trail):
    camera = Camera.still(21)
    camera.warp[1:, 0, 2] = pan
    last = rendered(
        tracks_along(walk((100, 200), (200, 200))), Frames.regular(21, 10, size=(640, 360)), camera
    )[-1]
    assert inked(last[197:204, 105:170]).any(axis=0).tolist() == [has_trail] * 65


@pytest.mark.parametrize("boxes", [0, 2])
def test_a_table_of_unknown_size_gets_a_canvas(tracks_along, rendered, boxes):
    tracks = tracks_along([(-300, 50), (9000, 4000)], first_frame=50)[:boxes]
    images = rendered(tracks, Frames.regular(2, 0.01, first=50))
    assert len(images) == 2
    assert images[0].shape[1] == (1920 if boxes else 678)  # 640, and a rim


def test_counts_go_up_on_the_frames_that_the_tables_name(tracks_along, walk, rendered, written):
    paths = walk((282, 200), (332, 200)), walk((262, 250), (312, 250)), walk((332, 300), (282, 300))
    rendered(
        tracks_along(*paths, labels=["car", "bus", "car"]),
        Frames.regular(11, 10, size=(640, 360)),
        lines={"gate": [[300, 150], [300, 350]]},
        zones={"bay": [[305, 150], [400, 150], [400, 220], [305, 220]]},
        start_times={"s": "2025-05-01 07:59:59"},
    )

    def shown(start):
        return [text.removeprefix(start) for text in written if text.startswith(start)]

    assert shown("gate rightward: ") == ["0"] * 4 + ["1 (car 1)"] * 4 + ["2 (bus 1, car 1)"] * 3
    assert shown("gate leftward: ") == ["0"] * 7 + ["1 (car 1)"] * 4
    assert shown("bay visits: ") == ["0"] * 5 + ["1 (car 1)"] * 6
    assert shown("frame ")[-2:] == ["9   2025-05-01 07:59:59", "10   2025-05-01 08:00:00"]
    assert written.count("2 bus") == 11


def test_a_line_stays_on_its_ground_and_only_while_it_counts(tracks_along, rendered):
    camera = Camera.still(5)
    camera.warp[1:, 0, 2] = 20
    images = rendered(
        tracks_along([(100, 100)] * 5),
        Frames.regular(5, 10, size=(640, 360)),
        camera,
        lines={"gate": [[300, 150], [300, 350]]},
        frame_range=[1, 3],
    )
    columns = [np.flatnonzero(inked(image[250])) for image in images]
    assert [round(np.median(each)) if len(each) else None for each in columns] == [None, 300, 320, 340, None]


def test_a_failure_leaves_no_file(tmp_path, tracks_along, rendered):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/0.png").write_bytes(b"not a picture")
    with pytest.raises(InputError):
        rendered(tracks_along([(9, 9)]), Frames.regular(1, 10, size=(64, 64)), pixels=tmp_path / "images")
    assert [path.name for path in tmp_path.iterdir()] == ["images"]
