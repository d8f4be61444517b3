"""Whatever was done to a folder, its results are those of a clean run on the final inputs and settings."""

import json
import random
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest

STEPS = 14
START = {"detect.fps": 25, "classify.matcher": "flow"}
CHOICES = {
    "detect.fps": [10, 25],
    "camera.motion": ["auto", "fixed"],
    "graph.max_gap_seconds": [0.05, 5],
    "classify.matcher": ["flow", "kalman"],
    "solve.smooth": [True, False],
    "solve.max_fill_seconds": [0, 5],
    "report.lines": [{}, {"gate": [[120, 0], [120, 480]]}],
    "report.zones": [{}, {"porch": [[130, 0], [300, 0], [300, 480], [130, 480]]}],
}
COMMANDS = ["camera", "embed", "graph", "classify", "solve", "evaluate", "report", "export --format mot"]


def options(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")]


@dataclass
class Model:
    """What the user has said of one sequence."""

    settings: dict
    forbidden: list = field(default_factory=list)  # each the top of an object, and the frame to split it at
    given: dict = field(default_factory=dict)  # the split that each corrections file has meant
    is_edited: bool = False  # since its input was last read


class User:
    """Acts on the folder `o` at random, and keeps what each action should mean."""

    def __init__(self, seed, cli, table):
        self.random, self.cli, self.table, self.models = random.Random(seed), cli, table, {}
        self.track(["a", "b"])

    def act(self):
        self.random.choice(
            [self.track, self.detect, self.edit, self.delete, self.correct, self.command, self.command]
        )()

    def changes(self):
        keys = self.random.sample(sorted(CHOICES), self.random.randint(0, 2))
        return {key: self.random.choice(CHOICES[key]) for key in keys}

    def track(self, names=None):
        names, settings = names or [self.random.choice("abc")], START | self.changes()
        for name in names:
            if not Path(f"data/{name}.csv").exists():
                self.table(f"data/{name}.csv", seed=ord(name))
            model = self.models.setdefault(name, Model(settings))
            model.settings, model.is_edited = settings, False
        self.cli("track --out o", *(f"data/{name}.csv" for name in names), *options(settings))

    def detect(self):
        self.cli("detect --out o")
        for line in ("camera", "embed", "graph", "classify", "solve"):
            self.cli(f"{line} --out o")
        for model in self.models.values():
            model.is_edited = False

    def edit(self):
        """Delete an early row, which shifts the ids of all that corrections name."""
        name = self.random.choice(sorted(self.models))
        boxes = pd.read_csv(f"data/{name}.csv")
        boxes.drop(index=self.random.choice(boxes.index[boxes["frame"] < 9])).to_csv(
            f"data/{name}.csv", index=False
        )
        self.models[name].is_edited = True

    def delete(self):
        if name := next(
            (name for name in "bc" if name in self.models and not self.models[name].forbidden), None
        ):
            Path(f"data/{name}.csv").unlink()
            del self.models[name]
            self.detect()

    def correct(self):
        name = self.random.choice(sorted(self.models))
        if any(model.is_edited for model in self.models.values()):
            self.detect()
        split = self.random.choice([30, 180, 330]), self.random.choice([15, 22, 30])
        model, given = self.models[name], corrections(name, [split])
        is_clear = model.given.setdefault(Path("fixes.csv").read_text(), split) == split
        model.forbidden += [split] * is_clear
        self.cli(self.random.choice(["solve", "report"]), "--out", "o", *given, status=0 if is_clear else 2)

    def command(self):
        line = f"{self.random.choice(COMMANDS)} --out o"
        if any(model.is_edited for model in self.models.values()):
            assert "different runs" in self.cli(line, status=2).errors[-1]
            return
        changes = self.changes()
        self.cli(line, *options(changes))
        for model in self.models.values():
            model.settings = model.settings | changes


def corrections(name, splits):
    """The options for a file that splits these objects, by the present row numbers of the input."""
    boxes = pd.read_csv(f"data/{name}.csv").reset_index().set_index(["top", "frame"])["index"]
    rows = [f"{name},{boxes[top, frame - 1]},{boxes[top, frame]},forbid" for top, frame in splits]
    Path("fixes.csv").write_text("\n".join(["sequence,source_id,target_id,action", *rows]))
    return "--set", "solve.corrections=fixes.csv"


def results(folder):
    tables = ["tracks", *(f"report/{name}" for name in ("summary", "crossings", "visits"))]
    archive = zipfile.ZipFile(f"{folder}/mot/submission.zip")
    texts = {table: pd.read_parquet(f"{folder}/{table}").to_csv() for table in tables}
    return texts | {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("seed", [0, 1, 2, 19])
def test_any_history_ends_as_a_clean_run(cli, table, seed):
    user = User(seed, cli, table)
    for _ in range(STEPS):
        user.act()
    if any(model.is_edited for model in user.models.values()):
        user.detect()
    cli("export --out o"), cli("report --out o")

    for name, model in user.models.items():
        given = *options(model.settings), *corrections(name, model.forbidden)
        cli(f"track data/{name}.csv --out clean --export mot", *given)
    assert results("o") == results("clean")
