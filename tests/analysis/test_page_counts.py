from tracklace.analysis.report.counts import count_figures
from tracklace.frames import Frames

LINES = {"west": [[202, 100], [202, 300]], "east": [[402, 100], [402, 300]]}


def test_the_page_has_a_matrix_of_trips_and_a_series_for_each_count(ask, walk):
    through = walk((100, 200), (500, 200))
    settings = {"lines": LINES, "bin_seconds": 60, "start_times": {"s": "2025-05-01 07:59:55"}}
    figures = count_figures(ask(through, through, through[:40], labels=["car", "bus", "car"], **settings), 1)
    assert figures["matrices"] == {"lines": (["east", "west"], [("east", [0, 0], 0), ("west", [2, 0], 1)])}
    shown = {each.title: [(row["start"], row["counts"]) for row in each.rows] for each in figures["series"]}
    assert shown["Line west, rightward"] == [("07:59", [1, 2]), ("08:00", [0, 0])]
    assert shown["Line east, rightward"] == [("07:59", [0, 0]), ("08:00", [1, 1])]
    assert shown["From west to east"] == [("07:59", [1, 1]), ("08:00", [0, 0])]
    assert len(shown) == 5


def test_a_batch_shares_the_rows_and_says_how_many_are_left_out(ask, walk):
    tables = ask(walk((100, 200), (150, 200)), frames=Frames.regular(1500, 10), lines=LINES, bin_seconds=1)
    figures = count_figures(tables, sequences=100)
    assert ([len(each.rows) for each in figures["series"]], figures["hidden_bins"]) == ([150, 50], 400)
    assert figures["series"][0].rows[61]["start"] == "0:01:01"
