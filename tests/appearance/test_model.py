from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.appearance.model import FEATURES, Appearance
from tracklace.frames import Embeddings, Frames
from tracklace.paths import successors
from tracklace.scene import Scene

FPS, VISIT, PAUSE = 8, 16, 24  # each object is seen for two seconds, then gone for three


class Visits:
    """Objects side by side that come and go together. Each visit is one safe tracklet."""

    def __init__(self, objects=10, visits=4):
        visit, step, who = np.indices((visits, VISIT, objects)).reshape(3, -1)
        table = {
            "frame": visit * (VISIT + PAUSE) + step,
            "left": 50.0 * who,
            "top": 0,
            "width": 20,
            "height": 40,
        }
        table = pd.DataFrame(
            table | {"detection_id": 7 + 3 * np.arange(len(who)), "score": 0.9, "label": "a"}
        )
        self.scene = Scene.assemble("visits", Frames.regular(visits * (VISIT + PAUSE), FPS), table)
        self.who, self.visit, rows = who, visit, np.arange(len(who))
        self.successor = np.where(step < VISIT - 1, rows + objects, -1).astype(np.int32)
        self.tails, self.heads = rows[step == VISIT - 1], rows[step == 0]

    def vectors(self, dimensions=64, noise=1.0, seed=0):
        rng = np.random.default_rng(seed)
        pooled = rng.standard_normal((self.who.max() + 1, dimensions))
        return pooled[self.who] + noise * rng.standard_normal((len(self.who), dimensions))

    def fit(self, vectors, rows=slice(None)):
        embeddings = Embeddings(self.scene.detection_id[rows], vectors[rows].astype(np.float32))
        return Appearance.fit(replace(self.scene, embeddings=embeddings), self.successor)

    def returns(self):
        tail, head = np.nonzero(self.visit[self.tails][:, None] < self.visit[self.heads])
        tails, heads = self.tails[tail], self.heads[head]
        return tails, heads, self.who[tails] == self.who[heads]

    def ratios(self, appearance):
        tails, heads, same = self.returns()
        ratio = appearance.compare(self.successor, tails, heads)[:, 0]
        return ratio[same], ratio[~same]


@pytest.mark.parametrize("dimensions", [16, 128, 2048])
def test_returning_objects_are_told_from_strangers(dimensions):
    visits = Visits()
    appearance = visits.fit(visits.vectors(dimensions))
    same, other = visits.ratios(appearance)
    assert same.min() > 1
    assert np.median(other) < -1
    assert appearance.vectors.shape == (len(visits.scene), min(dimensions, 32))


def test_team_mates_are_told_apart_though_two_kits_spread_the_strangers_widely():
    visits, rng = Visits(objects=20), np.random.default_rng(1)
    kits = 1.5 * rng.standard_normal((2, 64))
    appearance = visits.fit(visits.vectors() + kits[visits.who % 2])
    tails, heads, same = visits.returns()
    ratio = appearance.compare(visits.successor, tails, heads)[:, 0]
    mates = ~same & (visits.who[tails] % 2 == visits.who[heads] % 2)
    assert appearance.calibration.spread > 0.3
    assert np.median(ratio[same]) - np.median(ratio[mates]) > 2


def test_whitening_finds_identity_under_far_larger_changes_of_pose():
    visits, rng = Visits(), np.random.default_rng(1)
    poses = 10 * rng.standard_normal((len(visits.scene), 5)) @ rng.standard_normal((5, 64))
    vectors = visits.vectors(noise=0.3) + poses
    same, other = visits.ratios(visits.fit(vectors))
    assert np.quantile(same, 0.05) > np.quantile(other, 0.95)


def test_two_objects_stay_distinct_though_their_tracklets_swapped_once():
    visits = Visits(objects=4)
    crossed = (visits.who < 2) & (visits.visit == 0) & (visits.scene.frame >= VISIT // 2)
    looks = np.random.default_rng(0).standard_normal((4, 64))[np.where(crossed, 1 - visits.who, visits.who)]
    appearance = visits.fit(looks + 0.3 * np.random.default_rng(1).standard_normal(looks.shape))
    tails, heads, same = visits.returns()
    later = visits.visit[tails] > 0
    ratio = appearance.compare(visits.successor, tails, heads)[:, 0]
    assert ratio[later & same].min() > 3 and ratio[later & ~same].max() < -2


def test_a_sudden_change_of_light_is_whitened_away():
    visits, light = Visits(), 2 * np.random.default_rng(1).standard_normal(64)
    vectors = visits.vectors(noise=0.3) + light * (visits.scene.frame[:, None] >= VISIT // 2)
    same, other = visits.ratios(visits.fit(vectors))
    assert same.min() > 3 and other.max() < 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 100)])
def test_the_vectors_scale_and_origin_do_not_matter(scale, offset):
    visits = Visits()
    plain, changed = (
        visits.ratios(visits.fit(v)) for v in (visits.vectors(), visits.vectors() * scale + offset)
    )
    np.testing.assert_allclose(np.concatenate(changed), np.concatenate(plain), atol=0.02)


@pytest.mark.parametrize(("objects", "count"), [(2, 2), (3, 1), (5, 2), (30, 4)])
@pytest.mark.parametrize("dimensions", [2, 32, 512])
def test_random_vectors_are_ignored_however_short_the_video(objects, count, dimensions):
    visits = Visits(objects, count)
    for seed in range(5):
        assert visits.fit(np.random.default_rng(seed).random((len(visits.scene), dimensions))) is None


@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_constant_vectors_are_ignored(value):
    visits = Visits()
    assert visits.fit(np.full((len(visits.scene), 8), value)) is None


def test_no_vectors_and_a_lone_object_give_no_model():
    visits, lone = Visits(), Visits(objects=1, visits=8)
    assert Appearance.fit(visits.scene, visits.successor) is None
    assert lone.fit(lone.vectors()) is None


def test_vectors_that_never_change_within_an_object_work():
    visits = Visits()
    same, other = visits.ratios(visits.fit(np.eye(10)[visits.who]))
    assert same.min() > 3 and other.max() < -3


@pytest.mark.parametrize("is_one_hot", [True, False], ids=["one-hot", "numbers"])
def test_more_tags_than_dimensions_are_told_apart(is_one_hot):
    visits = Visits(objects=60, visits=2)
    tags = np.eye(60)[visits.who] if is_one_hot else visits.who[:, None] + 1
    same, other = visits.ratios(visits.fit(tags))
    assert same.min() > 4 and other.max() < 3.5 and np.median(other) < -1


@pytest.mark.parametrize("missing", ["absent", 0, np.nan])
def test_a_chain_without_vectors_gives_zeros(missing):
    visits = Visits()
    vectors, bare = visits.vectors(), (visits.who == 0) & (visits.visit == 0)
    if missing == "absent":
        appearance = visits.fit(vectors, np.flatnonzero(~bare)[::-1])
    else:
        appearance = visits.fit(np.where(bare[:, None], missing, vectors))
    tails, heads, _ = visits.returns()
    features = appearance.compare(visits.successor, tails, heads)
    assert features.shape == (len(tails), len(FEATURES)) and features.dtype == np.float32
    np.testing.assert_array_equal((features == 0).all(axis=1), bare[tails])
    np.testing.assert_array_equal(appearance.slot < 0, bare)
    np.testing.assert_array_equal(appearance.log_ratio(tails, heads) == 0, bare[tails])


def test_a_tail_inside_a_chain_looks_only_backward():
    visits = Visits()
    appearance, successor = visits.fit(visits.vectors()), visits.successor.copy()
    tail, own, stranger = visits.tails[0], visits.heads[10], visits.heads[11]
    successor[tail] = stranger
    ratio = appearance.compare(successor, np.array([tail, tail]), np.array([own, stranger]))
    assert (ratio[0, :2] > 2).all() and (ratio[1, :2] < 0).all()


def test_more_views_give_more_evidence():
    visits = Visits()
    appearance = visits.fit(visits.vectors(noise=2))
    tails, heads, same = visits.returns()
    whole = appearance.compare(visits.successor, tails[same], heads[same])
    single = appearance.compare(np.full_like(visits.successor, -1), tails[same], heads[same])
    np.testing.assert_allclose(whole[:, 2], np.log1p(VISIT), rtol=1e-5)
    np.testing.assert_allclose(single[:, 0], appearance.log_ratio(tails[same], heads[same]), atol=1e-4)
    assert whole[:, 0].mean() > single[:, 0].mean() + 1


@pytest.mark.parametrize(("lasts", "persistence"), [(True, 1), (False, 0)], ids=["identity", "pose"])
def test_only_likeness_that_lasts_from_one_tracklet_to_the_next_counts(lasts, persistence):
    visits, rng = Visits(), np.random.default_rng(0)
    looks = rng.standard_normal((4, 10, 64))[0 if lasts else visits.visit, visits.who]
    fitted = visits.fit(looks + rng.standard_normal(looks.shape))
    checked = fitted.checked(visits.successor, successors(visits.who.astype(np.int32)))
    assert checked.calibration.persistence == pytest.approx(persistence, abs=0.15)
    assert visits.ratios(checked)[0].min() > -1
    assert lasts or visits.ratios(fitted)[0].min() < -2


def test_tracklets_that_are_not_yet_linked_leave_the_calibration_as_it_is():
    visits = Visits()
    fitted = visits.fit(visits.vectors())
    assert fitted.checked(visits.successor, visits.successor).calibration == fitted.calibration


def test_lookalikes_are_the_returns_within_the_window():
    visits = Visits()
    appearance = visits.fit(visits.vectors())
    tails, heads, same = visits.returns()
    is_next = same & (visits.visit[heads] - visits.visit[tails] == 1)
    found = appearance.lookalikes(visits.successor, visits.tails, visits.heads[::-1], 4, 1)
    assert sorted(zip(*found, strict=True)) == sorted(zip(tails[is_next], heads[is_next], strict=True))


def test_a_return_is_offered_only_if_it_is_likelier_than_not():
    visits = Visits()
    appearance, group = visits.fit(visits.vectors(noise=3)), np.zeros(len(visits.scene), int)
    probability = appearance.returns(visits.successor, visits.tails, visits.heads, group, 60)[2]
    assert 0.5 < probability.min() < 0.7


def test_nothing_to_compare():
    visits, none = Visits(), np.zeros(0, np.int32)
    appearance = visits.fit(visits.vectors())
    assert appearance.compare(visits.successor, none, none).shape == (0, len(FEATURES))
    assert len(appearance.lookalikes(visits.successor, visits.tails, none, 60, 3)[0]) == 0


def test_a_long_video_is_fitted_from_a_sample():
    visits = Visits(objects=40, visits=30)
    same, other = visits.ratios(visits.fit(visits.vectors(32)))
    assert (same > 0).mean() > 0.99 and (other < 0).mean() > 0.9
