import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from tracklace import InputError, Settings
from tracklace.models import checkpoints
from tracklace.models.shipped import weights_path
from tracklace.training import fit, shards
from tracklace.training.recipes import distillation, mpn, mpn_losses


@pytest.fixture
def labelled_folder(tmp_path):
    """Three walkers, whose detector draws every box a fifth too short."""
    rng = np.random.default_rng(0)
    labels = np.array(
        [[k + 1, i + 1, 20 + 2 * k, 150 * i, 40, 100, 1, 1, 1] for k in range(200) for i in range(3)]
    )
    detections = labels[:, :7] * [1, 1, 1, 1, 1, 0.8, 0.9]
    detections[:, 2:6] += rng.normal(0, 1.5, (len(labels), 4))
    for name, rows, style in (("gt", labels, "%d"), ("det", detections, "%g")):
        (tmp_path / "walk" / name).mkdir(parents=True)
        np.savetxt(tmp_path / "walk" / name / f"{name}.txt", rows, fmt=style, delimiter=",")
    info = "[Sequence]\nframeRate=25\nseqLength=200\nimWidth=640\nimHeight=480\n"
    (tmp_path / "walk" / "seqinfo.ini").write_text(info)
    return tmp_path / "walk"


def test_fine_tuning_learns_a_detectors_habits(labelled_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "FINE_TUNING_BOXES", 15_000)
    monkeypatch.setattr(mpn_losses, "ROW_EPOCHS", 100)  # as many steps as a full-sized run takes
    scores = fit.train(
        [labelled_folder], tmp_path / "tuned.safetensors", settings=Settings(), start="default"
    )
    assert scores["after"]["HOTA"] > scores["before"]["HOTA"] + 3


@pytest.mark.parametrize("files", [["gt"], ["gt", "det"]])
def test_labelled_points_can_be_tuned_on(tmp_path, monkeypatch, files):
    monkeypatch.setattr(fit, "FINE_TUNING_BOXES", 5_000)
    monkeypatch.setattr(mpn_losses, "MIN_STEPS", 3)
    rows = "".join(f"{k},{i},{20 + 2 * k},{50 + 60 * i}\n" for k in range(100) for i in range(3))
    for name in files:
        (tmp_path / "dots" / name).mkdir(parents=True)
        (tmp_path / "dots" / name / f"{name}.csv").write_text("frame,id,x,y\n" + rows)
    (tmp_path / "dots" / "seqinfo.ini").write_text("[Sequence]\nframeRate=25\n")
    scores = fit.train([tmp_path / "dots"], tmp_path / "tuned", settings=Settings(), start="default")
    assert scores["before"]["HOTA"] == pytest.approx(100) == scores["after"]["HOTA"]


def test_a_seed_fixes_the_weights_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(mpn_losses, "MIN_STEPS", 3)
    monkeypatch.setattr(mpn.RECIPE, "boxes", 12_000)  # two shards for the first pass, and one for the second
    monkeypatch.setattr(fit, "SHARD_BOXES", 4_000)

    def trained(seed, cores):
        monkeypatch.setattr(shards, "CPU_COUNT", cores)
        fit.train([], tmp_path / "model", settings=Settings(), seed=seed, simulated_only=True)
        return (tmp_path / "model").read_bytes()

    assert trained(1, cores=1) == trained(1, cores=2) != trained(2, cores=1)


def test_a_distilled_linker_takes_the_mean_opinion_of_its_teachers(tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "BOXES", 4_000)
    monkeypatch.setattr(distillation, "LEARNING_RATE", 0.02)
    monkeypatch.setattr(mpn_losses, "MIN_STEPS", 25)
    sceptic = mpn.stored(weights_path("mpn", "default"))
    sceptic["linker"].far.node_head.bias.data -= 100
    checkpoints.save(sceptic, tmp_path / "sceptic", "mpn")
    teachers = ["default", str(tmp_path / "sceptic")]
    fit.train([], tmp_path / "student", settings=Settings(), teachers=teachers, simulated_only=True)

    clips = fit.mix_in_shards([], 1, 4_000)
    with mpn.stage_samples(sceptic, clips, distillation.STAGE, np.random.default_rng(0)) as samples:
        nodes, edges, source, target, *_ = samples.far[0]
        first, student = (
            mpn.stored(path)["linker"](False, nodes.float(), edges.float(), source, target)[0]
            .sigmoid()
            .mean()
            for path in (weights_path("mpn", "default"), tmp_path / "student")
        )
    assert (student / first).item() == pytest.approx(0.5, abs=0.15)


def test_tuning_on_simulated_scenes_draws_no_more_than_any_tuning(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fit, "mix_scenes", lambda *_, boxes: asked.append(boxes))
    with pytest.raises(InputError, match="too few"):
        fit.train([], tmp_path / "tuned", settings=Settings(), start="default", simulated_only=True)
    assert asked == [fit.FINE_TUNING_BOXES]


def test_what_cannot_be_trained_is_refused(labelled_folder, tmp_path):
    out = tmp_path / "model.safetensors"
    with pytest.raises(InputError, match="no weights to train"):
        fit.train([labelled_folder], out, settings=Settings.parse({"classify": {"matcher": "kalman"}}))
    with pytest.raises(InputError, match="either"):
        fit.train([], out, settings=Settings())
    with pytest.raises(InputError, match="drop --from"):
        fit.train([labelled_folder], out, settings=Settings(), start="default", teachers=["simulated"])
    assert not out.exists()


@pytest.mark.parametrize(
    ("stamp", "message"),
    [
        (None, "not a tracklace model"),
        ('{"matcher": "mpn", "format": 99}', "newer tracklace"),
        ('{"matcher": "sgt", "format": 1}', "--matcher sgt"),
        ('{"matcher": "mpn", "format": 1}', "do not fit"),
    ],
)
def test_a_wrong_model_file_is_named(tmp_path, stamp, message):
    path = tmp_path / "model.safetensors"
    save_file(load_file(weights_path("mpn", "default")), path, stamp and {"tracklace": stamp})
    with pytest.raises(InputError, match=message):
        checkpoints.load(torch.nn.Linear(2, 2), path, "mpn")
