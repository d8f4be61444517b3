from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Embeddings, Frames
from tracklace.graph.appearance import Appearance
from tracklace.graph.appearance_swaps import undo_swaps
from tracklace.scene import Scene

COUNT, OBJECTS, MEETING = 60, 8, 30


@pytest.fixture(scope="module")
def crossing():
    """Objects 0 and 1 pass each other at `MEETING`, while the others stand apart."""
    frame, who = np.indices((COUNT, OBJECTS)).reshape(2, -1)
    left = np.select([who == 0, who == 1], [6.0 * (frame - MEETING), 6.0 * (MEETING - frame)], 300.0 * who)
    table = pd.DataFrame({"frame": frame, "left": left, "top": who, "width": 20, "height": 40, "score": 0.9})
    scene = Scene.assemble(
        "crossing", Frames.regular(COUNT, 8), table.assign(label="a", detection_id=table.index)
    )
    rng, rows = np.random.default_rng(0), np.argsort(scene.detection_id).reshape(COUNT, OBJECTS)
    vectors = rng.standard_normal((OBJECTS, 32))[who] + rng.standard_normal((len(who), 32))
    scene = replace(scene, embeddings=Embeddings(np.arange(len(who)), vectors.astype(np.float32)))
    truth = np.full(len(scene), -1, np.int32)
    truth[rows[:-1]] = rows[1:]
    return scene, Appearance.fit(scene, truth), truth, rows


def mended(crossing, successor, family=0):
    scene, appearance, _, _ = crossing
    return undo_swaps(scene, appearance, successor, np.zeros(len(scene), np.int32) + family)


def end_of(successor, row):
    while successor[row] >= 0:
        row = successor[row]
    return row


def swapped(crossing, first, second):
    _, _, truth, rows = crossing
    successor = truth.copy()
    successor[rows[MEETING, [first, second]]] = rows[MEETING + 1, [second, first]]
    return successor


def test_right_chains_are_left_alone(crossing):
    np.testing.assert_array_equal(mended(crossing, crossing[2]), crossing[2])


def test_a_swap_is_undone(crossing):
    rows, successor = crossing[3], mended(crossing, swapped(crossing, 0, 1))
    assert [end_of(successor, row) for row in rows[0]] == rows[-1].tolist()


def test_a_chain_that_took_over_from_a_lost_object_gives_it_back(crossing):
    rows, successor = crossing[3], swapped(crossing, 0, 1)
    successor[rows[MEETING - 2 : MEETING + 1, 1]] = -1  # object 1 is lost before they touch
    successor[rows[MEETING + 1 :, 0]] = -1
    successor = mended(crossing, successor)
    assert end_of(successor, rows[0, 1]) == rows[-1, 1]
    heads = successor[successor >= 0]
    assert len(set(heads)) == len(heads)


def test_chains_that_never_touch_or_differ_in_class_are_not_exchanged(crossing):
    apart, close = swapped(crossing, 4, 6), swapped(crossing, 0, 1)
    np.testing.assert_array_equal(mended(crossing, apart), apart)
    np.testing.assert_array_equal(mended(crossing, close, crossing[0].detection_id % OBJECTS), close)


def test_unlinked_boxes_stay_so(crossing):
    assert (mended(crossing, np.full_like(crossing[2], -1)) == -1).all()
