"""`tracklace train` on footage without labels."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tracklace import Settings
from tracklace.errors import InputError
from tracklace.models.files import read_model
from tracklace.models.shipped import weights_path
from tracklace.training import fit
from tracklace.training.recipes import mpn_losses
from tracklace.training.sets import load_footage


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(fit, "FINE_TUNING_BOXES", 1500)
    monkeypatch.setattr(fit, "SELF_TRAINING_BOXES", 1500)
    monkeypatch.setattr(mpn_losses, "MIN_STEPS", 2)


def changed_parts(file):
    before, after = (read_model(path, "mpn").weights for path in (weights_path("mpn", "default"), Path(file)))
    return {name.partition(".")[0] for name in before if not np.array_equal(before[name], after[name])}


def loaded(path, **settings):
    return {each.scene.name: each for each in load_footage([Path(path)], Settings.parse(settings))}


@pytest.mark.parametrize("is_points", [False, True])
def test_without_labels_only_the_linker_learns_and_no_score_is_printed(cli, table, is_points):
    boxes = pd.read_csv(table("walk.csv"))
    if is_points:
        boxes[["frame", "left", "top"]].set_axis(["frame", "x", "y"], axis=1).to_csv("walk.csv", index=False)
    assert "HOTA" not in cli("train walk.csv --fps 25 --from default --out own").out
    assert changed_parts("own") == {"linker"}
    cli("track walk.csv --fps 25 --model own --out o")
    assert pd.read_parquet("o/tracks").groupby("track_id").size().tolist() == [40] * 3


def test_labelled_and_unlabelled_footage_mix_and_only_labels_are_scored(cli, table, sequence, monkeypatch):
    sequence("data/set/labelled")
    shutil.rmtree(sequence("data/set/bare") / "gt")
    table("data/loose.csv")
    origins = {name: each.is_model_labelled for name, each in loaded("data").items()}
    assert origins == {"set/labelled": False, "set/bare": True, "data/loose": True}

    scored, score = set(), fit._score
    monkeypatch.setattr(
        fit, "_score", lambda *given: scored.update(e.scene.name for e in given[0]) or score(*given)
    )
    assert "HOTA" in cli("train data --from default --out own").out
    assert scored == {"set/labelled"}
    assert changed_parts("own") == {"triage", "linker", "refiner"}


def test_an_output_folder_gives_its_corrected_tracks_without_its_inputs(cli, table):
    table("walk.csv")
    Path("fixes.csv").write_text("source_id,target_id,action\n57,60,forbid\n")
    cli("track walk.csv --fps 25 --out o --set solve.corrections=fixes.csv")
    Path("walk.csv").unlink()
    [sequence] = loaded("o").values()
    assert sorted(np.bincount(sequence.identity)) == [20, 20, 40, 40]
    assert np.isnan(sequence.open_spans).all()
    assert "HOTA" not in cli("train o --from default --out own").out


def test_labels_prevail_in_a_folder_that_holds_results_too(cli, sequence):
    cli(f"track {sequence('data/walk')} --out data")
    assert [each.is_model_labelled for each in loaded("data").values()] == [False]


def test_a_video_is_detected_and_embedded(video):
    [sequence] = loaded(video("block.mp4"), detect={"detector": "background"}).values()
    assert np.count_nonzero(sequence.identity >= 0) > 50
    assert len(sequence.scene.embeddings.vector) > 50


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (40, "", "--from default"),
        (40, "--from default --matcher sgt", "has no labels"),
        (1, "--from default", "too few frames"),
        (0, "--from default", "no tracks"),
    ],
)
def test_footage_that_cannot_teach_is_refused(cli, table, frames, options, message):
    pd.read_csv(table("walk.csv")).head(3 * frames).to_csv("walk.csv", index=False)
    assert message in cli(f"train walk.csv --out own {options}", status=2).errors[-1]
    assert not Path("own").exists()


def test_the_tracks_of_earlier_detections_are_no_labels(cli, table):
    cli("track --fps 25 --matcher flow --out o", table("walk.csv"))
    cli("detect --out o", table("walk.csv", seed=1))
    with pytest.raises(InputError, match="different runs"):
        loaded("o")
