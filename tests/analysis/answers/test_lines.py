import numpy as np
import pytest

GATE = {"gate": [[500, 100], [500, 300]]}


def directions(tables):
    return tables["crossings"]["direction"].tolist()


def test_a_crossing_has_its_frame_and_interpolated_time(ask, walk):
    crossing = ask(walk((402, 200), (602, 200)), lines=GATE)["crossings"].squeeze()
    assert (crossing["line"], crossing["direction"], crossing["frame"]) == ("gate", "rightward", 20)
    assert crossing["time"] == pytest.approx(1.96)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("line", "start", "end", "there", "back"),
    [
        ([[500, 100], [500, 300]], (400, 200), (600, 200), "rightward", "leftward"),
        ([[450, 300], [550, 100]], (400, 200), (600, 200), "rightward", "leftward"),
        ([[400, 200], [600, 200]], (500, 100), (500, 300), "downward", "upward"),
        ([[400, 250], [600, 150]], (500, 100), (500, 300), "downward", "upward"),
    ],
)
def test_direction_is_as_seen_whichever_end_comes_first(ask, walk, order, line, start, end, there, back):
    assert directions(ask(walk(start, end, start), lines={"gate": line[::order]})) == [there, back]


def test_jitter_on_the_line_counts_once(ask, walk, stand):
    path = np.concatenate([walk((400, 200), (500, 200)), stand((500, 200)), walk((500, 200), (600, 200))])
    assert directions(ask(path, lines=GATE)) == ["rightward"]


def test_jitter_alone_or_before_turning_back_does_not_count(ask, walk, stand):
    turning = np.concatenate([walk((400, 200), (500, 200)), stand((500, 200)), walk((500, 200), (400, 200))])
    standing = np.concatenate([[(497, 200)], stand((500, 200)), [(503, 200)]])
    assert directions(ask(turning, standing, lines=GATE)) == []


def test_going_round_an_end_does_not_count(ask, walk):
    assert directions(ask(walk((400, 305), (600, 305)), walk((400, 95), (600, 95)), lines=GATE)) == []
    laps = walk(*[(400, 200), (600, 200), (600, 400), (400, 400)] * 2)
    assert directions(ask(laps, lines=GATE)) == ["rightward", "rightward"]


def test_a_track_may_begin_or_end_right_beside_the_line(ask, walk):
    tables = ask(walk((497, 200), (600, 200)), walk((600, 200), (497, 200)), lines=GATE)
    assert directions(tables) == ["rightward", "leftward"]


@pytest.mark.parametrize(("missing_frames", "expected"), [(20, ["rightward"]), (200, [])])
def test_only_a_short_absence_is_taken_for_a_straight_walk(ask, walk, missing_frames, expected):
    gap = np.full((missing_frames, 2), np.nan)
    path = np.concatenate([walk((300, 200), (400, 200)), gap, walk((600, 200), (700, 200))])
    assert directions(ask(path, lines=GATE)) == expected


def test_counts_list_every_direction_and_class(ask, walk):
    right, left = walk((400, 200), (600, 200)), walk((600, 200), (400, 200))
    counts = ask(right, right, left, labels=["car", "car", "bus"], lines=GATE)["line_counts"]
    assert counts.set_index(["direction", "label"])["crossings"].to_dict() == {
        ("rightward", "bus"): 0,
        ("rightward", "car"): 2,
        ("leftward", "bus"): 1,
        ("leftward", "car"): 0,
    }


def test_the_anchor_chooses_the_point_that_crosses(ask, walk):
    feet_only, lines = walk((500, 100), (500, 215)), {"kerb": [[400, 200], [600, 200]]}
    assert directions(ask(feet_only, lines=lines)) == ["downward"]
    assert directions(ask(feet_only, lines=lines, anchor="center")) == []
