"""Distillation: one model learns the mean opinion of several, so that less depends on any one's seed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from tracklace.models.trainable import as_model
from tracklace.training.mishaps import with_mishaps
from tracklace.training.recipes.linker_samples import Piece
from tracklace.training.recipes.mpn import Stage, learn_few_objects, stage_samples, stored, train_linkers
from tracklace.training.recipes.mpn_losses import fit_rows, refiner_loss
from tracklace.training.recipes.mpn_samples import tracking_samples, triage_samples
from tracklace.training.shards import Shard, altered, map_shards

BOXES = 48_000_000
LEARNING_RATE = 2e-3
ROW_SHARDS = 12
REFINER_SHARE = 0.1  # the weight of imitation beside the refiner's own loss
BLUR = 0.2  # of the features. Seeds differ most on what the mix lacks, so they are asked there too
STAGE = Stage(stride=1, near_epochs=2, far_epochs=4)


def distil(teachers: Sequence[Path], shards: Sequence[Shard], *, seed: int) -> nn.Module:
    """The first of these models, once it has learned from them all."""
    student, models = stored(teachers[0]), [stored(path) for path in teachers]
    eventful = altered(shards, with_mishaps, seed)
    _teach_linker(student, models, eventful, seed)
    _teach_triage_and_refiner(student, models, eventful[:ROW_SHARDS], seed)
    learn_few_objects(student, shards, seed)
    return student


def _teach_linker(
    student: nn.ModuleDict, teachers: Sequence[nn.ModuleDict], shards: Sequence[Shard], seed: int
) -> None:
    """On the graphs that the student builds."""
    torch.manual_seed(seed)
    linkers = [teacher["linker"] for teacher in teachers]
    with stage_samples(student, shards, STAGE, np.random.default_rng(seed)) as samples:
        samples.near[:] = [_taught(batch, True, linkers) for batch in samples.near]
        samples.far[:] = [_taught(batch, False, linkers) for batch in samples.far]
        train_linkers(student["linker"], samples, STAGE, LEARNING_RATE)


def _teach_triage_and_refiner(
    student: nn.ModuleDict, teachers: Sequence[nn.ModuleDict], shards: Sequence[Shard], seed: int
) -> None:
    """On the shards' boxes, and on the student's tracks. The refiner's boxes still follow the labels."""
    torch.manual_seed(seed)
    rng, imitation_loss = np.random.default_rng(seed), partial(_imitation_loss, student, teachers)

    def loss(features: Tensor, *targets: Tensor) -> Tensor:
        own = refiner_loss(student["refiner"], features, *targets)
        return own + REFINER_SHARE * imitation_loss("refiner", features)

    boxes = [rows[:1] for found in map_shards(triage_samples, shards, rng) for rows in found]
    fit_rows(student["triage"], boxes, partial(imitation_loss, "triage"), LEARNING_RATE, "triage")
    work = partial(tracking_samples, as_model(student), follows_targets=False, refiner_stride=1)
    entries = [rows for found in map_shards(work, shards, rng) for rows in found.refiner]
    fit_rows(student["refiner"], entries, loss, LEARNING_RATE, "refiner")


def _imitation_loss(
    student: nn.ModuleDict, teachers: Sequence[nn.ModuleDict], part: str, features: Tensor
) -> Tensor:
    """Learn the teachers' mean probability, which is the last output of that network."""
    features = features + BLUR * torch.rand(len(features), 1) * torch.randn_like(features)
    with torch.no_grad():
        wanted = torch.stack([teacher[part](features)[:, -1] for teacher in teachers]).sigmoid().mean(dim=0)
    return cross_entropy(student[part](features)[:, -1], wanted)


@torch.no_grad()
def _taught(batch: Piece, near: bool, linkers: Sequence[nn.Module]) -> Piece:
    """The batch with the linkers' mean probabilities as its targets."""
    graph = batch.nodes.float(), batch.edges.float(), batch.source, batch.target
    opinions = [linker(near, *graph) for linker in linkers]
    return batch._replace(
        real=torch.stack([real for real, _ in opinions]).sigmoid().mean(dim=0),
        link=torch.stack([steps[-1] for _, steps in opinions]).sigmoid().mean(dim=0),
    )
