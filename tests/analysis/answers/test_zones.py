import numpy as np
import pytest

from tracklace.frames import Frames

SQUARE = {"square": [[400, 100], [600, 100], [600, 300], [400, 300]]}


def test_dwell_is_the_time_between_crossing_the_outline(ask, walk):
    visit = ask(walk((302, 200), (702, 200)), zones=SQUARE)["visits"].squeeze()
    assert (visit["zone"], visit["first_frame"], visit["last_frame"]) == ("square", 20, 59)
    assert visit["dwell_seconds"] == pytest.approx(4.0)


def test_a_concave_zone_is_left_and_entered_again(ask, walk):
    u = [[400, 100], [450, 100], [450, 250], [550, 250], [550, 100], [600, 100], [600, 300], [400, 300]]
    tables = ask(walk((302, 200), (702, 200)), zones={"u": [*u, u[0]]})
    assert tables["visits"]["dwell_seconds"].tolist() == pytest.approx([1.0, 1.0])
    assert tables["zone_dwell"].iloc[0].tolist() == pytest.approx(["s", "u", "person", 1, 2, 2.0, 1.0])


def test_hovering_on_the_outline_is_one_visit(ask, stand):
    visits = ask(stand((400, 200)), zones=SQUARE)["visits"]
    assert visits["dwell_seconds"].tolist() == pytest.approx([5.0], abs=1)


def test_a_zone_narrower_than_jitter_is_still_visited(ask, walk):
    strip = {"strip": [[499, 100], [509, 100], [509, 300], [499, 300]]}
    visits = ask(walk((402, 200), (602, 200)), zones=strip)["visits"]
    assert visits["dwell_seconds"].tolist() == pytest.approx([0.2])


def dwelt(ask, before, after, **more):
    """Around 200 frames without a box, beside another track."""
    path = np.concatenate([before, np.full((200, 2), np.nan), after])
    return ask(path, np.full((5, 2), 50), zones=SQUARE, **more)["visits"]["dwell_seconds"].tolist()


def test_a_long_absence_is_not_dwelt(ask, stand, walk):
    assert dwelt(ask, stand((500, 200), 11), stand((550, 200), 21)) == pytest.approx([1, 2])
    to_door = walk((420, 200), (580, 200))
    assert dwelt(ask, to_door, to_door[::-1]) == pytest.approx([3.2, 3.2])


def test_a_parked_object_stays_while_it_is_hidden_but_not_while_the_recording_pauses(ask, stand):
    parked = stand((500, 200), 41)
    cut_short = np.concatenate([parked[:-5], parked[-5:] + np.array([30, 0])])
    assert dwelt(ask, cut_short, parked) == pytest.approx([28.1])
    paused = Frames(np.arange(282) / 10 + 600 * (np.arange(282) > 100), np.ones(282, bool), size=(1000, 600))
    assert dwelt(ask, parked, parked, frames=paused) == pytest.approx([4, 4])


def test_an_unvisited_zone_is_listed(ask, stand):
    dwell = ask(stand((100, 200)), zones=SQUARE)["zone_dwell"].squeeze()
    assert (dwell["visits"], dwell["total_seconds"]) == (0, 0)
    assert np.isnan(dwell["mean_seconds"])
