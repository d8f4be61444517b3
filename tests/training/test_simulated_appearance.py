from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.training.labelled import LabelledScene
from tracklace.training.simulated_appearance import Embedder, with_simulated_embeddings

PLAIN = Embedder(
    identity=1,
    kit=0,
    kits=1,
    drift=0,
    drift_seconds=1,
    place=0,
    noise=0,
    mixing=1,
    falloff=0,
    per_second=np.inf,
    min_confidence=0,
)


def labelled(boxes_by_frame):
    """Box k of each frame is object k's."""
    rows = [(frame, who, *box) for frame, boxes in enumerate(boxes_by_frame) for who, box in enumerate(boxes)]
    table = pd.DataFrame(rows, columns=["frame", "track_id", "left", "top", "width", "height"])
    detections = table.assign(score=0.9, label="a").reset_index(names="detection_id")
    scene = Scene.assemble("made", Frames.regular(len(boxes_by_frame), 30), detections)
    return LabelledScene(scene, table, table["track_id"].to_numpy()[scene.detection_id])


def vectors(boxes_by_frame, **changes):
    made = with_simulated_embeddings(
        labelled(boxes_by_frame), np.random.default_rng(0), replace(PLAIN, **changes)
    )
    return made.scene.embeddings.vector[np.argsort(made.scene.embeddings.detection_id)]


def test_a_covered_box_shows_the_object_in_front_in_proportion():
    behind, front, half_covered, _ = vectors(
        [[(0, 0, 10, 20), (50, 0, 10, 30)], [(0, 0, 10, 20), (5, 0, 10, 30)]]
    )
    assert np.linalg.norm(behind - front) > 1
    np.testing.assert_allclose(half_covered, (behind + front) / 2, atol=1e-5)


def test_drift_fades_with_its_time_constant():
    drift = vectors([[(0, 0, 10, 20)]] * 3000, identity=0, drift=1)
    assert np.mean(drift[30:] * drift[:-30]) == pytest.approx(np.exp(-1), abs=0.06)


def test_sparse_embedding_skips_frames():
    assert len(vectors([[(0, 0, 10, 20)]] * 30, per_second=10)) == 10
