import json
import shutil
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
import transformers as tf

from tracklace.errors import InputError
from tracklace.geometry.boxes import iou_matrix
from tracklace.schema import BOX, DETECTIONS
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect import detect_chunk, join_chunks, loading
from tracklace.vision.detect.hub import network as detect_network
from tracklace.vision.detect.hub.input import Layout
from tracklace.vision.video import probe, read_frames

NAMES = {"id2label": {0: "person", 1: "Car", 2: "traffic light"}}
SMALL = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
}
STAGES = {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
REAL_TIME = {"encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3, "num_denoising": 0}
PADDED = {
    "size": {"max_height": 160, "max_width": 160},
    "do_pad": True,
    "pad_size": {"height": 160, "width": 160},
}
AS_IS = {"size": {"shortest_edge": 96, "longest_edge": 160}}


def real_time(config, backbone, height=96):
    # A query for every anchor: among random weights' near ties, rounding would decide which are picked.
    anchors = sum((height // stride) * (160 // stride) for stride in (8, 16, 32))
    return config(
        backbone_config=backbone,
        num_queries=anchors,
        encoder_in_channels=[16, 24, 32],
        **REAL_TIME,
        **SMALL,
        **NAMES,
    )


def parts_of(family, queries):
    resnet = tf.RTDetrResNetConfig(out_indices=[2, 3, 4], **STAGES)
    if family == "rt-detr":
        return real_time(tf.RTDetrConfig, resnet), tf.RTDetrImageProcessor(size={"height": 96, "width": 160})
    if family == "rt-detr-v2-padded":
        return real_time(tf.RTDetrV2Config, resnet, 160), tf.RTDetrImageProcessor(**PADDED)
    if family == "d-fine":
        return real_time(tf.DFineConfig, resnet), tf.RTDetrImageProcessor(size={"height": 96, "width": 160})
    if family == "yolos":
        layers = {
            "hidden_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "intermediate_size": 32,
        }
        config = tf.YolosConfig(
            image_size=[96, 160], num_detection_tokens=12, eos_coefficient=1.0, **layers, **NAMES
        )
        return config, tf.YolosImageProcessor(**AS_IS)
    backbone = tf.ResNetConfig(out_indices=[4], **STAGES)
    if family == "deformable-detr":
        config = tf.DeformableDetrConfig(
            backbone_config=backbone, num_feature_levels=2, num_queries=queries, **SMALL, **NAMES
        )
        return config, tf.DeformableDetrImageProcessor(**AS_IS)
    config = tf.DetrConfig(backbone_config=backbone, num_queries=12, eos_coefficient=1.0, **SMALL, **NAMES)
    return config, tf.DetrImageProcessor(**AS_IS)


def save_random(family, folder, queries=12):
    """A tiny detector whose boxes depend on the image, and whose batch norms do something."""
    torch.manual_seed(0)
    config, processor = parts_of(family, queries)
    model = tf.AutoModelForObjectDetection.from_config(config).eval()
    for name, tensor in model.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.5, 1.5)
        elif tensor.ndim == 1 and name.endswith("weight"):
            tensor.uniform_(0.8, 1.2)
        elif name.endswith(("running_mean", "bias")):
            tensor.normal_(0, 0.05)
        elif name.endswith("tokens"):
            tensor.normal_()
        elif tensor.ndim > 1 and name.endswith("weight"):
            tensor.normal_(0, ((1.5 if tensor.ndim == 4 else 1) / tensor[0].numel()) ** 0.5)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


@pytest.fixture(scope="module")
def clip(tmp_path_factory, encode):
    images = np.random.default_rng(0).integers(0, 255, (20, 6, 10, 3), np.uint8).repeat(16, 1).repeat(16, 2)
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", images)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rt-detr")
    save_random("rt-detr", folder)
    return folder


@pytest.fixture(autouse=True)
def no_loaded_model():
    yield
    loading._load.loaded.clear()


def detect(clip, detector, rows=range(20), **settings):
    return detect_chunk(clip, probe(clip), rows, DetectSettings(detector=str(detector), **settings), "cpu")


@pytest.mark.parametrize(
    "family", ["rt-detr", "rt-detr-v2-padded", "d-fine", "detr", "deformable-detr", "yolos"]
)
def test_boxes_are_those_of_stock_transformers(tmp_path, clip, monkeypatch, family):
    model, processor = save_random(family, tmp_path)
    [(_, image)] = read_frames(clip, probe(clip), [7])
    inputs = processor(images=image, return_tensors="pt")
    with torch.no_grad():
        [stock] = processor.post_process_object_detection(
            model(**inputs), 0.1, [inputs.pixel_values.shape[2:]]
        )

    monkeypatch.setattr(detect_network, "fast_dtype", lambda _: torch.float32)
    ours = detect(clip, tmp_path, range(7, 8)).table.head(10)
    assert ours.score[0] == pytest.approx(stock["scores"].max().item(), abs=1e-4)
    for box in ours.itertuples():
        same = stock["boxes"].numpy() - [box.left, box.top, box.left + box.width, box.top + box.height]
        labelled = np.array([NAMES["id2label"][label] == box.label for label in stock["labels"].tolist()])
        assert np.abs(same[labelled]).max(axis=1).min() < 0.02

    loading._load.loaded.clear()
    monkeypatch.setattr(detect_network, "fast_dtype", lambda _: torch.bfloat16)
    fast = detect(clip, tmp_path, range(7, 8)).table
    # Random weights magnify rounding, and some of these boxes are two pixels wide.
    assert np.median(iou_matrix(ours[BOX].to_numpy(), fast[BOX].to_numpy()).max(axis=1)) > 0.6


def test_anamorphic_video_is_seen_in_its_true_shape_and_boxed_in_stored_pixels(tmp_path, encode, monkeypatch):
    save_random("detr", tmp_path)
    monkeypatch.setattr(detect_network, "fast_dtype", lambda _: torch.float32)
    stripes = np.random.default_rng(0).integers(0, 255, (1, 6, 1, 3), np.uint8).repeat(16, 1)
    lossless = {"codec": "libx264rgb", "pix_fmt": "rgb24", "crf": "0"}
    square = encode(tmp_path / "square.mp4", stripes.repeat(160, 2), **lossless)
    tags = {"sample_aspect_ratio": Fraction(2)}
    squeezed = encode(tmp_path / "squeezed.mp4", stripes.repeat(80, 2), tags=tags, **lossless)
    expected, found = (detect(path, tmp_path, range(1)).table[BOX] for path in (square, squeezed))
    assert len(found)
    np.testing.assert_allclose(found * [2, 1, 2, 1], expected, atol=0.5)


def test_chunks_join_into_one_typed_table(clip, tiny):
    frames, table = join_chunks(
        probe(clip), [detect(clip, tiny, rows) for rows in (range(11), range(11, 20))]
    )
    assert frames.sampled[[0, 10, 11, 19]].all()
    assert not frames.sampled.all()
    assert set(table.frame) == set(np.flatnonzero(frames.sampled))
    assert table.detection_id.tolist() == list(range(len(table)))
    assert list(table) == DETECTIONS.names
    assert pa.Table.from_pandas(table, DETECTIONS).to_pandas().dtypes.equals(table.dtypes)
    nothing = detect(clip, tiny, range(3), min_score=0.9999).table
    assert nothing.empty
    assert nothing.dtypes.equals(table.dtypes)


def test_classes_are_chosen_by_name_in_any_case(clip, tiny):
    everything = detect(clip, tiny, range(4)).table
    name = everything.label[0]
    others = tuple(set(NAMES["id2label"].values()) - {name})
    assert set(detect(clip, tiny, range(4), classes=(name.swapcase(),)).table.label) == {name}
    assert name not in set(detect(clip, tiny, range(4), classes=others).table.label)
    with pytest.raises(InputError, match=r"has no class 'dog'; choose from Car, person, traffic light$"):
        detect(clip, tiny, classes=("person", "dog"))


def test_every_query_counts_however_many_there_are(tmp_path, clip):
    model, _ = save_random("deformable-detr", tmp_path, queries=150)
    with torch.no_grad():  # small, confident boxes, each at its query's own reference point
        for scores, boxes in zip(model.class_embed, model.bbox_embed, strict=True):
            scores.weight.zero_(), scores.bias.copy_(torch.tensor([3, 2, -9]))
            boxes.layers[-1].weight.zero_(), boxes.layers[-1].bias.copy_(torch.tensor([0, 0, -7, -7]))
    model.save_pretrained(tmp_path)
    for classes, label in [(None, "person"), (("car",), "Car")]:
        assert detect(clip, tmp_path, range(1), classes=classes).table.label.tolist() == [label] * 150


def test_the_odds_that_detr_inflates_tenfold_are_restored(tmp_path, clip):
    model, _ = save_random("detr", tmp_path)
    model.config.eos_coefficient = 0.1
    with torch.no_grad():
        model.class_labels_classifier.weight.zero_()
        model.class_labels_classifier.bias.copy_(torch.tensor([0.9, 0, 0, 0.1]).clamp(1e-9).log())
    model.save_pretrained(tmp_path)
    assert detect(clip, tmp_path, range(1)).table.score.max() == pytest.approx(0.9 / (0.9 + 1), abs=1e-3)


def test_tiles_go_through_a_network_at_its_input_size(clip, tiny):
    whole, tiled = (detect(clip, tiny, range(1), tile_pixels=side).table for side in (None, 64))
    assert len(tiled) > len(whole)
    pd.testing.assert_frame_equal(detect(clip, tiny, range(1), tile_pixels=160).table, whole)


def surest_boxes(clip, detector):
    return detect(clip, detector, every_frame=True).table.groupby("frame")[[*BOX, "score"]].first()


def test_running_out_of_memory_halves_the_batch_and_changes_no_box(clip, tiny, monkeypatch):
    monkeypatch.setattr(detect_network, "fast_dtype", lambda _: torch.float32)
    expected = surest_boxes(clip, tiny)
    network, tried = loading.detector_called(str(tiny), "cpu"), []

    def small_gpu(_module, _arguments, inputs):
        tried.append(len(inputs["pixel_values"]))
        if tried[-1] > 3:
            raise torch.OutOfMemoryError

    network.model.register_forward_pre_hook(small_gpu, with_kwargs=True)
    network.batcher.size = 8
    np.testing.assert_allclose(surest_boxes(clip, tiny), expected, atol=1e-2)
    assert tried == [8, 4] + [2] * 10


def test_unusable_detectors_are_refused_in_one_line(tmp_path, clip, tiny):
    names = ("pickled", "cut", "headless", "custom", "empty")
    pickled, cut, headless, custom, empty = (shutil.copytree(tiny, tmp_path / name) for name in names)
    model = tf.AutoModelForObjectDetection.from_pretrained(tiny)
    (pickled / "model.safetensors").unlink()
    torch.save(model.state_dict(), pickled / "pytorch_model.bin")
    (cut / "model.safetensors").write_bytes((tiny / "model.safetensors").read_bytes()[:5000])
    model.model.backbone.model.save_pretrained(headless)
    shutil.copy(tiny / "config.json", headless)
    (custom / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.C"}})
    )
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for file in empty.iterdir():
        file.unlink()
    for folder in (pickled, cut, headless, custom, empty, tmp_path / "absent"):
        with pytest.raises(InputError, match=rf"^detector '.*{folder.name}' does not load [^\n]*$"):
            detect(clip, folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("size", "zoom", "expected"),
    [
        ((1920, 1080), 1, (1344, 736)),
        ((480, 640), 1, (800, 1056)),
        ((160, 96), 1, (320, 192)),
        ((640, 480), 0.6, (640, 480)),
    ],
)
def test_the_input_size_follows_the_video(size, zoom, expected):
    assert Layout.choose(tf.DetrImageProcessor(), size, zoom).picture == expected
