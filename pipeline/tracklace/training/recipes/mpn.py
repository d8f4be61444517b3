"""Training the default model's three parts in turn, each on what the parts before it produce."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from tracklace.detections.triage import triage_network
from tracklace.matchers.mpn.network import Linkers
from tracklace.models import checkpoints
from tracklace.models.files import read_model
from tracklace.models.trainable import Trainable, as_model
from tracklace.refinement.refiner import Refiner
from tracklace.training.few_objects import has_many_objects, with_few_objects
from tracklace.training.labelled import LabelledScene
from tracklace.training.loop import WEIGHT_DECAY
from tracklace.training.mishaps import with_mishaps
from tracklace.training.recipes.linker_samples import Piece
from tracklace.training.recipes.mpn_losses import fit_linker, fit_rows, refiner_loss, triage_loss
from tracklace.training.recipes.mpn_samples import Samples, tracking_samples, triage_samples
from tracklace.training.shards import Shard, altered, map_shards

# Wider than the networks' usual sizes, which serve the files that state none.
SHAPE = {
    "triage.first": 48,
    "linker.near.hidden": 32,
    "linker.far.hidden": 64,
    "linker.far.steps": 3,
    "refiner.reach_milliseconds": 1000,
}
ROW_SHARDS = 16  # as much as triage and the refiner can use
SECOND_PASS_SHARE = 0.4  # of the shards
STRONG_DECAY = 0.08  # lest the linker overfit
# The share of the way back that the linker goes at the end. It costs little gain, and other clips lose less.
FINE_TUNING_RETREAT, LAST_STAGE_RETREAT = 0.25, 0.5


class Stage(NamedTuple):
    """The linker learns from graphs that it built itself, and they are built afresh for each stage."""

    stride: int  # one shard in so many
    near_epochs: int  # fewer, as its edges are easy
    far_epochs: int
    weight_decay: float = WEIGHT_DECAY
    follows_targets: bool = False  # the true links are made, as an untrained linker has no opinion
    is_self_taught: Callable[[LabelledScene], bool] | None = None  # see `tracking_samples`


class Pass(NamedTuple):
    """One turn of triage, the linker's stages, and the refiner."""

    learning_rate: float
    stages: tuple[Stage, ...]


FIRST_PASS = Pass(
    5e-3, (Stage(32, 2, 3, follows_targets=True), Stage(12, 1, 2), Stage(1, 2, 5, STRONG_DECAY))
)
SECOND_PASS = Pass(8e-4, (Stage(1, 1, 1, STRONG_DECAY),))  # a second epoch would fit only the mix better
LAST_STAGE, LAST_STAGE_SHARDS = Stage(1, 1, 2, is_self_taught=has_many_objects), 32
FINE_TUNING = Pass(1.5e-3, (Stage(1, 4, 5),))
SELF_TRAINING = FINE_TUNING._replace(learning_rate=1.5e-4)  # where all is model-labelled


class MpnRecipe:
    """The `Recipe` of the default model."""

    boxes = 80_000_000

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> nn.Module:
        """Triage, linker and refiner, from nothing or from the weights in `start`."""
        if not start:
            return train_model([lambda: scenes], seed=seed)
        torch.manual_seed(seed)
        model = stored(start)
        is_judged = not all(labelled.is_model_labelled for labelled in scenes)
        with _retreating(model["linker"], FINE_TUNING_RETREAT):
            train_pass(model, [lambda: scenes], FINE_TUNING if is_judged else SELF_TRAINING, seed)
        return model


RECIPE = MpnRecipe()


def train_model(shards: Sequence[Shard], *, seed: int) -> nn.Module:
    """The three networks from nothing, in two passes that share no clip.

    The second learns from the graphs that the finished linker builds, as in tracking, and from rare mishaps.
    """
    split = len(shards) - int(SECOND_PASS_SHARE * len(shards))
    torch.manual_seed(seed)
    train_pass(model := untrained(SHAPE), shards[:split], FIRST_PASS, seed)
    torch.manual_seed(seed)
    train_pass(model, altered(shards[split:], with_mishaps, seed), SECOND_PASS, seed)
    learn_few_objects(model, shards, seed)
    return model


def learn_few_objects(model: nn.ModuleDict, shards: Sequence[Shard], seed: int) -> None:
    """The last stage: the linker learns from clips with few objects, and keeps its opinion of the others."""
    torch.manual_seed(seed)
    shards = altered(shards[:LAST_STAGE_SHARDS], with_few_objects, seed, stream=3)
    shards = altered(shards, with_mishaps, seed)
    with (
        stage_samples(model, shards, LAST_STAGE, np.random.default_rng(seed)) as samples,
        _retreating(model["linker"], LAST_STAGE_RETREAT),
    ):
        train_linkers(model["linker"], samples, LAST_STAGE, SECOND_PASS.learning_rate)


@contextmanager
def _retreating(network: nn.Module, share: float) -> Iterator[None]:
    """At the end, the weights go this share of the way back to where they began."""
    initial = [weights.detach().clone() for weights in network.parameters()]
    yield
    for weights, before in zip(network.parameters(), initial, strict=True):
        weights.data.lerp_(before, share)


def train_pass(model: nn.ModuleDict, shards: Sequence[Shard], plan: Pass, seed: int) -> None:
    """Train the three networks in turn, on samples from the shards."""
    rng, (rate, stages) = np.random.default_rng(seed), plan
    triage, linker, refiner = model.children()
    row_stride = max(len(shards) // ROW_SHARDS, 1)
    rows = [each for found in map_shards(triage_samples, shards[::row_stride], rng) for each in found]
    fit_rows(triage, rows, partial(triage_loss, triage), rate, "triage")
    for stage in stages:
        with stage_samples(model, shards, stage, rng, row_stride if stage is stages[-1] else None) as samples:
            train_linkers(linker, samples, stage, rate)
    fit_rows(refiner, samples.refiner, partial(refiner_loss, refiner), rate, "refiner")


def train_linkers(linker: nn.Module, samples: Samples, stage: Stage, rate: float) -> None:
    """Train the near network and then the far one."""
    fit_linker(linker, True, samples.near, stage.near_epochs, rate, stage.weight_decay)
    fit_linker(linker, False, samples.far, stage.far_epochs, rate, stage.weight_decay)


def untrained(shape: Mapping[str, int]) -> nn.ModuleDict:
    """The three networks, with the widths and depths of a `Model.shape`."""

    def of(part: str) -> dict[str, int]:
        return {name.removeprefix(f"{part}."): size for name, size in shape.items()}

    parts: dict[str, Callable[..., Any]] = {"triage": triage_network, "linker": Linkers, "refiner": Refiner}
    return nn.ModuleDict({part: Trainable(make, shape=of(part)) for part, make in parts.items()})


def stored(path: Path) -> nn.ModuleDict:
    """The three networks of a model file."""
    checkpoints.load(model := untrained(read_model(path, "mpn").shape), path, "mpn")
    return model


@contextmanager
def stage_samples(
    model: nn.Module,
    shards: Sequence[Shard],
    stage: Stage,
    rng: np.random.Generator,
    refiner_stride: int | None = None,
) -> Iterator[Samples]:
    """What the model meets in the shards. The linker's samples last only as long as the context."""
    work = partial(
        tracking_samples,
        as_model(model),
        follows_targets=stage.follows_targets,
        refiner_stride=refiner_stride,
        is_self_taught=stage.is_self_taught,
    )
    with TemporaryDirectory(prefix="tracklace-", ignore_cleanup_errors=True) as folder:
        yield (samples := _gathered(map_shards(work, shards[:: stage.stride], rng), Path(folder)))
        del samples.near[:], samples.far[:]  # Windows cannot delete a file that is mapped


def _gathered(parts: Iterable[Samples], folder: Path) -> Samples:
    """All the shards' samples. The linker's would fill the memory, so they are mapped from `folder`."""
    gathered = Samples([], [], [])
    for number, part in enumerate(parts):
        file = folder / f"{number}.pt"
        torch.save([[[*map(torch.from_numpy, batch)] for batch in kind] for kind in part[:2]], file)
        for batches, mapped in zip(gathered[:2], torch.load(file, mmap=True), strict=True):
            batches.extend(map(Piece._make, mapped))
        gathered.refiner.extend(part.refiner)
    return gathered
