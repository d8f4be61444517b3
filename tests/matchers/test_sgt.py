import numpy as np
import pandas as pd
import pytest
import torch

from tracklace.detections.scale import scaled
from tracklace.frames import Frames
from tracklace.geometry.boxes import centres, iou_matrix
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.matchers.sgt import matcher as sgt
from tracklace.matchers.sgt.focal import calibrated, focal_loss
from tracklace.matchers.sgt.sparse_graph import NEIGHBOURS, TOP_BOXES, frame_edges, top_boxes
from tracklace.scene import Scene
from tracklace.settings import Settings


def scene_of(frame, left, score):
    table = pd.DataFrame(
        {"frame": frame, "left": left, "top": 300, "width": 60, "height": 160, "score": score}
    )
    table = table.assign(detection_id=np.arange(len(table)), label="person")
    return scaled(Scene.assemble("scene", Frames.regular(max(frame) + 1, 25, size=(1920, 1080)), table))


@pytest.mark.parametrize("share", [0.01, 0.3, 0.5, 0.95])
def test_calibration_undoes_the_focal_loss(share):
    logits = torch.linspace(-5, 5, 20001, dtype=torch.float64)
    risk = share * focal_loss(logits, torch.ones(1)) + (1 - share) * focal_loss(logits, torch.zeros(1))
    assert calibrated(logits[risk.argmin()].numpy()) == pytest.approx(share, abs=1e-3)


@pytest.mark.parametrize(("confident", "kept"), [(10, TOP_BOXES), (120, 240)])
def test_the_top_boxes_have_no_floor_and_make_room_for_a_crowd(confident, kept):
    scene = scene_of([0] * 300, 100.0 * np.arange(300), 0.5)
    real = np.r_[np.linspace(1e-4, 1e-3, 300 - confident), np.full(confident, 0.9)].astype(np.float32)
    np.testing.assert_array_equal(top_boxes(Evidence.gather(scene, real)), np.arange(300 - kept, 300))


def test_every_node_is_joined_to_its_best_by_overlap_and_by_distance():
    rng = np.random.default_rng(0)
    scene = scene_of([0] * 20 + [1] * 30, rng.uniform(0, 900, 50), 0.9)
    scene.boxes[:, 1:] *= rng.uniform(0.5, 1.5, (50, 3))
    tracks, live, boxes = Tracks.empty(Evidence.gather(scene, np.ones(50, "f4"))), np.r_[:20], np.r_[20:50]
    tracks.extend(live, np.full(20, -1))
    old, new = scene.boxes[live], scene.boxes[boxes]
    nearness = 1 / np.linalg.norm(centres(old)[:, None] - centres(new), axis=2)
    similarity = np.stack([iou_matrix(old, new), nearness])
    rank = np.minimum(*((-similarity).argsort(axis).argsort(axis) for axis in (1, 2)))
    expected = np.nonzero(((rank < NEIGHBOURS) & (similarity > 0)).any(axis=0))
    np.testing.assert_array_equal(frame_edges(tracks, live, boxes)[:2], expected)


def test_a_weak_box_on_a_track_is_recovered_and_a_stray_one_is_not():
    frame, weak, stray = [*range(30), 20], 20, 30
    scene, settings = scene_of(frame, [*(300 + 2.0 * np.arange(30)), 1200], 0.9), Settings()
    graph, rows = sgt.build(scene, settings), scene.rows_of(np.array([weak, stray]))
    graph.node_probability[:] = 0.95
    graph.node_probability[rows] = 0.4
    assert (sgt.classify(scene, graph, settings).node_probability[rows] > 0).tolist() == [True, False]
