"""Distillation: one linker learns the mean opinion of several, so that less depends on any one's seed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tracklace.training.mishaps import with_mishaps
from tracklace.training.recipes.linker_samples import Piece
from tracklace.training.recipes.mpn import Stage, stage_samples, stored, train_linkers
from tracklace.training.shards import Shard

BOXES = 48_000_000
LEARNING_RATE = 2e-3
STAGE = Stage(stride=1, near_epochs=2, far_epochs=4)


def distil(teachers: Sequence[Path], shards: Sequence[Shard], *, seed: int) -> nn.Module:
    """The first of these models, with a linker that has learned from all, on graphs that it built."""
    student, linkers = stored(teachers[0]), [stored(path)["linker"] for path in teachers]
    torch.manual_seed(seed)
    with stage_samples(student, with_mishaps(shards, seed), STAGE, np.random.default_rng(seed)) as samples:
        samples.near[:] = [_taught(batch, True, linkers) for batch in samples.near]
        samples.far[:] = [_taught(batch, False, linkers) for batch in samples.far]
        train_linkers(student["linker"], samples, STAGE, LEARNING_RATE)
    return student


@torch.no_grad()
def _taught(batch: Piece, near: bool, linkers: Sequence[nn.Module]) -> Piece:
    """The batch with the linkers' mean probabilities as its targets."""
    graph = batch.nodes.float(), batch.edges.float(), batch.source, batch.target
    opinions = [linker(near, *graph) for linker in linkers]
    return batch._replace(
        real=torch.stack([real for real, _ in opinions]).sigmoid().mean(dim=0),
        link=torch.stack([steps[-1] for _, steps in opinions]).sigmoid().mean(dim=0),
    )
