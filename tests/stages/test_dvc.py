import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tracklace
from tracklace.settings import Settings
from tracklace_stages import reference
from tracklace_stages.params import load_settings
from tracklace_stages.project import scaffold
from tracklace_stages.rerun.job import STAGES

CHECKOUT = Path(__file__).parents[2]


def stages_run(output):
    return tuple(re.findall(r"Running stage '(\w+)'", output))


def change_params(old, new):
    text = Path("params.yaml").read_text()
    assert old in text
    Path("params.yaml").write_text(text.replace(old, new))


def test_the_generated_files_are_current():
    """If not, run `python -m tracklace_stages.reference`."""
    assert (CHECKOUT / "params.yaml").read_text("utf-8") == reference.params_text(reference.DEMO_SETTINGS)
    assert (CHECKOUT / "docs" / "settings.md").read_text("utf-8") == reference.page_text()
    assert (CHECKOUT / "dvc.yaml").read_text() == scaffold.PIPELINE.read_text()
    assert (CHECKOUT / ".dvc" / "config").read_text() == scaffold.DVC_CONFIG
    assert (CHECKOUT / ".installed").is_dir()
    assert "None" not in re.findall(r"# (\w+)", reference.params_text(Settings())), (
        "a setting lacks a docstring"
    )


def test_init_writes_the_defaults_and_keeps_the_users_files(cli):
    cli("init fresh")
    assert load_settings(Path("fresh/params.yaml"), []) == Settings()

    Path("used").mkdir()
    Path("used/params.yaml").write_text("solve: {smooth: false}")
    Path("used/.gitignore").write_text("*.log")
    assert "params.yaml" in cli("init used").errors[0]
    cli("init used")
    assert Path("used/params.yaml").read_text() == "solve: {smooth: false}"
    assert Path("used/.gitignore").read_text() == "*.log\n/outputs/\n"


def test_the_demo_runs_once_and_a_solve_setting_reruns_what_follows(cli, shell, same_tracks, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    shutil.copytree(CHECKOUT / "data", "data")
    Path(".dvc").mkdir(), Path(".installed").mkdir()
    for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(CHECKOUT / name, name)
    shell("git", "init")

    assert stages_run(shell("dvc", "repro")) == STAGES
    assert json.loads(Path("outputs/metrics.json").read_text())["HOTA"] > 50
    assert len(pd.read_parquet("outputs/embeddings"))
    assert "up to date" in shell("dvc", "repro")
    assert "HOTA" in shell("dvc", "metrics", "show")
    assert "HOTA by sequence" in shell("dvc", "plots", "show", "--json")
    cli("track data --out o --params params.yaml")
    same_tracks("outputs", "o")

    change_params("smooth: true", "smooth: false")
    change_params("zones: {}", "zones: {007: &area [[0, 0], [99, 0], [0, 99]], 2024-01-05: *area, b: *area}")
    assert stages_run(shell("dvc", "repro")) == ("solve", "evaluate", "report")
    assert set(pd.read_parquet("outputs/report/zone_dwell")["zone"]) == {"007", "2024-01-05", "b"}


def test_a_project_outlasts_a_bad_video_and_sees_changed_files_and_code(cli, shell, table, monkeypatch):
    installed = Path("site/tracklace").resolve()
    shutil.copytree(Path(tracklace.__file__).parent, installed)
    monkeypatch.setenv("PYTHONPATH", str(installed.parent), prepend=os.pathsep)
    cli("init project")
    monkeypatch.chdir("project")
    change_params("matcher: mpn", "matcher: flow")
    change_params("corrections: null", "corrections: fixes.csv")
    Path("fixes.csv").write_text("sequence,source_id,target_id,action\n")
    table("data/walk.csv")
    Path("data/bad.mp4").write_bytes(b"not a video")

    output = shell("dvc", "repro", ok=False)
    assert stages_run(output) == STAGES
    assert "bad.mp4" in output.partition("Running stage 'report'")[2]
    assert pd.read_parquet("outputs/tracks")["track_id"].nunique() == 3
    assert stages_run(shell("dvc", "repro", ok=False)) == ("detect", "report")

    Path("data/bad.mp4").unlink()
    shell("dvc", "repro")
    Path("fixes.csv").write_text("sequence,source_id,target_id,action\nwalk,57,60,forbid\n")
    assert stages_run(shell("dvc", "repro")) == ("solve", "evaluate", "report")
    assert pd.read_parquet("outputs/tracks")["track_id"].nunique() == 4

    assert json.loads(shell("dvc", "status", "--json")) == {}
    assert all(path.resolve().is_relative_to(Path.cwd()) for path in Path("outputs").glob("**/*"))
    source = installed / "__init__.py"
    source.write_text(source.read_text().replace(tracklace.__version__, "99.0"))
    assert stages_run(shell("dvc", "repro", "camera")) == ("detect", "camera")


@pytest.fixture
def project(cli, table, monkeypatch):
    """A project with one sequence, and a way to run its stages as DVC does."""
    cli("init project")
    monkeypatch.chdir("project")
    change_params("matcher: mpn", "matcher: flow")
    change_params("fps: null", "fps: 25")
    table("data/walk.csv")
    return lambda: [cli(f"{stage} --under-dvc") for stage in STAGES]


def stages_to_run_again():
    return {path.parent.name for path in Path("outputs/.tracklace/dvc").glob("*/retry")}


def test_scores_that_an_experiment_left_behind_are_not_used(project, cli):
    project()
    change_params("matcher: flow", "matcher: kalman")  # `dvc exp apply` restores this, and not scored/
    cli("solve")
    cli("track data --out clean --params params.yaml")
    for table in ("scored/edges", "tracks"):
        assert (
            Path(f"outputs/{table}/walk.parquet").read_bytes()
            == Path(f"clean/{table}/walk.parquet").read_bytes()
        )


def test_params_rule_the_outputs_and_no_other_folder(project, cli):
    project()
    for out in ("outputs", "o"):
        cli(f"track data --out {out} --params params.yaml --set solve.head_count=2")
        cli(f"solve --out {out}")
    assert [pd.read_parquet(f"{out}/tracks")["track_id"].nunique() for out in ("outputs", "o")] == [3, 2]


def test_a_projects_corrections_follow_its_file_and_others_stay(project, cli):
    def tracks():
        project()
        return pd.read_parquet("outputs/tracks")["track_id"].nunique()

    change_params("corrections: null", "corrections: fixes.csv")
    Path("fixes.csv").write_text("source_id,target_id,action\n57,60,forbid\n")
    assert tracks() == 4
    Path("more.csv").write_text("source_id,target_id,action\n58,61,forbid\n")
    cli("solve --set solve.corrections=more.csv")
    assert tracks() == 5
    change_params("corrections: fixes.csv", "corrections: null")
    assert tracks() == 4


def test_stages_run_every_time_if_dvc_cannot_see_what_they_read(project, table):
    project()
    assert not stages_to_run_again()
    table("../elsewhere/b.csv")
    Path("data/linked").symlink_to(Path("../elsewhere").resolve())
    Path("../fixes.csv").write_text("source_id,target_id,action\n")
    change_params("corrections: null", "corrections: ../fixes.csv")
    project()
    assert stages_to_run_again() == {"detect", "camera", "embed", "solve", "evaluate"}
    assert not any(path.is_symlink() for path in Path("outputs").glob("**/*"))
