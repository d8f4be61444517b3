"""Training the default model's three parts in turn, each on what the parts before it produce."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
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
from tracklace.training.loop import WEIGHT_DECAY, Stretch, optimise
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
GENERATIONS = 20  # of graphs, each built on fresh shards by the linker as it then stands
GENERATIONS_KEPT = 4  # so that a graph is seen a few times, as building it costs more than learning from it
# The share of the way back that the linker goes at the end. It costs little gain, and other clips lose less.
FINE_TUNING_RETREAT = 0.25
_BOX_BLUR, _NODE_BLUR = (
    VIDEO_NOISE * torch.tensor([name.startswith(("video", "census")) for name in columns(record)])
    for record in (BOX_FEATURES, NODE)
)


class Plan(NamedTuple):
    """The settings that differ between training from nothing and tuning."""

    learning_rate: float
    linker_epochs: int  # after each generation, over all that are kept
    linker_decay: float = WEIGHT_DECAY
    is_untrained: bool = False  # such a linker has no opinion, so its first graphs follow the true links


FROM_NOTHING = Plan(5e-3, 1, linker_decay=0.08, is_untrained=True)  # a strong decay, lest the linker overfit
FINE_TUNING = Plan(1.5e-3, 5)
SELF_TRAINING = FINE_TUNING._replace(learning_rate=1.5e-4)  # where all is model-labelled


class MpnRecipe:
    """The `Recipe` of the default model."""

    boxes = 80_000_000

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> nn.Module:
        """Triage, linker and refiner, from nothing or from the weights in `start`."""
        if not start:
            return train_model([partial(list, scenes[k::GENERATIONS]) for k in range(GENERATIONS)], seed=seed)
        torch.manual_seed(seed)
        checkpoints.load(model := untrained(read_model(start, "mpn").shape), start, "mpn")
        initial = [weights.detach().clone() for weights in model["linker"].parameters()]
        is_judged = not all(labelled.is_model_labelled for labelled in scenes)
        train_parts(model, [lambda: scenes], FINE_TUNING if is_judged else SELF_TRAINING, seed)
        for weights, before in zip(model["linker"].parameters(), initial, strict=True):
            weights.data.lerp_(before, FINE_TUNING_RETREAT)
        return model


RECIPE = MpnRecipe()


def train_model(shards: Sequence[Shard], *, seed: int) -> nn.Module:
    """The three networks from nothing."""
    torch.manual_seed(seed)
    train_parts(model := untrained(SHAPE), shards, FROM_NOTHING, seed)
    return model


def train_parts(model: nn.ModuleDict, shards: Sequence[Shard], plan: Plan, seed: int) -> None:
    """Triage, then the linker on graphs that it built itself, as in tracking, then the refiner."""
    rng, (triage, _, refiner) = np.random.default_rng(seed), model.children()
    rows = list(chain(*map_shards(triage_samples, shards[:ROW_SHARDS], rng)))
    _fit_rows(triage, rows, partial(triage_loss, triage), plan.learning_rate, "triage")
    rows = _train_in_generations(model, shards, plan, rng)
    _fit_rows(refiner, rows, partial(refiner_loss, refiner), plan.learning_rate, "refiner")


def _train_in_generations(
    model: nn.ModuleDict, shards: Sequence[Shard], plan: Plan, rng: np.random.Generator
) -> list[Rows]:
    """Train the linker, and return the refiner's rows from the tracks of the last shards."""
    count = min(GENERATIONS, len(shards))
    kept: deque[list[Samples]] = deque()
    rows: list[Rows] = []
    for generation in range(count):
        start, stop = (len(shards) * each // count for each in (generation, generation + 1))
        work = partial(
            tracking_samples,
            as_model(model),
            follows_targets=plan.is_untrained and not generation,
            for_refiner=stop > len(shards) - ROW_SHARDS,
        )
        if len(kept) == GENERATIONS_KEPT:  # first, to make room
            kept.popleft()
        kept.append(list(map_shards(work, shards[start:stop], rng)))
        rows += [each for samples in kept[-1] for each in samples.refiner]
        train_linkers(model["linker"], list(chain(*kept)), plan, (start / len(shards), stop / len(shards)))
    return rows


def untrained(shape: Mapping[str, int]) -> nn.ModuleDict:
    """The three networks, with the widths and depths of a `Model.shape`."""

    def of(part: str) -> dict[str, int]:
        return {name.removeprefix(f"{part}."): size for name, size in shape.items()}

    parts: dict[str, Callable[..., Any]] = {"triage": triage_network, "linker": Linkers, "refiner": Refiner}
    return nn.ModuleDict({part: Trainable(make, shape=of(part)) for part, make in parts.items()})


def triage_loss(triage: nn.Module, features: Tensor, real: Tensor) -> Tensor:
    """Learn which boxes are the best on a real object."""
    return cross_entropy(triage(features + _BOX_BLUR * torch.randn_like(features))[:, 0], real)


def train_linkers(linker: nn.Module, samples: list[Samples], plan: Plan, stretch: Stretch) -> None:
    """The near network and the far one, over this stretch of their schedule."""
    for near in (True, False):
        batches = [batch for each in samples for batch in (each.near if near else each.far)]
        usual_weight = float(np.mean([batch.edge_weight.sum() for batch in batches] or [0]) + 1)
        _fit(
            linker,
            [[*map(torch.from_numpy, batch)] for batch in batches],
            partial(linker_loss, linker, near, usual_weight),
            plan.linker_epochs,
            learning_rate=plan.learning_rate,
            weight_decay=plan.linker_decay,
            stretch=stretch,
            title="near linker" if near else "far linker",
        )


def linker_loss(linker: nn.Module, near: bool, usual_weight: float, *fields: Tensor) -> Tensor:
    """Cross-entropy on the nodes of a `Piece`, and on its edges after every step."""
    batch = Piece(*fields)
    noise = _NODE_BLUR * torch.randn(int(batch.piece[-1]) + 1, len(_NODE_BLUR))
    nodes = batch.nodes + noise[batch.piece]
    real, steps = linker(near, nodes, batch.edges.float(), batch.source, batch.target)
    link_losses = [cross_entropy(step, batch.link, batch.edge_weight, reduction="sum") for step in steps]
    node_loss = cross_entropy(real, batch.real, batch.node_weight, reduction="sum")
    return (link_losses[-1] + 0.15 * sum(link_losses[:-1]) + 0.5 * node_loss) / usual_weight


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
    batches = [[table[rows] for table in tables] for rows in order]
    _fit(network, batches, loss, ROW_EPOCHS, learning_rate=rate, title=title)


def _fit(
    network: nn.Module,
    batches: Sequence[Sequence[Tensor]],
    loss: Callable[..., Tensor],
    epochs: int,
    **options: Any,
) -> None:
    """Each batch is the arguments of `loss`, in a new order in each epoch. `options` are `optimise`'s."""
    if batches:
        steps = max(epochs * len(batches), MIN_STEPS)
        order = (index for _ in range(steps) for index in torch.randperm(len(batches)).tolist())
        optimise(network, lambda: loss(*batches[next(order)]), steps=steps, **options)
