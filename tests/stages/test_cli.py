import json
import re
import sys
import zipfile
from pathlib import Path
from typing import get_args

import av
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import tracklace
from tracklace.formats import EXPORT_FORMATS
from tracklace.outputs import Outputs
from tracklace.schema import TRACKS
from tracklace.settings.classify import MatcherName
from tracklace_stages.cli import main
from tracklace_stages.stages import camera

FLOW = "--matcher flow --fps 25"


def imported_by(shell, line):
    program = (
        "import sys; from tracklace_stages.cli import main\n"
        "try: assert main(sys.argv[1:]) == 0\n"
        "finally: print(*sys.modules)"
    )
    return set(shell(sys.executable, "-c", program, *line.split()).split())


def test_track_writes_tracks_exports_scores_and_a_report(cli, sequence):
    result = cli("track --out o --export mot,csv --matcher flow", sequence("walk"))

    assert pq.read_schema("o/tracks/walk.parquet").remove_metadata() == TRACKS
    tracks = pd.read_parquet("o/tracks")
    assert tracks.groupby("track_id").size().to_dict() == {1: 40, 2: 40, 3: 40}
    assert tracks["detection_id"].dtype == "Int64"
    assert zipfile.ZipFile("o/mot/submission.zip").read("walk.txt") == Path("o/mot/walk.txt").read_bytes()
    assert len(pd.read_csv("o/csv/walk.csv")) == 120
    assert json.loads(Path("o/metrics.json").read_text())["IDF1"] == 100
    assert "walk" in Path("o/report/index.html").read_text()
    assert len(pd.read_parquet("o/report/summary")) == 3
    assert "HOTA" in result.out and not result.errors


def test_python_track_and_the_stage_commands_agree(cli, table, same_tracks):
    path = table("data/walk.csv")
    np.save("data/walk.npy", vectors := np.tile(np.eye(3, 8, dtype=np.float32), (40, 1)))
    cli("track data --out o --fps 25")
    for line in ("detect --fps 25", "camera", "embed", "graph", "classify", "solve", "evaluate", "report"):
        cli(line)

    same_tracks("o", "outputs")
    np.testing.assert_array_equal(Outputs(Path("o"), "walk").embeddings().vector, vectors)
    in_memory = tracklace.track(pd.read_csv(path), fps=25, embeddings=vectors).drop(columns="sequence")
    on_disk = pd.read_parquet("o/tracks").drop(columns="sequence")
    pd.testing.assert_frame_equal(in_memory.astype(on_disk.dtypes), on_disk, check_exact=True)


def test_evaluate_scores_an_output_folder_and_its_export_alike(cli, sequence):
    sequence("set/a", seed=1), sequence("set/b", seed=2)
    cli("track set --out o --export mot --matcher flow")

    scores = json.loads(cli("evaluate o set --json").out)
    assert scores == json.loads(Path("o/metrics.json").read_text())
    assert json.loads(cli("evaluate o/mot set --json").out) == pytest.approx(scores, abs=0.1)
    Path("o/mot/b.txt").unlink()
    assert "has labels for b, but" in cli("evaluate o/mot set", status=2).errors[0]


def test_unusable_labels_stop_evaluate_but_not_track(cli, sequence):
    (sequence("walk") / "gt" / "gt.txt").write_text("99,1,10,10,20,20,1,1,1\n")

    [note] = cli("track walk --out o --matcher flow").errors
    assert "99" in note and "1 to 40" in note
    assert len(pd.read_parquet("o/tracks")) == 120
    assert len(cli("evaluate o walk", status=2).errors) == 1


def test_scores_are_not_pooled_while_a_labelled_sequence_lacks_its_own(cli, sequence):
    (sequence("data/a") / "gt" / "gt.txt").write_text("99,1,10,10,20,20,1,1,1\n")
    sequence("data/b")
    assert "all/pooled" not in cli("track data --out o --matcher flow").out
    assert json.loads(Path("o/metrics.json").read_text()) == {}
    assert [row["sequence"] for row in json.loads(Path("o/plots/scores.json").read_text())] == ["b"]


def test_without_labels_evaluate_says_so_and_succeeds(cli, table):
    cli(f"track --out o {FLOW}", table("walk.csv"))
    assert "No labels" in cli("evaluate --out o").out


def test_a_file_without_boxes_gives_typed_empty_tracks(cli):
    Path("empty.csv").write_text("frame,left,top,width,height\n")
    cli("track empty.csv --out o --fps 25 --export mot")
    tracks = pq.read_table("o/tracks/empty.parquet")
    assert not len(tracks) and tracks.schema.remove_metadata() == TRACKS


def test_pixels_alone_give_tracks_and_a_rendered_video(cli, video):
    cli("track --out o --detector background --matcher flow", video("pace.mp4"))
    cli("render --out o")

    assert len(Outputs(Path("o"), "pace").embeddings().vector)
    assert pd.read_parquet("o/tracks")["frame"].nunique() > 50
    with av.open("o/videos/pace.mp4") as container:
        assert sum(1 for _ in container.decode(video=0)) == 60


def test_a_table_keeps_its_numbering_and_exports_count_from_the_first_frame(cli, table):
    boxes = pd.read_csv(table("walk.csv"))
    boxes.assign(frame=boxes["frame"] + 103).to_csv("walk.csv", index=False)
    cli(f"track walk.csv --out o --first-frame 100 {FLOW}")
    cli("export --out o --format mot")

    assert pd.read_parquet("o/tracks")["frame"].min() == 103
    assert pd.read_csv("o/mot/walk.txt", header=None)[0].min() == 4


def test_dask_reads_the_tracks_as_one_dataset(cli, table):
    import dask.dataframe

    table("data/a.csv"), table("data/b.csv")
    cli(f"track data --out o {FLOW}")
    tracks = dask.dataframe.read_parquet("o/tracks").compute(scheduler="sync")
    assert tracks["sequence"].value_counts().to_dict() == {"a": 120, "b": 120}


def test_camera_motion_comes_from_pixels_else_a_file_else_the_boxes(cli, sequence, video):
    video("data/pixels.mp4"), sequence("data/boxes")
    (sequence("data/file") / "gmc.txt").write_text("1 1 0 7 0 1 0\n")
    cli("detect --detector background")

    def guessed_with(motion):
        cli(f"camera --set camera.motion={motion}")
        return [camera.is_from_boxes(Outputs(Path("outputs"), name)) for name in ("pixels", "file", "boxes")]

    assert guessed_with("auto") == [False, False, True]
    assert pd.read_parquet("outputs/camera/file.parquet")["shift_x"].sum() == 7
    assert guessed_with("boxes") == [True] * 3
    assert guessed_with("fixed") == [False] * 3
    assert not pd.read_parquet("outputs/camera")["shift_x"].any()


def test_awkward_names_stay_text(cli, table):
    name = "=é 'a' [1] $(x) <script>"
    cli(f"track --out o --export mot {FLOW}", table(f"{name}.csv"))
    [tracks] = Path("o/tracks").iterdir()
    assert "é 'a' [1] $(x)" in tracks.stem
    assert Path("o/mot", f"{tracks.stem}.txt").exists()
    assert "$(x) <script>" not in Path("o/report/index.html").read_text()


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("track absent.csv --out o", ["absent.csv"]),
        ("track walk.csv", ["--out"]),
        ("track walk.csv --out walk.csv", ["walk.csv", "folder"]),
        ("track walk.csv --out walk.csv/o", ["walk.csv"]),
        ("track walk.csv --out o --set solve.smoth=false", ["smoth", "smooth", "entry_cost"]),
        ("track walk.csv --out o --set slove.smooth=false", ["slove", "solve"]),
        ("track walk.csv --out o --set smooth", ["SECTION.KEY=VALUE"]),
        ("track walk.csv --out o --set solve.entry_cost=-1", ["solve.entry_cost", "-1"]),
        ("track walk.csv --out o --set report.lines={a:[", ["report.lines", "YAML"]),
        ("track walk.csv --out o --set solve.corrections=absent.csv", ["absent.csv"]),
        ("track walk.csv --out o --params absent.yaml", ["absent.yaml"]),
        ("track walk.csv --out o --matcher sort", ["sort", "kalman"]),
        ("track walk.csv --out o --model absent.safetensors", ["absent.safetensors"]),
        ("track walk.csv --out o --export pdf", ["pdf", "kitti"]),
        ("track walk.csv --out o --fps fast", ["fps", "fast"]),
        ("track walk.csv --out o --workers 0", ["--workers"]),
        ("track walk.csv --out o --device gpu", ["cuda"]),
        ("solve --out elsewhere", ["elsewhere", "tracklace detect"]),
        ("train . --out o/tracks/model --matcher flow", ["flow", "--matcher"]),
        ("evaluate o", ["LABELS"]),
        ("evaluate absent walk.csv", ["absent"]),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(cli, table, stamps, line, named):
    cli(f"track --out o {FLOW}", table("walk.csv"))
    before = stamps("o", "[!.]*/**/*")

    [message] = cli(line, status=2).errors
    assert all(word in message for word in named), message
    assert stamps("o", "[!.]*/**/*") == before


def test_a_malformed_row_is_named_and_earlier_outputs_stay(cli, table, stamps):
    cli(f"track --out o --export mot {FLOW}", path := table("walk.csv"))
    before = stamps("o", "[!.]*/**/*")
    path.write_text(path.read_text() + "40,nan,1,2,3,0.5\n")

    [message] = cli(f"track walk.csv --out o --export mot {FLOW}", status=2).errors
    assert "walk.csv" in message and "122" in message
    assert stamps("o", "[!.]*/**/*") == before


def test_train_hands_its_options_on_and_prints_the_scores(cli, monkeypatch):
    from tracklace.training import fit

    def train(sets, out, *, settings, **options):
        out.write_text(json.dumps([[folder.name for folder in sets], settings.classify.matcher, options]))
        return {"before": {"HOTA": 41.0}, "after": {"HOTA": 42.0}}

    monkeypatch.setattr(fit, "train", train)
    assert "42.00" in cli("train a b --out new/model --matcher sgt --from default --seed 3").out
    options = {"teachers": [], "start": "default", "seed": 3, "simulated_only": False}
    assert json.loads(Path("new/model").read_text()) == [["a", "b"], "sgt", options]


def test_help_loads_no_library(shell):
    assert not {"numpy", "pandas", "pydantic"} & imported_by(shell, "track --help")


def test_help_names_every_matcher_and_format(capsys):
    with pytest.raises(SystemExit):
        main(["track", "--help"])
    text = "".join(capsys.readouterr().out.split())
    assert all(name in text for name in (*get_args(MatcherName), *EXPORT_FORMATS))


def test_a_run_loads_only_what_it_needs(shell, sequence):
    line = f"track {sequence('walk')} --out o"
    heavy = {"av", "cv2", "dask", "distributed", "dvc", "fsspec", "timm", "torch_geometric", "transformers"}
    assert not heavy & imported_by(shell, line)
    assert not {*heavy, "torch", "ortools"} & imported_by(shell, line)


def test_pandas_reads_a_sequence_whose_name_it_would_skip(cli, sequence):
    names = {"_DSC1", "+_DSC1", "+b"}
    for name in names:
        sequence(f"data/{name}")
    assert not cli("track data --out o --matcher flow").errors
    for table in ("tracks", "report/summary"):
        assert set(pd.read_parquet(f"o/{table}")["sequence"]) == names
    assert all(name in cli("evaluate o data").out.split() for name in names)


def test_a_table_under_a_hidden_name_opens_and_is_renamed(cli, table):
    line = f"track {table('_a.csv')} --out o {FLOW}"
    cli(line)
    for path in list(Path("o").glob("**/+_a.parquet")):
        path.rename(path.with_name("_a.parquet"))
    assert len(Outputs(Path("o"), "_a").table("tracks")) == 120
    cli(line)
    assert not list(Path("o").glob("**/_a.parquet")) and len(pd.read_parquet("o/report/summary")) == 3


def test_a_run_and_its_page_count_the_sure_detections_in_no_track(cli, table):
    result = cli(f"track --out o {FLOW} --set solve.head_count=2", table("walk.csv"))
    untracked = 120 - pd.read_parquet("o/tracks")["detection_id"].count()
    assert untracked >= 40 and f"Sure detections in no track: {untracked}\n" in result.out
    assert f"<dd>{untracked}</dd><dt>sure detections in no track" in Path("o/report/index.html").read_text()


def test_without_a_frame_rate_there_are_counts_but_no_seconds(cli, table, doubt_every_link):
    line = f"track {table('walk.csv')} --out o --matcher flow --set"
    cli(line, "report.lines={gate: [[120, 0], [120, 480]]}")
    assert pd.read_parquet("o/report/line_counts")["crossings"].sum() == 3
    for name in ("frames", "report/summary", "report/crossings"):
        timed = pd.read_parquet(f"o/{name}").filter(regex="time|second")
        assert timed.size and timed.isna().all(axis=None)
    text = re.sub(r"(?s)<(script|style).*?</\1>", "", Path("o/report/index.html").read_text())
    assert "1 frame apart" in text and not re.search(r"\d s\b", text)

    zone = "report.zones={porch: [[140, 0], [300, 0], [300, 480], [140, 480]]}"
    assert "--fps" in cli(line, zone, status=2).errors[-1]
    cli("report --out o --fps 10")
    assert pd.read_parquet("o/report/visits")["dwell_seconds"].tolist() == pytest.approx([1.57] * 3, abs=0.05)
