import numpy as np

from tracklace.matchers.mpn.chains import tracklets_of
from tracklace.matchers.mpn.splitting import links_to_split

RIGHTWARD = {frame: 100 + 20 * frame for frame in range(21)}
LEFTWARD = {frame: 501 - 20 * frame for frame in range(21)}  # they meet on frame 10


def split_rows(state):
    return np.flatnonzero(links_to_split(state.detections, state.chains, None)).tolist()


def test_sure_links_are_not_split_even_at_a_crossing(linked):
    assert split_rows(linked(RIGHTWARD, LEFTWARD)[0]) == []


def test_both_chains_are_split_once_at_the_weakest_link_of_a_crossing(linked):
    state, (first, second) = linked(RIGHTWARD, LEFTWARD)
    state.chains.probability[first[9:12]] = 0.9, 0.6, 0.8
    assert split_rows(state) == sorted([first[10], second[10]])


def test_a_chain_is_split_where_another_ends_on_it(linked):
    state, (first, _) = linked(RIGHTWARD, {frame: LEFTWARD[frame] for frame in range(11)})
    assert split_rows(state) == [first[10]]


def test_a_split_link_parts_a_chain_into_two_tracklets(linked):
    state, [rows] = linked(RIGHTWARD)
    state.chains.settled[rows[4]] = False
    assert tracklets_of(state.chains).length.tolist() == [5, 16]
