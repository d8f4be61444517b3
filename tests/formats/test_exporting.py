import csv
import errno
import json
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

import tracklace
from tracklace import InputError, formats
from tracklace.formats.exporting import suffix_of, write_tracks
from tracklace.formats.mot import write_submission
from tracklace.formats.writing import Footage
from tracklace.frames import Frames
from tracklace.schema import BOX

FRAMES = Frames.regular(12, 25, size=(1920, 1080))
AWKWARD = ("=1+1", "'=x", "<script>é \"a\", 'b' & $left", "@home")


def export(tracks, frames, name, format, folder, pixels=None):
    path = folder / f"{name}{suffix_of(format)}"
    write_tracks(tracks, Footage(name, frames, pixels), format, path)
    return path


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
@pytest.mark.parametrize(
    ("seed", "first", "origin"), [(0, 0, 0), (1, 0, 0), (2, 500, 0), (3, 7, 7), (4, 9, 1)]
)
def test_a_round_trip_keeps_every_box_and_frame(
    tmp_path, random_tracks, labels_in, detections_in, format, seed, first, origin
):
    tracks = random_tracks(seed, first)
    frames = replace(FRAMES, first=first, origin=origin)
    path = export(tracks.sample(frac=1, random_state=seed), frames, "clip", format, tmp_path)
    frame = tracks["frame"] - origin
    for back in (formats.read_results(path), labels_in(path)):
        back = back.sort_values(["frame", "track_id"])
        assert back["frame"].tolist() == frame.tolist()
        assert back["track_id"].tolist() == tracks["track_id"].tolist()
        np.testing.assert_allclose(back[BOX], tracks[BOX], atol=1e-3)
        names = {"mot": ("object", "object"), "kitti": ("Car", "Pedestrian")}.get(format, ("car", "person"))
        assert back["label"].tolist() == [names[label == "person"] for label in tracks["label"]]
    assert labels_in(path)["counts"].all()
    read_frames, found = detections_in(path)
    assert sorted(found["frame"] - read_frames.origin) == frame.tolist()


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
@pytest.mark.parametrize("rows", [0, 1])
def test_no_boxes_or_one(tmp_path, random_tracks, format, rows):
    path = export(random_tracks(0).head(rows), FRAMES, "clip", format, tmp_path)
    assert len(formats.read_results(path)) == rows


@pytest.mark.parametrize("format", ["coco", "cvat", "csv"])
def test_awkward_names_stay_text(tmp_path, random_tracks, format):
    path = export(random_tracks(0, labels=AWKWARD), FRAMES, "=<é> 'x'", format, tmp_path)
    assert set(formats.read_results(path)["label"]) == set(AWKWARD)


def test_kitti_gets_only_the_types_that_its_tools_take(tmp_path, random_tracks):
    tracks = random_tracks(0).head(5).assign(label=["person", "bicycle", "CAR", "object", AWKWARD[2]])
    lines = export(tracks, FRAMES, "clip", "kitti", tmp_path).read_text().splitlines()
    assert [line.split()[2] for line in lines] == ["Pedestrian", "Cyclist", "Car", "Misc", "Misc"]


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
def test_points_stay_points(tmp_path, random_tracks, format):
    tracks = random_tracks(0).drop(columns=["width", "height"]).rename(columns={"left": "x", "top": "y"})
    back = formats.read_results(export(tracks, FRAMES, "clip", format, tmp_path))
    assert "width" not in back
    columns = ["frame", "track_id", "x", "y"]
    np.testing.assert_allclose(back.sort_values(columns[:2])[columns], tracks[columns], atol=1e-3)


def test_coco_names_the_real_images(write, tmp_path, random_tracks):
    names = [write(f"frames/é{number:03}.png").name for number in range(12)]
    path = export(random_tracks(0), FRAMES, "clip", "coco", tmp_path, pixels=tmp_path / "frames")
    assert [image["file_name"] for image in json.loads(path.read_bytes())["images"]] == names


DIAMOND = [50, 10, 90, 50, 70, 70, 30, 30]


@pytest.fixture
def carrying(random_tracks):
    """Two rows of one track; only the first has extras."""

    def make(**extras):
        tracks = random_tracks(0).head(2).assign(frame=[0, 1], time=[0, 0.04], track_id=1, label="car")
        return tracks.assign(**{name: pd.Series([value, None]) for name, value in extras.items()})

    return make


@pytest.mark.parametrize("format", ["coco", "cvat", "csv"])
@pytest.mark.parametrize("polygon", [DIAMOND, DIAMOND[:6]])
def test_extras_reach_each_format_that_has_a_place_for_them(
    tmp_path, carrying, detections_in, format, polygon
):
    tracks = carrying(polygon=np.float32(polygon), mass=2.5, **{"=tag, <b>": AWKWARD[2], "note": "=1+1"})
    path = export(tracks, FRAMES, "clip", format, tmp_path)
    first = detections_in(path)[1].iloc[0]
    np.testing.assert_allclose(first["polygon"], polygon, atol=0.02)
    assert first[["mass", "=tag, <b>", "note"]].tolist() == [2.5, AWKWARD[2], "=1+1"]


@pytest.mark.parametrize("frame", [[0, 1], [1, 0]], ids=["after", "before"])
def test_cvat_turns_an_oriented_box_also_on_a_filled_row(tmp_path, carrying, frame):
    path = export(carrying(polygon=np.float32(DIAMOND)).assign(frame=frame), FRAMES, "clip", "cvat", tmp_path)
    assert [box.get("rotation") for box in ElementTree.parse(path).iter("box")] == ["45.00"] * 3


def test_coco_takes_keypoints_and_masks(tmp_path, carrying):
    tracks = carrying(keypoints=np.float32([1, 2, 0.9]), mask=np.array([[1, 0, 0], [1, 0, 1]], bool))
    first, filled = json.loads(export(tracks, FRAMES, "c", "coco", tmp_path).read_bytes())["annotations"]
    assert first["keypoints"] == [1, 2, 0.9]
    assert first["segmentation"] == {"size": [2, 3], "counts": [0, 2, 3, 1]}
    assert not filled.keys() & {"keypoints", "segmentation", "attributes"}


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path, random_tracks):
    tracks = random_tracks(0, labels=("=1+1", "-x", "+x", "@x")).assign(sequence="=cmd()")
    rows = list(csv.DictReader(export(tracks, FRAMES, "clip", "csv", tmp_path).read_text().splitlines()))
    assert {row["label"] for row in rows} == {"'=1+1", "'-x", "'+x", "'@x"}
    assert {row["sequence"] for row in rows} == {"'=cmd()"}


def test_mot_results_are_what_trackeval_takes(tmp_path, random_tracks):
    tracks = random_tracks(0)
    rows = np.loadtxt(export(tracks, FRAMES, "clip", "mot", tmp_path), delimiter=",")
    assert rows[:, 0].tolist() == (tracks["frame"] + 1).tolist()
    assert (rows[:, 6] > 0).all()
    assert (rows[:, 7:] == -1).all()


def test_cvat_ends_each_visible_run_with_an_outside_box(tmp_path, random_tracks):
    tracks = random_tracks(0).head(4).assign(track_id=1, frame=[2, 3, 7, 11])
    boxes = ElementTree.parse(export(tracks, FRAMES, "clip", "cvat", tmp_path)).iter("box")
    outside = {int(box.get("frame")): int(box.get("outside")) for box in boxes}
    assert outside == {2: 0, 3: 0, 4: 1, 7: 0, 8: 1, 11: 0}


def test_the_submission_holds_each_result_at_its_root(tmp_path, random_tracks):
    paths = [export(random_tracks(0), FRAMES, name, "mot", tmp_path) for name in ("b", "a")]
    (tmp_path / "notes.txt").write_text("not a result")
    with zipfile.ZipFile(write_submission(tmp_path, {"a", "b"})) as archive:
        assert archive.namelist() == ["a.txt", "b.txt"]
        assert archive.read("b.txt") == paths[0].read_bytes()


def test_a_failed_export_leaves_the_earlier_file_whole(tmp_path, random_tracks, monkeypatch):
    path = export(random_tracks(0), FRAMES, "clip", "mot", tmp_path)
    before = path.read_bytes()

    def fill_the_disk(table, file, options):
        file.write(b"1,")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pyarrow.csv, "write_csv", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        export(random_tracks(1), FRAMES, "clip", "mot", tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_an_unknown_format_lists_the_known_ones(tmp_path, random_tracks):
    with pytest.raises(InputError, match="choose from mot, kitti, coco, cvat, csv"):
        export(random_tracks(0), FRAMES, "clip", "voc", tmp_path)


@pytest.mark.parametrize(("time", "fps"), [([0, 0.04, 0.08, 600, 600.04], 25), ([7] * 5, None)])
def test_the_written_rate_leaves_out_pauses(tmp_path, time, fps):
    tracks = pd.DataFrame({"frame": range(5), "time": time, "track_id": 1, "x": 1, "y": 2})
    tracklace.write(tracks, path := tmp_path / "a.json")
    assert json.loads(path.read_text())["videos"][0].get("fps") == fps


def test_one_frame_has_no_rate(tmp_path):
    tracks = pd.DataFrame({"frame": [0], "track_id": 1, "label": "car", "x": 1, "y": 2, "score": 1.0})
    export(tracks, Frames.regular(1, 10), "clip", "coco", tmp_path)
    [path] = tmp_path.rglob("*.json")
    assert "fps" not in json.loads(path.read_text())["videos"][0]


def test_a_csv_export_that_counts_from_one_is_written_on_the_same_frames(tmp_path):
    tracks = pd.DataFrame({"frame": [1, 2], "track_id": 1, "left": 0, "top": 0, "width": 9, "height": 9})
    tracklace.write(tracks, tmp_path / "a.csv", first_frame=1)
    tracklace.write(pd.read_csv(tmp_path / "a.csv"), tmp_path / "a.txt")
    assert tracklace.read(tmp_path / "a.txt")["frame"].tolist() == [0, 1]


@pytest.mark.parametrize("stated", [{"Video starts at frame": 1}, {"video_starts_at_frame": np.nan}])
def test_the_origin_is_written_as_it_is_read(tmp_path, stated):
    tracks = pd.DataFrame({"frame": [1, 2], "track_id": 1, "x": 0, "y": 0, **stated})
    tracklace.write(tracks, tmp_path / "a.txt", first_frame=int(tracks.isna().any(axis=None)))
    assert tracklace.read(tmp_path / "a.txt")["frame"].tolist() == [0, 1]


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
def test_classes_that_are_numbered_apart_are_written_as_different_tracks(tmp_path, format):
    tracks = pd.DataFrame({"frame": [0, 0, 1, 1], "track_id": 1, "label": ["car", "van"] * 2})
    tracklace.write(tracks.assign(x=[5, 50] * 2, y=9), path := tmp_path / f"a{suffix_of(format)}", format)
    assert tracklace.read(path).groupby("track_id")["x"].agg(list).tolist() == [[5, 5], [50, 50]]


@pytest.mark.parametrize("polygon", [[], [1, 2, 3, 4]])
def test_an_outline_without_an_area_leaves_only_its_box(tmp_path, carrying, polygon):
    tracks = carrying(polygon=np.float32(polygon))
    assert "segmentation" not in export(tracks, FRAMES, "clip", "coco", tmp_path).read_text()
    back = tracklace.read(export(tracks, FRAMES, "clip", "cvat", tmp_path))
    np.testing.assert_allclose(back[BOX], tracks[BOX], atol=1e-3)


def test_an_outline_of_pairs_is_flat_in_coco(tmp_path, carrying):
    path = export(carrying(polygon=[[0, 0], [9, 0], [0, 9]]), FRAMES, "clip", "coco", tmp_path)
    assert json.loads(path.read_text())["annotations"][0]["segmentation"] == [[0, 0, 9, 0, 0, 9]]


def test_a_cvat_track_has_its_commonest_class(tmp_path):
    tracks = pd.DataFrame({"frame": range(3), "track_id": 1, "label": ["bus", "car", "car"], "x": 1, "y": 1})
    tracklace.write(tracks, tmp_path / "a.xml")
    assert tracklace.read(tmp_path / "a.xml")["label"].tolist() == ["car"] * 3


def test_dates_are_written_beside_the_seconds(tmp_path):
    dates = ["2024-05-01 12:00:00", "2024-05-01 12:00:01"]
    tracks = pd.DataFrame({"frame": [0, 1], "timestamp": dates, "track_id": 1, "x": 1, "y": 1})
    tracklace.write(tracks, tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["timestamp"].tolist() == dates
