"""The networks on a real CUDA card, against the CPU in float32."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from tests.stages.test_train_detector import COLOURS, blocks
from tests.vision.detect.test_detect import save_random
from tests.vision.test_embed import timm_folder

from tracklace.execution.cards import cuda_cards
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.training.detector import tuning
from tracklace.vision.detect.hub import network
from tracklace.vision.detect.loading import detector_called
from tracklace.vision.device import Batcher
from tracklace.vision.embed.backbone import Backbone

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

FAMILIES = ["detr", "deformable-detr", "rt-detr", "rt-detr-v2-padded", "d-fine", "yolos"]


def noise(count, width, height):
    cells = np.random.default_rng(0).integers(0, 255, (count, height // 16, width // 16, 3), np.uint8)
    return cells.repeat(16, 1).repeat(16, 2)


def test_auto_takes_the_card():
    save_random("detr", "tiny")
    assert cuda_cards() == torch.cuda.device_count()
    assert detector_called(str(Path("tiny").resolve()), "auto").model.device.type == "cuda"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_on_the_card_gives_the_boxes_of_the_cpu(family, monkeypatch):
    def found(device, dtype):
        monkeypatch.setattr(network, "fast_dtype", lambda _: dtype)
        detector = network.Network("tiny", *network.load_detector("tiny"), device)
        predictor = detector.predictor((160, 96), DetectSettings())
        return predictor.predict(list(noise(network.GPU_BATCH + 1, *predictor.size)))

    save_random(family, "tiny")
    expected = found("cpu", torch.float32)
    # Random weights magnify rounding, and some of these boxes are two pixels wide.
    for dtype, least in ((torch.float32, 0.9), (torch.float16, 0.8), (torch.bfloat16, 0.6)):
        pairs = zip(expected, found("cuda", dtype), strict=True)
        iou = np.concatenate([iou_matrix(one.boxes[:10], other.boxes).max(axis=1) for one, other in pairs])
        assert np.median(iou) > least, dtype


@pytest.mark.parametrize("classes", [751, 1000])
def test_the_backbone_gives_the_vectors_of_the_cpu(classes):
    timm_folder("resnet", classes)
    on_cpu, on_card = Backbone("resnet", "cpu"), Backbone("resnet", "cuda")
    crops = noise(40, *on_cpu.network.size)
    assert (on_cpu.describe(crops) * on_card.describe(crops)).sum(axis=1).min() > 0.999


def test_a_batch_that_the_card_cannot_hold_is_halved():
    def run(batch):
        size = 2 * torch.cuda.mem_get_info()[1] if len(batch) > 2 else len(batch)
        return len(torch.empty(size, dtype=torch.uint8, device="cuda"))

    assert Batcher(8).map(run, range(9)) == [2, 2, 2, 2, 1]


def test_chunks_side_by_side_give_the_tracks_of_one_after_another(cli, video, same_tracks, monkeypatch):
    save_random("deformable-detr", "tiny"), timm_folder("resnet", 1000), video("block.mp4", frames=480)
    for threads in ("1", "8"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        cli(f"track block.mp4 --detector tiny --device cuda --set embed.backbone=resnet --out o{threads}")
    same_tracks("o1", "o8")


def test_the_card_tunes_the_backbone_too_and_the_result_runs_anywhere(cli, monkeypatch):
    monkeypatch.setattr(tuning, "DETECTOR_RATE", 2e-3)  # the weights are random
    save_random("deformable-detr", "tiny", queries=3)  # more would take longer to stop repeating each other
    blocks("seen"), blocks("unseen", np.arange(11) + 0.5)
    cli("train seen --detector tiny --out tuned --steps 200 --device cuda")
    before, after = (load_file(f"{folder}/model.safetensors") for folder in ("tiny", "tuned"))
    convolutions = [name for name in before if "backbone" in name and before[name].ndim == 4]
    assert convolutions
    assert not any(torch.equal(before[name], after[name]) for name in convolutions)
    for device in ("cuda", "cpu"):
        cli(f"track unseen --detector tuned --out {device} --device {device}")
        assert json.loads(cli(f"evaluate {device} unseen --json").out)["IDF1"] > 30  # from 0
        assert set(pd.read_parquet(f"{device}/tracks")["label"]) == set(COLOURS)


@pytest.mark.parametrize("family", ["detr", "rt-detr-v2-padded", "d-fine"])
def test_each_family_is_tuned_on_the_card(cli, family):
    save_random(family, "tiny"), blocks("seen")
    cli("train seen --detector tiny --out tuned --steps 3 --device cuda")
    assert all(weights.isfinite().all() for weights in load_file("tuned/model.safetensors").values())
