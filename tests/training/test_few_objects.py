import numpy as np
import pytest

from tracklace.models.shipped import weights_path
from tracklace.models.trainable import as_model
from tracklace.training.few_objects import few_of, has_many_objects
from tracklace.training.recipes import mpn
from tracklace.training.recipes.mpn_samples import tracking_samples
from tracklace.training.simulator import simulate


@pytest.fixture(scope="module")
def crowd():
    return simulate(np.random.default_rng(0), "dancers", objects=20, fps=10, seconds=8)


def test_a_few_objects_are_left_and_are_often_lost(crowd):
    clips = [few_of(np.random.default_rng(seed), crowd) for seed in range(20)]
    assert has_many_objects(crowd) and not any(map(has_many_objects, clips))
    assert {1, 2, 3} <= {clip.labels["track_id"].nunique() for clip in clips}
    recall = [np.count_nonzero(clip.identity >= 0) / len(clip.labels) for clip in clips]
    assert min(recall) < 0.5 and max(recall) > 0.9


@pytest.mark.parametrize("is_self_taught", [None, has_many_objects])
def test_a_self_taught_clip_has_probabilities_for_targets(crowd, is_self_taught):
    model, rng = as_model(mpn.stored(weights_path("mpn", "default"))), np.random.default_rng(0)
    [batch] = tracking_samples(
        model, [crowd], rng, follows_targets=False, refiner_stride=None, is_self_taught=is_self_taught
    ).far
    assert np.isin(batch.link, (0, 1)).all() == (is_self_taught is None)
