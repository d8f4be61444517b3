import numpy as np
import pytest

from tracklace.detections.scale import scaled
from tracklace.frames import Frames
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.matchers.mpn.tracklet_graph import build_tracklet_graph
from tracklace.scene import Scene
from tracklace.schema import DETECTIONS
from tracklace.settings.graph import GraphSettings
from tracklace.training.labelled import FALSE_BOX
from tracklace.training.recipes.linker_samples import OVERSHOOT_WEIGHT, model_labelled_targets, targets


@pytest.mark.parametrize(
    ("fps", "max_gap_seconds", "expected"),
    [
        (25, 5, [0.1, 1.2, 3, 5]),
        (25, 1, [0.1, 1, 1, 1]),
        (5, 5, [0.5, 1.2, 3, 5]),
        (0.01, None, [0.5, 1.2, 3, 5]),  # matched as if at 5 fps
        (240, None, [2.5 / 60, 1.2, 3, 20]),  # and at 60, so that five true seconds are twenty
    ],
)
def test_the_longest_skip_of_each_round(fps, max_gap_seconds, expected):
    scene = scaled(Scene.assemble("empty", Frames.regular(100, fps), DETECTIONS.empty_table().to_pandas()))
    settings = GraphSettings(max_gap_seconds=max_gap_seconds)
    assert [each.gate(scene, settings).seconds for each in ROUNDS] == pytest.approx([*expected, expected[-1]])


def test_only_the_next_tracklet_of_an_object_is_a_target(linked):
    """Tracklets 0, 1 and 3 show one object, and 2 is clutter."""
    spans = {range(5): 100, range(6, 11): 100, range(7, 12): 250, range(12, 17): 100}
    state, rows = linked(*(dict.fromkeys(frames, left) for frames, left in spans.items()))
    identity = np.full(len(state.nodes), 7)
    identity[rows[2]] = FALSE_BOX
    pairs = [(0, 1), (1, 3), (0, 3), (0, 2)]
    given = np.array([rows[a][-1] for a, _ in pairs]), np.array([rows[b][0] for _, b in pairs])
    real, _, link, weight = targets(build_tracklet_graph(state, ROUNDS[1], given), identity)
    assert real.tolist() == [1, 1, 0, 1]
    assert link.tolist() == [1, 1, 0, 0]
    assert weight == pytest.approx((0.3 + 2 * 5 / 15) * np.array([1, 1, OVERSHOOT_WEIGHT, 1]))


def test_the_linker_keeps_its_opinion_of_a_link_between_open_ended_tracks_unless_they_coexist(linked):
    """Objects 0, 1 and 2 are open-ended. Object 2 was seen while 0 was, and 3 surely begins where it does."""
    spans = [(range(5), 100), (range(7, 12), 100), (range(8, 13), 250), (range(9, 14), 400)]
    state, rows = linked(*(dict.fromkeys(frames, left) for frames, left in spans))
    identity = np.zeros(len(state.nodes), np.int64)
    for number, own in enumerate(rows):
        identity[own] = number
    given = np.full(3, rows[0][-1]), np.array([own[0] for own in rows[1:]])
    open_spans = np.array([[0, 7, 4, np.nan, np.nan], [4, 11, 12, np.nan, np.nan]])
    tracklet_graph, real = build_tracklet_graph(state, ROUNDS[1], given), np.full(4, 0.6)
    wanted = model_labelled_targets(tracklet_graph, identity, open_spans, real, np.full(3, 0.4))
    assert wanted.link.tolist() == [0.4, 0, 0]
    assert wanted.real.tolist() == [0.6] * 4
    assert wanted.edge_weight.all()
