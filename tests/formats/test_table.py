import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace import InputError, formats
from tracklace.formats.discovery import discover
from tracklace.formats.exporting import write_tracks
from tracklace.formats.in_memory import detections_from_table
from tracklace.formats.timeline import note_assumed_rate
from tracklace.formats.writing import Footage
from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.schema import BOX, DETECTIONS, for_points
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source


def boxes_on(frame, **columns):
    left = 10.0 * np.arange(len(frame))
    return pd.DataFrame({"frame": frame, "left": left, "top": 20, "width": 30, "height": 40} | columns)


def read(table, size=None, **settings):
    frames, columns, _ = detections_from_table(
        table, ReadSettings(**{"fps": 10, "image_size": size} | settings)
    )
    return frames, pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("frame,left,top,width,height,score,label", "5,10,20,30,40,0.5,2"),
        ("frame_id,x1,y1,x2,y2,conf,class_id", "5,10,20,40,60,0.5,2"),
        ("Frame Number,X,Y,W,H,Confidence,Class", "5,10,20,30,40,0.5,2.0"),
        ("frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z,cls", "5,1,10,20,30,40,0.5,-1,-1,-1,2"),
        (
            "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index",
            "10,20,40,60,7,0.5,,2,5",
        ),
        ("frame,width,height,xmin,ymin,xmax,ymax,score,class,name", "5,1920,1080,10,20,40,60,0.5,7,2"),
        ("frame,x,y,w,h,scores,labels", "5,10,20,30,40,0.5,2"),
        ("frame,x,y,w,h,det_conf,class_label", "5,10,20,30,40,0.5,2"),
        ("frame,x0,y0,x1,y1,score,label", "5,10,20,40,60,0.5,2"),
        (",frame,x_center,y_center,w (px),h (px),score,label", "0,5,25,40,30,40,0.5,2"),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_usual_spellings(write, detections_in, header, row, suffix):
    path = write("boxes.csv", f"{header}\n{row}\n")
    if suffix == "parquet":
        pd.read_csv(path).to_parquet(path := path.with_suffix(".parquet"))
    assert detections_in(path)[1][DETECTIONS.names].to_numpy().tolist() == [[0, 5, 10, 20, 30, 40, 0.5, "2"]]


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("x_min,y_min,x_max,y_max,class_id,confidence", "no frame column among x_min, .*add one named frame"),
        ("frame,left,top,width,depth,score", "no column for height"),
        ("frame,left,top,width,height,Left", "two columns are named left"),
        ("Bild,Links,Oben,Breite,Höhe,Wert", "no frame column among Bild"),
    ],
)
def test_a_missing_or_doubled_column_is_named(write, detections_in, header, problem):
    with pytest.raises(InputError, match=problem):
        detections_in(write("boxes.csv", f"{header}\n1,2,3,4,5,6\n"))


def test_a_broken_parquet_file_is_refused(write, detections_in):
    with pytest.raises(InputError, match="not a whole Parquet file"):
        detections_in(write("boxes.parquet", boxes_on([1]).to_parquet()[:-9]))


@pytest.mark.parametrize("start", [0, 1, -7, 10**9])
def test_frames_start_anywhere_unsorted_and_a_hole_is_time_passing(start):
    frames, found = read(boxes_on(start + np.array([6, 0, 1])))
    assert (frames.first, len(frames)) == (start, 7)
    assert frames.sampled.all()
    np.testing.assert_allclose(np.diff(frames.time), 0.1, rtol=1e-6)
    assert found["frame"].tolist() == [start + 6, start, start + 1]


def test_timestamps_in_the_frame_column_are_refused():
    with pytest.raises(InputError, match="more than the limit"):
        read(boxes_on([0, 10**12]))


@pytest.mark.parametrize(
    "time",
    [
        [0.0, 0.5, 2.5],
        ["0", "0,5", "2,5"],
        ["0:00:00", "0:00:00.5", "0:00:02.5"],
        pd.to_timedelta([0, 0.5, 2.5], "s"),
        pd.Timestamp("2024-05-01 23:59:59") + pd.to_timedelta([0, 0.5, 2.5], "s"),
    ],
)
def test_a_time_column_is_honoured_and_interpolated(time):
    np.testing.assert_allclose(read(boxes_on([4, 5, 7], time=time))[0].time, [0, 0.5, 1.5, 2.5])


def test_time_that_stands_still_is_refused():
    with pytest.raises(InputError, match=r"row 2: time does not grow.*--fps"):
        read(boxes_on([0, 1, 2], time=[0, 1, 1]))


def test_without_a_rate_the_frames_are_untimed_and_it_is_said_once(caplog):
    note_assumed_rate.cache_clear()
    with caplog.at_level(logging.WARNING):
        timed = [read(boxes_on([0, 1]), fps=fps)[0].is_timed for fps in (None, None, 30)]
    assert timed == [False, False, True]
    assert caplog.text.count("30 fps is assumed") == 1


FIFTHS = np.arange(60) / 5
DATES = pd.Timestamp("2025-05-01 23:59:59") + pd.to_timedelta(FIFTHS, "s")


@pytest.mark.parametrize(
    "columns",
    [
        {"timestamp": DATES},
        {"time": DATES.floor("s")},
        {"time (ms)": 1000 * FIFTHS},
        {"timestamp": 1_746_000_000_000 + 1000 * FIFTHS},
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_every_kind_of_clock_gives_the_same_seconds(write, detections_in, columns, suffix):
    path = write(f"boxes.{suffix}", getattr(boxes_on(range(60), **columns), f"to_{suffix}")())
    frames, _ = detections_in(path)
    assert frames.is_timed
    np.testing.assert_allclose(frames.time - frames.time[0], FIFTHS, atol=1e-5)


def test_times_number_the_frames_of_a_table_that_has_none():
    frames, found = read(boxes_on(range(5), time=[0.4, 0, 0.2, 0.2, 1]).drop(columns="frame"), fps=None)
    assert found["frame"].tolist() == [2, 0, 1, 1, 5]
    assert frames.fps == pytest.approx(5)


def test_a_timestamp_gives_way_to_a_stated_rate():
    assert read(boxes_on([0, 1], timestamp=[0, 7]), fps=10)[0].fps == 10


def test_a_time_column_overrules_the_video(write, detections_in):
    path = write("clip.csv", boxes_on([0, 2], time=[0, 600]).to_csv())
    assert detections_in(path, Frames.regular(4, 20))[0].time.tolist() == [0, 300, 600, 900]


def test_the_users_rate_overrules_the_folders(write):
    source = Source("clip", detections=write("det.txt", "2,-1,1,1,9,9\n"), fps=30, length=2)
    assert formats.load_detections(source, ReadSettings(fps=0.5))[0].fps == 0.5


def test_first_frame_aligns_a_table_with_its_video_its_labels_and_exports(write, detections_in, tmp_path):
    path = write("clip.csv", boxes_on([101, 103]).to_csv())
    video = Frames.regular(3, 25, size=(64, 48))
    with pytest.raises(InputError, match=r"has frames 101 to 103, but .* 0 to 2; .*--first-frame"):
        detections_in(path, video)
    frames, found = detections_in(path, video, first_frame=101)
    assert (frames.first, frames.size, frames.time.tolist()) == (101, (64, 48), video.time.tolist())

    result = tmp_path / "clip.txt"
    write_tracks(found.assign(track_id=1), Footage("clip", frames), "mot", result)
    assert [line.split(",")[0] for line in result.read_text().split()] == ["1", "3"]
    labels = formats.load_labels(Source("clip", labels=result), ReadSettings(first_frame=101), frames)
    assert labels["frame"].tolist() == [101, 103]


@pytest.mark.parametrize(
    "dtype", ["float32", "int16", "uint64", "Int64", "float64[pyarrow]", "str", "object"]
)
def test_any_numeric_type_gives_the_same_table(dtype):
    table = boxes_on([0, 1], score=[1, 0])
    assert read(table.astype(dtype))[1].equals(read(table)[1])


def test_ids_are_positions_and_the_callers_table_is_untouched():
    table = boxes_on([0, 0, 1], width=[5, 0, 5]).set_axis([9, 9, 2])
    before = table.copy()
    assert read(table)[1]["detection_id"].tolist() == [0, 2]
    assert table.equals(before)


@pytest.mark.parametrize(
    "table", [pd.DataFrame(), pd.DataFrame(columns=["frame", *BOX, "score", "label", "time"])]
)
def test_an_empty_table_is_valid(table):
    frames, found = read(table, classes=("car",))
    assert (len(frames), len(found), found["left"].dtype) == (1, 0, np.float32)


@pytest.mark.parametrize("value", [np.nan, np.inf, None, "wide"])
def test_a_value_that_is_no_number_is_refused_by_its_row(value):
    with pytest.raises(InputError, match="detections, row 1: width is"):
        read(boxes_on([0, 1], width=[5, value]))


def test_fractions_of_a_known_image_become_pixels():
    table = pd.DataFrame({"frame": [0], "cx": 0.5, "cy": 0.5, "w": 0.25, "h": 0.5})
    assert read(table, size=(400, 200))[1][BOX].to_numpy().tolist() == [[150, 50, 100, 100]]


def test_spellings_of_one_label_are_one_class():
    label = ["vélo", " Vélo", "ve\N{COMBINING ACUTE ACCENT}lo", "vélo", None, ""]
    assert read(boxes_on(range(6), label=label))[1]["label"].tolist() == ["vélo"] * 4 + ["object"] * 2


@pytest.mark.parametrize("column", ["name", "type"])
def test_a_name_is_a_class_unless_each_frame_has_its_own(column):
    table = boxes_on(range(6), **{column: ["person", "car"] * 3})
    assert read(table, classes=("person",))[1]["frame"].tolist() == [0, 2, 4]
    found = read(table.assign(**{column: [f"{frame}.jpg" for frame in range(6)]}))[1]
    assert (set(found["label"]), found[column][5]) == ({"object"}, "5.jpg")


def test_boxes_without_a_class_take_the_only_one_asked_for():
    table = boxes_on([0, 0], label=["Car", "dog"])
    assert read(table, classes=("car",))[1]["label"].tolist() == ["Car"]
    assert read(table.drop(columns="label"), classes=("car",))[1]["label"].tolist() == ["car", "car"]
    with pytest.raises(InputError, match="row 0: this box has no class, so it may be any of car, dog"):
        read(table.drop(columns="label"), classes=("car", "dog"))
    with pytest.raises(InputError, match="give --classes numbers"):
        read(table.assign(label=[0, 2]), classes=("car",))


def test_several_sequences_in_one_table_are_not_mixed():
    with pytest.raises(InputError, match="holds 2 sequences; split it by its video column"):
        read(boxes_on([0, 0], video=["a", "b"]))


def test_results_and_labels_from_tables_line_up(write, labels_in):
    path = write("gt.csv", boxes_on([1, 2], id=7).to_csv())
    results = formats.read_results(path, ReadSettings(first_frame=1))
    assert results["frame"].tolist() == labels_in(path, first_frame=1)["frame"].tolist() == [0, 1]


def test_labels_need_ids_which_may_be_names(write, labels_in):
    table = boxes_on([0, 0, 1], id=["bee-a", "bee-b", "bee-a"])
    assert labels_in(write("gt.csv", table.to_csv()))["track_id"].tolist() == [1, 2, 1]
    with pytest.raises(InputError, match="has no track ids"):
        labels_in(write("gt.csv", table.drop(columns="id").to_csv()))


def test_a_class_is_found_under_another_datasets_name_and_a_mistyped_one_is_named(caplog):
    table = boxes_on([0, 0, 0], label=["Pedestrian", "Car", "Cyclist"])
    assert read(table, classes=("person", "car", "ciclist"))[1]["label"].tolist() == ["Pedestrian", "Car"]
    assert "has no ciclist, only" in caplog.text


def test_fractions_may_stick_out_of_the_image():
    table = pd.DataFrame({"frame": [0], "left": 0.5, "top": -0.125, "width": 0.25, "height": 1.25})
    assert read(table, size=(400, 200))[1][BOX].to_numpy().tolist() == [[200, -25, 100, 250]]


@pytest.mark.parametrize(
    ("step", "fps", "doubt"),
    [(100, 10, "which is not seconds at 10 fps"), (40, None, "as milliseconds do at 25")],
)
def test_milliseconds_are_not_taken_for_seconds(step, fps, doubt):
    table = boxes_on([0, 1, 2], time=[0, step, 2 * step])
    with pytest.raises(InputError, match=f"time grows by {step} a frame, {doubt}.*time_ms or time_s"):
        read(table, fps=fps)
    assert read(table.rename(columns={"time": "time_s"}), fps=fps)[0].fps == 1 / step


def test_a_spreadsheets_days_are_not_taken_for_seconds():
    with pytest.raises(InputError, match=r"as a spreadsheet's days do.*ISO 8601"):
        read(boxes_on([0, 1, 2], time=45720.4 + np.arange(3) / 86_400))
    assert read(boxes_on([0, 1, 2], time=45720.4 + np.arange(3) / 240))[0].fps == pytest.approx(240)


def test_frames_before_the_first_are_refused_since_no_export_can_number_them():
    with pytest.raises(InputError, match="row 1: frame 0 comes before --first-frame 1"):
        read(boxes_on([1, 0]), first_frame=1)


@pytest.mark.parametrize("index", ["frame", ["frame", "label"]])
def test_columns_may_be_in_the_index(index):
    table = boxes_on([3, 4], label=["car", "dog"])
    pd.testing.assert_frame_equal(read(table.set_index(index))[1], read(table)[1])


@pytest.mark.parametrize("names", [("x", "y"), ("cx", "cy"), ("POSITION_X", "POSITION_Y")])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_without_a_size_is_points(write, detections_in, names, suffix):
    table = pd.DataFrame([[3, 0.5, 0.25], [3, 0.5, 0.25], [4, -1, 7]], columns=["frame", *names])
    path = write(f"spots.{suffix}", getattr(table, f"to_{suffix}")(index=False))
    assert [source.detections for source in discover([path.parent])] == [path]
    frames, points = detections_in(path, image_size=(64, 48))
    assert list(points) == for_points(DETECTIONS).names
    scene = Scene.assemble("spots", frames, points)
    assert scene.is_points
    assert scene.boxes.tolist() == [[0.5, 0.25, 0, 0], [-1, 7, 0, 0]]


@pytest.mark.parametrize("names", [["frame", "x", "y", "w"], ["frame", "left", "top"], ["frame", "x"]])
def test_part_of_a_box_is_not_a_point(names):
    with pytest.raises(InputError, match="no column for"):
        read(pd.DataFrame(1, index=[0], columns=names))


def test_other_columns_keep_their_values_and_give_way_to_the_tracks_own_names(write, detections_in):
    path = write(
        "a.csv", ";frame;x;y;tag;mass;count;ok;track_id\n0;0;1,5;2;007;0,25;3;True;9\n1;1;1;2;12;1;;False;9\n"
    )
    extras = detections_in(path)[1].iloc[:, 6:]
    assert extras.astype(object).where(extras.notna(), None).to_dict("list") == {
        "tag": ["007", "12"],
        "mass": [0.25, 1],
        "count": [3, None],
        "ok": [True, False],
        "input_track_id": [9, 9],
    }


@pytest.mark.parametrize("none", ["-1", "", " ", "NA", "None", "nan", "null", "#N/A"])
def test_results_leave_out_the_boxes_that_are_in_no_track(write, none):
    path = write("a.csv", boxes_on([0, 0, 0], id=[none, "4", none]).to_csv())
    assert formats.read_results(path)["track_id"].tolist() == [4]


def test_among_names_a_negative_id_is_still_no_track(write):
    path = write("a.csv", boxes_on([0, 0, 0], id=["bee", "-1", "NA"]).to_csv())
    assert formats.read_results(path)["left"].tolist() == [0]


@pytest.mark.parametrize("first_frame", [0, 1, 7])
def test_a_csv_export_keeps_its_numbers_and_says_where_the_video_starts(tmp_path, first_frame):
    frames = replace(Frames.regular(3, 25, first=1), origin=1)
    write_tracks(boxes_on([1, 3], track_id=1), Footage("clip", frames), "csv", path := tmp_path / "a.csv")
    assert pd.read_csv(path)["frame"].tolist() == [1, 3]
    assert formats.read_results(path, ReadSettings(first_frame=first_frame))["frame"].tolist() == [0, 2]


@pytest.mark.parametrize("format", ["mot", "kitti", "coco", "cvat"])
def test_no_export_has_frames_before_the_videos_first(tmp_path, format):
    frames, found = read(boxes_on([-7, 0]))
    with pytest.raises(InputError, match="pass --first-frame -7"):
        write_tracks(found.assign(track_id=1), Footage("clip", frames), format, tmp_path / "a")


@pytest.mark.parametrize(
    ("columns", "fps", "seconds"),
    [
        ({"frame": [0, 1, 2], "timestamp": 1.7e9 + np.arange(3)}, 25, 0.08),
        ({"frame": [0, 1, 2], "time_s": [0, 40, 80]}, None, 80),
        ({"frame": [0, 1, 2], "time": ["0:00:00", "0:00:40", "0:01:20"]}, None, 80),
        ({"timestamp": [0, 1, 2]}, 25, 2),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_times_mean_after_read_what_they_do_in_the_file(write, columns, fps, seconds, suffix):
    table = pd.DataFrame(columns | {"x": 1, "y": 2})
    path = write(f"boxes.{suffix}", getattr(table, f"to_{suffix}")(index=False))
    assert np.ptp(read(tracklace.read(path), fps=fps)[0].time) == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("header", "row", "label"),
    [
        ("frame,x,y,class", "0,1,2,1.200000000000000000e+01", "12"),
        ("name,frame,x,y,class", "a.jpg,0,1,2,car", "car"),
        ("frame,x,y,class,name", "0,1,2,2,car", "car"),
    ],
)
def test_the_class_as_it_was_meant(write, detections_in, header, row, label):
    assert detections_in(write("a.csv", f"{header}\n{row}\n"))[1]["label"].tolist() == [label]


@pytest.mark.parametrize(
    ("column", "values", "missed", "false"),
    [
        ("ignore", [False, True, True], 0, 0),
        ("Ignore", [None, 1, 0], 1, 0),
        ("is_crowd", [0, 1, 1], 0, 0),
        ("lost", [0, 1, 1], 0, 1),
        ("conf", [1, 0, 0], 0, 1),
        ("conf", [0, 0, 0], 1, 0),
        ("conf", [1, 0.5, 0], 1, 0),
        ("lost", [0, 1, 2], 1, 0),
    ],
)
def test_labels_that_are_marked_do_not_count(tmp_path, labels_in, column, values, missed, false):
    labels = boxes_on([0] * 3, left=[0, 100, 200], id=[1, 2, 3], **{column: values})
    labels.to_csv(path := tmp_path / "labels.csv", index=False)
    for given in (labels, tracklace.read(path), labels_in(path)):
        scores = tracklace.evaluate(labels[:2], given)
        assert (scores["FN"], scores["FP"]) == (missed, false)


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.json", '[{"frame": 0, "bbox": [1, 2, 3, 4]}]', "whole box in bbox; .* corners or sizes"),
        ("a.csv", 'frame,bbox\n0,"[1, 2, 3, 4]"', "whole box in bbox; .* corners or sizes"),
        ("a.csv", 'frame,box,score\n0,"[1, 2, 3, 4]",1', "line 2: box is not .* corners or sizes"),
        ("a.xlsx", "PK\3\4\0", "is a workbook; save .* as CSV"),
        ("a.jsonl", '{"frame": 0, "x": 1, "y": 2}\n\n{"frame": 0', "line 3: the JSON is broken"),
    ],
)
def test_a_refusal_names_the_real_cause(write, name, content, problem):
    [source] = discover([write(name, content)])
    with pytest.raises(InputError, match=problem):
        formats.load_detections(source, ReadSettings())


@pytest.mark.parametrize(("name", "frames"), [("a.jsonl", [4]), ("a.jsonl", [4, 5]), ("a.json", [4, 5])])
def test_json_lines_are_a_table(write, name, frames):
    path = write(name, boxes_on(frames).to_json(orient="records", lines=True))
    [source] = discover([path.parent])
    assert (
        tracklace.read(source.detections)[["frame", *BOX]].values.tolist() == boxes_on(frames).values.tolist()
    )


@pytest.mark.parametrize("sides", [{}, {"w": 0, "h": 0}])
@pytest.mark.parametrize(("size", "is_noted"), [((640, 480), True), ((1, 1), False), (None, False)])
def test_points_are_never_scaled_since_they_may_be_metres(caplog, sides, size, is_noted):
    points = pd.DataFrame({"frame": [0, 1], "x": 0.25, "y": 0.5} | sides)
    assert read(points, size)[1][["x", "y"]].values.tolist() == [[0.25, 0.5]] * 2
    assert ("if they are fractions" in caplog.text) == is_noted


def test_lists_of_labels_are_carried_and_are_no_class():
    columns = detections_from_table(boxes_on([0, 1], labels=[["red", "hat"], []]), ReadSettings(fps=10))[1]
    assert (set(columns["label"]), list(columns["labels"])) == ({"object"}, [["red", "hat"], []])
