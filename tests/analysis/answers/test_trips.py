import numpy as np
import pytest

LINES = {name: [[x, 100], [x, 300]] for name, x in [("west", 202), ("middle", 402), ("east", 602)]}
ZONES = {name: [[x, 100], [x + 100, 100], [x + 100, 300], [x, 300]] for name, x in [("a", 98), ("b", 598)]}


def counted(tables, between):
    counts = tables["trip_counts"].fillna({"destination": "-"}).query("between == @between")
    return counts.set_index(["origin", "destination", "label"])["trips"].to_dict()


def test_each_track_goes_from_its_first_line_to_its_last(ask, walk):
    through, back = walk((100, 200), (700, 200)), walk((700, 200), (300, 200))
    u_turn, lost, never = walk((100, 200), (300, 200), (100, 200)), through[:40], through[:10]
    labels = ["car", "bus", "car", "car", "car", "car", "car"]
    tables = ask(through, through, through, back, u_turn, lost, never, labels=labels, lines=LINES)
    assert counted(tables, "lines") == {
        ("west", "east", "car"): 2,
        ("west", "east", "bus"): 1,
        ("east", "middle", "car"): 1,
        ("west", "west", "car"): 1,
        ("west", "-", "car"): 1,
    }
    first = tables["trips"].query("track_id == 1").squeeze()
    assert (first["start_time"], first["travel_seconds"]) == pytest.approx((2.04, 8))
    assert tables["trip_bins"]["trips"].tolist() == tables["trip_counts"]["trips"].tolist()


def test_a_trip_between_zones_begins_on_leaving_and_ignores_lines(ask, walk):
    tables = ask(walk((100, 200), (800, 200)), zones=ZONES, lines=LINES, bin_seconds=1)
    assert counted(tables, "zones") == {("a", "b", "person"): 1}
    trip = tables["trips"].query("between == 'zones'").squeeze()
    assert (trip["start_time"], trip["travel_seconds"]) == pytest.approx((1.9, 8.1))
    assert tables["trip_bins"].query("between == 'zones' and trips > 0")["start_time"].tolist() == [1]
    assert tables["zone_bins"].query("visits > 0")[["zone", "start_time"]].to_numpy().tolist() == [
        ["a", 0],
        ["b", 10],
    ]


def test_one_line_and_one_zone_make_no_trips(ask, walk):
    assert ask(walk((100, 200), (800, 200)), zones={"a": ZONES["a"]}, lines={"w": LINES["west"]})[
        "trips"
    ].empty


def test_an_absence_within_a_zone_is_no_trip(ask, walk):
    resting = np.full((200, 2), [150.0, 200.0])
    resting[50:150] = np.nan  # for 10 s
    resting[:50, 1] = 150
    leaving = np.concatenate([resting, walk((150, 200), (650, 200))])
    tables = ask(resting, leaving, zones=ZONES)
    assert counted(tables, "zones") == {("a", "-", "person"): 1, ("a", "b", "person"): 1}
    assert tables["trips"]["travel_seconds"].max() == pytest.approx(8, abs=0.2)
