"""`tracklace train --detector`, on tiny random detectors."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf
from tests.vision.detect.test_detect import save_random

import tracklace
from tracklace.settings.detect import DetectSettings
from tracklace.training.detector import tuning
from tracklace.training.detector.augmentation import augmented
from tracklace.training.detector.examples import Example, draw_examples
from tracklace.training.detector.footage import load_videos
from tracklace.training.detector.joint import DIMENSIONS, JointModel
from tracklace.vision.detect import detect_chunk
from tracklace.vision.detect.hub.input import Layout
from tracklace.vision.embed.backbone import Backbone
from tracklace.vision.tuned import HEAD_FILE
from tracklace.vision.video import probe

COLOURS = {"ant": (250, 40, 40), "bee": (40, 250, 250)}


def blocks(folder, frames=range(12)):
    """A sequence of two blocks that pass each other, each of a class of its own."""
    rows = []
    for name in ("img1", "gt"):
        Path(folder, name).mkdir(parents=True)
    for index, time in enumerate(frames):
        image = np.full((96, 160, 3), 60, np.uint8)
        for track, (label, colour) in enumerate(COLOURS.items()):
            left, top = (10 + 8 * time, 8) if track else (110 - 8 * time, 52)
            image[top : top + 36, round(left) : round(left) + 32] = colour
            rows.append((index, track, label, round(left), top, 32, 36))
        cv2.imwrite(f"{folder}/img1/{index + 1:06d}.png", image[..., ::-1])
    labels = pd.DataFrame(rows, columns=["frame", "id", "label", "left", "top", "width", "height"])
    labels.to_csv(f"{folder}/gt/gt.csv", index=False)
    Path(folder, "seqinfo.ini").write_text("[Sequence]\nframeRate=5\n")
    return Path(folder)


def joint_model(family, is_frozen=True):
    detector, processor = save_random(family, "tiny")
    videos = load_videos([blocks("seen")], tracklace.Settings(), recorded=None)
    examples = draw_examples(videos, 3, processor, 1.0, np.random.default_rng(0))
    return JointModel(detector, processor, examples, is_frozen), examples


def test_classes_that_are_numbered_apart_are_different_objects_and_can_be_chosen(tmp_path):
    file = blocks(tmp_path / "seen") / "gt/gt.csv"
    pd.read_csv(file).assign(id=1).to_csv(file, index=False)
    [video] = load_videos([tmp_path], tracklace.Settings(), recorded=None)
    assert video.objects["track_id"].tolist() == [1, 2] * 12
    [video] = load_videos([tmp_path], tracklace.Settings.parse({"detect": {"classes": ["bee"]}}), None)
    assert video.objects["label"].tolist() == ["bee"] * 12


def widths(out):
    return set(pd.read_parquet(f"{out}/embeddings")["vector"].map(len))


def test_new_classes_are_found_in_unseen_frames_and_described_by_the_head(cli, monkeypatch):
    monkeypatch.setattr(tuning, "DETECTOR_RATE", 2e-3)  # the weights are random
    save_random("deformable-detr", "tiny", queries=3)  # more would take longer to stop repeating each other
    blocks("seen"), blocks("unseen", np.arange(11) + 0.5)
    cli("train seen --detector tiny --out tuned --steps 200 --device cpu")
    cli("track unseen --detector tuned --out o")
    assert json.loads(cli("evaluate o unseen --json").out)["IDF1"] > 50  # from 0
    assert set(pd.read_parquet("o/tracks")["label"]) == set(COLOURS)

    [with_head] = widths("o")
    cli("track unseen --detector tuned --out o --set embed.backbone=histograms")
    assert widths("o") == {with_head - DIMENSIONS}


@pytest.mark.parametrize("family", ["detr", "deformable-detr", "rt-detr-v2-padded", "d-fine"])
def test_the_folder_is_an_ordinary_one_and_gives_what_training_saw(family):
    model, examples = joint_model(family)
    backbone = [weights.clone() for weights in model.backbone.parameters()]
    tuning._optimise(model, examples)
    tuning._save(model, Path("tuned"))
    assert all(map(torch.equal, backbone, model.backbone.parameters()))

    loaded = tf.AutoModelForObjectDetection.from_pretrained("tuned", use_safetensors=True)
    assert loaded.config.id2label == {0: "ant", 1: "bee"}
    inputs = model._inputs([examples[0].picture], examples[0].layout)
    torch.testing.assert_close(loaded(**inputs).logits, model.detector(**inputs).logits)
    vectors = Backbone("tuned", "cpu").describe(examples[0].views[0].crops)
    np.testing.assert_allclose(vectors, model.head(model._stripes(examples[0])[0]).detach(), atol=0.1)


def test_both_losses_reach_a_backbone_that_is_not_frozen():
    model, examples = joint_model("detr", is_frozen=False)
    first = next(model.backbone.parameters())
    for loss in (model.detection_loss, model.association_loss):
        assert torch.autograd.grad(loss(examples[0]), first)[0].abs().sum() > 0


def test_the_association_loss_is_high_for_swapped_identities():
    model, [example, *_] = joint_model("detr")
    right = model.association_loss(example)
    example.views[0] = example.views[0]._replace(track_id=example.views[0].track_id[::-1])
    assert right < 0.5 < 3 < model.association_loss(example)


def test_a_class_that_is_seen_once_is_among_few_examples():
    with Path(blocks("seen"), "gt/gt.csv").open("a") as labels:
        labels.write("7,9,wasp,-10,80,30,30\n")
    videos = load_videos([Path("seen")], tracklace.Settings(), recorded=None)
    examples = draw_examples(videos, 2, save_random("detr", "tiny")[1], 1.0, np.random.default_rng(0))
    [wasp] = np.concatenate([each.boxes[each.label == "wasp"] for each in examples])
    assert wasp * [160, 96, 160, 96] == pytest.approx([0, 80, 20, 16])  # the part within the picture


@pytest.mark.parametrize(("canvas", "may_crop"), [((960, 640), True), ((960, 960), False)])
def test_boxes_stay_on_their_objects_through_crops_and_flips(canvas, may_crop):
    picture, boxes = np.zeros((640, 960, 3), np.uint8), np.array([[20, 40, 60, 30], [450, 420, 100, 90]])
    for shade, (left, top, width, height) in enumerate(boxes, 1):
        picture[top : top + height, left : left + width] = shade
    whole = Example(picture, Layout((960, 640), canvas), np.array(["ant"] * 2), boxes / (canvas * 2), [])
    rng, seen = np.random.default_rng(0), set()
    for example in (augmented(whole, may_crop, rng) for _ in range(200)):
        assert example.picture.shape[1::-1] == example.layout.picture
        shown = [cv2.boundingRect(np.uint8(example.picture[..., 0] == shade)) for shade in (1, 2)]
        expected = [
            box for box, full in zip(shown, boxes, strict=True) if np.prod(box[2:]) >= full[2:].prod() / 4
        ]
        assert len(example.label) == len(expected) > 0
        np.testing.assert_allclose(example.boxes * (example.layout.canvas * 2), expected, atol=0.01)
        seen.add((example.layout.picture, expected[0][0]))
    if may_crop:
        assert {size for size, _ in seen} >= {(448, 448), (960, 640)}
    else:
        assert seen == {((960, 640), 20), ((960, 640), 880)}


def test_small_boxes_of_a_tuned_detector_keep_their_scores(cli):
    model, _ = save_random("detr", "tiny")
    model.config.eos_coefficient = 0.1
    with torch.no_grad():  # one score for boxes of every size
        model.class_labels_classifier.weight.zero_()
        model.class_labels_classifier.bias.copy_(torch.tensor([4, -9, -9, 0]))
    model.save_pretrained("tiny")
    shutil.copytree("tiny", "tuned"), Path("tuned", HEAD_FILE).touch()
    frames = probe(pictures := blocks("seen") / "img1", 5)
    stock, tuned = (
        detect_chunk(pictures, frames, range(12), DetectSettings(detector=name), "cpu").table["score"]
        for name in ("tiny", "tuned")
    )
    assert stock.min() < stock.max() == tuned.min() == tuned.max()


@pytest.mark.parametrize("is_drawn", [True, False])
def test_what_lies_outside_an_arena_is_not_shown_as_background(cli, monkeypatch, is_drawn):
    """The arena holds one of the two blocks."""
    arena, folder = "[[0,0],[160,0],[160,48],[0,48]]", blocks("seen")
    (folder / "det").mkdir()
    found = pd.read_csv(folder / "gt/gt.csv").drop(columns="id")
    found[is_drawn | (found["top"] < 48)].to_csv(folder / "det/det.csv", index=False)
    cli("track seen --out o" + ("" if is_drawn else f" --set detect.arena={arena}"))
    if is_drawn:
        Path("o/corrections").mkdir(exist_ok=True)
        Path("o/corrections/seen.json").write_text(f'{{"arena": {arena}}}')
        cli("solve --out o")
    monkeypatch.setattr(tuning, "_optimise", lambda model, examples: None)
    monkeypatch.setattr(tuning, "draw_examples", lambda *a: drawn.extend(draw_examples(*a)) or drawn)
    drawn, _ = [], save_random("detr", "tiny")
    cli("train o --detector tiny --out tuned --steps 2")
    colours = {tuple(colour) for example in drawn for colour in example.picture.reshape(-1, 3)}
    assert COLOURS["bee"] in colours and COLOURS["ant"] not in colours


def test_a_region_to_ignore_is_not_shown_as_background(tmp_path):
    file = blocks(tmp_path / "seen") / "gt/gt.csv"
    file.write_text(file.read_text().replace("ant", "DontCare"))
    videos = load_videos([tmp_path], tracklace.Settings(), recorded=None)
    [example] = draw_examples(videos, 1, tf.DetrImageProcessor(), 0.2, np.random.default_rng(0))
    assert [(example.picture == colour).all(axis=2).any() for colour in COLOURS.values()] == [False, True]


def test_an_output_folder_teaches_and_the_zoom_is_stored(cli, video):
    save_random("detr", "tiny")
    cli(f"track {video('block.mp4')} --detector background --out o")
    errors = cli("train o --detector tiny --out tuned --steps 2 --set detect.zoom=1.5").errors
    assert any("block is model-labelled" in line for line in errors)
    assert tf.AutoImageProcessor.from_pretrained("tuned").size["shortest_edge"] == 144
    cli("train o --detector tuned --out tuned --steps 2")

    video("block.mp4", seed=1)
    assert "different runs" in cli("train o --detector tiny --out tuned", status=2).errors[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seen --detector tiny --out tiny", "other than a tuned detector"),
        ("seen --detector tiny --out tuned", "no convolutional backbone"),
        ("seen --detector background --out tuned", "transformers"),
        ("seen --detector tiny --out tuned --from default", "not for a detector"),
        ("seen --detector tiny --out tuned --steps 0", "--steps 0"),
        ("seen --out tuned --steps 5", "for a detector"),
        ("walk.csv --detector tiny --out tuned", "no video with labelled boxes"),
        ("--detector tiny --out tuned", "give labelled videos"),
    ],
)
def test_what_cannot_be_tuned_is_refused(cli, table, stamps, line, message):
    save_random("yolos", "tiny")
    blocks("seen"), table("walk.csv")
    before = stamps(".", "**/*")
    assert message in cli(f"train {line}", status=2).errors[-1]
    assert stamps(".", "**/*") == before
