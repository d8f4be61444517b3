import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.solver.corrections import UnmetRowError


@pytest.mark.parametrize("link", ["link a9 b20", "link a2 b27", "link b27 a2"])
def test_a_link_joins_whole_tracks_without_an_edge(sketch, link):
    sketch.track("a", range(10), 0)
    sketch.track("b", range(20, 30), 300)
    sketch.track("c", range(30), 100)
    assert sketch.solve(link) == [sketch.run("a", 0, 10) + sketch.run("b", 20, 30), sketch.run("c", 0, 30)]
    assert sketch.link_probability["b20"] == 1


def test_a_link_undoes_a_swap_where_the_tracks_cross(sketch):
    sketch.track("a", range(40), 0, speed=5)
    sketch.track("b", range(40), 195, speed=-5)
    del sketch.edges["a19", "a20"], sketch.edges["b19", "b20"]
    sketch.edges |= {("a19", "b20"): 0.8, ("b19", "a20"): 0.8}
    assert sketch.solve()[0] == sketch.run("a", 0, 20) + sketch.run("b", 20, 40)
    assert sketch.solve("link a3 a35") == [sketch.run("a", 0, 40), sketch.run("b", 0, 40)]


def test_a_link_between_tracks_that_overlap_a_little_leaves_no_hole(sketch):
    sketch.track("a", range(22), 0)
    sketch.track("b", range(20, 40), 1)
    joined = max(sketch.solve("link a3 b35"), key=len)
    assert [int(box[1:]) for box in joined] == list(range(40))


def test_a_box_that_was_set_aside_fills_a_gap_or_replaces_its_double(sketch):
    sketch.track("a", [0, 1, 2, 4, 5, 6], 0)
    sketch.track("x", [3], 1)
    sketch.track("y", [5], 1)
    sketch.set_aside = {"x3", "y5"}
    assert sketch.solve("link a0 x3", "link y5 a6") == [["a0", "a1", "a2", "x3", "a4", "y5", "a6"]]


def test_a_forbidden_link_gives_way_to_the_runner_up_and_not_to_a_detour(sketch):
    sketch.track("a", range(10), 0)
    sketch.track("b", range(5, 10), 5)
    sketch.edges |= {("a4", "a6"): 0.99, ("a3", "a5"): 0.99, ("a4", "b5"): 0.6}
    assert sketch.solve("forbid a4 a5") == [
        sketch.run("a", 0, 5) + sketch.run("b", 5, 10),
        sketch.run("a", 5, 10),
    ]
    assert sketch.link_probability["b5"] == pytest.approx(0.6)


def test_distant_forbidden_boxes_part_at_the_weakest_link(sketch):
    sketch.track("a", range(30), 0)
    sketch.edges["a11", "a12"] = 0.7
    assert sketch.solve("forbid a2 a25") == [sketch.run("a", 0, 12), sketch.run("a", 12, 30)]


def test_a_stray_box_is_taken_out_of_a_track(sketch):
    sketch.track("a", range(5), 0)
    assert sketch.solve("forbid a1 a2", "link a1 a3") == [["a0", "a1", "a3", "a4"], ["a2"]]


def test_corrections_that_already_hold_change_nothing(sketch):
    sketch.track("a", range(30), 0)
    sketch.track("b", range(30), 100)
    assert sketch.solve("link a2 a20", "forbid a4 b9") == sketch.solve()


def test_a_row_acts_on_the_tracks_that_the_rows_before_it_left(sketch):
    sketch.track("a", range(20), 0)
    assert sketch.solve("forbid a9 a10", "delete a15 a15") == [sketch.run("a", 0, 10)]
    assert sketch.solve("delete a15 a15", "forbid a9 a10") == []


def test_a_deletion_reaches_from_one_box_to_the_other_and_can_be_taken_back(sketch):
    sketch.track("a", range(20), 0)
    assert sketch.solve("link a2 a12", "delete a10 a19", head_count=1) == [sketch.run("a", 0, 10)]
    assert sketch.solve("delete a0 a19", "keep a7 a7") == [sketch.run("a", 0, 20)]


def test_a_deletion_reaches_both_ends_of_a_track_that_has_come_apart(sketch):
    sketch.track("a", range(10), 0)
    sketch.track("b", range(15, 25), 0)
    assert sketch.solve("delete a0 b20") == [sketch.run("b", 21, 25)]


def test_a_dropped_track_is_kept_whole_across_its_gaps(sketch):
    sketch.track("a", range(20), 0)
    sketch.track("x", [3, 4, 8, 9], 100)
    sketch.track("y", range(5), 200)
    sketch.set_aside = {"x3", "x4", "x8", "x9", *sketch.run("y", 0, 5)}
    assert sketch.solve("keep x4 x4") == [sketch.run("a", 0, 20), ["x3", "x4", "x8", "x9"]]


@pytest.mark.parametrize("head_count", [None, 4])
def test_random_corrections_hold_or_are_refused(random_sketch, head_count):
    obeyed = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        sketch = random_sketch(rng)
        boxes = rng.choice(list(sketch.boxes), 10, replace=False)
        rows = [(rng.choice(["link", "forbid"]), *rng.choice(boxes, 2, replace=False)) for _ in range(5)]
        try:
            tracks = sketch.solve(*map(" ".join, rows), head_count=head_count)
        except InputError:
            continue
        obeyed += 1
        assert len(tracks) <= (head_count or np.inf)
        for action, a, b in rows:
            assert any(a in track and b in track for track in tracks) == (action == "link"), seed
    assert obeyed > 60


@pytest.mark.parametrize("row", ["delete a2 b8", "delete a2 b25", "delete b2 a8", "keep a2 b8"])
def test_a_stretch_across_tracks_that_run_side_by_side_is_refused(sketch, row):
    sketch.track("a", range(20), 0)
    sketch.track("b", range(30), 100)
    with pytest.raises(UnmetRowError, match=r"^\S+, line 3: detections \d+ and \d+ .* side by side"):
        sketch.solve("forbid a0 b1", row)


def test_a_stretch_may_cross_a_handover_or_an_earlier_deletion(sketch):
    sketch.track("a", range(12), 0)
    sketch.track("b", range(10, 20), 100)
    assert sketch.solve("delete a5 b15") == [sketch.run("a", 0, 5), sketch.run("b", 16, 20)]
    assert sketch.solve("delete a4 a8", "keep a2 a6")[0] == sketch.run("a", 0, 7) + sketch.run("a", 9, 12)


@pytest.mark.parametrize("ends", ["a4 a8", "a0 a3", "a8 a11"])
def test_keep_undoes_the_deletion_of_a_stretch(sketch, ends):
    sketch.track("a", range(12), 0)
    assert sketch.solve(f"delete {ends}", f"keep {ends}") == [sketch.run("a", 0, 12)]
    assert len(sketch.solve("forbid a3 a4", f"delete {ends}", f"keep {ends}")) == 2
