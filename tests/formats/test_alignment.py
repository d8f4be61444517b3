from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace import InputError, formats
from tracklace.formats.in_memory import detections_from_table
from tracklace.formats.loading import load_results_and_labels
from tracklace.frames import Frames
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

EVERY = np.arange(40)


def walker(frame, clock=lambda seconds: seconds, has_frames=False):
    """At 30 fps, and too fast to overlap itself on the next frame."""
    box = {"left": 50.0 * frame, "top": 0, "width": 40, "height": 80}
    table = pd.DataFrame({"frame": frame, "time": clock(frame / 30), "track_id": 1} | box)
    return table if has_frames else table.drop(columns="frame")


def dates(seconds):
    return pd.Timestamp("2025-05-01 12:00") + pd.to_timedelta(seconds, "s")


@pytest.mark.parametrize("clock", [lambda seconds: seconds, dates, lambda seconds: 1.7e9 + seconds])
@pytest.mark.parametrize("framed", ["neither", "tracks", "labels"])
@pytest.mark.parametrize(
    ("tracked", "labelled", "hits"),
    [(EVERY[3:], EVERY, 37), (EVERY, EVERY[5::5], 7), (EVERY[5::5], EVERY, 7)],
)
def test_a_table_of_times_meets_the_other_on_its_clock(clock, framed, tracked, labelled, hits):
    tracks, labels = walker(tracked, clock, framed == "tracks"), walker(labelled, clock, framed == "labels")
    scores = tracklace.evaluate(tracks, labels)
    assert (scores["TP"], scores["FP"], scores["FN"]) == (hits, 0, len(labelled) - hits)


def test_rounded_times_take_the_nearest_frame(write):
    path = write("gt.csv", walker(EVERY[5::5], lambda seconds: seconds.round(2)).to_csv())
    labels = formats.load_labels(
        Source("clip", labels=path), ReadSettings(), Frames.regular(20, 30, first=10)
    )
    assert labels["frame"].tolist() == EVERY[5::5].tolist()


@pytest.mark.parametrize(
    ("tracks", "problem"),
    [
        (walker(EVERY, has_frames=True).drop(columns="time"), "has no times"),
        (walker(EVERY, lambda seconds: seconds + 60, True), "covers 60.00 to 61.30 s, and not 0.00 to 1.30"),
        (walker(EVERY, lambda seconds: seconds * 5, True), "has one frame for 0.000 and 0.033 s"),
        (walker(EVERY, dates, True), "has another kind of time"),
    ],
)
def test_clocks_that_cannot_be_matched_are_refused(tracks, problem):
    with pytest.raises(InputError, match=f"labels: has only times, and what it is compared with {problem}"):
        tracklace.evaluate(tracks, walker(EVERY))


@pytest.mark.parametrize("first", [0, 1])
def test_detections_with_only_times_take_their_videos_frames(write, first):
    rows, video = walker(EVERY[10::5], lambda seconds: seconds.round(2)), Frames.regular(40, 30)
    path, settings = write("clip.det.csv", rows.to_csv()), ReadSettings(first_frame=first)
    for frames, found in (
        detections_from_table(rows, settings, video)[:2],
        formats.load_detections(Source("clip", path.with_name("clip.mp4"), path), settings, video),
        formats.load_detections(Source("clip", detections=path, fps=30, length=40), settings),
    ):
        assert found["frame"].tolist() == (first + EVERY[10::5]).tolist()
        assert frames.time.tolist() == video.time.tolist()


def test_images_without_a_rate_need_a_time_each():
    rows, images = walker(EVERY**2, dates), Frames.regular(40, None)
    frames, found, _ = detections_from_table(rows, ReadSettings(), images)
    assert (found["frame"].tolist(), frames.time[30]) == (EVERY.tolist(), 30)
    with pytest.raises(InputError, match="give that a frame rate"):
        detections_from_table(rows[5:], ReadSettings(), images)


def test_labels_with_only_times_meet_untimed_results_on_their_video(write):
    result = Source("clip", detections=write("clip.txt", "1,1,0,0,40,80,1,-1,-1,-1"))
    source = Source("clip", labels=write("clip.gt.csv", walker(EVERY[10::5]).to_csv()))
    _, labels = load_results_and_labels(result, source, ReadSettings(), Frames.regular(40, 30))
    assert labels["frame"].tolist() == EVERY[10::5].tolist()


def test_boxes_of_another_resolution_are_refused_but_a_few_outside_are_kept(write):
    rows, settings = walker(EVERY, has_frames=True), ReadSettings()
    path = write("clip.csv", rows.to_csv())
    source = Source("clip", path.with_name("clip.mp4"), path, path)
    for load in (
        lambda video: detections_from_table(rows, settings, video)[1],
        lambda video: formats.load_detections(source, settings, video)[1],
        lambda video: formats.load_labels(source, settings, video),
    ):
        assert len(load(Frames.regular(40, 30, size=(1800, 60)))["frame"]) == 40
        with pytest.raises(InputError, match="resolution than the 960x540 video, as 50% of its boxes"):
            load(Frames.regular(40, 30, size=(960, 540)))


def test_boxes_that_state_a_smaller_picture_are_refused(write):
    video, problem = Frames.regular(1, 30, size=(128, 96)), "128x96 video, as its images are 64x48"
    path = write(
        "clip.json",
        """{"images": [{"id": 1, "file_name": "0.jpg", "width": 64, "height": 48}],
        "annotations": [{"image_id": 1, "bbox": [1, 2, 3, 4]}]}""",
    )
    with pytest.raises(InputError, match=problem):
        formats.load_detections(Source("clip", path.with_name("clip.mp4"), path), ReadSettings(), video)
    boxes = SimpleNamespace(xyxy=[[1, 2, 4, 6]], conf=[1], cls=[0])
    results = SimpleNamespace(boxes=boxes, names=["car"], orig_shape=(48, 64))
    with pytest.raises(InputError, match=problem):
        detections_from_table([results], ReadSettings(), video)


def tracked(times, fps=None):
    return tracklace.track(times.drop(columns="track_id").assign(left=times["left"] / 25), fps)


def slow(frame, clock=lambda seconds: seconds):
    return walker(frame, clock, has_frames=True).assign(left=2.0 * frame)


def test_seconds_and_a_rate_give_the_videos_frames():
    tracks = tracked(walker(EVERY[21::3], lambda seconds: seconds.round(2)), fps=30)
    assert tracks["frame"].tolist() == EVERY[21:].tolist()
    assert tracklace.evaluate(tracks, slow(EVERY).drop(columns="time"))["TP"] == 19


@pytest.mark.parametrize("clock", [lambda seconds: seconds, dates, lambda seconds: 1.7e9 + seconds])
def test_tracks_of_only_times_are_scored_by_time_even_when_read_back(clock, tmp_path, caplog):
    tracks = tracked(walker(np.delete(EVERY, 30)[20:], clock))
    tracklace.write(tracks, tmp_path / "a.csv")
    for each in (tracks, tracklace.read(tmp_path / "a.csv")):
        scores = tracklace.evaluate(each, slow(EVERY, clock))
        assert (scores["TP"], scores["FP"], scores["FN"]) == (20, 0, 20)
        with pytest.raises(InputError, match=r"tracked from only times, .* has no times"):
            tracklace.evaluate(each, slow(EVERY).drop(columns="time"))
    assert "may not be the video's" not in caplog.text
    tracklace.write(tracks, tmp_path / "a.txt")
    assert "may not be the video's" in caplog.text


def test_a_table_may_state_the_size_of_its_images(caplog):
    rows, video = walker(EVERY[:10], has_frames=True), Frames.regular(10, 30, size=(1920, 1080))
    with pytest.raises(InputError, match="1920x1080 video, as its images are 640x360"):
        detections_from_table(rows.assign(img_w=640, img_h=360), ReadSettings(), video)
    detections_from_table(rows.assign(img_w=320, img_h=320), ReadSettings(), video)  # scaled since
    fractions = rows.assign(left=0.5, width=0.25, height=0.5, image_width=640, image_height=360)
    widths = [detections_from_table(fractions, ReadSettings(), each)[1]["width"][0] for each in (video, None)]
    assert widths == [480, 160]
    assert not caplog.text
    detections_from_table(rows, ReadSettings(image_size=(640, 360)), video)
    assert "stated to be of 640x360 images, but the video is 1920x1080" in caplog.text


def test_results_that_state_another_size_than_their_labels_are_refused(write):
    rows = walker(EVERY[:10], has_frames=True)
    small, large = (write(f"{side}.csv", rows.assign(img_w=side, img_h=side).to_csv()) for side in (640, 960))
    with pytest.raises(InputError, match="as its images are 640x640"):
        load_results_and_labels(
            Source("a", detections=small), Source("a", labels=large), ReadSettings(), None
        )


def test_a_score_of_nothing_says_where_both_sides_lie(caplog):
    labels = walker(EVERY, has_frames=True)
    tracklace.evaluate(labels[:1], labels)
    assert not caplog.text
    assert tracklace.evaluate(labels.assign(frame=EVERY + 1, top=5), labels)["TP"] == 0
    assert "(1990, 85) on frames 1 to 40, and the labels reach (1990, 80) on frames 0 to 39" in caplog.text
