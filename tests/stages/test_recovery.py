"""Box recovery, on a textured block that swerves while a detector misses it."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.recovery.merging import with_recovered
from tracklace.recovery.proposals import propose
from tracklace.scene import Scene
from tracklace.schema import BOX
from tracklace.vision.video import reading
from tracklace_stages.review import payloads
from tracklace_stages.review.folder import Folder
from tracklace_stages.stages.solve import Solve

FRAME = np.arange(60)
LEFT = 30 + 3 * FRAME
TOP = 40 + np.rint(16 * np.sin(np.pi * np.clip((FRAME - 24) / 12, 0, 1))).astype(int)
IN_VIEW, GAP = range(4, 55), range(25, 36)
DETECTED = [frame for frame in range(10, 50) if frame not in GAP]
ON = {"solve": {"recover": True}}
OPTIONS = "--fps 10 --out o --set solve.recover=true"

# It finds the block, which alone is reddish; but in whole frames, only where it does in `DETECTED`.
DETECTOR = f"""
import numpy as np

def find(image):
    y, x = np.nonzero(image[..., 0] > 150)
    if len(x) and (image.shape[0] == image.shape[1] or (x.min() - 30) // 3 in {DETECTED}):
        return [[x.min(), y.min(), x.max() + 1, y.max() + 1, 0.9]]
"""


@pytest.fixture(autouse=True)
def clip(_own_folder):
    rng = np.random.default_rng(0)
    ground = rng.integers(40, 100, (18, 32, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    block = rng.integers([200, 0, 0], 256, (8, 6, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    Path("clip/img1").mkdir(parents=True)
    for frame in FRAME:
        image = ground.copy()
        if frame in IN_VIEW:
            image[TOP[frame] :, LEFT[frame] :][:32, :24] = block
        cv2.imwrite(f"clip/img1/{frame + 1}.png", image[..., ::-1])


@pytest.fixture
def boxes():
    table = pd.DataFrame({"frame": FRAME, "left": LEFT, "top": TOP, "width": 24, "height": 32, "score": 0.9})
    return table.iloc[DETECTED].reset_index(drop=True)


@pytest.fixture
def find(monkeypatch):
    Path("block.py").write_text(DETECTOR)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return "block:find"


@pytest.fixture
def supplied(boxes):
    """Make the clip a sequence with detections, and write a correction that splits its track at the gap."""
    Path("clip/det").mkdir()
    boxes.assign(frame=boxes["frame"] + 1, id=-1)[["frame", "id", *BOX, "score"]].to_csv(
        "clip/det/det.txt", header=False, index=False
    )
    Path("fix.csv").write_text("sequence,source_id,target_id,action\nclip,14,15,forbid\n")


def recovered(tracks):
    return tracks["frame"][tracks["source"] == "recovered"].tolist()


def check_whole(tracks):
    assert tracks["frame"].tolist() == [*IN_VIEW] and set(tracks["track_id"]) == {1}
    assert recovered(tracks) == [frame for frame in IN_VIEW if frame not in DETECTED]
    assert tracks["detection_id"].count() == tracks["score"].count() == len(DETECTED)
    np.testing.assert_allclose(tracks["time"], tracks["frame"] / 10)
    np.testing.assert_allclose(tracks[["left", "top"]], np.c_[LEFT, TOP][IN_VIEW], atol=6)


def test_appearance_follows_a_swerve_and_stops_where_the_object_vanishes(boxes):
    plain = tracklace.track(boxes, 10, video="clip/img1")
    assert not recovered(plain) and plain["top"].max() < 42
    check_whole(tracklace.track(boxes, 10, video="clip/img1", settings=ON))


def test_past_its_end_a_track_is_expected_where_the_camera_takes_it():
    frames, camera = Frames.regular(6, 10, size=(400, 400)), Camera.still(6)
    camera.warp[1, 0, 2], camera.warp[3, 0, 2], camera.warp[5, :, :2] = 20, 30, 2 * np.eye(2)
    rows = pd.DataFrame({"frame": [2, 3], "left": [50, 82], "top": 50, "width": 10, "height": 10})
    rows = rows.assign(track_id=1, detection_id=[0, 1], score=1, label="a")
    ahead, back = propose(replace(Scene.assemble("a", frames, rows), camera=camera), rows, range(6))
    np.testing.assert_allclose(ahead.boxes[1:], [[84, 50, 10, 10], [172, 100, 20, 20]])
    np.testing.assert_allclose(back.boxes[:, 0], [50, 48, 26])


def test_the_command_and_the_call_agree_with_a_detector(cli, find):
    cli(f"track clip/img1 --detector {find} {OPTIONS}")
    check_whole(stored := pd.read_parquet("o/tracks"))
    called = tracklace.track(fps=10, video="clip/img1", detector=find, settings=ON)
    np.testing.assert_array_equal(called[["frame", *BOX]], stored[["frame", *BOX]])


def test_the_detector_must_confirm_a_box(find):
    Path("whole.py").write_text(
        DETECTOR.replace("image.shape[0] == image.shape[1] or", "len(image) == 144 and")
    )
    tracks = tracklace.track(fps=10, video="clip/img1", detector="whole:find", settings=ON)
    assert len(tracks) and not recovered(tracks)


@pytest.mark.parametrize(("in_crops", "count"), [([1], 22), ([], 22), ([2], 0)])
def test_a_box_of_another_class_confirms_nothing(in_crops, count):
    exec(DETECTOR, module := {})

    def find(image):
        return [box + ([1] if len(image) == 144 else in_crops) for box in module["find"](image) or []]

    settings = ON | {"detect": {"classes": ["1"]}}
    tracks = tracklace.track(fps=10, video="clip/img1", detector=find, settings=settings)
    assert len(tracks) and len(recovered(tracks)) == count


def test_nothing_is_recovered_outside_the_arena(find):
    settings = ON | {"detect": {"arena": [[0, 0], [197, 0], [197, 144], [0, 144]]}}
    assert tracklace.track(fps=10, video="clip/img1", detector=find, settings=settings)["frame"].max() == 51


def test_an_object_that_another_track_holds_is_not_recovered(boxes):
    other = pd.DataFrame({"frame": FRAME[50:55], "left": LEFT[50:55], "top": 40, "width": 24, "height": 32})
    both = pd.concat([boxes.assign(label="cat"), other.assign(score=0.9, label="dog")])
    tracks = tracklace.track(both, 10, video="clip/img1", settings=ON)
    assert tracks["frame"].tolist() == [*IN_VIEW] and tracks["track_id"].nunique() == 2


def test_an_object_is_recovered_once_where_two_chunks_meet(boxes, monkeypatch):
    boxes["label"] = np.where(boxes["frame"] < GAP.start, "cat", "dog")
    whole = tracklace.track(boxes, 10, video="clip/img1", settings=ON)
    assert whole["frame"].tolist() == [*IN_VIEW] and whole["track_id"].nunique() == 2
    monkeypatch.setattr(reading, "CHUNK_FRAMES", (30, 30))
    pd.testing.assert_frame_equal(tracklace.track(boxes, 10, video="clip/img1", settings=ON), whole)


def test_corrections_carry_the_boxes_along_without_a_new_search(cli, boxes, supplied, stamps):
    cli(f"track clip {OPTIONS} --export mot")
    assert pd.read_csv("o/mot/clip.txt", header=None)[6].tolist() == pytest.approx([0.9] * len(IN_VIEW))
    searched = stamps("o/.tracklace/cache/solve")
    cli("solve --out o --set solve.corrections=fix.csv")
    tracks = pd.read_parquet("o/tracks")
    assert tracks.groupby("track_id")["frame"].agg(["min", "max"]).to_numpy().tolist() == [[4, 30], [31, 54]]
    assert searched and stamps("o/.tracklace/cache/solve") == searched
    settings = {"solve": {"recover": True, "corrections": "fix.csv"}}
    called = tracklace.track(boxes, 10, video="clip/img1", name="clip", settings=settings)
    np.testing.assert_array_equal(called[["track_id", *BOX]], tracks[["track_id", *BOX]])

    folder = Folder(Path("o").resolve())
    shown = payloads.boxes(folder.open("clip"), 0)
    folder.follower.close()
    assert [(box["track"], box["row"], box["source"]) for [box] in (shown[4], shown[31])] == [
        (1, 0, "recovered"),
        (2, 15, "recovered"),
    ]
    shutil.rmtree("o/.tracklace/cache")
    cli("render --out o --set solve.recover=false")
    assert not recovered(pd.read_parquet("o/tracks"))


def test_a_correction_needs_no_video(cli, supplied):
    cli(f"track clip {OPTIONS}")
    before = pd.read_parquet("o/tracks")
    shutil.rmtree("clip/img1")
    cli("solve --out o --set solve.corrections=fix.csv")
    after = pd.read_parquet("o/tracks")
    assert recovered(after) == recovered(before) != [] and after["track_id"].nunique() == 2


def test_the_review_app_takes_up_a_search_that_is_repeated(cli, supplied):
    cli(f"track clip {OPTIONS}")
    shutil.rmtree("o/.tracklace/cache")
    folder = Folder(Path("o").resolve())
    folder.follower.close()
    folder.open("clip")
    cli("solve --out o --set solve.corrections=fix.csv")
    assert recovered(folder.open("clip").tracks.table) == recovered(pd.read_parquet("o/tracks")) != []


def test_a_correction_that_is_saved_during_the_search_does_not_stop_it(cli, supplied, monkeypatch):
    search, searched = Solve.compute_chunk, []

    def save_and_search(step, source, chunk):
        step.job.corrections.parent.mkdir(exist_ok=True)
        shutil.copy("fix.csv", step.job.corrections)
        searched.append(chunk.start)
        return search(step, source, chunk)

    monkeypatch.setattr(reading, "CHUNK_FRAMES", (30, 30))
    monkeypatch.setattr(Solve, "compute_chunk", save_and_search)
    monkeypatch.setattr(Solve, "is_in_order", lambda _: True)
    assert "an input changed" in cli(f"track clip {OPTIONS}", status=2).errors[-1]
    cli("solve --out o")
    assert searched == [0, 30] and pd.read_parquet("o/tracks")["track_id"].nunique() == 2


def test_a_box_goes_when_its_anchor_does_or_a_detection_comes_between(boxes):
    tracks = tracklace.track(boxes, 10)
    found = tracks[tracks["frame"].isin([10, 20, 49])].assign(frame=[9, 26, 50])
    frames = Frames.regular(60, 10)
    assert recovered(with_recovered(tracks, found, frames)) == [9, 50]
    assert recovered(with_recovered(tracks[tracks["frame"] < 49], found, frames)) == [9]
    assert recovered(with_recovered(tracks, found, frames, [(0, 0), (9, 0), (9, 9)])) == []


def test_it_needs_boxes_and_pixels(cli, boxes):
    with pytest.raises(InputError, match=r"solve\.recover.*no video"):
        tracklace.track(boxes, 10, settings=ON)
    points = boxes[["frame", "left", "top"]].set_axis(["frame", "x", "y"], axis=1)
    with pytest.raises(InputError, match=r"solve\.recover.*points"):
        tracklace.track(points, 10, video="clip/img1", settings=ON)
    boxes.to_csv("boxes.csv", index=False)
    assert any("needs boxes and pixels" in line for line in cli(f"track boxes.csv {OPTIONS}").errors)
    assert tracklace.track(boxes[:0], 10, video="clip/img1", settings=ON).empty
