import csv
import errno
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pyarrow.csv
import pytest

from tracklace import InputError, formats
from tracklace.formats.mot import write_submission
from tracklace.frames import Frames
from tracklace.schema import BOX

FRAMES = Frames.regular(12, 25, size=(1920, 1080))
AWKWARD = ("=1+1", "'=x", "<script>é \"a\", 'b' & $left", "@home")


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
@pytest.mark.parametrize(
    ("seed", "first", "origin"), [(0, 0, 0), (1, 0, 0), (2, 500, 0), (3, 7, 7), (4, 9, 1)]
)
def test_a_round_trip_keeps_every_box_and_frame(
    tmp_path, random_tracks, labels_in, detections_in, format, seed, first, origin
):
    tracks = random_tracks(seed, first)
    frames = replace(FRAMES, first=first, origin=origin)
    path = formats.export(tracks.sample(frac=1, random_state=seed), frames, "clip", format, tmp_path)
    frame = tracks["frame"] - (0 if format == "csv" else origin)
    for back in (formats.read_results(path), labels_in(path)):
        back = back.sort_values(["frame", "track_id"])
        assert back["frame"].tolist() == frame.tolist()
        assert back["track_id"].tolist() == tracks["track_id"].tolist()
        np.testing.assert_allclose(back[BOX], tracks[BOX], atol=1e-3)
        assert back["label"].tolist() == (
            ["object"] * len(back) if format == "mot" else tracks["label"].tolist()
        )
    assert labels_in(path)["counts"].all()
    assert sorted(detections_in(path)[1]["frame"]) == frame.tolist()


@pytest.mark.parametrize("format", formats.EXPORT_FORMATS)
@pytest.mark.parametrize("rows", [0, 1])
def test_no_boxes_or_one(tmp_path, random_tracks, format, rows):
    path = formats.export(random_tracks(0).head(rows), FRAMES, "clip", format, tmp_path)
    assert len(formats.read_results(path)) == rows


@pytest.mark.parametrize("format", ["coco", "cvat", "csv"])
def test_awkward_names_stay_text(tmp_path, random_tracks, format):
    path = formats.export(random_tracks(0, labels=AWKWARD), FRAMES, "=<é> 'x'", format, tmp_path)
    assert set(formats.read_results(path)["label"]) == set(AWKWARD)


def test_a_kitti_label_stays_one_field(tmp_path, random_tracks):
    path = formats.export(random_tracks(0, labels=AWKWARD), FRAMES, "clip", "kitti", tmp_path)
    assert {len(line.split()) for line in path.read_text(encoding="utf-8").splitlines()} == {18}


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path, random_tracks):
    tracks = random_tracks(0, labels=("=1+1", "-x", "+x", "@x")).assign(sequence="=cmd()")
    rows = list(
        csv.DictReader(formats.export(tracks, FRAMES, "clip", "csv", tmp_path).read_text().splitlines())
    )
    assert {row["label"] for row in rows} == {"'=1+1", "'-x", "'+x", "'@x"}
    assert {row["sequence"] for row in rows} == {"'=cmd()"}


def test_mot_results_are_what_trackeval_takes(tmp_path, random_tracks):
    tracks = random_tracks(0)
    rows = np.loadtxt(formats.export(tracks, FRAMES, "clip", "mot", tmp_path), delimiter=",")
    assert rows[:, 0].tolist() == (tracks["frame"] + 1).tolist()
    assert (rows[:, 6] > 0).all()
    assert (rows[:, 7:] == -1).all()


def test_cvat_ends_each_visible_run_with_an_outside_box(tmp_path, random_tracks):
    tracks = random_tracks(0).head(4).assign(track_id=1, frame=[2, 3, 7, 11])
    boxes = ElementTree.parse(formats.export(tracks, FRAMES, "clip", "cvat", tmp_path)).iter("box")
    outside = {int(box.get("frame")): int(box.get("outside")) for box in boxes}
    assert outside == {2: 0, 3: 0, 4: 1, 7: 0, 8: 1, 11: 0}


def test_the_submission_holds_each_result_at_its_root(tmp_path, random_tracks):
    paths = [formats.export(random_tracks(0), FRAMES, name, "mot", tmp_path) for name in ("b", "a")]
    (tmp_path / "notes.txt").write_text("not a result")
    with zipfile.ZipFile(write_submission(tmp_path, {"a", "b"})) as archive:
        assert archive.namelist() == ["a.txt", "b.txt"]
        assert archive.read("b.txt") == paths[0].read_bytes()


def test_a_failed_export_leaves_the_earlier_file_whole(tmp_path, random_tracks, monkeypatch):
    path = formats.export(random_tracks(0), FRAMES, "clip", "mot", tmp_path)
    before = path.read_bytes()

    def fill_the_disk(table, file, options):
        file.write(b"1,")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pyarrow.csv, "write_csv", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        formats.export(random_tracks(1), FRAMES, "clip", "mot", tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_an_unknown_format_lists_the_known_ones(tmp_path, random_tracks):
    with pytest.raises(InputError, match="choose from mot, kitti, coco, cvat, csv"):
        formats.export(random_tracks(0), FRAMES, "clip", "voc", tmp_path)
