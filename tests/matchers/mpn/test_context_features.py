"""One object moves 10 px a frame, which is one box a second, and is hidden on frames 10 to 13."""

import numpy as np
import pytest

from tracklace.matchers.mpn.census import take_census
from tracklace.matchers.mpn.chains import tracklets_of
from tracklace.matchers.mpn.context_features import describe_context
from tracklace.matchers.mpn.node_features import HEAD, TAIL
from tracklace.matchers.mpn.occlusions import clear_rows, overlap_with_gaps

BEFORE = {frame: 50 + 10 * frame for frame in range(10)}
AFTER = {frame: 50 + 10 * frame for frame in range(14, 24)}


def described(state, rows):
    """The first chain's node, and the edge from it to the second."""
    tracklets = tracklets_of(state.chains)
    source, target = (tracklets.of_box[chain[:1]].astype(np.int64) for chain in rows[:2])
    nodes, [edge] = describe_context(state.detections, state.chains, tracklets, source, target)
    return nodes[source[0]], edge


def test_steady_motion_leaves_no_residual_at_any_stretch(linked):
    node, edge = described(*linked(BEFORE, AFTER))
    assert node["past_speed"][TAIL, :3] == pytest.approx(1 / 2)
    assert edge["past_shift"][3, 0] == pytest.approx(2.1, abs=0.11)  # frames 0 to 2, and 21 to 23
    assert edge["past_residual"] == pytest.approx(0, abs=1e-5)


def test_a_jump_shows_at_every_stretch(linked):
    _, edge = described(*linked(BEFORE, {frame: left + 30 for frame, left in AFTER.items()}))
    assert edge["past_residual"][:, :3, 0] == pytest.approx(0.3, abs=1e-5)


@pytest.mark.parametrize(("step", "residual"), [(10, 0), (0, 0.5)])
def test_a_link_is_compared_with_its_neighbours_motion(linked, step, residual):
    _, edge = described(*linked(BEFORE, AFTER, {frame: 200 + step * frame for frame in range(24)}))
    assert edge["neighbour_seen"].tolist() == [1, 1]
    assert edge["neighbour_residual"][[TAIL, HEAD], 0] == pytest.approx([residual, -residual])


def test_a_neighbour_that_ends_within_the_gap_says_nothing(linked):
    _, edge = described(*linked(BEFORE, AFTER, dict.fromkeys(range(12), 200)))
    assert not edge["neighbour_seen"].any()


def test_the_census_has_room_for_the_hidden_object(linked):
    state, rows = linked(BEFORE, AFTER, dict.fromkeys(range(24), 1500))
    census = take_census(state.detections, state.chains)
    assert census.vacancies[:24].tolist() == [0] * 10 + [1] * 4 + [0] * 10
    assert census.summary[0] == pytest.approx(20 / 24)
    assert described(state, rows)[1]["gap_vacancies"] == pytest.approx(1 / 3)


def test_a_box_that_hides_another_object_is_not_clear(linked):
    state, (_, standing) = linked(BEFORE | AFTER, dict.fromkeys(range(24), 165))
    overlap = np.maximum(state.detections.overlap, overlap_with_gaps(state.detections, state.chains)[0])
    assert not state.detections.overlap[standing[10:14]].any()
    assert overlap[standing[10:14]] == pytest.approx([85 / 115, 95 / 105, 95 / 105, 85 / 115])
    detections = state.detections._replace(overlap=overlap)
    [clear] = clear_rows(detections, standing[12:13], state.chains.predecessor)
    assert clear == standing[4]  # where the two share a quarter of a box, for an IoU of 1/7
