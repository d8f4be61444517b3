"""No stale result, no repeated work, and no result lost."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tracklace.models.shipped import weights_path
from tracklace.storage import code
from tracklace_stages.rerun import step

TRACK = "track data --out o --matcher flow --fps 25"
FROM_GRAPH = ("graph", "scored", "tracks")
EVERY_TABLE = ("frames", "detections", "camera", "embeddings", *FROM_GRAPH)


def tables(folders, *names):
    return {(folder, name) for folder in folders for name in names}


@pytest.fixture(scope="session")
def _first_run(tmp_path_factory):
    return tmp_path_factory.mktemp("tracked") / "folder"


@pytest.fixture
def tracked(cli, table, _first_run):
    """Two tracked sequences. Later tests get a copy of the first one's."""
    if _first_run.exists():
        shutil.copytree(_first_run, ".", dirs_exist_ok=True)
    else:
        table("data/a.csv", seed=1), table("data/b.csv", seed=2)
        cli(f"{TRACK} --export mot")
        shutil.copytree(".", _first_run)


@pytest.mark.parametrize(
    ("options", "folders"),
    [
        ("", ()),
        ("--device cpu", ()),
        ("--set solve.entry_cost=0.3", ("tracks",)),
        ("--set graph.max_gap_seconds=2", FROM_GRAPH),
        ("--fps 10", EVERY_TABLE),
    ],
)
def test_a_setting_reruns_what_it_affects(tracked, cli, rewritten, options, folders):
    assert rewritten("o", lambda: cli(f"{TRACK} {options}")) == tables(folders, "a", "b")


def test_a_changed_input_reruns_only_its_sequence(tracked, cli, table, rewritten):
    table("data/a.csv", seed=1), table("data/b.csv", seed=3)
    assert rewritten("o", lambda: cli(TRACK)) == tables(EVERY_TABLE, "b")


def test_a_new_version_reruns_everything(tracked, cli, rewritten, monkeypatch):
    monkeypatch.setattr("tracklace.__version__", "9")
    assert rewritten("o", lambda: cli(TRACK)) == tables(EVERY_TABLE, "a", "b")


@pytest.mark.parametrize(
    ("edited", "folders"),
    [
        ("matchers/**/*.py", FROM_GRAPH),
        ("detections/triage.py", FROM_GRAPH),
        ("models/*.py", FROM_GRAPH),
        ("models/*.safetensors", FROM_GRAPH),
        ("solver/*.py", FROM_GRAPH),
        ("refinement/*.py", FROM_GRAPH),
        ("analysis/**/*.py", ()),
        ("vision/embed/histograms.py", ("embeddings", *FROM_GRAPH)),
        ("formats/table.py", EVERY_TABLE),
    ],
)
def test_an_edit_reruns_only_the_stages_that_import_it(cli, table, rewritten, monkeypatch, edited, folders):
    shutil.copytree(code.LIBRARY, "tracklace", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code, "LIBRARY", Path("tracklace").resolve())
    monkeypatch.setattr(step, "imports_digest", code.imports_digest.__wrapped__)
    table("data/a.csv")
    cli(TRACK)
    for file in Path("tracklace").glob(edited):
        file.write_bytes(file.read_bytes() + b"# a comment")

    redone = rewritten("o", lambda: cli(TRACK))
    assert redone <= tables(folders, "a") and bool(redone) == bool(folders)
    assert tables(set(folders) - {"graph", "scored"}, "a") <= redone


def test_a_changed_model_file_reruns_the_matcher(cli, table, rewritten):
    line = f"track {table('a.csv')} --out o --fps 25 --model mine.safetensors"
    weights = bytearray(weights_path("mpn", "default").read_bytes())
    Path("mine.safetensors").write_bytes(weights)
    cli(line)
    weights[-4] ^= 1
    Path("mine.safetensors").write_bytes(weights)
    assert rewritten("o", lambda: cli(line)) == tables(FROM_GRAPH, "a")


def test_corrections_rerun_only_solve_and_renew_the_exports(tracked, cli, rewritten):
    line = "solve --out o --set solve.corrections=fixes.csv"
    Path("fixes.csv").write_text("sequence,source_id,target_id,action\n")
    cli(line)
    Path("fixes.csv").write_text("sequence,source_id,target_id,action\na,57,60,forbid\n")

    assert rewritten("o", lambda: cli(line)) == tables(["tracks"], "a")
    assert pd.read_parquet("o/tracks/a.parquet")["track_id"].nunique() == 4
    assert pd.read_csv("o/mot/a.txt", header=None)[1].nunique() == 4


def test_a_rendered_video_does_not_outlive_its_tracks(tracked, cli):
    cli("render --out o")
    cli(TRACK)
    assert Path("o/videos/a.mp4").exists()
    cli(f"{TRACK} --set solve.smooth=false")
    assert not Path("o/videos/a.mp4").exists()


def test_a_moved_project_is_still_up_to_date(tracked, cli, rewritten, monkeypatch):
    Path("moved").mkdir()
    for folder in ("data", "o"):
        shutil.move(folder, "moved")
    monkeypatch.chdir("moved")
    assert not rewritten("o", lambda: (cli("embed --out o"), cli(TRACK)))


def test_an_added_or_renamed_video_repeats_no_detection(cli, video, stamps):
    line = "detect --detector background"
    video("data/a.mp4", seed=1)
    cli(line)
    chunks = stamps("outputs/.tracklace/cache")
    Path("data/a.mp4").rename("data/renamed.mp4")
    video("data/b.mp4", seed=2)
    cli(line)

    now = stamps("outputs/.tracklace/cache")
    assert chunks.items() < now.items() and len(now) == 2 * len(chunks)
    assert sorted(stamps("outputs/detections")) == ["b.parquet", "renamed.parquet"]


def test_a_second_track_keeps_earlier_results(tracked, cli, table, stamps):
    before = stamps("o/tracks")
    shutil.rmtree("data")
    table("data/c.csv")
    cli(TRACK)
    assert before.items() < stamps("o/tracks").items()
    assert set(pd.read_parquet("o/report/summary")["sequence"]) == {"a", "b", "c"}


def test_another_input_with_a_taken_name_gets_its_own(tracked, cli, table, stamps):
    before = stamps("o/tracks")
    line = f"track {table('other/a.csv', seed=3)} --out o --matcher flow --fps 25"
    assert "a-2" in cli(line).errors[0]
    cli(line)

    assert before.items() < stamps("o/tracks").items()
    assert sorted(stamps("o/tracks")) == ["a-2.parquet", "a.parquet", "b.parquet"]


def test_an_output_folder_inside_the_input_is_not_taken_for_input(cli, table, stamps):
    table("data/a.csv")
    for _ in range(2):
        cli("track data --out data/o --matcher flow --fps 25 --export mot")
    assert list(stamps("data/o/tracks")) == ["a.parquet"]


def test_a_stage_refuses_inputs_from_different_runs(tracked, cli, table):
    table("data/b.csv", seed=3)
    cli("detect data --out o --fps 25")
    [message] = cli("solve --out o", status=2).errors
    assert "b.parquet" in message and "different runs" in message


def test_a_stage_refuses_a_video_that_changed_after_detect(cli, video):
    video("data/a.mp4", seed=1)
    cli("detect --detector background")
    video("data/a.mp4", seed=2)
    assert "different runs" in cli("camera", status=2).errors[0]


def test_a_stage_names_the_one_that_must_run_first(cli, table):
    table("data/a.csv")
    cli("detect --fps 25")
    assert "tracklace camera" in cli("solve", status=2).errors[0]


def test_a_newer_format_is_refused_and_kept(tracked, cli):
    path = Path("o/tracks/a.parquet")
    pq.write_table(
        pq.read_table(path).replace_schema_metadata({"tracklace": json.dumps({"format": 99})}), path
    )
    newer = path.read_bytes()

    [message] = cli(TRACK, status=2).errors
    assert "99" in message and "upgrade" in message
    assert path.read_bytes() == newer


def test_a_users_file_in_a_tables_place_is_not_replaced(cli, table):
    Path("o/detections").mkdir(parents=True)
    pd.read_csv(table("a.csv")).to_parquet(path := Path("o/detections/a.parquet"))
    theirs = path.read_bytes()
    assert "not written by tracklace" in cli("track --out o --fps 25", path, status=2).errors[0]
    assert path.read_bytes() == theirs


def test_a_users_own_metrics_file_is_not_replaced(cli, table):
    Path("metrics.json").write_text("mine")
    assert "metrics.json" in cli("track --out . --fps 25", table("a.csv"), status=2).errors[0]
    assert Path("metrics.json").read_text() == "mine"


def test_solve_keeps_to_the_model_that_scored_the_graph(cli, table):
    shutil.copy(weights_path("mpn", "default"), "mine.safetensors")
    cli("track --out o --fps 25 --model mine.safetensors", table("a.csv"))
    cli("solve --out o --set solve.entry_cost=1")
    cli("track a.csv --out clean --fps 25 --model mine.safetensors --set solve.entry_cost=1")
    assert Path("o/tracks/a.parquet").read_bytes() == Path("clean/tracks/a.parquet").read_bytes()


def test_no_export_or_rendering_replaces_a_users_file(cli, video, table):
    theirs = {path: path.read_bytes() for path in (video("o/videos/a.mp4"), table("o/csv/a.csv"))}
    archive = Path("o/mot/submission.zip")
    archive.parent.mkdir(), archive.write_text("mine")
    cli("track o/videos --out o --detector background --matcher flow --export mot")

    assert "a.mp4" in cli("render --out o", status=2).errors[0]
    assert "a.csv" in cli("export --out o --format csv", status=2).errors[0]
    cli("solve --out o --set solve.smooth=false")
    assert all(path.read_bytes() == content for path, content in theirs.items())
    assert archive.read_text() == "mine"


def test_no_answer_outlives_its_tracks(tracked, cli, stamps):
    cli("solve --out o")
    assert stamps("o/report") and Path("o/metrics.json").exists()
    cli("solve --out o --set solve.smooth=false")
    assert not stamps("o/report", "**/*") and not Path("o/metrics.json").exists()


def test_an_input_folder_is_refused_as_the_output_folder(cli, table):
    table("data/a.csv")
    assert "of its own" in cli("track data --out data", status=2).errors[0]


def test_a_damaged_table_is_made_again(tracked, cli):
    path = Path("o/camera/a.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    cli(TRACK)
    assert path.read_bytes() == whole
