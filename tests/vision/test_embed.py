from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from tracklace.errors import InputError
from tracklace.scene import Scene
from tracklace.settings.embed import EmbedSettings
from tracklace.vision.video import probe
from tracklace.vision.whole_video import WholeVideo

COUNT = 12
RED_OVER_BLUE, BLUE_OVER_RED = (10, 10, 20, 40), (60, 10, 20, 40)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    image = np.full((64, 96, 3), 120, np.uint8)
    image[10:30, 10:30] = image[30:50, 60:80] = (200, 30, 30)
    image[30:50, 10:30] = image[10:30, 60:80] = (30, 30, 200)
    for number in range(COUNT):
        cv2.imwrite(str(folder / f"{number}.png"), image)
    return folder


def scene_of(folder, boxes, scores=0.9, frames=(0,)):
    one = pd.DataFrame(boxes, columns=["left", "top", "width", "height"]).assign(score=scores, label="a")
    table = pd.concat([one.assign(frame=frame) for frame in frames], ignore_index=True)
    return Scene.assemble("clip", probe(folder, 30), table.reset_index(names="detection_id"))


def embed(folder, scene, **settings):
    found = WholeVideo(folder, embed=EmbedSettings(**settings), device="cpu").completed(scene).embeddings
    return dict(zip(found.detection_id.tolist(), found.vector, strict=True))


def assert_tells_objects_apart(folder, **settings):
    vectors = embed(folder, scene_of(folder, [RED_OVER_BLUE, (10, 11, 20, 39), BLUE_OVER_RED]), **settings)
    assert vectors[0].dtype == np.float32
    assert 2 * np.linalg.norm(vectors[0] - vectors[1]) < np.linalg.norm(vectors[0] - vectors[2])
    return vectors[0]


def test_histograms_know_which_colour_is_on_top(folder):
    assert assert_tells_objects_apart(folder).shape == (412,)


def test_only_the_crop_is_clipped(folder):
    boxes = [(-20, -10, 50, 50), (0, 0, 30, 40), (200, 0, 10, 10), (-1e9, 5, 3e9, 0.01)]
    vectors = embed(folder, scene_of(folder, boxes))
    assert sorted(vectors) == [0, 1, 3]
    np.testing.assert_array_equal(vectors[0], vectors[1])


@pytest.mark.parametrize("scale", [1, 0.2, 100])
def test_hopeless_boxes_are_skipped_on_any_scale_of_scores(folder, scale):
    scene = scene_of(folder, [RED_OVER_BLUE, BLUE_OVER_RED, (0, 0, 9, 9)], scale * np.array([0.9, 0.4, 0.05]))
    assert sorted(embed(folder, scene)) == [0, 1]


def test_frames_are_thinned_by_time_and_chunks_add_up(folder, monkeypatch):
    scene = scene_of(folder, [RED_OVER_BLUE], frames=range(COUNT))
    assert sorted(embed(folder, scene)) == [0, 3, 6, 9]
    monkeypatch.setattr("tracklace.vision.whole_video.chunks", lambda _: [range(6), range(6, COUNT)])
    assert sorted(embed(folder, scene)) == [0, 3, 6, 9]
    assert len(embed(folder, scene, frames_per_second=30)) == COUNT


def test_nothing_to_embed(folder):
    scene = scene_of(folder, [RED_OVER_BLUE])
    assert embed(folder, scene, backbone="none") == {}
    assert embed(folder, scene.select(np.arange(0))) == {}
    assert embed(folder, replace(scene, boxes=scene.boxes + 500)) == {}


def timm_folder(path, classes, input_size=(3, 64, 32)):
    import timm
    import torch

    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=classes)
    model.pretrained_cfg["input_size"] = input_size
    timm.models._hub.save_for_hf(model, str(path), safe_serialization=True)
    return model


def test_a_reid_checkpoint_gives_its_own_output(folder, tmp_path):
    import torch

    model = timm_folder(tmp_path, classes=751).eval()
    scene = scene_of(folder, [(0, 0, 8, 8)])  # plain grey, so resizing changes nothing
    vector = embed(folder, scene, backbone=str(tmp_path), add_histograms=False)[0]
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    pixels = (torch.full((1, 3, 64, 32), 120 / 255) - mean) / std
    expected = model.forward_head(model.forward_features(pixels), pre_logits=True)[0].detach().numpy()
    np.testing.assert_allclose(
        vector / np.linalg.norm(vector), expected / np.linalg.norm(expected), atol=0.01
    )


def test_an_imagenet_classifier_gives_stripes_of_an_early_stage(folder, tmp_path):
    model = timm_folder(tmp_path, classes=1000)
    channels = next(stage["num_chs"] for stage in model.feature_info if stage["reduction"] == 8)
    alone = assert_tells_objects_apart(folder, backbone=str(tmp_path), add_histograms=False)
    assert len(alone) == 4 * channels
    assert len(assert_tells_objects_apart(folder, backbone=str(tmp_path))) == 412 + 4 * channels


def test_a_transformers_backbone(folder, tmp_path):
    import torch
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    ViTForImageClassification(ViTConfig(image_size=32, patch_size=8, **sizes)).save_pretrained(tmp_path)
    ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    assert len(assert_tells_objects_apart(folder, backbone=str(tmp_path))) == 412 + 24


@pytest.mark.parametrize("fault", ["empty", "pickle", "cut off", "no such folder"])
def test_a_bad_backbone_is_one_clear_line(folder, tmp_path, fault):
    if fault != "empty":
        timm_folder(tmp_path, classes=751)
    weights = tmp_path / "model.safetensors"
    if fault == "pickle":
        weights.rename(tmp_path / "pytorch_model.bin")
    elif fault == "cut off":
        weights.write_bytes(weights.read_bytes()[:500])
    name = str(tmp_path / "absent" if fault == "no such folder" else tmp_path)
    with pytest.raises(InputError, match=r"^embed\.backbone .* does not load \(.+\); give `histograms`.*$"):
        embed(folder, scene_of(folder, [RED_OVER_BLUE]), backbone=name)
