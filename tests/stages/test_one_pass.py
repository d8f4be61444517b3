from pathlib import Path

import pandas as pd
import pytest

import tracklace
from tracklace.storage.tables import read_notes
from tracklace.vision.video import decoding

FIND = """
import cv2

def find(image):
    left, top, width, height = cv2.boundingRect(cv2.inRange(image, (200, 160, 0), (255, 255, 90)))
    image[:] = 0
    return [[left, top, left + width, top + height, 0.9]]
"""
TABLES = ("frames", "detections", "camera", "embeddings", "tracks")


@pytest.fixture
def passes(monkeypatch):
    """The first frame of each pass of decoding."""
    firsts, decode = [], decoding._decode
    monkeypatch.setattr(decoding, "_decode", lambda *given: firsts.append(given[2][0]) or decode(*given))
    return firsts


@pytest.mark.parametrize("threads", ["1", "8"])
def test_a_chunk_is_decoded_once_and_separate_stages_agree(cli, video, passes, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    Path("mine.py").write_text(FIND)
    video("clip.mp4", frames=240)
    cli("track clip.mp4 --out once --detector mine:find")
    assert len(passes) == 2

    cli("detect clip.mp4 --out apart --detector mine:find")
    for stage in ("camera", "embed", "graph", "classify", "solve", "report"):
        cli(f"{stage} --out apart")
    for table in TABLES:
        paths = [Path(out, table, "clip.parquet") for out in ("once", "apart")]
        pd.testing.assert_frame_equal(*map(pd.read_parquet, paths), check_exact=True)
        assert read_notes(paths[0]) == read_notes(paths[1])
    assert Path("once/report/index.html").read_bytes() == Path("apart/report/index.html").read_bytes()
    assert len(pd.read_parquet("once/embeddings")) == 240

    passes.clear()
    tracks = tracklace.track(video="clip.mp4", detector="mine:find")
    assert len(passes) == 2
    assert tracks["left"].tolist() == pd.read_parquet("once/tracks")["left"].tolist()

    passes.clear()
    pd.read_parquet("once/detections").to_csv("clip.det.csv", index=False)
    cli("track clip.mp4 --out imported")
    assert len(passes) == 2
    for table in ("camera", "embeddings"):
        pd.testing.assert_frame_equal(*(pd.read_parquet(f"{out}/{table}") for out in ("once", "imported")))


@pytest.mark.parametrize(("score", "frames", "is_told"), [(0.2, 60, True), (0.9, 60, False), (0.2, 8, False)])
def test_the_default_detector_says_when_it_misses_what_moves(cli, video, monkeypatch, score, frames, is_told):
    from tracklace.vision.detect.function import FunctionDetector

    detector = FunctionDetector(lambda _: [[0, 0, 9, 9, score]])
    monkeypatch.setattr("tracklace.vision.detect.chunks.detector_called", lambda *_: detector)
    monkeypatch.setattr("tracklace_stages.stages.detect.revision", lambda _: None)
    errors = cli("detect --out o", video("clip.mp4", frames=frames)).errors
    assert ["--detector background" in line for line in errors] == [True] * is_told
