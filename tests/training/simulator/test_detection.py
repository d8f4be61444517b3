from dataclasses import replace

import numpy as np
import pytest

from tracklace.geometry.boxes import iou_matrix
from tracklace.training.labelled import FALSE_BOX, label_scene
from tracklace.training.simulator import redetect, simulate
from tracklace.training.simulator.detection import detect
from tracklace.training.simulator.detectors import DETECTORS


@pytest.fixture(scope="module")
def crowd():
    return simulate(np.random.default_rng(2), "crowd", detector="perfect", fps=25, seconds=4, objects=70)


def look(crowd, detector, labels=None):
    labels = crowd.labels if labels is None else labels
    return label_scene(
        detect(np.random.default_rng(0), detector, labels, crowd.scene.frames, crowd.scene.camera), labels
    )


def test_the_perfect_detector_finds_each_label_once(crowd):
    assert np.array_equal(np.bincount(crowd.identity), np.bincount(crowd.labels["track_id"]))


@pytest.mark.parametrize("family", DETECTORS)
def test_misses_come_in_bursts_on_hidden_objects_and_false_boxes_score_low(crowd, family):
    seen = look(crowd, DETECTORS[family])
    found = set(zip(seen.scene.frame, seen.identity, strict=True))
    labels = seen.labels.assign(
        hit=[pair in found for pair in seen.labels[["frame", "track_id"]].itertuples(False)]
    )
    assert (
        labels["hit"][labels["visibility"] < 0.1].mean()
        < labels["hit"][labels["visibility"] > 0.9].mean() - 0.15
    )
    assert labels["hit"].astype(float).corr(labels.groupby("track_id")["hit"].shift().astype(float)) > 0.4
    assert seen.scene.score[seen.identity == FALSE_BOX].mean() < seen.scene.score[seen.identity >= 0].mean()


@pytest.mark.parametrize("nms_iou", [0.3, 0.7])
def test_no_two_boxes_overlap_more_than_suppression_allows(crowd, nms_iou):
    scene = look(crowd, replace(DETECTORS["yolox"], nms_iou=nms_iou)).scene
    frames = np.split(scene.boxes, scene.frame_start[1:-1])
    assert nms_iou - 0.02 < max(np.triu(iou_matrix(boxes, boxes), 1).max() for boxes in frames) <= nms_iou


def test_a_set_predictor_keeps_its_boxes_in_the_image_and_its_scores_near_one(crowd):
    scene = look(crowd, DETECTORS["detr"]).scene
    assert scene.boxes.min() >= 0
    assert (scene.boxes[:, :2] + scene.boxes[:, 2:] <= np.array(scene.frames.size) + 0.01).all()
    assert np.median(scene.score) > 0.9


def test_no_labels_give_no_boxes(crowd):
    empty = redetect(
        np.random.default_rng(0), "", crowd.labels[:0], crowd.scene.frames, crowd.scene.camera, "yolox"
    )
    assert len(empty.scene) == 0
