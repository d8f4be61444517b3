"""The accuracy floor: the shipped models at default settings, on the validation sets."""

import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tracklace import Settings
from tracklace.detections.scale import scaled
from tracklace.training.sets import load_sets

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "accuracy.py"))
measure = BENCHMARK["measure"]

# A little under the measured figures, since another processor may round a close call the other way.
FLOORS = {
    "mot17-yolox": 73.0,
    "mot17-frcnn": 59.3,
    "mot17-sdp": 66.5,
    "mot17-dpm": 48.0,
    "dance": 65.5,
    "kitti-car": 85.0,
    "bees": 91.5,
    "video": 64.0,
    "dashcam": 62.0,
    "street-camera": 52.0,
    "zebrafish": 59.0,
    "football": 58.0,
    "time-lapse": 93.0,
    "drone-3fps": 97.0,
}


@pytest.fixture(scope="module")
def val(benchmark_data):
    return cache(lambda name: load_sets([benchmark_data / "val" / name], Settings()))


@pytest.mark.parametrize("name", FLOORS)
def test_the_default_model_is_accurate_and_calibrated(val, name):
    scores = measure(val(name), Settings())
    assert scores["HOTA"] >= FLOORS[name]
    assert scores["calibration"] < 0.05


@pytest.mark.parametrize("name", ["mot17-yolox", "drone-3fps"])
def test_a_rush_later_in_the_video_costs_little(val, name):
    assert measure(val(name), Settings(), BENCHMARK["before_a_rush"])["HOTA"] >= FLOORS[name]


def test_a_detector_that_is_never_sure_does_as_well(val):
    assert measure(val("mot17-dpm"), Settings(), BENCHMARK["low_scores"])["HOTA"] >= FLOORS["mot17-dpm"]


@pytest.mark.parametrize(("model", "least"), [("default", 62), ("simulated", 58)])
def test_faint_litter_costs_little(val, model, least):
    settings = Settings.parse({"classify": {"model": model}})
    assert measure(val("dance"), settings, BENCHMARK["litter"])["HOTA"] >= least


def test_exact_boxes_stay_exact_though_they_have_scores(val):
    def scored(scene):
        return replace(scene, score=np.random.default_rng(0).uniform(0.85, 0.95, len(scene)).astype("f4"))

    assert measure(val("time-lapse"), Settings(), scored)["LocA"] >= 97


def test_no_benchmark_footage_is_taken_for_held_frames(val):
    assert not any(scaled(each.scene).held for name in FLOORS for each in val(name))


def test_the_simulated_model_is_accurate(val):
    assert measure(val("mot17-yolox"), Settings.parse({"classify": {"model": "simulated"}}))["HOTA"] >= 68


@pytest.mark.parametrize("variant", ["without-camera", "random-appearance"])
def test_little_is_lost_without_warps_or_with_useless_embeddings(val, variant):
    usual = measure(val("mot17-yolox"), Settings())
    assert (
        measure(val("mot17-yolox"), Settings(), BENCHMARK["VARIANTS"][variant])["HOTA"] >= usual["HOTA"] - 1.5
    )
