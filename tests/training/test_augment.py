from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Camera, Embeddings, Frames
from tracklace.schema import BOX
from tracklace.training import augment
from tracklace.training.labelled import label_scene
from tracklace.training.simulator import simulate
from tracklace.training.simulator.detection import detect_perfectly

CHANGES = {
    "mirrored": augment.mirrored,
    "backwards": augment.played_backwards,
    "cropped": lambda labelled: augment.excerpt(labelled, range(4, 9)),
    "slower": lambda labelled: augment.excerpt(labelled, range(1, 12, 3)),
    "lossy": lambda labelled: augment.closed_up(labelled, np.isin(range(12), [2, 5, 6, 7])),
}


@pytest.fixture
def statue():
    """One object that stands still under a camera that turns, zooms and pans; each vector is its box's id."""
    rng, camera = np.random.default_rng(0), Camera.still(12)
    camera.warp[1:] += rng.normal(0, (0.02, 0.02, 5), (11, 2, 3))
    camera.cut[6] = True
    places = [np.array([300.0, 200.0])]
    for warp in camera.warp[1:]:
        places.append(warp @ [*places[-1], 1])
    labels = pd.DataFrame(np.hstack([np.array(places) - 20, np.full((12, 2), 40)]), columns=BOX)
    labels = labels.assign(frame=range(12), track_id=0, counts=True, distractor=False, visibility=1.0)
    scene = detect_perfectly(labels, Frames.regular(12, 24, size=(640, 480)), camera)
    embeddings = Embeddings(scene.detection_id, scene.detection_id[:, None].astype(np.float32))
    return label_scene(replace(scene, embeddings=embeddings), labels)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_boxes_labels_camera_and_vectors_still_agree(statue, change):
    changed = change(statue)
    scene = changed.scene
    centres = np.column_stack([scene.boxes[:, :2] + 20, np.ones(len(scene))])
    predicted = np.einsum("kij,kj->ki", scene.camera.warp[1:], centres[:-1])
    np.testing.assert_allclose(predicted, centres[1:, :2], atol=1e-3)
    np.testing.assert_allclose(changed.labels[BOX], scene.boxes, atol=1e-3)
    assert (changed.identity == 0).all()
    assert (np.diff(scene.frames.time) > 0).all()
    assert np.array_equal(scene.embeddings.vector[:, 0], np.sort(scene.detection_id))
    after_cut = scene.detection_id >= 6
    assert np.array_equal(scene.camera.cut[1:], after_cut[1:] != after_cut[:-1])


def test_a_step_between_frames_lowers_the_frame_rate(statue):
    assert augment.excerpt(statue, range(1, 12, 3)).scene.frames.fps == pytest.approx(8)


def test_labels_stay_on_the_frames_that_the_detector_skips(statue):
    thinned = augment.sampled(statue, np.arange(12) % 4 == 0)
    assert thinned.scene.frame.tolist() == np.flatnonzero(thinned.scene.frames.sampled).tolist() == [0, 4, 8]
    assert len(thinned.labels) == 12


def test_degrading_reaches_every_kind_of_input_and_never_reorders_scores():
    rng = np.random.default_rng(0)
    whole = simulate(rng, "walkers", detector="yolox", fps=25, seconds=1, objects=8)
    scenes = [augment.degraded(rng, whole).scene for _ in range(120)]
    assert any(np.isnan(scene.score).all() for scene in scenes)
    assert any(scene.frames.size is None for scene in scenes)
    assert any(not scene.frames.sampled.all() for scene in scenes)
    assert any(scene.frames.sampled.all() and len(scene) < len(whole.scene) for scene in scenes)
    for scene in scenes:
        order = np.argsort(whole.scene.score[whole.scene.rows_of(scene.detection_id)])
        assert not (np.diff(scene.score[order]) < -1e-6).any()
