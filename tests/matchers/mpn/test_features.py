"""One object moves 10 px a frame, which is one box a second, and is hidden on frames 10 to 13."""

import numpy as np
import pytest

from tracklace.matchers.mpn.census import take_census
from tracklace.matchers.mpn.chains import tracklets_of
from tracklace.matchers.mpn.edge_features import describe_edges
from tracklace.matchers.mpn.end_fits import LONG, describe_ends
from tracklace.matchers.mpn.node_features import HEAD, TAIL, describe_nodes
from tracklace.matchers.mpn.occlusions import stepped_over
from tracklace.matchers.mpn.video_statistics import video_statistics

BEFORE = {frame: 50 + 10 * frame for frame in range(10)}
AFTER = {frame: 50 + 10 * frame for frame in range(14, 24)}


def described(state):
    """The tails, the nodes, and the edge from the first tracklet to the last."""
    detections, chains, tracklets = state.detections, state.chains, tracklets_of(state.chains)
    tails = describe_ends(detections, chains, tracklets.last, backward=True)
    heads = describe_ends(detections, chains, tracklets.first, backward=False)
    statistics = video_statistics(detections, chains, tracklets, 0.1)
    given = (
        detections,
        chains,
        tracklets,
        tails,
        heads,
        statistics,
        take_census(detections, chains, tracklets),
    )
    [edge] = describe_edges(*given, np.array([0]), np.array([len(tails) - 1]))
    return tails, describe_nodes(*given, 1.0), edge


def test_the_end_fit_is_a_ridge_regression(linked):
    tails, _, _ = described(linked(BEFORE, AFTER)[0])
    variance = np.var(np.arange(10) / 10)
    assert tails["velocity"][0, LONG] == pytest.approx([100 * variance / (variance + 0.12**2), 0, 0, 0])


def test_the_fit_at_a_rest_leaves_out_the_dash_before_it(linked):
    state, [rows] = linked({frame: 50 + 100 * min(frame, 4) for frame in range(14)})
    state.detections.scale[:] = np.where(state.detections.frame < 6, 30, 1)
    [tail] = describe_ends(state.detections, state.chains, rows[-1:], backward=True)
    assert tail["seconds"] == pytest.approx(0.7)
    assert not tail["velocity"].any()


def test_an_edge_is_measured_in_box_sizes_and_seconds(linked):
    _, _, edge = described(linked(BEFORE, AFTER)[0])
    assert edge["seconds"] == pytest.approx(0.5)
    assert edge["missed_samples"] == pytest.approx(4 / (4 + 3))
    assert (edge["x"], edge["y"], edge["distance"]) == pytest.approx((0.5, 0, 0.5))
    assert edge["overlap"] == pytest.approx(50 / 150)
    assert edge["predicted_overlap"] > 0.95
    assert edge["width_ratio"] == edge["gap_cover"] == edge["merge"] == 0


def test_a_leftward_edge_is_mirrored(linked):
    mirrored = ({frame: 1900 - left for frame, left in chain.items()} for chain in (BEFORE, AFTER))
    leftward, rightward = described(linked(*mirrored)[0])[2], described(linked(BEFORE, AFTER)[0])[2]
    assert leftward["x"] == rightward["x"] > 0
    np.testing.assert_allclose(leftward["velocities"], rightward["velocities"], atol=1e-5)


def test_a_box_in_front_explains_the_gap(linked):
    occluder = {frame: 50 + 10 * frame for frame in range(10, 14)}
    assert described(linked(BEFORE, occluder, AFTER)[0])[2]["gap_cover"] == pytest.approx(1)


def test_a_node_knows_its_length_and_the_border(linked):
    _, [first, _], _ = described(linked(BEFORE, AFTER)[0])
    assert first["length"] == pytest.approx(2 * 9 / (9 + 4) - 1)
    assert first["border"][[HEAD, TAIL]] == pytest.approx([0.5, 1.4])
    assert first["out_of_time"][HEAD] == 1
    assert first["missed"] == first["clutter"] == 0


def test_the_census_has_room_for_the_hidden_object(linked):
    state, _ = linked(BEFORE, AFTER, dict.fromkeys(range(24), 1500))
    census = take_census(state.detections, state.chains, tracklets_of(state.chains))
    assert census.vacancies[:24] == pytest.approx([0] * 10 + [0.4] * 4 + [0] * 10)
    assert census.summary[:, 0] == pytest.approx(20 / 24)
    assert described(state)[2]["gap_vacancies"] == pytest.approx(0.4)


@pytest.mark.parametrize("later", [0, 12], ids=["nothing", "a crowd"])
def test_the_census_is_blind_to_what_comes_much_later(linked, later):
    def census(*others):
        state, _ = linked(BEFORE, AFTER, dict.fromkeys(range(24), 1500), *others)
        found = take_census(state.detections, state.chains, tracklets_of(state.chains))
        return np.column_stack([found.vacancies, found.summary])[:24]

    crowd = (dict.fromkeys(range(300, 600), 150 * place) for place in range(later))
    np.testing.assert_array_equal(census(*crowd, {9000: 50, 9001: 50}), census())


def test_a_link_steps_over_the_boxes_of_its_class_group_on_its_path(linked):
    state, (_, standing, _) = linked(BEFORE | AFTER, dict.fromkeys(range(24), 165), {11: 1500})
    given = state.detections, state.chains, state.class_group
    assert np.flatnonzero(stepped_over(*given)).tolist() == standing[10:14].tolist()
    state.class_group[standing] = 1
    assert not stepped_over(*given).any()
