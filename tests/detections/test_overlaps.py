from dataclasses import replace

import numpy as np
import pytest

from tracklace.detections.links import safe_links
from tracklace.detections.overlaps import best_matches, crowding
from tracklace.detections.scale import scaled
from tracklace.frames import Camera
from tracklace.geometry.boxes import iou_matrix
from tracklace.training.simulator import simulate


@pytest.fixture(scope="module")
def labelled():
    return simulate(np.random.default_rng(0), "walkers", detector="sdp", fps=25, seconds=4, objects=40)


def rows_in(scene, frame):
    return np.arange(*scene.frame_start[frame : frame + 2])


def test_the_sweep_finds_the_overlaps_that_brute_force_does(labelled):
    scene = labelled.scene
    found = crowding(scene, scene.score)
    for frame in range(len(scene.frames)):
        rows = rows_in(scene, frame)
        overlap = iou_matrix(scene.boxes[rows], scene.boxes[rows]) - np.eye(len(rows))
        most = np.maximum(found.iou_above[rows], found.iou_below[rows])
        np.testing.assert_allclose(most, overlap.max(axis=1, initial=0), atol=1e-4)


def test_partners_are_the_best_matches_in_the_next_frame(labelled):
    scene = scaled(replace(labelled.scene, camera=Camera.still(len(labelled.scene.frames))))
    scene = replace(scene, scale=np.ones_like(scene.scale))
    ahead, _ = best_matches(scene, scene.label, scene.score, 0)
    for frame in range(len(scene.frames) - 1):
        rows, later = rows_in(scene, frame), rows_in(scene, frame + 1)
        overlap = iou_matrix(scene.boxes[rows], scene.boxes[later])
        clear = overlap.max(axis=1) > 0.5
        assert ahead.partner[rows[clear]].tolist() == later[overlap.argmax(axis=1)[clear]].tolist()


def test_safe_links_are_many_and_almost_never_wrong(labelled):
    successor, identity = safe_links(scaled(labelled.scene)), labelled.identity
    tails = np.flatnonzero(successor >= 0)
    assert len(set(successor[tails])) == len(tails) > len(successor) / 2
    judged = tails[(identity[tails] >= 0) & (identity[successor[tails]] >= 0)]
    assert np.mean(identity[judged] == identity[successor[judged]]) > 0.99
