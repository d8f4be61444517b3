"""`tracklace train --detector`: from labelled videos to a detector's folder."""

import logging
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from tracklace.errors import InputError
from tracklace.settings.detect import BACKGROUND
from tracklace.storage.tables import atomic_path
from tracklace.storage.user_code import FunctionName
from tracklace.training.detector.augmentation import augmented
from tracklace.training.detector.examples import Example, draw_examples
from tracklace.training.detector.footage import LabelledVideo
from tracklace.training.detector.joint import JointModel
from tracklace.vision.detect.hub.input import takes_any_size
from tracklace.vision.detect.hub.network import load_detector
from tracklace.vision.detector_names import is_onnx
from tracklace.vision.device import choose_device
from tracklace.vision.tuned import HEAD_FILE

log = logging.getLogger(__name__)

CPU_STEPS, GPU_STEPS = 400, 4000
EPOCHS = 5  # with fewer, a frozen backbone's one pass would take most of the time
MAX_EXAMPLES = 400  # all are held in memory
BACKBONE_RATE, DETECTOR_RATE, HEAD_RATE = 5e-6, 5e-5, 3e-4
WARM_UP_SHARE = 0.05
MAX_GRADIENT_NORM = 0.1  # as DETR was trained


def tune_detector(
    videos: Sequence[LabelledVideo],
    name: str,
    out: Path,
    *,
    zoom: float = 1.0,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> None:
    """Tune the detector with this Hub id or folder, and write it and its appearance head to the folder `out`.

    On a CPU the backbone is frozen. `zoom` is as `detect.zoom`, and becomes the new detector's own scale.
    """
    if name == BACKGROUND or is_onnx(name) or FunctionName.parse(name):
        raise InputError(f"--detector {name}: cannot be tuned; give a transformers model's id or folder")
    _claim(out)
    torch.manual_seed(seed)
    rng, place = np.random.default_rng(seed), choose_device(device)
    is_frozen = place.type == "cpu"
    steps = steps or (CPU_STEPS if is_frozen else GPU_STEPS)
    detector, processor = load_detector(name)
    zoom = _zoom_into(processor, zoom)
    count = min(steps // EPOCHS, MAX_EXAMPLES)
    examples = frames = draw_examples(videos, count, processor, zoom, rng)
    vary = partial(augmented, may_crop=takes_any_size(processor), rng=rng)
    if is_frozen:  # each variant costs a pass of the backbone, so they are few and are used again
        examples = [vary(frames[index % len(frames)]) for index in range(max(count, len(frames)))]
    model = JointModel(detector.to(place), processor, examples, is_frozen)
    log.info("learning %s from %d frames", ", ".join(detector.config.label2id), len(frames))
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(steps // len(examples) + 1)])
    _optimise(model, [examples[index] if is_frozen else vary(examples[index]) for index in order[:steps]])
    _save(model, out)


def _claim(out: Path) -> None:
    """Refuse, before training, a place whose files are not ours to replace or that cannot be written."""
    if out.is_file() or (out.is_dir() and any(out.glob("[!.]*")) and not (out / HEAD_FILE).is_file()):
        raise InputError(f"{out}: holds something other than a tuned detector; give --out a new folder")
    with atomic_path(probe := out / ".writable") as unfinished:
        unfinished.touch()
    probe.unlink()


def _zoom_into(processor: Any, zoom: float) -> float:
    """Make the zoom part of a processor whose size is free, and return what is left of it."""
    if not takes_any_size(processor):
        return zoom
    for edge in ("shortest_edge", "longest_edge"):
        if pixels := processor.size.get(edge):
            processor.size[edge] = round(zoom * pixels)
    return 1.0


def _optimise(model: JointModel, examples: Sequence[Example]) -> None:
    """One step of AdamW on the sum of both losses for each example."""
    rates = dict.fromkeys(model.detector.parameters(), DETECTOR_RATE)
    rates |= dict.fromkeys(model.backbone.parameters(), BACKBONE_RATE)
    rates |= dict.fromkeys(model.head.parameters(), HEAD_RATE)
    groups = [
        {"params": [each for each in rates if rates[each] == rate], "lr": rate} for rate in {*rates.values()}
    ]
    optimiser, steps = torch.optim.AdamW(groups, weight_decay=1e-4, fused=True), len(examples)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / steps / WARM_UP_SHARE, 1 - step / steps)
    )
    losses = []
    torch.set_flush_denormal(True)  # attention weights underflow, and are then many times slower
    for example in tqdm(examples, "detector", disable=None, leave=False):
        both = torch.stack([model.detection_loss(example), model.association_loss(example)])
        optimiser.zero_grad()
        torch.autograd.backward(both.sum())
        torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
        losses.append(both.tolist())
    torch.set_flush_denormal(False)
    tenth = max(steps // 10, 1)
    for title, loss in zip(("detection", "association"), np.transpose(losses), strict=True):
        log.info("the %s loss went from %.2f to %.2f", title, loss[:tenth].mean(), loss[-tenth:].mean())


def _save(model: JointModel, out: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="tracklace-") as scratch:
        model.detector.save_pretrained(scratch)
        model.processor.save_pretrained(scratch)
        model.head.save(Path(scratch))
        for file in sorted(Path(scratch).iterdir()):
            with atomic_path(out / file.name) as unfinished:
                shutil.copyfile(file, unfinished)
