"""Accuracy floors that need no benchmark data: the default model on seeded simulated scenes."""

import numpy as np
import pytest

from tracklace import Settings
from tracklace.analysis import metrics
from tracklace.tracking import track_scene
from tracklace.training.simulator import simulate

# HOTA, about one under the measured figure.
FLOORS = {
    ("walkers", "yolox"): 82,
    ("crowd", "sdp"): 68.5,
    ("dancers", "dance-yolox"): 63,
    ("driving", "rrc"): 83,
    ("insects", "perfect"): 94.5,
    ("fish", "stock"): 87,
}


@pytest.mark.parametrize(("kind", "detector"), FLOORS)
def test_the_default_model_keeps_its_accuracy(kind, detector):
    clips = [simulate(np.random.default_rng([7, seed]), kind, detector=detector) for seed in range(6)]
    scores = metrics.pool(
        [metrics.evaluate(track_scene(c.scene, Settings()), c.labels) for c in clips]
    ).scores()
    assert scores["HOTA"] >= FLOORS[kind, detector]
