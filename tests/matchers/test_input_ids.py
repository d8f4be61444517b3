import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.frames import Frames
from tracklace.graph import Graph
from tracklace.matchers.input_ids import with_input_ids
from tracklace.scene import Scene

BOXES = pd.DataFrame({"frame": [0, 0, 1, 1], "left": [0, 30, 10, 20], "top": 0, "width": 40, "height": 90})


def odds(ids):
    """Of the edges from each box of one frame to each of the next, which were all even."""
    table = BOXES.assign(score=0.9, label="a", detection_id=[7, 5, 3, 1], tracker_id=ids)
    scene = Scene.assemble("s", Frames.regular(2, 25), table[::-1])
    graph = Graph.scored(np.ones(4), np.array([0, 0, 1, 1]), np.array([2, 3, 2, 3]), np.full(4, 0.5))
    probability = with_input_ids(scene, graph, "tracker_id").edge_probability
    return pytest.approx(probability / (1 - probability), rel=1e-5)


def test_equal_ids_speak_for_an_edge_and_others_against():
    assert odds(["a", "b", "b", "a"]) == [0.5, 3, 3, 0.5]


def test_a_track_that_the_other_tracker_lost_says_nothing():
    assert odds([1, 2, 1, 3]) == [3, 0.5, 0.5, 1]


@pytest.mark.parametrize("none", [-1, None, ""])
def test_a_box_without_an_id_says_nothing(none):
    assert odds([1, none, 1, none]) == [3, 1, 1, 1]


def test_the_ids_reach_the_tracks_and_a_missing_column_is_refused():
    settings = {"classify": {"id_column": "track_id"}}
    walk = pd.DataFrame({"frame": range(20), "left": range(20), "top": 0, "width": 40, "height": 90})
    plain = tracklace.track(walk.assign(track_id=4), 25)["link_probability"]
    informed = tracklace.track(walk.assign(track_id=4), 25, settings=settings)["link_probability"]
    assert (informed > plain)[1:].all()
    with pytest.raises(tracklace.InputError, match="have no track_id; their other columns are: who"):
        tracklace.track(walk.assign(who=4), 25, settings=settings)
