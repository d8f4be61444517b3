import json

import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.metrics import evaluate
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.schema import BOX
from tracklace.settings import Settings
from tracklace.training import fit
from tracklace.training.labelled import FALSE_BOX, UNJUDGED, label_scene
from tracklace.training.sets import load_sets


def identities(detections, labels, first=0, distractors=(), ignored=()):
    """Detections are (frame, left, score) and labels (frame, id, left); every box is 100 pixels square."""
    square = {"top": 0.0, "width": 100.0, "height": 100.0, "label": "object"}
    found = pd.DataFrame(detections, columns=["frame", "left", "score"]).assign(**square)
    truth = pd.DataFrame(labels, columns=["frame", "track_id", "left"]).assign(**square, visibility=np.nan)
    truth["distractor"] = truth["track_id"].isin(distractors)
    truth["counts"] = ~truth["track_id"].isin([*distractors, *ignored])
    scene = Scene.assemble("", Frames.regular(5, 25, first), found.assign(detection_id=found.index))
    return label_scene(scene, truth).identity[np.argsort(scene.detection_id)].tolist()


def test_a_match_needs_an_iou_of_one_half():
    assert identities([(0, 33, 1), (1, 34, 1)], [(0, 7, 0), (1, 7, 0)]) == [0, FALSE_BOX]


def test_a_strong_box_beats_a_weak_duplicate_that_fits_better():
    assert identities([(0, 0, 0.1), (0, 10, 0.9)], [(0, 1, 0)]) == [FALSE_BOX, 0]


def test_without_scores_the_closest_box_wins():
    assert identities([(0, 10, np.nan), (0, 1, np.nan)], [(0, 1, 0)]) == [FALSE_BOX, 0]


def test_a_box_between_two_objects_keeps_its_owner_until_it_clearly_leaves():
    labels = [(frame, track, 20 * track) for frame in range(5) for track in (0, 1)]
    lefts = [8, 11, 9, 12, 45]
    assert identities([(frame, left, 1) for frame, left in enumerate(lefts)], labels) == [0, 0, 0, 0, 1]


def test_every_box_on_a_distractor_is_unjudged_but_one_on_scenery_is_false():
    detections, labels = [(0, 0, 0.9), (0, 5, 0.5), (0, 500, 0.9)], [(0, 1, 0), (0, 2, 500)]
    assert identities(detections, labels, distractors=[1], ignored=[2]) == [UNJUDGED, UNJUDGED, FALSE_BOX]


def test_boxes_outside_the_labelled_part_of_a_video_are_unjudged():
    found = identities([(frame, 0, 1) for frame in range(5)], [(1, 1, 0), (3, 1, 0)])
    assert found == [UNJUDGED, 0, FALSE_BOX, 0, UNJUDGED]


@pytest.mark.parametrize("first", [0, 10**9])
def test_frames_may_start_anywhere_and_labels_come_in_any_order(first):
    labels = [(first + 1, 50, 300), (first + 9, 3, 0), (first, 90, 0)]
    assert identities([(first, 0, 1), (first + 1, 300, 1)], labels, first) == [0, 1]


def test_labels_with_dates_for_frames_and_ids_for_each_class(tmp_path):
    rows = [
        {"timestamp": f"2024-05-01 12:00:{second:02}", "left": left, "top": 0, "w": 9, "h": 9, "label": label}
        for second in range(10)
        for left, label in ((0, "car"), (50, "person"))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame(rows[4:]).assign(id=1).to_csv(tmp_path / "a.gt.csv", index=False)
    (labelled,) = load_sets([tmp_path], Settings())
    assert labelled.identity.tolist() == [UNJUDGED] * 4 + [0, 1] * 8


WALKERS = pd.DataFrame(
    [
        (frame, k, label, 200 * k + frame, 0, side, side)
        for frame in range(50)
        for k, (label, side) in enumerate([("person", 20), ("car", 80)])
    ],
    columns=["frame", "id", "label", *BOX],
)


def loaded(folder, detections, labels, **detect):
    """Labels are a table, or a COCO document."""
    detections.drop(columns="id").to_csv(folder / "a.csv", index=False)
    if isinstance(labels, dict):
        (folder / "a.gt.json").write_text(json.dumps(labels))
    else:
        labels.to_csv(folder / "a.gt.csv", index=False)
    (sequence,) = load_sets([folder], Settings.parse({"detect": {"fps": 25, **detect}}))
    return sequence


def as_coco(labels, *more):
    boxes = [{"image_id": row[0], "track_id": row[1], "bbox": row[3:]} for row in labels.to_numpy().tolist()]
    images = [{"id": frame, "frame_id": frame + 1} for frame in set(labels["frame"])]
    return {"images": images, "annotations": [*boxes, *more]}


@pytest.mark.parametrize(
    ("frames", "written"),
    [
        (range(0, 50, 5), pd.DataFrame),
        (range(0, 50, 5), as_coco),
        ([0, 1, 2, *range(20, 50)], as_coco),
        ([0, 1, 2, *range(30, 50)], pd.DataFrame),
    ],
)
def test_only_labelled_frames_are_learned_from_and_held_out(tmp_path, frames, written):
    sequence = loaded(tmp_path, WALKERS, written(WALKERS[WALKERS["frame"].isin(frames)]))
    assert sequence.identity.tolist() == [0, 1] * len(frames)
    assert (sequence.scene.frames.time * 25).round().tolist() == list(frames)
    (end,) = fit._split([sequence])[1]
    assert evaluate(end.labels, end.labels).scores()["TP"] == len(end.labels) > 0


@pytest.mark.parametrize(("labelled", "classes"), [(["person"], None), (["person", "car"], ["pedestrian"])])
def test_a_class_that_is_not_labelled_or_not_chosen_is_neither_false_nor_missed(tmp_path, labelled, classes):
    sequence = loaded(tmp_path, WALKERS, WALKERS[WALKERS["label"].isin(labelled)], classes=classes)
    assert sequence.identity.tolist() == [0] * 50
    assert sequence.labels["counts"].sum() == 50


def test_a_box_within_a_crowd_is_unjudged(tmp_path):
    crowd = {"image_id": 0, "iscrowd": 1, "bbox": [0, 0, 900, 500]}
    sequence = loaded(tmp_path, WALKERS[:4], as_coco(WALKERS[:4:2], crowd))
    assert sequence.identity.tolist() == [0, UNJUDGED, 0, FALSE_BOX]


def as_points(boxes, off=0):
    x, y = boxes["left"] + boxes["width"] / 2 + off, boxes["top"] + boxes["height"] / 2
    return boxes.drop(columns=BOX).assign(x=x, y=y)


@pytest.mark.parametrize(
    ("detections", "labels"),
    [(as_points(WALKERS, off=9), WALKERS), (as_points(WALKERS, off=90), as_points(WALKERS))],
)
def test_points_match_as_they_do_in_scoring(tmp_path, detections, labels):
    assert loaded(tmp_path, detections, labels).identity.tolist() == [0, 1] * 50


def test_labelled_points_take_the_size_of_their_boxes(tmp_path):
    sequence = loaded(tmp_path, WALKERS.drop(index=[0, 41]), as_points(WALKERS))
    assert (sequence.identity >= 0).all()
    assert sequence.labels[BOX].to_numpy().tolist() == WALKERS[BOX].to_numpy().tolist()


def test_an_empty_file_of_detections_loses_no_labels(tmp_path):
    assert len(loaded(tmp_path, WALKERS[:0], WALKERS).labels) == 100


def test_labels_that_meet_no_detection_are_refused(tmp_path):
    with pytest.raises(InputError, match="no detection lies on a label"):
        loaded(tmp_path, WALKERS, WALKERS.assign(top=500))


def test_numbered_labels_are_refused_beside_detections_with_only_dates(tmp_path):
    dated = WALKERS.assign(frame=1.7e9 + WALKERS["frame"] / 25).rename(columns={"frame": "time"})
    with pytest.raises(InputError, match="has frames, but its detections only times"):
        loaded(tmp_path, dated[20:], WALKERS)


def test_weak_boxes_in_an_empty_stretch_are_false(tmp_path):
    is_labelled = ~WALKERS["frame"].between(3, 39)
    sequence = loaded(tmp_path, WALKERS.assign(score=np.where(is_labelled, 0.9, 0.2)), WALKERS[is_labelled])
    assert (sequence.identity == FALSE_BOX).tolist() == (~is_labelled).tolist()
