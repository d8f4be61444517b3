"""`tracklace evaluate TRACKS LABELS`."""

import json
from pathlib import Path

import pandas as pd
import pytest

import tracklace
from tracklace.frames import Frames
from tracklace.outputs import Outputs, frames_table
from tracklace.sources import Source
from tracklace.storage.tables import write_table
from tracklace_stages.cli import main
from tracklace_stages.rerun.records import write_record

MOT = "".join(f"{frame},1,100,50,40,20,1,-1,-1,-1\n" for frame in (1, 2, 3))
INFO = "seqLength=3\nimWidth=400\nimHeight=200\n"


@pytest.fixture
def score(tmp_path, capsys):
    """Write these files, and give the HOTA of `results` against `labels`, or the error."""

    def score(files, *options, labels="labels"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        status = main(["evaluate", str(tmp_path / "results"), str(tmp_path / labels), "--json", *options])
        output = capsys.readouterr()
        return output.err if status else pytest.approx(json.loads(output.out)["HOTA"], abs=0.1)

    return score


def test_a_labelled_sequence_needs_results_even_if_they_are_empty(score):
    assert "has labels for b, but" in score({"labels/a.txt": MOT, "labels/b.txt": MOT, "results/a.txt": MOT})
    assert score({"results/b.txt": ""}) == 70.7


def test_results_past_the_end_of_the_sequence_are_refused(score):
    files = {
        "labels/a/gt/gt.txt": MOT,
        "labels/a/seqinfo.ini": INFO,
        "results/a.txt": MOT + "4,1,0,0,9,9,1,-1,-1,-1",
    }
    assert "a.txt: has frames 1 to 4, but the sequence has frames 1 to 3" in score(files)


@pytest.mark.parametrize("folder", ["results", "results/labels", "results/a"])
def test_a_yolo_folder_takes_its_size_from_the_labels(score, folder):
    files = {f"{folder}/clip_{frame}.txt": "0 0.3 0.3 0.1 0.1 0.9 5" for frame in (1, 2, 3)}
    assert score(files | {"labels/a/gt/gt.txt": MOT, "labels/a/seqinfo.ini": INFO}) == 100


def test_the_sequences_of_one_table_meet_their_labels(score):
    rows = "".join(f"{name},{frame},1,100,50,40,20\n" for name in "ab" for frame in range(3))
    files = {
        "results/all.csv": f"sequence,frame,id,x,y,w,h\n{rows}",
        "labels/a.txt": MOT,
        "labels/b.txt": MOT,
    }
    assert score(files) == 100


def test_labels_with_only_times_need_the_results_rate(score):
    files = {
        "labels/a.csv": "time,id,x,y,w,h\n0.1,1,100,50,40,20\n0.2,1,100,50,40,20\n",
        "results/a.txt": MOT,
    }
    assert "a.csv: has only times" in score(files)
    assert score({"results/a.txt": MOT.partition("\n")[2]}, "--fps", "10") == 100


def store(out, name, **detect):
    """An output folder's tables for the track of `MOT`, made with these settings."""
    outputs, box = Outputs(out, name), {"left": 100.0, "top": 50.0, "width": 40.0, "height": 20.0}
    notes = {"settings": {"detect": detect}}
    write_table(frames_table(Frames.regular(3, 25)), outputs.path("frames"), notes=notes)
    write_table(
        pd.DataFrame({"frame": range(3), "track_id": 1, "label": "object"} | box), outputs.path("tracks")
    )


def table(frames, video="a"):
    return "video,frame,id,x,y,w,h\n" + "".join(
        f"{v},{frame},1,100,50,40,20\n" for v in video for frame in frames
    )


@pytest.mark.parametrize(("stored", "given", "first"), [(0, 1, 1), (1, None, 1), (1, 0, 0)])
def test_labels_are_read_as_the_command_says_or_else_as_the_folder_was(score, tmp_path, stored, given, first):
    store(tmp_path / "results", "a", first_frame=stored)
    files = {"labels/a.csv": table(range(first, first + 3)), "params.yaml": "detect: {first_frame: 0}"}
    options = [] if given is None else ["--first-frame", str(given)]
    assert score(files, "--params", str(tmp_path / "params.yaml"), *options) == 100


def test_yolo_labels_take_the_given_size_against_an_output_folder(score, tmp_path):
    store(tmp_path / "results", "a")
    files = {f"labels/{frame}.txt": "0 0.3 0.3 0.1 0.1 5" for frame in range(3)}
    assert score(files, "--set", "detect.image_size=[400,200]") == 100


@pytest.mark.parametrize("labelled", ["ab", "b"])
def test_an_output_folders_videos_meet_their_labels_in_a_file_of_any_name(score, tmp_path, labelled):
    for part in "ab":
        store(tmp_path / "results", f"hall-{part}")
        write_record(Source(f"hall-{part}", part=part), tmp_path / "results")
    assert score({"labels/truth.csv": table(range(3), labelled)}) == 100


def test_a_video_that_two_files_of_results_have_is_not_guessed(score):
    files = dict.fromkeys(["results/hall.csv", "results/yard.csv", "labels/truth.csv"], table(range(3), "ab"))
    assert "labels for truth-a fit the tracks of hall-a, yard-a alike" in score(files)


@pytest.mark.parametrize("labels", ["MOT20-01/gt/gt.txt", "MOT20-01/gt", "gt/MOT20-01.txt"])
def test_labels_keep_their_sequences_rules_however_they_are_named(score, tmp_path, labels):
    file = labels if labels.endswith(".txt") else f"{labels}/gt.txt"
    rows = "1,1,100,50,40,20,1,1,1\n1,2,300,50,40,20,0,6,1\n"
    assert score({file: rows, "results/a.txt": rows.replace("0,6,1", "1,1,1")}, labels=labels) == 100
    assert tracklace.read(tmp_path / file)["distractor"].tolist() == [False, True]


def test_an_output_folder_of_only_times_meets_numbered_labels_on_their_clock(cli):
    frame = pd.RangeIndex(10, 30)
    boxes = pd.DataFrame({"time": frame / 10, "x": 9 * frame, "y": 0, "w": 40, "h": 80})
    boxes.to_csv("a.csv", index=False)
    boxes.assign(frame=frame, id=1).to_csv("a.gt.csv", index=False)
    cli("track a.csv --out o --matcher flow")
    assert json.loads(Path("o/metrics.json").read_text())["TP"] == 20


@pytest.mark.parametrize(("wanted", "is_doubted"), [("pedestrian", False), ("pedestrain", True)])
def test_one_sequence_may_lack_the_class_that_is_scored(score, caplog, wanted, is_doubted):
    line = "0 1 {} 0 0 0 100 50 140 150 1 1 1 0 0 0 0\n".format
    kinds = {"a.txt": line("Car"), "b.txt": line("Pedestrian")}
    files = {f"{side}/{name}": text for name, text in kinds.items() for side in ("labels", "results")}
    score(files, "--set", f"evaluate.classes={wanted}")
    assert ["no label counts" in each.message for each in caplog.records if each.levelname == "WARNING"] == [
        True
    ] * is_doubted


def test_a_mix_up_is_told_with_its_sequence(cli, sequence):
    labels = pd.read_csv(sequence("walk") / "gt/gt.txt", header=None)
    labels[2] += 300
    labels.iloc[:, :6].to_csv("results.txt", index=False, header=False)
    [warning] = cli("evaluate results.txt walk").errors
    assert "walk: hardly any track lies on a label" in warning
