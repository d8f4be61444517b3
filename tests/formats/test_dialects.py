"""Other tools' files of detections."""

import json

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace import InputError, formats
from tracklace.formats.discovery import discover
from tracklace.formats.in_memory import detections_from_table
from tracklace.schema import BOX
from tracklace.settings.reading import ReadSettings

CORNERS = {"x1": 10, "y1": 20, "x2": 40, "y2": 60}
ULTRALYTICS = {"name": "car", "class": 2, "confidence": 0.5, "box": CORNERS}
SUPERVISION = dict(zip(("x_min", "y_min", "x_max", "y_max"), CORNERS.values(), strict=True)) | {
    "class_id": 2,
    "confidence": 0.5,
    "tracker_id": "",
    "class_name": "car",
}
ROBOFLOW = {"x": 25, "y": 40, "width": 30, "height": 40, "confidence": 0.5, "class": "car"}
ROBOFLOW_IDS = {"class_id": 2, "detection_id": "0b5e6a1c"}
RESPONSE = {"time": 0.03, "image": {"width": 64, "height": 96}, "predictions": [ROBOFLOW]}
NO_PREDICTIONS = RESPONSE | {"predictions": []}
TURNED = {"x1": 25, "y1": 20, "x2": 40, "y2": 40, "x3": 25, "y3": 60, "x4": 10, "y4": 40}


@pytest.fixture
def found_in(write, tmp_path):
    def found_in(name, content):
        write(name, content)
        [source] = discover([tmp_path])
        return formats.load_detections(source, ReadSettings(fps=25))[1]

    return found_in


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([SUPERVISION | {"frame_index": 1}])),
        ("a.json", json.dumps([ULTRALYTICS | {"frame": 1}], indent=2)),
        ("a.json", json.dumps([[], [ULTRALYTICS]])),
        ("a.json", json.dumps([ULTRALYTICS | {"frame": 1, "box": TURNED}])),
        ("a.csv", pd.DataFrame([ULTRALYTICS | {"frame": 1}]).to_csv()),
        ("a.parquet", pd.DataFrame([ULTRALYTICS | {"frame": 1}]).to_parquet()),
        ("a.json", json.dumps([[], [ROBOFLOW | ROBOFLOW_IDS]])),
        ("a.csv", pd.DataFrame([ROBOFLOW | ROBOFLOW_IDS | {"frame": 1}]).to_csv()),
    ],
    ids=["supervision", "ultralytics", "by frame", "oriented", "csv", "parquet", "roboflow", "roboflow csv"],
)
def test_supervision_ultralytics_and_roboflow(found_in, name, content):
    assert found_in(name, content)[["frame", *BOX, "score", "label"]].to_numpy().tolist() == [
        [1, 10, 20, 30, 40, 0.5, "car"]
    ]


def test_ultralytics_outlines_and_keypoints(found_in):
    axes = {"x": [1, 2, 3], "y": [4, 5, 6]}
    rows = [ULTRALYTICS | {"frame": 0, "segments": axes, "keypoints": axes | {"visible": [1, 0, 1]}}]
    found = found_in("a.csv", pd.DataFrame(rows).to_csv())
    assert found["polygon"][0].tolist() == [1, 4, 2, 5, 3, 6]
    assert found["keypoints"][0].tolist() == [1, 4, 1, 2, 5, 0, 3, 6, 1]


def test_a_broken_box_is_named(found_in):
    with pytest.raises(InputError, match=r"a\.json, object 2: box is not a dict"):
        found_in("a.json", json.dumps([ULTRALYTICS | {"frame": 0}, {"frame": 1, "box": [1, 2]}]))


TRACKMATE = (
    "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_T,FRAME,MEAN_INTENSITY_CH1\n"
    "Label,Spot ID,Track ID,Quality,X,Y,T,Frame,Mean intensity ch1\n"
    "Label,Spot ID,Track ID,Quality,X,Y,T,Frame,Mean ch1\n"
    ",,,(quality),(pixel),(pixel),(sec),,(counts)\n"
)


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("y,x,mass,size,ecc,frame\n", "20,10,900,2.4,0.1,{0}\n"),
        (TRACKMATE, "ID{0},{0},,5.5,10,20,0,{0},135.8\n"),
        (
            "track,frame_idx,instance.score,ear.x,ear.y,ear.score,hip.x,hip.y,tail.x,tail.y\n",
            ",{0},0.5,5,10,0.9,15,30,,\n",
        ),
    ],
    ids=["trackpy", "trackmate", "sleap"],
)
def test_points_from_other_fields(found_in, head, row):
    found = found_in("a.csv", head + "".join(map(row.format, range(5))))
    assert found[["frame", "x", "y", "label"]].to_numpy().tolist() == [
        [n, 10, 20, "object"] for n in range(5)
    ]
    if "keypoints" in found:
        np.testing.assert_allclose(found["keypoints"][0], [5, 10, 0.9, 15, 30, 1, 0, 0, 0])


VIAME_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,a,b,c,d,e,f,g,h\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "label-studio.json",
            json.dumps([{"id": 1, "annotations": [{"result": [{"value": {"sequence": []}}]}]}]),
        ),
        (
            "youtube-vis.json",
            json.dumps({"videos": [{"id": 1}], "annotations": [{"video_id": 1, "bboxes": []}]}),
        ),
        ("viame.csv", "1,frame1.png,0,10,20,40,60,0.9,-1,fish,0.9\n"),
        ("viame.csv", "1,,0,10,20,40,60,0.9,-1,fish,0.9\n"),
        ("viame.csv", f"{VIAME_HEADER}1,00:00:00.000,0,10,20,40,60,0.9,-1,fish,0.9\n"),
        ("voc.xml", "<annotation><object/></annotation>"),
    ],
)
def test_any_other_format_gets_the_list_of_those_that_are_read(write, detections_in, name, content):
    with pytest.raises(InputError, match=f"{name}: the format is not recognised.*reads MOTChallenge, "):
        detections_in(write(name, content))


def test_without_roboflows_ids_x_and_y_are_the_corner(found_in):
    found = found_in("a.json", json.dumps([ROBOFLOW | {"frame": 1}]))
    assert found[BOX].to_numpy().tolist() == [[25, 40, 30, 40]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([NO_PREDICTIONS, RESPONSE | {"frame_id": None}])),
        ("a.jsonl", f"{json.dumps(NO_PREDICTIONS)}\n{json.dumps(RESPONSE)}\n"),
        ("a.jsonl", json.dumps(RESPONSE | {"frame_id": 1})),
    ],
)
def test_whole_roboflow_responses_in_a_file(found_in, name, content):
    assert found_in(name, content)[["frame", *BOX]].to_numpy().tolist() == [[1, 10, 20, 30, 40]]


def test_a_timestamp_beside_the_predictions_gives_the_time(write, detections_in):
    path = write("a.json", json.dumps([RESPONSE | {"timestamp": n / 4} for n in range(3)]))
    assert detections_in(path)[0].time.tolist() == [0, 0.25, 0.5]


def test_whole_roboflow_responses_in_memory():
    frames, found, _ = detections_from_table([NO_PREDICTIONS, RESPONSE, [RESPONSE]], ReadSettings(fps=25))
    assert frames.size == (64, 96)
    assert np.transpose([found[name] for name in ("frame", *BOX)]).tolist() == [
        [n, 10, 20, 30, 40] for n in (1, 2)
    ]


def test_roboflows_keypoints_are_not_exported_as_cocos(tmp_path):
    row = ROBOFLOW | ROBOFLOW_IDS | {"frame": 0, "track_id": 1, "keypoints": [{"x": 25, "y": 40}]}
    tracklace.write(pd.DataFrame([row]), tmp_path / "a.json")
    [written] = json.loads((tmp_path / "a.json").read_text())["annotations"]
    assert "keypoints" not in written and written["attributes"]["keypoints"] == row["keypoints"]
