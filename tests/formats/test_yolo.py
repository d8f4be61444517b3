import numpy as np
import pytest

from tracklace import InputError
from tracklace.formats import yolo
from tracklace.frames import Frames
from tracklace.schema import BOX

SIZE = (400, 200)
LINE = "1 0.5 0.5 0.25 0.5"


def test_fractions_become_pixels_and_a_missing_file_is_an_empty_frame(write, detections_in):
    write("labels/classes.txt", "bee\nwasp\n")
    write("labels/frame_000001.txt")
    write("labels/frame_000010.txt", f"{LINE}\r\n\r\n")
    frames, found = detections_in(write("labels/frame_000000.txt", LINE).parent, image_size=SIZE)
    assert found[["frame", *BOX, "label"]].to_numpy().tolist() == [
        [n, 150, 50, 100, 100, "wasp"] for n in (0, 10)
    ]
    assert len(frames) == 11


@pytest.mark.parametrize(
    ("tail", "score", "track"), [("0.5", 0.5, None), ("7", np.nan, 7), ("0.5 7", 0.5, 7)]
)
def test_the_sixth_field_is_a_score_or_an_id(write, detections_in, labels_in, tail, score, track):
    folder = write("labels/0.txt", f"{LINE} {tail}\n").parent
    np.testing.assert_equal(detections_in(folder, image_size=SIZE)[1]["score"][0], score)
    if track:
        assert labels_in(folder, image_size=SIZE)["track_id"].tolist() == [track]
    else:
        with pytest.raises(InputError, match="has no track ids"):
            labels_in(folder, image_size=SIZE)


@pytest.mark.parametrize(
    ("name", "first_frame", "origin"),
    [("clip_2", 0, 1), ("frame_2", 0, 0), ("000002", 0, 0), ("000002", 1, 1), ("000001", 0, 1)],
)
def test_the_videos_first_frame(write, detections_in, name, first_frame, origin):
    frames, found = detections_in(
        write(f"labels/{name}.txt", LINE).parent, image_size=SIZE, first_frame=first_frame
    )
    assert (found["frame"][0], frames.origin) == (int(name[-1]), origin)


def test_files_named_after_images_take_those_images_frames(write, detections_in):
    images = [write(f"images/{number}.jpg") for number in (100, 90, 110)]
    _, found = detections_in(write("labels/100.txt", LINE).parent, pixels=images[0].parent, image_size=SIZE)
    assert found["frame"].tolist() == [1]


def test_an_unknown_size_names_the_setting(write, detections_in):
    with pytest.raises(InputError, match=r"detect\.image_size"):
        detections_in(write("labels/0.txt", LINE).parent)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("1 0.5 0.5", "3 fields"),
        ("1 0.5 x 0.2 0.2", "'x' is not a number"),
        ("1 50 50 20 20", "the box is not in"),
    ],
)
def test_a_bad_line_is_named(write, detections_in, line, problem):
    write("labels/0.txt", LINE)
    with pytest.raises(InputError, match=rf"1\.txt, line 3: {problem}"):
        detections_in(write("labels/1.txt", f"{LINE}\n\n{line}\n").parent, image_size=SIZE)


def test_two_videos_in_one_folder_are_not_mixed(write, detections_in):
    write("labels/north_1.txt", LINE)
    with pytest.raises(InputError, match="give each video its own folder"):
        detections_in(write("labels/south_2.txt", LINE).parent, image_size=SIZE)


def test_batches_of_files_keep_their_frames_and_names(write, detections_in, monkeypatch):
    monkeypatch.setattr(yolo, "_FILES_AT_ONCE", 2)
    for frame, boxes in enumerate([1, 1, 0, 0, 1]):
        folder = write(f"labels/{frame}.txt", LINE * boxes).parent
    assert detections_in(folder, image_size=SIZE)[1]["frame"].tolist() == [0, 1, 4]
    write("labels/5.txt", "\n1 0.5")
    with pytest.raises(InputError, match=r"5\.txt, line 2: 2 fields"):
        detections_in(folder, image_size=SIZE)


POSE = [0.4, 0.3, 0.9, 0.6, 0.7, 0.8, 0, 0, 0]
OUTLINE = [0.375, 0.25, 0.625, 0.25, 0.625, 0.75, 0.5, 0.6, 0.375, 0.75]
TURNED = [0.5, 0.25, 0.625, 0.5, 0.5, 0.75, 0.375, 0.5]


@pytest.mark.parametrize(("tail", "score"), [("", np.nan), ("0.5", 0.5), ("7", np.nan), ("0.5 7", 0.5)])
@pytest.mark.parametrize(
    ("start", "numbers", "column", "first"),
    [
        (LINE, POSE, "keypoints", [160, 60, 0.9]),
        (LINE, [0.4, 0.3, 0.6, 0.7, 0.6, 0.3, 0.4, 0.7], "keypoints", [160, 60, 1]),
        ("1", OUTLINE, "polygon", [150, 50, 250]),
        ("1", TURNED, "polygon", [200, 50, 250]),
    ],
)
def test_poses_outlines_and_oriented_boxes(write, detections_in, start, numbers, column, first, tail, score):
    folder = write("labels/0.txt", f"{start} {' '.join(map(str, numbers))} {tail}\n").parent
    found = detections_in(folder, image_size=SIZE)[1].iloc[0]
    np.testing.assert_equal(found[[*BOX, "score"]].tolist(), [150, 50, 100, 100, score])
    np.testing.assert_allclose(found[column][:3], first)


def test_outlines_of_any_length_may_mix_with_boxes(write, detections_in):
    lines = [f"{len(points)} {' '.join(map(str, points))} 0.5" for points in (OUTLINE, OUTLINE[:6])]
    found = detections_in(write("labels/0.txt", "\n".join([*lines, f"{LINE} 0.5"])).parent, image_size=SIZE)[
        1
    ]
    assert found[[*BOX, "score"]].to_numpy().tolist() == [[150, 50, 100, 100, 0.5]] * 3


def test_labels_that_may_have_a_stride_ask_for_it(write, detections_in):
    for number in range(1, 11):
        folder = write(f"labels/clip_{number}.txt", LINE).parent
    video = Frames.regular(31, 25, size=SIZE)
    with pytest.raises(InputError, match=r"ends at frame 10 of 31.*vid_stride=3.*detect\.frame_stride"):
        detections_in(folder, video, folder / "clip.mp4")
    frames, found = detections_in(folder, video, folder / "clip.mp4", frame_stride=3)
    assert (
        (found["frame"] - frames.origin).tolist()
        == np.flatnonzero(frames.sampled).tolist()
        == list(range(2, 31, 3))
    )
    assert detections_in(folder, video, frame_stride=1)[1]["frame"].max() == 10
