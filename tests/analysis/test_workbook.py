from datetime import datetime

import openpyxl
import pytest

from tracklace.analysis.workbook import write_workbook
from tracklace.settings.report import Shapes

GATE = [[502, 100], [502, 300]]


@pytest.fixture
def workbook(ask, walk, tmp_path):
    """Objects of these classes cross a line after 2.04 s, in a recording of 4.1 s."""

    def read_back(labels, line="gate", failures=None, **settings):
        lines = {line: GATE}
        tables = ask(*[walk((400, 200), (600, 200))] * len(labels), labels=labels, lines=lines, **settings)
        shapes = Shapes(lines=lines, reference_points=settings.get("reference_points", ()))
        write_workbook(tmp_path / "a.xlsx", tables, {"s": shapes}, failures or {})
        return openpyxl.load_workbook(tmp_path / "a.xlsx")

    return read_back


def test_bins_have_real_dates_and_numbers_and_partial_ones_stand_out(workbook):
    bins = workbook(["car", "bus", "car"], bin_seconds=3, start_times={"s": "2025-05-01 07:00"})[
        "Lines by time"
    ]
    head, whole, partial, *_ = (row[3:] for row in bins.values)
    assert head == ("Start (s)", "End (s)", "Start", "Observed seconds", "Partial bin", "Total", "bus", "car")
    assert whole == (0, 3, datetime(2025, 5, 1, 7), 3, False, 3, 1, 2)
    assert partial == (3, 6, datetime(2025, 5, 1, 7, 0, 3), 1.1, True, 0, 0, 0)
    assert [bins[cell].fill.fill_type for cell in ("I2", "I3")] == [None, "solid"]


@pytest.mark.parametrize(
    "name", ["=1+1", "+1", "-1", "@SUM(A1)", "{=A1}", "007", "mailto:a", "<r>&</r>", "Total", "label"]
)
def test_names_stay_text(workbook, name):
    book = workbook([name], line=name, failures={name: name})
    totals = book["Line totals"]
    assert [totals[cell].value for cell in ("E1", "A2", "B3", "D3", "E3")] == [name, name, name, 1, 1]
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_a_long_table_continues_on_further_sheets(workbook, monkeypatch):
    monkeypatch.setattr("tracklace.analysis.workbook.MAX_ROWS", 3)
    book = workbook(["car"] * 5, failures={"t": "/home/jo/t.mp4: is cut off"})
    tracks = [[row[3] for row in book[title].values] for title in ("Crossings", "Crossings 2")]
    assert tracks == [["Track", None, 1, 2], ["Track", 3, 4, 5]]
    assert book["Crossings"]["B2"].value == "REFUSED: t.mp4: is cut off"
    assert "Crossings 3" not in book


def test_slow_speeds_show_their_digits(workbook):
    square = [{"pixel": [1000 * x, 600 * y], "metres": [0.1 * x, 0.06 * y]} for x in (0, 1) for y in (0, 1)]
    mean = workbook(["larva"], reference_points=square, speed_unit="m/s")["Speeds"]["G2"]
    assert (mean.value, mean.number_format) == (pytest.approx(0.005), "0.0000")


def test_the_shapes_sheet_has_all_that_the_answers_rest_on(workbook):
    square = [{"pixel": [1000 * x, 600 * y], "metres": [5 * x, 3 * y]} for x in (0, 1) for y in (0, 1)]
    _, gate, *_, corner = workbook(["car"], reference_points=square)["Shapes"].values
    assert gate == ("s", "line", "gate", "[502, 100], [502, 300]", "bottom")
    assert corner == ("s", "reference point", "[5.0, 3.0] m", "[1000, 600]", "bottom")
