"""Training the default model's three parts in turn, each on what the parts before it produce."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from tracklace.detections.triage import BOX_FEATURES, triage_network
from tracklace.kernels.records import columns
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.node_features import NODE
from tracklace.models import checkpoints
from tracklace.models.files import read_model
from tracklace.models.trainable import Trainable, as_model
from tracklace.refinement.refiner import Refiner
from tracklace.training.labelled import LabelledScene
from tracklace.training.loop import WEIGHT_DECAY, optimise
from tracklace.training.mishaps import with_mishaps
from tracklace.training.recipes.linker_samples import Piece
from tracklace.training.recipes.mpn_samples import Rows, Samples, tracking_samples, triage_samples
from tracklace.training.recipes.refiner_samples import paired_iou
from tracklace.training.shards import Shard, map_shards

# Wider than the networks' usual sizes, which serve the files that state none.
SHAPE = {
    "triage.first": 48,
    "linker.near.hidden": 32,
    "linker.far.hidden": 64,
    "linker.far.steps": 3,
    "refiner.reach_milliseconds": 1000,
}
BATCH_ROWS = 4096
ROW_SHARDS = 16  # as much as triage and the refiner can use
ROW_EPOCHS = 8
VIDEO_NOISE = 0.12  # blurs what a network is told of its video, which would otherwise name the training clip
MIN_STEPS = 60
SECOND_PASS_SHARE = 0.4  # of the shards
STRONG_DECAY = 0.08  # lest the linker overfit
# The share of the way back that the linker goes at the end. It costs little gain, and other clips lose less.
FINE_TUNING_RETREAT = 0.25
_BOX_BLUR, _NODE_BLUR = (
    VIDEO_NOISE * torch.tensor([name.startswith(("video", "census")) for name in columns(record)])
    for record in (BOX_FEATURES, NODE)
)


class Stage(NamedTuple):
    """The linker learns from graphs that it built itself, and they are built afresh for each stage."""

    stride: int  # one shard in so many
    near_epochs: int  # fewer, as its edges are easy
    far_epochs: int
    weight_decay: float = WEIGHT_DECAY
    follows_targets: bool = False  # the true links are made, as an untrained linker has no opinion


class Pass(NamedTuple):
    """One turn of triage, the linker's stages, and the refiner."""

    learning_rate: float
    stages: tuple[Stage, ...]


FIRST_PASS = Pass(
    5e-3, (Stage(32, 2, 3, follows_targets=True), Stage(12, 1, 2), Stage(1, 2, 5, STRONG_DECAY))
)
SECOND_PASS = Pass(8e-4, (Stage(1, 1, 1, STRONG_DECAY),))  # a second epoch would fit only the mix better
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
        checkpoints.load(model := untrained(read_model(start, "mpn").shape), start, "mpn")
        initial = [weights.detach().clone() for weights in model["linker"].parameters()]
        is_judged = not all(labelled.is_model_labelled for labelled in scenes)
        train_pass(model, [lambda: scenes], FINE_TUNING if is_judged else SELF_TRAINING, seed)
        for weights, before in zip(model["linker"].parameters(), initial, strict=True):
            weights.data.lerp_(before, FINE_TUNING_RETREAT)
        return model


RECIPE = MpnRecipe()


def train_model(shards: Sequence[Shard], *, seed: int) -> nn.Module:
    """The three networks from nothing, in two passes that share no clip.

    The second learns from the graphs that the finished linker builds, as in tracking, and from rare mishaps.
    """
    split = len(shards) - int(SECOND_PASS_SHARE * len(shards))
    fresh = [partial(with_mishaps, shard, (seed, number)) for number, shard in enumerate(shards[split:])]
    torch.manual_seed(seed)
    train_pass(model := untrained(SHAPE), shards[:split], FIRST_PASS, seed)
    torch.manual_seed(seed)
    train_pass(model, fresh, SECOND_PASS, seed)
    return model


def train_pass(model: nn.ModuleDict, shards: Sequence[Shard], plan: Pass, seed: int) -> None:
    """Train the three networks in turn, on samples from the shards."""
    rng, (rate, stages) = np.random.default_rng(seed), plan
    triage, linker, refiner = model.children()
    row_stride = max(len(shards) // ROW_SHARDS, 1)
    rows = [each for found in map_shards(triage_samples, shards[::row_stride], rng) for each in found]
    _fit_rows(triage, rows, partial(triage_loss, triage), rate, "triage")
    for stage in stages:
        work = partial(
            tracking_samples,
            as_model(model),
            follows_targets=stage.follows_targets,
            refiner_stride=row_stride if stage is stages[-1] else None,
        )
        with TemporaryDirectory(prefix="tracklace-", ignore_cleanup_errors=True) as folder:
            near, far, rows = _gathered(map_shards(work, shards[:: stage.stride], rng), Path(folder))
            train_linker(linker, True, near, stage.near_epochs, rate, stage.weight_decay)
            train_linker(linker, False, far, stage.far_epochs, rate, stage.weight_decay)
            del near, far  # Windows cannot delete a file that is mapped
    _fit_rows(refiner, rows, partial(refiner_loss, refiner), rate, "refiner")


def untrained(shape: Mapping[str, int]) -> nn.ModuleDict:
    """The three networks, with the widths and depths of a `Model.shape`."""

    def of(part: str) -> dict[str, int]:
        return {name.removeprefix(f"{part}."): size for name, size in shape.items()}

    parts: dict[str, Callable[..., Any]] = {"triage": triage_network, "linker": Linkers, "refiner": Refiner}
    return nn.ModuleDict({part: Trainable(make, shape=of(part)) for part, make in parts.items()})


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


def triage_loss(triage: nn.Module, features: Tensor, real: Tensor) -> Tensor:
    """Learn which boxes are the best on a real object."""
    return cross_entropy(triage(features + _BOX_BLUR * torch.randn_like(features))[:, 0], real)


def train_linker(
    linker: nn.Module, near: bool, batches: list[Piece], epochs: int, rate: float, decay: float
) -> None:
    """Cross-entropy on the nodes, and on the edges after every step, for the near network or the far one."""
    usual_weight = float(np.mean([batch.edge_weight.numpy().sum() for batch in batches] or [0]) + 1)

    def loss(batch: Piece) -> Tensor:
        noise = _NODE_BLUR * torch.randn(int(batch.piece[-1]) + 1, len(_NODE_BLUR))
        nodes = batch.nodes + noise[batch.piece]
        real, steps = linker(near, nodes, batch.edges.float(), batch.source, batch.target)
        link_losses = [cross_entropy(step, batch.link, batch.edge_weight, reduction="sum") for step in steps]
        node_loss = cross_entropy(real, batch.real, batch.node_weight, reduction="sum")
        return (link_losses[-1] + 0.15 * sum(link_losses[:-1]) + 0.5 * node_loss) / usual_weight

    _fit(linker, [[batch] for batch in batches], loss, epochs, rate, "linker", decay)


def refiner_loss(
    refiner: nn.Module, features: Tensor, proposals: Tensor, plain: Tensor, truth: Tensor, wanted: Tensor
) -> Tensor:
    """Raise each box's overlap with the truth, and learn to foresee that overlap."""
    output = refiner(features)
    move, growth = (output[:, :-1].reshape(proposals.shape) * proposals).sum(dim=1).chunk(2, dim=1)
    growth = growth.maximum(-plain[:, 2:] / 2)
    overlap = paired_iou(plain + torch.cat([move - growth / 2, growth], dim=1), truth) * wanted
    return 0.2 * cross_entropy(output[:, -1], overlap.detach()) - overlap.mean()


def _fit_rows(
    network: nn.Module, samples: list[Rows], loss: Callable[..., Tensor], rate: float, title: str
) -> None:
    """Train on shuffled batches of independent rows."""
    tables = [torch.as_tensor(np.concatenate(column)) for column in zip(*samples, strict=True)]
    order = torch.split(torch.randperm(len(tables[0])), BATCH_ROWS) if tables else ()
    _fit(network, [[table[rows] for table in tables] for rows in order], loss, ROW_EPOCHS, rate, title)


def _fit(
    network: nn.Module,
    batches: Sequence[Sequence[object]],
    loss: Callable[..., Tensor],
    epochs: int,
    rate: float,
    title: str,
    decay: float = WEIGHT_DECAY,
) -> None:
    """Each batch is the arguments of `loss`. They come in a new order in each epoch."""
    if batches:
        steps = max(epochs * len(batches), MIN_STEPS)
        order = (index for _ in range(steps) for index in torch.randperm(len(batches)).tolist())
        optimise(
            network,
            lambda: loss(*batches[next(order)]),
            steps=steps,
            learning_rate=rate,
            weight_decay=decay,
            title=title,
        )
