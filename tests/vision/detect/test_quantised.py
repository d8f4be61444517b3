import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from tracklace.geometry.boxes import iou_matrix
from tracklace.schema import BOX
from tracklace.settings.detect import DEFAULT_DETECTOR, DetectSettings
from tracklace.vision.detect import detect_chunk, loading
from tracklace.vision.detect.hub.network import Network, load_detector
from tracklace.vision.video import probe, read_frames
from tracklace.vision.video.pictures import resized

SETTINGS = DetectSettings(classes=("person",))


@pytest.fixture(scope="module")
def campus(benchmark_data):
    return benchmark_data / "train/video/TUD-Campus"


def sure_boxes(predictor, campus):
    [(_, image)] = read_frames(campus / "img1", probe(campus / "img1", 25), [0])
    [found] = predictor.predict([resized(image, predictor.size)])
    return found.transformed(np.divide((640, 480), predictor.size)).boxes[found.score > 0.5]


def test_the_default_detector_on_a_cpu(campus, monkeypatch, caplog, tmp_path):
    """One test, so that one process converts the model."""
    network = loading.detector_called(DEFAULT_DETECTOR, "cpu")
    monkeypatch.setattr("tracklace.vision.detect.hub.network.fast_dtype", lambda _: torch.float32)
    stock = Network(DEFAULT_DETECTOR, *load_detector(DEFAULT_DETECTOR), "cpu")
    expected, found = (sure_boxes(each.predictor((640, 480), SETTINGS), campus) for each in (stock, network))
    labels = np.loadtxt(campus / "gt/gt.txt", np.float32, delimiter=",")
    assert (iou_matrix(labels[labels[:, 0] == 1, 2:6], found).max(axis=1) > 0.5).all()
    assert 0.95 < np.median(iou_matrix(expected, found).max(axis=1)) < 0.999

    # Another process loads no torch, and finds the same with more threads.
    script = f"""
import os, pathlib, sys
os.environ["OMP_NUM_THREADS"] = "2"
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect import detect_chunk
from tracklace.vision.video import probe
path, settings = pathlib.Path({str(campus / "img1")!r}), DetectSettings(classes=("person",))
detect_chunk(path, probe(path, 25), range(4), settings, "cpu").table.to_parquet(sys.argv[1])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "boxes"], check=True)
    here = detect_chunk(campus / "img1", probe(campus / "img1", 25), range(4), SETTINGS, "cpu").table
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "boxes")[BOX], here[BOX], check_exact=True)

    def shifted(*arguments, run=network._quantised.run):
        logits, boxes = run(*arguments)
        return logits, boxes + np.float32([0.03, 0, 0, 0])

    monkeypatch.setattr(network._quantised, "run", shifted)
    with caplog.at_level(logging.INFO, "tracklace"):
        guarded = sure_boxes(network.predictor((640, 480), SETTINGS), campus)
    np.testing.assert_allclose(guarded, expected, atol=0.1)
    assert "runs in float32" in caplog.text
