"""What earlier releases stored. Each folder of `stored/` is one release's project, and is never changed."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace_stages.params import load_settings

LINKS = ["frame", "track_id", "detection_id", "source"]


@pytest.fixture(params=sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
def stored(request):
    shutil.copytree(request.param, Path.cwd(), dirs_exist_ok=True)
    return request.param


def test_params_keep_every_value(stored):
    settings = load_settings(stored / "params.yaml", []).model_dump(mode="json")
    for section, values in YAML(typ="safe").load(stored / "params.yaml").items():
        assert values.items() <= settings[section].items()


def test_tables_open_whole(stored):
    outputs = Outputs(str(stored / "outputs"), "walk")
    for table in WRITTEN_BY.keys() - {"embeddings"}:
        assert outputs.table(table).shape == pd.read_parquet(outputs.path(table)).shape
    scene = outputs.scene()
    assert (len(scene), len(scene.frames), scene.embeddings.vector.shape) == (114, 40, (114, 4))
    assert outputs.graph(scene).edge_probability.min() > 0


@pytest.mark.parametrize(
    "stages", ["", "solve", "classify solve", "detect camera embed graph classify solve"]
)
def test_later_stages_go_on_from_stored_tables(stored, cli, stages):
    for command in [*stages.split(), "report", "export --format csv"]:
        cli(command)
    before = pd.read_parquet(stored / "outputs/tracks")
    pd.testing.assert_frame_equal(pd.read_parquet("outputs/tracks")[LINKS], before[LINKS])
    assert len(pd.read_csv("outputs/csv/walk.csv")) == len(before) == 120
    assert len(pd.read_parquet("outputs/report/crossings")) == 3


def test_models_still_track(stored, cli):
    models = list(Path("models").iterdir())
    assert models
    for model in models:
        cli(f"track data --out {model.stem} --matcher {model.stem} --model {model}")
        assert pd.read_parquet(f"{model.stem}/tracks").groupby("track_id").size().tolist() == [40, 40, 40]
