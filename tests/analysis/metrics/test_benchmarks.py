"""Each kind of label file brings its own rules."""

import json

import numpy as np
import pandas as pd
import pytest

from tracklace import InputError, formats
from tracklace.analysis.metrics import evaluate
from tracklace.formats.scope import Scope, as_runs, labelled_frames
from tracklace.settings.evaluate import EvaluateSettings
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source


@pytest.fixture
def counts(tmp_path):
    """TP, FP and FN of result text against a label file."""

    def counts(results, labels, suffix="txt", length=None, **settings):
        (result_file := tmp_path / "results.txt").write_text(results)
        (label_file := tmp_path / f"labels.{suffix}").write_text(labels)
        truth = formats.load_labels(Source("clip", labels=label_file, length=length), ReadSettings())
        scores = evaluate(formats.read_results(result_file), truth, EvaluateSettings(**settings)).scores()
        return [scores[name] for name in ("TP", "FP", "FN")]

    return counts


def kitti(*types, truncated=0, height=80):
    return "".join(
        f"0 {n} {kind} {truncated} 0 0 {100 * n} 0 {100 * n + 80} {height} 1 1 1 0 0 0 0\n"
        for n, kind in enumerate(types)
    )


@pytest.mark.parametrize(
    ("results", "labels", "classes", "expected"),
    [
        (kitti("Car"), kitti("Car"), "pedestrian", [0, 0, 0]),
        (kitti("Pedestrian"), kitti("Car"), None, [0, 1, 1]),
        (kitti("Pedestrian", "Pedestrian"), kitti("Pedestrian", "Van"), "pedestrian", [1, 1, 0]),
        (kitti("Car", "Car", "Car"), kitti("Car", "Van", "Person"), "car", [1, 1, 0]),
        (kitti("Pedestrian"), kitti("Person_sitting"), None, [0, 0, 0]),
        (kitti("Car"), kitti("Car", "Cyclist", "Truck"), None, [1, 0, 0]),
        (kitti("Car"), kitti("Car", "Cyclist"), "cyclist", [0, 0, 1]),
        (kitti("Car"), kitti("Car", "Car", truncated=1), "car", [0, 0, 0]),
        (kitti("Car", height=25), kitti("Car"), None, [0, 0, 1]),
        ("1,1,0,0,80,80\n", kitti("Car", "Pedestrian"), "car", [1, 0, 0]),
        (kitti("bee"), kitti("bee"), None, [1, 0, 0]),
    ],
)
def test_kitti(counts, results, labels, classes, expected):
    assert counts(results, labels, classes=classes) == expected


def visdrone(*classes, frame=1, levels="0,0"):
    return "".join(f"{frame},{n},{100 * n + 1},1,40,40,1,{kind},{levels}\n" for n, kind in enumerate(classes))


def region(left, width):
    return f"1,0,{left},1,{width},40,0,0,0,0\n"


@pytest.mark.parametrize(
    ("results", "labels", "expected"),
    [
        (visdrone(1, 4, 5, levels="-1,-1"), visdrone(1, 4, 5), [3, 0, 0]),
        (visdrone(5, 4, levels="-1,-1"), visdrone(4, 5), [0, 2, 2]),
        (visdrone(1, 2, levels="-1,-1"), visdrone(1, 2, 3, 10), [1, 0, 0]),
        (visdrone(4, levels="-1,-1") + visdrone(4, frame=2, levels="-1,-1"), visdrone(4), [1, 0, 0]),
        (visdrone(4, 4, 4, levels="-1,-1"), visdrone(4, 4) + region(90, 200), [1, 0, 0]),
        (visdrone(4, 4, levels="-1,-1"), visdrone(4) + region(101, 12) + region(125, 12), [1, 0, 0]),
        (visdrone(4, 4, levels="-1,-1"), visdrone(4) + region(101, 12) + region(102, 12), [1, 1, 0]),
    ],
)
def test_visdrone(counts, results, labels, expected):
    assert counts(results, labels) == expected


def mot(frames, track=1):
    return "".join(f"{frame + 1},{track},{100 * track},0,40,40,1,-1,-1,-1\n" for frame in frames)


def tao(**video):
    images = [{"id": n, "video_id": 0, "frame_index": 30 * n, "frame_id": n} for n in (1, 2, 3)]
    boxes = [{"image_id": n, "track_id": 1, "category_id": 5, "bbox": [100, 0, 40, 40]} for n in (1, 2)]
    listed = {"videos": [{"id": 0} | video], "categories": [{"id": 5, "name": "object"}]}
    return json.dumps(listed | {"images": images, "annotations": boxes})


@pytest.mark.parametrize(
    ("video", "false_boxes"),
    [({}, 4), ({"neg_category_ids": []}, 2), ({"not_exhaustive_category_ids": [5]}, 0)],
)
def test_coco_scores_its_listed_images_and_tao_the_classes_that_it_labelled(counts, video, false_boxes):
    assert counts(mot(range(99)) + mot(range(99), 2), tao(**video), "json") == [2, false_boxes, 0]


def test_cvat_scores_the_frames_of_its_task(counts):
    meta = "<meta><job><start_frame>10</start_frame><stop_frame>19</stop_frame></job></meta>"
    track = '<track id="0"><box frame="12" xtl="100" ytl="0" xbr="140" ybr="40"/></track>'
    assert counts(mot(range(30)), f"<annotations>{meta}{track}</annotations>", "xml") == [8, 2, 0]


def test_labels_on_every_fifth_frame_say_nothing_of_the_others(counts):
    assert counts(mot(range(50)), mot(range(0, 50, 5))) == [10, 0, 0]
    assert counts(mot(range(50)), mot(range(10))) == [10, 40, 0]


@pytest.mark.parametrize("frames", [range(11), range(-1, 10)])
def test_results_outside_the_sequence_are_refused(counts, frames):
    with pytest.raises(InputError, match=r"but the sequence has frames|frame 0 comes before"):
        counts(mot(frames), mot(range(10)), length=10)


@pytest.mark.parametrize("frames", [[], [4], [0, 1, 2, 5, 8, 11, 12, 40]])
def test_runs_hold_exactly_their_frames(frames):
    labels = Scope(runs=as_runs(np.array(frames))).attach(pd.DataFrame())
    assert sorted(set(labelled_frames(labels))) == frames


def points(*x, frames=range(4)):
    rows = [(frame, n, each, 0.0) for frame in frames for n, each in enumerate(x)]
    table = pd.DataFrame(rows, columns=["frame", "track_id", "x", "y"])
    return table.assign(label="object", counts=True, distractor=False)


def squares(table, side):
    return table.assign(left=table["x"] - side / 2, top=-side / 2, width=side, height=side).drop(
        columns=["x", "y"]
    )


@pytest.mark.parametrize(
    ("tracks", "labels", "stated", "matches", "closeness"),
    [
        (points(0, 100), points(0, 100), None, 8, 100),
        (points(-25, 151), points(0, 100), None, 4, 75),
        (points(-0.25, 1.51), points(0, 1), None, 4, 75),
        (points(5, 106), points(0, 100), 5, 4, 50),
        (points(10, 111), squares(points(0, 100), 20), None, 4, 50),
        (squares(points(0, 100), 500), points(0, 100), None, 8, 100),
    ],
)
def test_points_match_by_distance(tracks, labels, stated, matches, closeness):
    scores = evaluate(tracks, labels, EvaluateSettings(match_distance_pixels=stated)).scores()
    assert (scores["TP"], scores["MOTP"]) == (matches, pytest.approx(closeness))


def test_a_lone_point_is_judged_by_its_steps_and_one_at_rest_asks_for_a_distance():
    moving = points(0).assign(x=[0, 10, 20, 30])
    assert evaluate(moving.assign(y=[0, 9, 11, 0]), moving).scores()["TP"] == 3
    with pytest.raises(InputError, match="match_distance_pixels"):
        evaluate(points(0), points(0))
