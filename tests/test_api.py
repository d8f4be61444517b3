"""The public calls other than `track` on a DataFrame."""

import json
import re
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.schema import BOX

ROOT = Path(__file__).parents[1]
FRAMES = 20


def boxes_on(frame):
    """x1, y1, x2, y2, score and class of two squares that move right."""
    return np.array(
        [[10 + 2 * frame, top, 30 + 2 * frame, top + 20, 0.9, kind] for top, kind in ((8, 0), (60, 2))]
    )


PER_FRAME = [boxes_on(frame) for frame in range(FRAMES)]
TABLE = pd.DataFrame(np.concatenate(PER_FRAME), columns=["x1", "y1", "x2", "y2", "score", "class"]).assign(
    frame=np.repeat(range(FRAMES), 2)
)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """The squares in red and green on a textured ground, at 10 fps."""
    path = tmp_path_factory.mktemp("api") / "street.mp4"
    ground = (
        np.random.default_rng(0).integers(100, size=(24, 32, 1), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    )
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 10, {"crf": "5"}, width=128, height=96)
        for boxes in PER_FRAME:
            image = ground.repeat(3, 2)
            for channel, (x1, y1, x2, y2) in enumerate(boxes[:, :4].astype(int)):
                image[y1:y2, x1:x2, channel] = 255
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        file.mux(stream.encode())
    return path


def red_square(image):
    y, x = np.nonzero(image[..., 0] > 200)
    return [[x.min(), y.min(), x.max() + 1, y.max() + 1, 0.9]]


@pytest.mark.parametrize("per_frame", [PER_FRAME, iter(PER_FRAME), [each.tolist() for each in PER_FRAME]])
def test_one_item_for_each_frame_equals_the_table(per_frame):
    pd.testing.assert_frame_equal(tracklace.track(per_frame, fps=10), tracklace.track(TABLE, fps=10))


def test_a_bad_value_is_named_by_its_frame():
    with pytest.raises(tracklace.InputError, match="frame 1, row 0: score is missing"):
        tracklace.track([boxes_on(0), boxes_on(1) * [1, 1, 1, 1, np.nan, 1]], fps=10)


def test_other_columns_come_out_again_and_are_null_on_filled_rows():
    given = TABLE.assign(
        tag=range(2 * FRAMES), note="seen", track_id=7, keypoints=list(TABLE[["x1", "y1"]].to_numpy())
    )
    given = given.drop(index=10).sample(frac=1, random_state=0)
    tracks = tracklace.track(given, fps=10)
    extras = ["tag", "note", "input_track_id", "keypoints"]
    assert list(tracks)[-4:] == extras
    filled = tracks["detection_id"].isna()
    assert filled.sum() == 1
    assert tracks.loc[filled, extras].isna().all(axis=None)
    origin = given.iloc[tracks["detection_id"].dropna()]
    assert tracks["tag"].dropna().tolist() == origin["tag"].tolist()
    np.testing.assert_array_equal(np.stack(tracks["keypoints"].dropna()), origin[["x1", "y1"]])


def test_a_function_is_the_detector_of_a_video(video):
    tracks = tracklace.track(video=video, detector=red_square)
    assert (set(tracks["sequence"]), set(tracks["track_id"])) == ({"street"}, {1})
    np.testing.assert_allclose(tracks["time"], np.arange(FRAMES) / 10)
    np.testing.assert_allclose(tracks["left"], 10 + 2 * np.arange(FRAMES), atol=1.5)


@pytest.mark.parametrize("given", ["boxes", "detector"])
def test_a_video_gives_the_commands_tracks(video, tmp_path, given):
    from tracklace_stages.cli import main

    if given == "boxes":
        TABLE.assign(tag="a").to_csv(boxes := tmp_path / "street.csv")
        (tmp_path / video.name).symlink_to(video)
        inputs, tracks = [boxes, tmp_path / video.name], tracklace.track(tracklace.read(boxes), video=video)
    else:
        inputs, tracks = (
            [video, "--detector", "background"],
            tracklace.track(video=video, detector="background"),
        )
    assert main(["track", *map(str, inputs), "--out", str(tmp_path / "o")]) == 0
    stored = pd.read_parquet(tmp_path / "o/tracks/street.parquet")
    assert len(tracks)
    pd.testing.assert_frame_equal(
        tracks, stored, check_dtype=False, check_categorical=False, check_exact=True
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"detections": None}, "give detections, or video="),
        ({"detections": "street.mp4"}, "give a video as video="),
        ({"detector": red_square}, "detector: cannot apply, as detections are given"),
        ({"settings": {"detect": {"detector": "background"}}}, "detect.detector: cannot apply"),
        ({"settings": {"detect": {"min_score": 0.5}}}, "detect.min_score: cannot apply"),
        ({"settings": {"embed": {"backbone": "timm/resnet18"}}}, "embed.backbone: .* there is no video"),
        ({"settings": {"evaluate": {"classes": "car"}}}, "evaluate.classes: .*track does not use it"),
        ({"settings": {"camera": {"motion": "fixed"}}, "camera": []}, "camera.motion: cannot apply"),
        ({"detections": PER_FRAME, "settings": {"detect": {"first_frame": 1}}}, "first_frame: cannot apply"),
        ({"detections": PER_FRAME[::2], "video": True}, "has 10 frames, but the video has 20"),
        ({"size": (64, 48), "video": True}, r"has the size \(128, 96\)"),
    ],
)
def test_what_cannot_apply_is_refused(video, arguments, problem):
    with pytest.raises(tracklace.InputError, match=problem):
        tracklace.track(
            **{"detections": TABLE} | arguments | ({"video": video} if "video" in arguments else {})
        )


def test_a_whole_params_file_serves_every_call():
    params = tracklace.Settings.parse({"evaluate": {"classes": "0"}}).model_dump()
    tracks = tracklace.track(TABLE, fps=10, settings=params)
    assert tracklace.evaluate(tracks, tracks, settings=params)["TP"] == FRAMES


OTHER_TRACKER = TABLE.assign(tracker_id=[4, 9] * FRAMES).replace({"class": {0: "person", 2: "car"}})


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.txt", None), ("a.txt", "kitti"), ("a.json", None), ("a.xml", None), ("a.csv", None)],
)
def test_another_trackers_table_is_written_read_and_scored(tmp_path, name, format):
    tracklace.write(OTHER_TRACKER, tmp_path / name, format)
    back = tracklace.read(tmp_path / name)
    assert sorted(back["track_id"].unique()) == [4, 9]
    assert back.sort_values(["frame", "top"])[BOX].to_numpy()[-1].tolist() == [48, 60, 20, 20]
    assert (
        tracklace.evaluate(back, OTHER_TRACKER)["HOTA"]
        == tracklace.evaluate(OTHER_TRACKER, back)["HOTA"]
        == 100
    )


def test_write_takes_the_size_and_length_from_the_video(tmp_path, video):
    tracklace.write(
        OTHER_TRACKER.head(4).assign(frame=[1, 1, 2, 2]), tmp_path / "a.json", video=video, first_frame=1
    )
    document = json.loads((tmp_path / "a.json").read_bytes())
    assert (len(document["images"]), document["videos"][0]["width"]) == (FRAMES, 128)
    assert document["annotations"][0]["image_id"] == document["images"][0]["id"]


@pytest.mark.parametrize(
    ("tracks", "name", "problem"),
    [(TABLE, "a.txt", "has no track ids"), (OTHER_TRACKER, "a.h5", "choose from mot")],
)
def test_write_says_what_is_missing(tmp_path, tracks, name, problem):
    with pytest.raises(tracklace.InputError, match=problem):
        tracklace.write(tracks, tmp_path / name)


def test_read_tells_detections_labels_and_tracks_apart(tmp_path):
    texts = {
        "det/det.txt": "1,3,10,20,30,40,0.5,-1,-1,-1\n",
        "gt/gt.txt": "1,1,10,20,30,40,1,1,1\n1,2,90,20,30,40,0,7,1\n",
        "results.txt": "1,1,10,20,30,40,1,-1,-1,-1\n1,2,90,20,30,40,1,-1,-1,-1\n",
        "seqinfo.ini": "seqLength=1",
    }
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    detections, labels, tracks = (tracklace.read(tmp_path / name) for name in list(texts)[:3])
    assert list(detections) == ["frame", "label", *BOX, "score"]
    assert labels["counts"].tolist() == [True, False]
    assert [tracklace.evaluate(tracks, labels)[name] for name in ("TP", "FP")] == [1, 0]
    with pytest.raises(tracklace.InputError, match="but the sequence has frames 0 to 0"):
        tracklace.evaluate(tracks.assign(frame=1), labels)


def test_render_draws_any_trackers_table(video, tmp_path):
    tracklace.render(OTHER_TRACKER, video, tmp_path / "out.mp4")
    tracklace.render(OTHER_TRACKER.head(0), video, tmp_path / "plain.mp4")
    drawn, plain = (
        np.stack([frame.to_ndarray(format="gray") for frame in av.open(str(tmp_path / name)).decode()])
        for name in ("out.mp4", "plain.mp4")
    )
    assert len(drawn) == FRAMES
    assert (np.abs(drawn.astype(int) - plain) > 50).any(axis=(1, 2)).all()
    with pytest.raises(tracklace.InputError, match="is the video itself"):
        tracklace.render(OTHER_TRACKER, video, video)


def test_points_are_tracked_on_their_video(video):
    points = TABLE[["frame"]].assign(x=TABLE["x1"] + 10, y=TABLE["y1"] + 10)
    tracks = tracklace.track(points, video=video, settings={"classify": {"matcher": "flow"}})
    assert tracks.groupby("track_id")["y"].agg(["size", "mean"]).to_numpy().tolist() == [[20, 18], [20, 70]]


@pytest.mark.parametrize("is_points", [False, True])
def test_render_counts_any_trackers_objects(video, tmp_path, written, is_points):
    tracks = TABLE.assign(track_id=TABLE["class"] + 1).drop(columns="class")
    if is_points:
        tracks = tracks[["frame", "track_id"]].assign(x=tracks["x1"] + 10, y=tracks["y2"])
    settings = {"report": {"lines": {"gate": [[41, 0], [41, 96]]}}}
    tracklace.render(tracks, video, tmp_path / "out.mp4", settings=settings)
    assert written[-3:-1] == ["gate rightward: 2", "gate leftward: 0"]


def test_an_oriented_box_is_drawn_as_such(video, tmp_path):
    diamond = OTHER_TRACKER.head(1).assign(
        x1=40, y1=20, x2=100, y2=80, polygon=[[70, 20, 100, 50, 70, 80, 40, 50]]
    )
    tracklace.render(diamond, video, tmp_path / "out.mp4")
    image = next(av.open(str(tmp_path / "out.mp4")).decode()).to_ndarray(format="rgb24")
    brightest = {(x, y): image[5 * y, 5 * x].max() for x, y in ((85, 65), (100, 75))}  # enlarged five times
    assert brightest[85, 65] > 150 > brightest[100, 75]


def test_every_public_name_is_in_the_reference():
    headings = re.findall(
        r"^## `tracklace\.(\w+)`", (ROOT / "docs/python.md").read_text("utf-8"), re.MULTILINE
    )
    assert sorted(headings) == tracklace.__all__
    assert set(dir(tracklace)) >= set(tracklace.__all__)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(video, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "tracklace.vision.detect.chunks.DEFAULT_DETECTOR", "background"
    )  # which needs no download
    (tmp_path / video.name).symlink_to(video)
    TABLE.to_csv("boxes.csv")
    tracklace.write(OTHER_TRACKER, "street.gt.txt")
    names = {"my_function": red_square, "table": TABLE, "per_frame": PER_FRAME}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["tracks"]["track_id"].nunique() == 2
    assert (tmp_path / "tracks.mp4").stat().st_size


def test_a_detectors_masks_and_columns_reach_the_stored_tracks_and_the_exports(video, tmp_path, monkeypatch):
    from tracklace_stages.cli import main

    monkeypatch.chdir(tmp_path)
    Path("masking.py").write_text(
        "import numpy as np, types\n"
        "def find(image):\n"
        "    parts = {'mask': np.ones((1, 2, 3), bool), 'data': {'age': np.array([7])}}\n"
        "    return types.SimpleNamespace(xyxy=[[9, 9, 40, 40]], confidence=[0.9], **parts)\n"
    )
    assert main(["track", str(video), "--detector", "masking:find", "--out", "o", "--export", "coco"]) == 0
    assert pd.read_parquet("o/tracks")["age"][0] == 7
    first = json.loads(Path("o/coco/street.json").read_bytes())["annotations"][0]
    assert (first["segmentation"], first["attributes"]) == ({"size": [2, 3], "counts": [0, 6]}, {"age": 7})


def test_an_image_folder_plays_by_the_tracks_times(tmp_path):
    for frame in range(4):
        cv2.imwrite(tmp_path / f"{frame}.png", np.zeros((96, 128), np.uint8))
    tracks = OTHER_TRACKER.head(3).assign(frame=[1, 2, 3], time=[0.25, 0.5, 1])
    tracklace.render(tracks, tmp_path, tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as movie:
        assert [frame.time for frame in movie.decode()] == [0, 0.375, 0.625, 1.125]


def test_tracks_in_seconds_and_fractions_are_placed_on_their_video(tmp_path, video):
    tracks = pd.DataFrame({"time": [0.5, 1], "track_id": 1} | dict.fromkeys(BOX, 0.25))
    tracklace.write(tracks, tmp_path / "a.csv", video=video)
    written = pd.read_csv(tmp_path / "a.csv")[["frame", "time", "left", "height"]]
    assert written.to_numpy().tolist() == [[5, 0.5, 32, 24], [10, 1, 32, 24]]
