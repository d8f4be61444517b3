"""ONNX files and functions as detectors, through the command."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tests.vision.detect.onnx_models import constant_model

SOURCE = """
from pathlib import Path

def left(image):
    with Path(__file__).with_name("calls.log").open("a") as log:
        log.write(".")
        if Path(__file__).with_name("fail").exists() and log.tell() > 130:
            raise RuntimeError("out of coffee")
    return [[float(Path(__file__).with_name("best.pt").read_text()), 10, 50, 40, 0.9]]

def right(image):
    return [[100, 10, 150, 40, 0.9]]
"""


@pytest.fixture(autouse=True)
def _own_module(_own_folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(SOURCE)
    Path("best.pt").write_text("5")


def write_model(left):
    table = np.array([[left, 40, 60, 80, 0.9, 0]])
    constant_model(Path("model.onnx"), {"output0": table}, (1, 3, 96, 160), names={0: "block"})


def lefts(out="o"):
    return set(pd.read_parquet(f"{out}/detections").left)


def calls():
    return len(Path("calls.log").read_text())


def test_a_function_resumes_and_reruns_only_when_it_changes(cli, video):
    video("clip.mp4", frames=240)
    Path("fail").touch()
    cli("detect clip.mp4 --detector mine:left --out o", status=1)
    Path("fail").unlink()
    for _ in range(2):
        cli("detect clip.mp4 --detector mine:left --out o")
        assert (lefts(), calls()) == ({5}, 131 + 120)  # the first of two chunks was kept
    Path("best.pt").write_text("15")
    cli("detect clip.mp4 --detector mine:left --out o")
    assert lefts() == {15}
    cli("detect clip.mp4 --detector mine:right --out o")
    assert lefts() == {100}


def test_a_folder_remembers_its_function_and_outlasts_it(cli, video):
    cli(f"track {video('clip.mp4')} --detector mine:left --out o --matcher flow")
    cli("detect clip.mp4 --out o")
    Path("mine.py").unlink()
    cli("export --out o")
    assert calls() == 60 and Path("o/mot/clip.txt").read_text()


def test_an_onnx_file_reruns_only_when_it_changes(cli, video):
    video("clip.mp4")
    write_model(20)
    cli("track clip.mp4 --detector model.onnx --out o")
    tracks, written = pd.read_parquet("o/tracks"), Path("o/detections/clip.parquet").stat().st_mtime_ns
    assert (len(tracks), set(tracks.track_id), set(tracks.label)) == (60, {1}, {"block"})
    cli("detect clip.mp4 --detector model.onnx --out o")
    assert Path("o/detections/clip.parquet").stat().st_mtime_ns == written
    write_model(30)
    cli("detect clip.mp4 --detector model.onnx --out o")
    assert lefts() == {30}


@pytest.mark.parametrize("name", ["absent.onnx", "absent:find"])
def test_a_missing_detector_is_refused_before_any_work(cli, video, name):
    [error] = cli(f"track {video('clip.mp4')} --detector {name} --out o", status=2).errors
    assert "absent" in error and not Path("o").exists()
