import shutil
from pathlib import Path

import pandas as pd

from tracklace.outputs import Outputs
from tracklace.storage.user_code import FunctionName
from tracklace_stages.rerun.job import STAGES

EXAMPLE = Path(__file__).parents[2] / "examples" / "gnn_matcher.py"
OWN = "--matcher gnn_matcher:MATCHER"


def test_the_example_is_trained_and_run_and_an_edit_reruns_it(cli, shell, table, rewritten, monkeypatch):
    monkeypatch.syspath_prepend(".")  # so that the search path is restored
    assert len(EXAMPLE.read_text().splitlines()) < 60
    cli("init .")
    table("data/boxes.csv")
    shutil.copy(EXAMPLE, ".")
    assert "tracklace train" in cli(f"track data --fps 25 {OWN} --out o", status=2).errors[-1]
    cli(f"train --simulated {OWN} --out gnn.safetensors")

    params = Path("params.yaml").read_text().replace("matcher: mpn", "matcher: gnn_matcher:MATCHER")
    Path("params.yaml").write_text(params.replace("model: default", "model: gnn.safetensors"))
    for stage in STAGES:  # in this process, which has imported the example's libraries already
        cli(f"{stage} --under-dvc")
    shell("dvc", "commit", "--force")
    assert shell("dvc", "status", "--json").strip() == "{}"
    assert pd.read_parquet("outputs/tracks").groupby("track_id").size().tolist() == [40, 40, 40]

    outputs = Outputs(Path("outputs"), "boxes")
    data = outputs.graph(outputs.scene()).to_torch_geometric()
    assert data.validate() and data.num_nodes == 120
    assert data.edge_attr[:, 0].tolist() == outputs.table("scored/edges")["probability"].tolist()

    Path("gnn_matcher.py").write_text(EXAMPLE.read_text().replace(".sigmoid()", ".sigmoid().mul(0)"))
    assert ("detections", "boxes") not in rewritten("outputs", lambda: shell("dvc", "repro"))
    assert pd.read_parquet("outputs/tracks")["track_id"].nunique() != 3


def test_what_is_no_matcher_is_refused(cli, table):
    table("boxes.csv")
    assert (
        "is not a matcher"
        in cli("track boxes.csv --fps 25 --matcher json:loads --out o", status=2).errors[-1]
    )
    assert "re" not in FunctionName.parse("json:loads").source_files()  # which it imports from its library
    assert "no module" in cli("track boxes.csv --matcher absent:MATCHER --out o", status=2).errors[-1]
