import numpy as np
import pandas as pd
import pytest

import tracklace

FPS, STAY, PERIOD = 5, 10, 70  # frames: seen for two seconds, then away for twelve


def identities(objects, visits, kinds=None, drift=0):
    """The objects on each track, when all return together, each time in other places."""
    rng = np.random.default_rng(0)
    visit, step, place = np.indices((visits, STAY, objects)).reshape(3, -1)
    who = (place + visit) % objects
    table = pd.DataFrame(
        {"frame": PERIOD * visit + step, "left": 100.0 * place, "top": 5.0 * step, "who": who}
    )
    table = table.assign(width=40, height=80, label="a" if kinds is None else np.array(kinds)[who])
    looks = rng.normal(size=(objects, 32))[who if kinds is None else who // 2]
    looks += rng.normal(0, 0.3, looks.shape) + np.outer(drift * table["frame"] / PERIOD, rng.normal(size=32))
    settings = {"graph": {"reidentify_seconds": 86_400}}
    tracks = tracklace.track(table, FPS, embeddings=looks, settings=settings).dropna(subset="detection_id")
    assert len(tracks) == len(table)
    return sorted(sorted(set(each)) for _, each in tracks.groupby("track_id")["who"])


def test_an_object_keeps_its_id_however_often_it_returns():
    assert identities(objects=4, visits=30) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("visits", [2, 10])
def test_a_lone_object_keeps_its_id(visits):
    assert identities(objects=1, visits=visits) == [[0]]


@pytest.mark.parametrize("visits", [2, 8])
def test_objects_keep_their_ids_while_the_light_drifts(visits):
    assert identities(objects=4, visits=visits, drift=5) == [[0], [1], [2], [3]]


@pytest.mark.parametrize("turns", [[0, 1, 2, 3] * 5, [0, 1], [0, 0, 0, 0, 1, 0, 0], [0, 0, 0, 1, 1, 1]])
def test_visitors_that_take_turns_keep_their_ids(turns):
    visit, step = np.indices((len(turns), STAY)).reshape(2, -1)
    who = np.take(turns, visit)
    table = pd.DataFrame({"frame": PERIOD * visit + step, "left": 9.0 * step, "top": 0, "who": who})
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(4, 32))[who] + rng.normal(0, 0.3, (len(table), 32))
    settings = {"graph": {"reidentify_seconds": 3600}}
    tracks = tracklace.track(table.assign(width=40, height=80), FPS, embeddings=looks, settings=settings)
    assert tracks.groupby("track_id")["who"].nunique().tolist() == [1] * len(set(turns))


def test_visitors_that_take_turns_are_known_by_noisy_looks():
    visit, step = np.indices((12, 4 * STAY)).reshape(2, -1)
    table = pd.DataFrame({"frame": 3 * PERIOD * visit + step, "left": 4.0 * step, "top": 0, "who": visit % 3})
    rng = np.random.default_rng(0)
    looks = rng.normal(5, 1, (3, 64))[visit % 3] + rng.normal(0, 1.3, (len(table), 64))
    settings = {"graph": {"reidentify_seconds": 3600}}
    tracks = tracklace.track(table.assign(width=40, height=80), FPS, embeddings=looks, settings=settings)
    assert tracks.groupby("track_id")["who"].nunique().tolist() == [1, 1, 1]


def test_a_twin_of_another_class_is_not_taken_for_it():
    assert identities(objects=6, visits=4, kinds=["cat", "dog"] * 3) == [[who] for who in range(6)]
