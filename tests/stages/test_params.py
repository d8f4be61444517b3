from pathlib import Path

import pytest

from tracklace import InputError
from tracklace_stages.params import load_settings, parse_assignment


def test_set_overrides_the_file_and_reads_yaml():
    Path("params.yaml").write_bytes(
        "\ufeffsolve:\r\n  smooth: false\r\n  entry_cost: 2\r\nembed:\r\n".encode()
    )
    changes = ["solve.entry_cost=1e-1", "detect.classes=car, 2", "report.lines.gate=[[0, 0], [0, 9]]"]
    settings = load_settings(Path("params.yaml"), map(parse_assignment, changes))

    assert (settings.solve.smooth, settings.solve.entry_cost) == (False, 0.1)
    assert settings.detect.classes == ("car", "2")
    assert settings.report.lines == {"gate": ((0, 0), (0, 9))}


@pytest.mark.parametrize("name", ["0001", "20240105_1200", "2024-01-05", "1.10", "1e3", "true"])
def test_names_that_look_like_values_stay_as_typed(name):
    Path("params.yaml").write_text(
        f"report:\n  sequences:\n    {name}:\n      lines:\n        {name}: [[0, 0], [0, 9]]"
    )
    sequences = load_settings(Path("params.yaml"), []).report.sequences
    assert {key: list(shapes.lines) for key, shapes in sequences.items()} == {name: [name]}


def test_a_file_name_is_not_read_as_yaml():
    Path("#1: [a].csv").touch()
    settings = load_settings(None, [parse_assignment("solve.corrections=#1: [a].csv")])
    assert settings.solve.corrections == str(Path("#1: [a].csv").resolve())


def test_a_folder_named_like_a_keyword_does_not_capture_it():
    Path("background").mkdir()
    assert load_settings(None, [("detect.detector", "background")]).detect.detector == "background"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solve:\n\tsmooth: false", "params.yaml, line 2"),
        ("solve: {smooth: true}\nsolve: {entry_cost: 1}", "line 2.*duplicate"),
        ("solve: {smoth: false}", "params.yaml: solve: unknown setting 'smoth'"),
        ("- solve", "params.yaml: .*expected keys"),
    ],
)
def test_a_bad_file_is_named_with_the_place(text, message):
    Path("params.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(Path("params.yaml"), [])
