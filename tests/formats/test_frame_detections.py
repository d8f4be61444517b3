from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tracklace import InputError
from tracklace.formats.frame_detections import _note_whole_scores, frame_detections, stack_frames

ROWS = np.array([[10, 20, 40, 60, 0.5, 2], [0, 0, 5, 5, 0.25, 0]])
SIZED = {
    "name": ["car", "person"],
    "x": [10, 0],
    "y": [20, 0],
    "w": [30, 5],
    "h": [40, 5],
    "score": ROWS[:, 4],
}
TENSORS = {"boxes": ROWS[:, :4], "scores": ROWS[:, 4], "labels": np.array([2, 0])}
PIPELINE = [
    {"score": 0.5, "label": "car", "box": {"xmin": 10, "ymin": 20, "xmax": 40, "ymax": 60}},
    {"score": 0.25, "label": "person", "box": {"xmin": 0, "ymin": 0, "xmax": 5, "ymax": 5}},
]


def supervision(**data):
    return SimpleNamespace(
        xyxy=ROWS[:, :4],
        confidence=ROWS[:, 4],
        class_id=np.array([2, 0]),
        mask=None,
        tracker_id=None,
        data=data,
    )


def ultralytics(**parts):
    boxes = SimpleNamespace(xyxy=ROWS[:, :4], conf=ROWS[:, 4], cls=ROWS[:, 5], id=None)
    known = {"boxes": boxes, "names": {0: "person", 2: "car"}, "orig_shape": (48, 64)}
    return SimpleNamespace(**known | parts)


@pytest.mark.parametrize(
    ("found", "names"),
    [
        (ROWS, ["2", "0"]),
        (ROWS[:, :5].tolist(), ["object", "object"]),
        (pd.DataFrame(ROWS), ["2", "0"]),
        (pd.DataFrame(ROWS, columns=["x1", "y1", "x2", "y2", "conf", "cls"]).iloc[:, ::-1], ["2", "0"]),
        (pa.table(SIZED), ["car", "person"]),
        (supervision(), ["2", "0"]),
        (supervision(class_name=np.array(["car", "person"])), ["car", "person"]),
        (ultralytics(), ["car", "person"]),
        ([ultralytics()], ["car", "person"]),
        (TENSORS, ["2", "0"]),
        ([TENSORS | {"text_labels": None}], ["2", "0"]),
        (TENSORS | {"text_labels": ["car", "person"]}, ["car", "person"]),
        (TENSORS | {"labels": None}, ["object", "object"]),
        (PIPELINE, ["car", "person"]),
        (pd.DataFrame(SIZED).to_dict("records"), ["car", "person"]),
    ],
)
def test_every_kind_gives_the_same_boxes(found, names):
    detections = frame_detections(found, "frame 0")
    assert detections.corners.tolist() == ROWS[:, :4].tolist()
    assert detections.score.tolist() == [0.5, 0.25]
    assert detections.class_names == names


@pytest.mark.parametrize("found", [None, [], np.zeros((0, 6)), np.zeros(0), {"boxes": [], "scores": []}])
def test_a_frame_may_be_empty(found):
    assert frame_detections(found, "frame 0").corners.shape == (0, 4)


@pytest.mark.parametrize(
    ("found", "problem"),
    [
        (ROWS[:, :3], r"has shape \(2, 3\)"),
        (ROWS[:, [0, 1, 2, 3, 5, 4]].tolist(), "has 0.5 for a class"),
        ({"boxes": ROWS}, "is a dict"),
        ([TENSORS, TENSORS], "is a list"),
        (TENSORS | {"boxes": ROWS}, r"needs \(n, 4\) boxes"),
        (TENSORS | {"labels": [1]}, r"needs \(n, 4\) boxes"),
        (ultralytics(boxes=None), "holds no"),
    ],
)
def test_anything_else_is_refused_by_its_frame(found, problem):
    with pytest.raises(InputError, match=f"frame 1: {problem}"):
        stack_frames([ROWS, found])


def test_frames_are_stacked_with_what_else_they_carry():
    posed = ultralytics(keypoints=SimpleNamespace(data=np.ones((2, 1, 2)) * [3, 4]))
    columns, length, size = stack_frames(iter([posed, None, ultralytics()]))
    assert (columns["frame"].tolist(), length, size) == ([0, 0, 2, 2], 3, (64, 48))
    assert [None if each is None else each.tolist() for each in columns["keypoints"]] == [[3, 4, 1]] * 2 + [
        None
    ] * 2


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda rows: rows,
        lambda rows: SimpleNamespace(xyxy=rows[:, :4], confidence=rows[:, 4]),
        lambda rows: ultralytics(boxes=SimpleNamespace(xyxy=rows[:, :4], conf=rows[:, 4], cls=[0])),
    ],
)
def test_a_buffer_that_is_used_again_gives_each_frame_its_own_boxes(wrapped):
    def frames(buffer):
        for value in (1, 2):
            buffer[:] = value
            yield wrapped(buffer)

    columns = stack_frames(frames(np.zeros((1, 5))))[0]
    assert columns["x1"].tolist() == columns["score"].tolist() == [1, 2]


@pytest.mark.parametrize("names", [["xmin", "ymin", "xmax", "ymax"], ["x0", "y0", "x1", "y1"], range(4)])
def test_a_table_for_one_frame_may_hold_corners(names):
    assert frame_detections(pd.DataFrame([[1, 2, 4, 6]], columns=names), "").corners.tolist() == [
        [1, 2, 4, 6]
    ]


def test_a_tables_class_is_not_its_score():
    item = pd.DataFrame({"x1": 1, "y1": 2, "x2": 4, "y2": 6, "class_id": 0, "time": 0.5, "lane": "a"}, [7])
    columns = {name: list(values) for name, values in stack_frames([None, item])[0].items()}
    box = {"x1": [1], "y1": [2], "x2": [4], "y2": [6]}
    assert columns == {"frame": [1], "label": ["0"], "time": [0.5], "lane": ["a"]} | box


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        (pd.DataFrame([[1, 2, 0.5, 0]], columns=["x", "y", "score", "class"]), "Points go in one table"),
        (pd.DataFrame([[0, 1, 2, 4, 6]], columns=["frame", "x1", "y1", "x2", "y2"]), "has a frame column"),
        (np.ones((3, 2)), r"shape \(3, 2\).*Points go in one table"),
    ],
)
def test_what_is_no_corners_is_not_read_as_them(item, problem):
    with pytest.raises(InputError, match=problem):
        stack_frames([item, item])


@pytest.mark.parametrize(("fifth", "is_noted"), [([0, 56], True), ([0, 1], False), ([87.5, 2], False)])
def test_a_fifth_column_that_may_be_the_class_is_noted_once(caplog, fifth, is_noted):
    _note_whole_scores.cache_clear()
    stack_frames(iter([np.c_[ROWS[:, :4], fifth]] * 2))
    assert caplog.text.count("if it is the class") == is_noted


def test_a_dict_carries_its_masks_and_keypoints():
    masks, keypoints = np.tile([0.2, 0.7], (2, 1, 1, 1)), np.tile([3, 4, 1], (2, 2, 1))
    extras = frame_detections(TENSORS | {"masks": masks, "keypoints": keypoints}, "").extras
    assert extras["mask"].tolist() == [[[False, True]]] * 2
    assert extras["keypoints"].tolist() == [[3, 4, 1, 3, 4, 1]] * 2
