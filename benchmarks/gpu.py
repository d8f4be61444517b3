"""What the networks cost on a device, and how far 16 bits move their results from float32's.

python benchmarks/gpu.py DATA/val/video/MOT17-09 WORK [--device cuda] [--random] [--parts detector track]

detector  frames a second, from pictures at the network's size to boxes, at each precision and batch size
backbone  crops a second through the appearance network
track     whole `tracklace track` processes on the video, looped, after a short one to warm up
train     a whole `tracklace train --detector` process on the video's labels

`--random` needs no download: it builds DETR-R50 and ResNet-18 with random weights, which cost the same time,
but magnify rounding.
"""

import argparse
import re
import shutil
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from workloads import looped, measure

from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DEFAULT_DETECTOR, DetectSettings
from tracklace.vision.detect.hub import network
from tracklace.vision.detect.hub.input import Layout, network_inputs
from tracklace.vision.detect.sampling import CONFIDENT_SCORE
from tracklace.vision.device import choose_device, fast_dtype
from tracklace.vision.embed.backbone import Backbone
from tracklace.vision.video import probe, read_frames

BACKBONE = "timm/resnet18.a1_in1k"
PARTS = ("detector", "backbone", "track", "train")
PICTURES, CROPS, TIMED_SECONDS = 8, 128, 1.5


def pictures_of(video, size):
    frames = probe(video)
    chosen = np.linspace(0, len(frames) - 1, PICTURES).astype(int)
    return [image for _, image in read_frames(video, frames, chosen, size=size)]


@torch.no_grad()
def save_random_detector(folder, video, device):
    """Its last layers are scaled to give a dozen confident boxes, so that the tracker has work to do."""
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor

    model, processor = DetrForObjectDetection(DetrConfig(id2label={0: "person"})), DetrImageProcessor()
    for name, weights in model.state_dict().items():
        if name.endswith("bn3.weight"):
            weights.fill_(0.2)  # keeps the residual sums near 1
        elif "query_position" in name:
            weights.normal_(0, 3)  # so that the queries attend to different places
        elif weights.ndim > 1:
            # Weak branches, or all places come to look alike, and rounding is what tells them apart.
            is_branch = re.search(r"self_attn\.o(ut)?_proj|fc2", name)
            variance = 2 if weights.ndim == 4 else 0.01 if is_branch else 1
            weights.normal_(0, (variance / weights[0].numel()) ** 0.5)
    layout = Layout.choose(processor, probe(video).size, 1)
    inputs = network_inputs(pictures_of(video, layout.picture)[:1], processor, layout, device)
    pixels, body = inputs["pixel_values"], model.eval().to(device).model
    maps, _ = body.backbone(pixels, torch.ones_like(pixels[:, 0]))[-1]
    body.input_projection.bias -= body.input_projection(maps).mean(dim=(0, 2, 3))
    found = model(**inputs)
    for layer, outputs, mean, deviation in (
        (model.class_labels_classifier, found.logits[0], [-8, 0], [8, 0]),
        (model.bbox_predictor.layers[-1], found.pred_boxes[0].logit(), [0, 0, -2.7, -1], [1, 0.5, 0.2, 0.2]),
    ):
        scale = outputs.new_tensor(deviation) / outputs.std(dim=0)
        layer.weight *= scale[:, None]
        layer.bias.copy_((layer.bias - outputs.mean(dim=0)) * scale + outputs.new_tensor(mean))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


def save_random_backbone(folder):
    import timm

    model = timm.create_model(BACKBONE.removeprefix("timm/"), zero_init_last=False)
    timm.models._hub.save_for_hf(model, str(folder), safe_serialization=True)


def rate(run, inputs):
    """Inputs a second after one call to warm up, and that call's result."""
    result, calls, start = run(inputs), 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < TIMED_SECONDS:
        run(inputs)
        calls += 1
    return calls * len(inputs) / seconds, result


def print_detector(name, video, device):
    exact, size = None, probe(video).size
    for dtype in (torch.float32, fast_dtype(device)):
        with patch.object(network, "fast_dtype", return_value=dtype):
            detector = network.Network(name, *network.load_detector(name), str(device))
        predictor = detector.predictor(size, DetectSettings())
        pictures = pictures_of(video, predictor.size)
        for detector.batcher.size in sorted({1, predictor.batch_size}):
            speed, found = rate(predictor.predict, pictures)
            exact = exact or found
            iou = np.concatenate(
                [
                    iou_matrix(one.boxes[one.score >= CONFIDENT_SCORE], other.boxes).max(axis=1, initial=0)
                    for one, other in zip(exact, found, strict=True)
                ]
            )
            print(
                f"Detector at {predictor.size}, {dtype}, in {detector.batcher.size}s: {speed:.1f} frames/s;",
                f"IoU with {len(iou)} float32 boxes: median {np.median(iou):.3f}, least {iou.min():.3f}",
            )


def print_backbone(name, video, device):
    backbone, exact = Backbone(name, str(device)), None
    width, height = backbone.network.size
    [strip, *_] = pictures_of(video, (width * CROPS // 8, height * 8))
    crops = strip.reshape(8, height, -1, width, 3).swapaxes(1, 2).reshape(CROPS, height, width, 3)
    for backbone.dtype in (torch.float32, fast_dtype(device)):
        speed, vectors = rate(backbone.describe, crops)
        exact = vectors if exact is None else exact
        cosine = (exact * vectors).sum(axis=1).min()
        print(f"Backbone, {backbone.dtype}: {speed:.0f} crops/s; least cosine with float32 {cosine:.4f}")


def print_tracking(detector, backbone, video, arguments):
    out, long = arguments.work / "tracks", looped(video, arguments.work / "looped.mp4", arguments.seconds)
    for path, settings in (
        (video, []),  # compiles the kernels
        (video, []),
        (long, []),
        (long, ["--set", "detect.every_frame=true"]),
        (long, ["--set", f"embed.backbone={backbone}"]),
    ):
        shutil.rmtree(out, ignore_errors=True)
        options = ["--detector", detector, "--classes", "person", "--device", arguments.device, *settings]
        cost = measure("tracklace", "track", path, "--out", out, *options)
        print(f"Tracking {len(probe(path))} frames {' '.join(settings)}: {cost}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequence", type=Path, help="a sequence folder with video.mp4 and labels")
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--random", action="store_true")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=240, help="of the looped video")
    parser.add_argument("--steps", default=400, help="of training")
    arguments = parser.parse_args()
    video, work, device = arguments.sequence / "video.mp4", arguments.work, choose_device(arguments.device)
    work.mkdir(parents=True, exist_ok=True)
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device, "torch", torch.__version__)
    detector, backbone = DEFAULT_DETECTOR, BACKBONE
    if arguments.random:
        detector, backbone = (str(work.resolve() / name) for name in ("random-detr", "random-resnet"))
        if not Path(backbone).exists():
            torch.manual_seed(0)
            save_random_detector(detector, video, device)
            save_random_backbone(backbone)
    if "detector" in arguments.parts:
        print_detector(detector, video, device)
    if "backbone" in arguments.parts:
        print_backbone(backbone, video, device)
    if "track" in arguments.parts:
        print_tracking(detector, backbone, video, arguments)
    if "train" in arguments.parts:
        options = ["--out", work / "tuned", "--device", arguments.device, "--steps", arguments.steps]
        cost = measure("tracklace", "train", arguments.sequence, "--detector", detector, *options)
        print(f"Training for {arguments.steps} steps: {cost}")


if __name__ == "__main__":
    main()
