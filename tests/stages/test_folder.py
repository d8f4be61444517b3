"""An output folder remembers how each sequence was made, and loses nothing of the user's."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from tracklace.storage.tables import read_notes
from tracklace_stages.rerun.records import read_records

TRACK = "track --out o --matcher flow --fps 25"
GATE = "report.lines={gate: [[120, 0], [120, 480]]}"


def ids(name="a"):
    return pd.read_parquet(f"o/tracks/{name}.parquet")["track_id"].nunique()


def crossings():
    return pd.read_parquet("o/report/crossings")["sequence"].value_counts().to_dict()


def correct(*rows, file="fixes.csv"):
    Path(file).write_text("\n".join(["source_id,target_id,action", *rows]))
    return f"--set solve.corrections={file}"


def pieces():
    """The first frame, last frame and top of each track, by id."""
    tracks = pd.read_parquet("o/tracks/a.parquet").groupby("track_id")
    return {key: (t["frame"].min(), t["frame"].max(), round(t["top"].median(), -1)) for key, t in tracks}


def delete_row(path, row):
    pd.read_csv(path).drop(index=row).to_csv(path, index=False)


@pytest.mark.parametrize("command", ["report", "solve", "detect a.csv", "classify", "export", "evaluate"])
def test_a_command_starts_from_the_settings_of_the_run(cli, table, command):
    cli(f"{TRACK} --set solve.head_count=2 --set", GATE, table("a.csv"))
    cli(f"{command} --out o --set solve.smooth=false")
    cli("report --out o")
    assert (ids(), crossings()) == (2, {"a": 2})
    assert pd.read_parquet("o/tracks")["top"].isin([30, 180, 330]).all()


def test_track_states_the_settings_afresh_for_its_own_sequences(cli, table):
    cli(f"{TRACK} --set solve.head_count=2 --set", GATE, table("a.csv"), table("b.csv"))
    notice = cli(TRACK, table("c.csv"), "b.csv").errors[0]
    assert "drops report.lines, solve.head_count=2;" in notice
    cli("solve --out o"), cli("report --out o")
    assert ([ids(name) for name in "abc"], crossings()) == ([2, 3, 3], {"a": 2})


def test_track_names_only_the_settings_that_it_drops_unasked(cli, table, monkeypatch):
    cli("detect --out o --fps 10 --detector background --set solve.head_count=2", table("a.csv"))
    monkeypatch.setattr("tracklace_stages.stages.detect.run_stage", Mock(side_effect=KeyboardInterrupt))
    notice, _ = cli(f"{TRACK} a.csv --set solve.head_count=null", status=130).errors
    assert "drops detect.detector=background;" in notice


def test_answers_outlast_the_video(cli, video, table):
    line = "report.lines={gate: [[60, 0], [60, 96]]}"
    cli("track --out o --matcher flow --detector background --set", line, video("a.mp4"))
    counted = crossings()
    Path("a.mp4").unlink()
    cli(TRACK, table("b.csv"))
    assert counted and crossings() == counted


def test_a_setting_of_an_earlier_stage_reruns_from_there(cli, table, rewritten):
    cli(TRACK, table("a.csv"))
    redone = rewritten("o", lambda: cli("export --out o --set classify.matcher=kalman"))
    assert redone == {("graph", "a"), ("scored", "a"), ("tracks", "a")}
    cli("report --out o --set detect.fps=10")
    assert pd.read_parquet("o/report/summary")["duration_seconds"].tolist() == pytest.approx([3.9] * 3)
    assert read_notes(Path("o/tracks/a.parquet"))["settings"]["classify"]["matcher"] == "kalman"


def test_a_command_that_fails_changes_no_setting(cli, table):
    cli(f"{TRACK} --set", GATE, table("a.csv"))
    cli("report --out o --set report.frame_range=[900,999]", status=2)
    cli("report --out o")
    assert crossings() == {"a": 3}


def test_without_a_record_the_tables_give_the_settings(cli, table, rewritten):
    cli(f"{TRACK} --set solve.head_count=2", table("a.csv"))
    shutil.rmtree("o/.tracklace/settings")
    assert not rewritten("o", lambda: cli("solve --out o"))


def test_corrections_add_up_and_outlast_reruns_and_their_file(cli, table):
    cli(TRACK, table("a.csv"))
    whole = pieces()
    cli(f"solve --out o {correct('57,60,forbid')}")
    cli(f"solve --out o {correct('28,31,forbid')}")
    Path("fixes.csv").unlink()
    cli(f"{TRACK} a.csv")
    [(third, untouched)] = [(key, piece) for key, piece in whole.items() if piece[2] == 330]
    assert len(pieces()) == 5
    assert [pieces()[key] for key in (third, 4, 5)] == [untouched, (20, 39, 30), (10, 39, 180)]


def test_a_correction_is_undone_by_its_opposite_or_by_deleting_its_row(cli, table):
    cli(f"{TRACK} {correct('57,60,forbid', '28,31,forbid')}", table("a.csv"))
    cli(f"solve --out o {correct('60,57,link')}")
    assert ids() == 4
    delete_row("o/corrections/a.csv", 1)
    cli("report --out o")
    assert ids() == 3


def test_corrections_that_cannot_hold_are_not_kept(cli, table):
    cli(f"{TRACK} {correct('3,9,forbid')}", table("a.csv"))
    [message] = cli(f"solve --out o {correct('3,6,link', '6,9,link')}", status=2).errors
    assert "a.csv, line 2" in message
    for command in ("solve --out o", f"{TRACK} a.csv"):  # only solving shows that these lie side by side
        [message] = cli(f"{command} {correct('2,,delete', '3,31,delete')}", status=2).errors
        assert "fixes.csv, line 3" in message and "side by side" in message
    cli("solve --out o")
    assert ids() == 4


def test_corrections_stay_on_their_boxes_when_the_ids_shift(cli, table):
    line = f"{TRACK} {table('a.csv')} {correct('57,60,forbid')}"
    cli(line)
    before = pieces()
    delete_row("a.csv", 10)
    cli(line)
    assert pieces() == before

    delete_row("a.csv", 56)  # the first of the two boxes
    [message] = cli(f"{TRACK} a.csv", status=2).errors
    assert "corrections/a.csv, line 2" in message and "frame 19" in message


def test_ids_from_before_the_detections_changed_are_refused(cli, table):
    cli(TRACK, table("a.csv"))
    option = correct("57,60,forbid")
    delete_row("a.csv", 10)
    cli(f"{TRACK} a.csv")
    assert "other boxes" in cli(f"solve --out o {option}", status=2).errors[0]
    cli(f"solve --out o {correct('56,59,forbid')}")
    assert pieces()[4] == (20, 39, 30)


def test_ids_that_have_meant_other_boxes_are_refused(cli, table):
    cli(f"{TRACK} {correct('57,60,forbid')}", table("a.csv"))
    delete_row("a.csv", 10)
    cli(f"{TRACK} a.csv")
    assert "first applied" in cli(f"solve --out o {correct('57,60,forbid')}", status=2).errors[0]
    cli("solve --out o --set solve.corrections=o/corrections/a.csv")
    assert ids() == 4


def test_old_ids_hold_if_no_box_has_changed_its_id(cli, table):
    cli(TRACK, table("a.csv"))
    option = correct("57,60,forbid")
    delete_row("a.csv", 119)
    cli(f"{TRACK} a.csv --fps 10 {option}")
    assert pieces()[4] == (20, 39, 30)


def test_notes_on_corrections_are_kept_as_text(cli, table):
    Path("fixes.csv").write_text('source_id,target_id,action,note\n57,60,forbid,"=1+1, I think"\n')
    cli(f"{TRACK} --set solve.corrections=fixes.csv", table("a.csv"))
    cli(f"solve --out o {correct('28,31,forbid')}")
    assert pd.read_csv("o/corrections/a.csv")["note"][0] == "'=1+1, I think"


@pytest.mark.parametrize("link", [False, True])
def test_an_unmounted_folder_keeps_its_results(cli, table, stamps, link):
    table("data/a.csv"), table("drive/b.csv" if link else "data/drive/b.csv")
    if link:
        Path("data/drive").symlink_to(Path("drive").resolve())
    cli(f"{TRACK} data --export cvat")
    before = stamps("o", "[!.]*/**/*")
    shutil.rmtree("drive") if link else Path("data/drive/b.csv").unlink()

    assert any("drive" in line for line in cli("detect data --out o", status=2).errors)
    assert stamps("o", "[!.]*/**/*") == before


def test_the_results_of_a_deleted_input_are_set_aside_and_the_users_files_stay(cli, table, stamps):
    table("data/a.csv"), table("data/b.csv")
    cli(f"{TRACK} data --export mot,cvat")
    tracks = Path("o/tracks/b.parquet").read_bytes()
    Path("o/cvat/b.xml").write_text("edited")
    pd.DataFrame({"mine": [1]}).to_parquet("o/camera/b.parquet")
    Path("data/b.csv").unlink()
    cli("detect data --out o")

    assert Path("o/removed/1/tracks/b.parquet").read_bytes() == tracks
    left = sorted(name for name in stamps("o", "[!.]*/**/b.*") if not name.startswith("removed"))
    assert left == ["camera/b.parquet", "cvat/b.xml"]
    assert b"b.txt" not in Path("o/mot/submission.zip").read_bytes()


def test_no_edited_file_is_replaced(cli, table):
    cli(f"{TRACK} --export mot,cvat", table("a.csv"))
    cli("render --out o")
    edited = ["cvat/a.xml", "mot/submission.zip", "videos/a.mp4", "report/index.html", "metrics.json"]
    for name in edited:
        Path("o", name).write_text(name)

    cli(f"{TRACK} a.csv --set solve.head_count=2")
    for command in ("export --format cvat", "render"):
        assert "edited" in cli(f"{command} --out o", status=2).errors[0]
    assert all(Path("o", name).read_text() == name for name in edited[:3])
    assert {file.read_text() for file in Path("o/removed").glob("**/*.*")} == set(edited[3:])
    assert pd.read_csv("o/mot/a.txt", header=None)[1].nunique() == 2


def test_a_users_table_among_the_answers_is_not_replaced(cli, table):
    cli(TRACK, table("a.csv"))
    pd.DataFrame({"mine": [1]}).to_parquet(path := "o/report/summary/a.parquet")
    assert "not written by tracklace" in cli("report --out o", status=2).errors[0]
    assert list(pd.read_parquet(path)) == ["mine"]


@pytest.mark.parametrize("is_tried", [False, True])
def test_the_tracks_of_an_input_that_now_fails_are_not_passed_off(cli, table, is_tried):
    cli(TRACK, table("a.csv"))
    Path("a.csv").write_text(Path("a.csv").read_text() + "40,nan,1,2,3,0.5\n")
    if is_tried:
        cli(f"{TRACK} a.csv", status=2)
    for command in ("export", "render", "report", "solve"):
        assert "a.csv" in cli(f"{command} --out o", status=2).errors[0]
    assert not Path("o/mot").exists()

    cli(TRACK, table("a.csv"))
    cli("export --out o")


def test_a_sequence_that_failed_for_a_new_file_is_not_passed_off(cli, sequence):
    cli(TRACK, sequence("a"))
    Path("a/video.mp4").write_bytes(b"not a video")
    cli(f"{TRACK} a", status=2)
    assert "video.mp4" in cli("export --out o", status=2).errors[0]


def test_a_new_revision_of_a_hub_model_is_run_and_recorded(cli, video, monkeypatch, rewritten):
    from tracklace.vision import detect

    def detect_chunk(path, frames, chunk, settings, device, watchers, real=detect.detect_chunk):
        return real(path, frames, chunk, settings.model_copy(update={"detector": "background"}), device)

    monkeypatch.setattr(detect, "detect_chunk", detect_chunk)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").resolve()))
    (revision := Path("hub/models--some--model/refs/main")).parent.mkdir(parents=True)
    line = f"detect {video('a.mp4')} --out o --detector some/model"
    for commit, is_new in (("abc", True), ("abc", False), ("def", True)):
        revision.write_text(commit)
        assert bool(rewritten("o", lambda: cli(line))) == is_new
        assert read_notes(Path("o/detections/a.parquet"))["lineage"]["detector_revision"] == commit


@pytest.mark.parametrize("line", [TRACK, "detect --out o --fps 25"])
def test_a_sequence_keeps_its_name_when_a_namesake_joins_it(cli, table, line):
    table("data/mon/a.csv")
    cli(f"{TRACK} data {correct('57,60,forbid')}")
    table("data/tue/a.csv", seed=1)
    cli(f"{line} data")
    assert sorted(read_records(Path("o"))) == ["a", "tue-a"] and ids() == 4


@pytest.mark.parametrize("name", ["monday.csv", "a.parquet"])
def test_a_renamed_or_converted_input_keeps_its_corrections(cli, table, name):
    cli(f"{TRACK} {correct('57,60,forbid')}", path := table("data/a.csv"))
    if name.endswith(".parquet"):
        pd.read_csv(path).to_parquet(path)
    path.rename(f"data/{name}")
    cli(f"{TRACK} data")
    stem = Path(name).stem
    assert list(read_records(Path("o"))) == [stem] and ids(stem) == 4
    assert set(pd.read_parquet("o/tracks")["sequence"]) == {stem}


def test_a_renamed_input_keeps_its_own_shapes_and_frees_its_name(cli, table):
    cli(f"{TRACK} --set", GATE.replace("report.", "report.sequences.a."), table("data/a.csv"))
    Path("data/a.csv").rename("data/north.csv")
    cli("detect data --out o")
    for stage in ("camera", "embed", "graph", "classify", "solve", "report"):
        cli(f"{stage} --out o")
    assert crossings() == {"north": 3}
    Path("data/north.csv").rename("data/a.csv")
    cli("detect data --out o")
    assert list(read_records(Path("o"))) == ["a"]


def test_what_was_drawn_for_a_removed_input_waits_for_it_alone(cli, table):
    table("data/a.csv"), table("data/b.csv", seed=1)
    cli("detect data --out o")
    Path("o/corrections").mkdir(exist_ok=True)
    Path("o/corrections/a.json").write_text('{"arena": [[0, 0], [600, 0], [600, 150], [0, 150]]}')
    Path("data/a.csv").rename("away.csv")
    cli("detect data --out o")
    cli(TRACK, table("other/a.csv", seed=2), "away.csv")
    assert (ids("away"), ids("a-2")) == (1, 3)


def test_a_name_passes_on_without_its_settings(cli, table):
    table("data/mon/a.csv")
    cli("detect data --out o --fps 10")
    shutil.rmtree("data/mon")
    table("data/tue/a.csv", seed=1)
    cli("detect data --out o")
    assert pd.read_parquet("o/frames/a.parquet")["time"].isna().all()


@pytest.mark.parametrize("is_growing", [False, True])
@pytest.mark.parametrize("option", ["--set solve.corrections=fixes.csv", "--params p.yaml"])
def test_the_last_round_of_corrections_counts_and_is_stored_once(cli, table, option, is_growing):
    cli(TRACK, table("a.csv"))
    Path("p.yaml").write_text("solve: {corrections: fixes.csv}")
    said = []
    for action, box, name in [("delete", 0, "referee"), ("keep", 3, "player"), ("delete", 0, "referee")]:
        said = [*said * is_growing, f"{box},,{action},", f"1,,label,{name}"]
        Path("fixes.csv").write_text("\n".join(["source_id,target_id,action,label", *said]))
        cli(f"solve --out o {option}")
    cli(f"solve --out o {option}")
    assert ids() == 2 and set(pd.read_parquet("o/tracks")["label"]) == {"object", "referee"}
    assert len(pd.read_csv("o/corrections/a.csv")) == 6


def test_a_params_files_rows_stay_undone(cli, table):
    Path("params.yaml").write_text("solve: {corrections: fixes.csv}")
    rows = "57,60,forbid", "28,31,forbid", "2,,delete"
    correct(*rows)
    cli(f"{TRACK} --params params.yaml", table("a.csv"))
    delete_row("o/corrections/a.csv", 0)
    cli(f"solve --out o {correct('28,31,link', '5,,keep', file='more.csv')}")
    cli("solve --out o")
    assert ids() == 3 and len(pd.read_parquet("o/tracks")) == 120
    cli(f"solve --out o {correct(*rows)}")
    assert ids() == 4 and len(pd.read_parquet("o/tracks")) == 80
