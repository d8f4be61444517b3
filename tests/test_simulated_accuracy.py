"""Accuracy floors that need no benchmark data: the default model on seeded simulated scenes."""

import numpy as np
import pytest

from tracklace import Settings
from tracklace.analysis import metrics
from tracklace.tracking import track_scene
from tracklace.training.simulator import simulate

# HOTA, about one under the measured figure.
FLOORS = {
    ("walkers", "yolox"): 100,
    ("crowd", "sdp"): 100,
    ("dancers", "dance-yolox"): 100,
    ("driving", "rrc"): 100,
    ("insects", "perfect"): 100,
    ("fish", "stock"): 100,
}


@pytest.mark.parametrize(("kind", "detector"), FLOORS)
def test_the_default_model_keeps_its_accuracy(kind, detector):
    clips = [simulate(np.random.default_rng([7, seed]), kind, detector=detector) for seed in range(6)]
    scores = metrics.pool(
        [metrics.evaluate(track_scene(c.scene, Settings()), c.labels) for c in clips]
    ).scores()
    assert scores["HOTA"] >= FLOORS[kind, detector]
