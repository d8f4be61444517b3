"""The settings, commands and queries in docs/answers.md, run as they stand there."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.tables import SCHEMAS
from tracklace_stages.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "answers.md").read_text(encoding="utf-8")


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def walker(start, end):
    """Four seconds of detections at 10 frames a second."""
    x, y = np.linspace(start, end, 41).T
    return pd.DataFrame({"frame": range(41), "left": x - 20, "top": y - 80, "width": 40, "height": 80})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    # In the street, each walks half of the 12 metres between two reference points.
    sequences = {
        "street": [walker((220, 140), (420, 140)), walker((470, 350), (170, 350))],
        "yard": [walker((300, 200), (300, 350))],
    }
    for name, walkers in sequences.items():
        pd.concat(walkers).assign(score=0.9, label="person").to_csv(folder / f"{name}.csv", index=False)
    (folder / "params.yaml").write_text(snippets("yaml")[0])
    with chdir(folder):
        options = "--fps 10 --matcher kalman --params params.yaml --out outputs"
        assert main(["track", "street.csv", "yard.csv", *options.split()]) == 0
    return folder


def test_the_queries_give_the_right_answers(project):
    found = {}
    with chdir(project):
        for snippet in snippets("python"):
            exec(snippet, found)
    assert found["speeds"].to_dict() == pytest.approx({"street": 1.5, "yard": np.nan}, rel=0.02, nan_ok=True)
    assert found["busiest"].to_dict() == {"street": 2, "yard": 1}
    assert found["flows"][["sequence", "line", "direction", "minute", "crossings"]].to_numpy().tolist() == [
        ["street", "gate", "leftward", 0, 1],
        ["street", "gate", "rightward", 0, 1],
        ["yard", "kerb", "downward", 0, 1],
    ]
    assert len(found["links"]) == 2 * 40


def test_the_command_counts_at_a_line(project, tmp_path):
    shutil.copytree(project / "outputs", tmp_path / "outputs")
    with chdir(tmp_path):
        assert main(shlex.split(snippets("sh")[0])[1:]) == 0
    counts = pd.read_parquet(tmp_path / "outputs/report/line_counts")
    assert counts.groupby(["sequence", "line"])["crossings"].sum().to_dict() == {
        ("street", "gate"): 2,
        ("yard", "kerb"): 1,
    }


def test_every_column_is_listed():
    for name, schema in SCHEMAS.items():
        (row,) = re.findall(rf"^\| `{name}` \|.*", PAGE, re.MULTILINE)
        assert re.findall(r"`(\w+)`", row) == [name, *schema.names[1:]]
