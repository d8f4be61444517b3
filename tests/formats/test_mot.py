import logging

import numpy as np
import pytest

from tracklace import InputError, formats
from tracklace.formats.discovery import discover
from tracklace.frames import Frames
from tracklace.schema import BOX, DETECTIONS, LABELS
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

ROW = "1,-1,10,20,30,40,0.5,-1,-1,-1\n"


@pytest.mark.parametrize("tail", ["", ",0.5", ",0.5,-1", ",0.5,-1,-1", ",0.5,-1,-1,-1", ", 0.5, -1, -1, -1"])
def test_six_to_ten_fields_give_the_box_on_frame_zero(write, detections_in, tail):
    _, found = detections_in(write("det.txt", f"1,-1,10,20,30,40{tail}\n"))
    assert list(found) == DETECTIONS.names
    assert found[["frame", *BOX, "label"]].to_numpy().tolist() == [[0, 10, 20, 30, 40, "object"]]
    np.testing.assert_equal(found["score"][0], 0.5 if tail else np.nan)


def test_a_per_frame_index_in_field_two_is_only_carried_along(write, detections_in):
    rows = "1,{},10,20,30,40,0.5\n1,{},90,20,30,40,0.5\n2,{},11,20,30,40,0.5\n"
    indexed = detections_in(write("a.txt", rows.format(1, 2, 1)))[1]
    assert indexed.drop(columns="input_track_id").equals(
        detections_in(write("b.txt", rows.format(-1, -1, -1)))[1]
    )


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff"])
def test_an_empty_file_gives_a_typed_empty_table(write, detections_in, labels_in, content):
    frames, found = detections_in(write("det.txt", content))
    assert len(frames) == 1
    assert len(found) == 0
    assert found.dtypes[:-1].equals(detections_in(write("one.txt", ROW))[1].dtypes[:-1])
    assert list(labels_in(write("gt.txt", content))) == LABELS.names


def test_scores_and_boxes_outside_the_image_pass_unchanged(write, detections_in):
    path = write("det.txt", "1,-1,-500,-20,30,40,-0.5\n1,-1,5000,20,30,40,97\n")
    _, found = detections_in(path, image_size=(640, 480))
    assert found["left"].tolist() == [-500, 5000]
    assert found["score"].tolist() == [-0.5, 97]


def test_boxes_without_an_area_are_dropped_and_counted(write, detections_in, caplog):
    with caplog.at_level(logging.WARNING):
        _, found = detections_in(
            write("det.txt", "1,-1,1,1,0,9,1\n1,-1,1,1,9,9,1\n1,-1,1,1,9,-3,1\n"), fps=25
        )
    assert found["detection_id"].tolist() == [1]
    assert "det.txt: dropped 2 boxes" in caplog.text


def test_of_duplicate_rows_the_best_is_kept(write, detections_in):
    _, found = detections_in(write("det.txt", "1,-1,1,1,9,9,.5\n2,-1,1,1,9,9,.5\n1,-1,1,1,9,9,.75\n" * 2))
    assert found["detection_id"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("2,-1,nan,20,30,40,0.5,-1,-1,-1", "left is missing or not a finite"),
        ("2,-1,10,20,inf,40,0.5,-1,-1,-1", "width is missing or not a finite"),
        ("2,-1,10,20,30,40,NaN,-1,-1,-1", "score is missing or not a finite"),
        ("2,-1,10,,30,40,0.5,-1,-1,-1", "top is missing"),
        ("2,-1,10,20,1e30,40,0.5,-1,-1,-1", "width is 1e.30, far outside"),
        ("2,-1,10,abc,30,40,0.5,-1,-1,-1", "top is 'abc'"),
        ("2.5,-1,10,20,30,40,0.5,-1,-1,-1", "frame is 2.5"),
        ("2,-1,10,20,3", "5 fields in place of 10; it may be cut off"),
        ("2,-1,10,5,20,30,40,0,5,-1,-1,-1", "12 fields in place of 10.*decimal commas"),
    ],
)
def test_a_bad_line_is_refused_by_its_number(write, detections_in, line, problem):
    with pytest.raises(InputError, match=rf"det\.txt, line 6: {problem}"):
        detections_in(write("det.txt", f"My boxes\n{ROW}\n,,,,,,,,,\n{ROW}{line}"))


def test_a_broken_first_line_is_not_taken_for_a_title(write, detections_in):
    with pytest.raises(InputError, match="line 1: 3 fields"):
        detections_in(write("det.txt", f"1,-1,10\n{ROW}"))


@pytest.mark.parametrize("line", ["1,10.5,20,30,40,0.9", "1,10,20,30,40,0.9", "1,10,20,30,40"])
def test_another_table_without_a_header_is_not_misread(write, detections_in, line):
    with pytest.raises(InputError, match="add a header"):
        detections_in(write("boxes.csv", line))


def test_a_header_on_a_sequence_folders_file_keeps_its_numbering(write, detections_in):
    path = write("det.txt", f"frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n{ROW}")
    assert detections_in(path)[1][["frame", *BOX]].to_numpy().tolist() == [[0, 10, 20, 30, 40]]


@pytest.mark.parametrize(
    ("names", "values", "label"),
    [("class_id,conf", "2,0.5", "2"), ("conf,class_id", "0.5,2", "2"), ("conf,class", "0.5,car", "car")],
)
def test_a_header_says_what_the_fields_after_the_box_are(write, detections_in, names, values, label):
    path = write("det.txt", f"frame,id,x,y,w,h,{names}\n1,-1,10,20,30,40,{values}\n")
    assert detections_in(path)[1][["frame", "score", "label"]].to_numpy().tolist() == [[0, 0.5, label]]


@pytest.mark.parametrize(
    ("names", "values", "label", "counts"),
    [
        ("class_id", "0", "0", True),
        ("class", "car", "car", True),
        ("flag,class,visibility", "0,3,1", "car", False),
    ],
)
def test_a_class_under_a_header_is_no_flag(write, labels_in, names, values, label, counts):
    labels = labels_in(write("gt.txt", f"frame,id,x,y,w,h,{names}\n1,1,10,20,30,40,{values}\n"))
    assert labels[["frame", "label", "counts"]].to_numpy().tolist() == [[0, label, counts]]


@pytest.mark.parametrize(("name", "vehicle_distracts"), [("MOT17-02", False), ("MOT20-01", True)])
def test_only_flagged_pedestrians_count(write, labels_in, name, vehicle_distracts):
    kinds = [(1, 1), (0, 1), (0, 7), (1, 3), (0, 6)]
    rows = "".join(f"1,{n},10,20,30,40,{flag},{kind},0\n" for n, (flag, kind) in enumerate(kinds))
    labels = labels_in(write("gt.txt", rows), name)
    assert list(labels) == LABELS.names
    assert labels["counts"].tolist() == [True, False, False, False, False]
    assert labels["distractor"].tolist() == [False, False, True, False, vehicle_distracts]
    assert labels["label"].tolist()[:4] == ["pedestrian", "pedestrian", "static person", "car"]


@pytest.mark.parametrize("world", ["-1,-1,-1", "7.25,8.5,0"])
def test_mot15_world_coordinates_are_no_class(write, labels_in, world):
    labels = labels_in(write("gt.txt", f"1,1,10,20,30,40,1,{world}\n1,2,10,20,30,40,0,{world}\n"))
    assert labels["counts"].tolist() == [True, False]
    assert not labels["distractor"].any()
    assert labels["visibility"].isna().all()


def test_a_list_of_names_makes_every_class_count(write, labels_in):
    write("gt/labels.txt", "bee\nwasp\n")
    labels = labels_in(write("gt/gt.txt", "1,1,10,20,30,40,1,1,1\n1,2,10,20,30,40,1,2,1\n"))
    assert labels["label"].tolist() == ["bee", "wasp"]
    assert labels["counts"].all()
    assert not labels["distractor"].any()


def test_one_id_twice_in_a_frame_is_refused_unless_the_row_is_a_copy(write, labels_in):
    row = "1,1,10,20,30,40,1,1,1\n"
    assert len(labels_in(write("gt.txt", row * 2))) == 1
    with pytest.raises(InputError, match="line 2: id 1 has a second box"):
        labels_in(write("gt.txt", row + "1,1,99,20,30,40,1,1,1\n"))


def test_boxes_past_the_stated_length_give_both_ranges(write):
    path = write("gt.txt", "2,1,10,20,30,40,1,1,1\n12,1,10,20,30,40,1,1,1\n")
    for load in (formats.load_labels, formats.load_detections):
        with pytest.raises(InputError, match="has frames 2 to 12, but the sequence has frames 1 to 10"):
            load(Source("clip", detections=path, labels=path, length=10), ReadSettings())


def test_a_sequence_folder_states_rate_size_and_length(write, tmp_path):
    write(
        "s/seqinfo.ini",
        "\ufeff[Sequence]\r\nframeRate = 12,5\r\nSEQLENGTH=9\r\nimWidth=64\r\nimHeight=48\r\n",
    )
    write("s/det/det.txt", "3,-1,10,20,30,40,1\n")
    frames, _ = formats.load_detections(discover([tmp_path / "s"])[0], ReadSettings())
    assert (frames.first, len(frames), frames.fps, frames.size) == (0, 9, 12.5, (64, 48))


def test_warps_land_on_their_frames(write):
    path = write("gmc.txt", "".join(f"{frame}\t1\t0\t{frame}\t0\t1\t0\t\n" for frame in (0, 1, 2, 3, 5, 9)))
    camera = formats.load_warps(path, Frames.regular(4, 25, first=2))
    assert camera.warp[:, 0, 2].tolist() == [0, 3, 0, 5]


def test_a_warp_that_cannot_be_undone_is_refused(write):
    with pytest.raises(InputError, match="line 2: this warp flattens"):
        formats.load_warps(write("gmc.txt", "0 1 0 0 0 1 0\n1 0 0 0 0 0 0\n"), Frames.regular(2, 25))


def test_a_frame_zero_is_the_first_of_detections_and_is_refused_in_scoring(write, detections_in, labels_in):
    path = write("a.txt", "1,1,10,20,30,40,1\n0,1,10,20,30,40,1\n")
    assert sorted(detections_in(path)[1]["frame"]) == [0, 1]
    for load in (labels_in, formats.read_results):
        with pytest.raises(InputError, match="line 2: frame 0 comes before this format's first, 1; add 1"):
            load(path)
