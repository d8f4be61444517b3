"""The loss of each of the default model's networks, and the batches that it is fitted on."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from tracklace.detections.triage import BOX_FEATURES
from tracklace.kernels.records import columns
from tracklace.matchers.mpn.node_features import NODE
from tracklace.training.loop import WEIGHT_DECAY, optimise
from tracklace.training.recipes.linker_samples import Piece
from tracklace.training.recipes.mpn_samples import Rows
from tracklace.training.recipes.refiner_samples import paired_iou

BATCH_ROWS = 4096
ROW_EPOCHS = 8
VIDEO_NOISE = 0.12  # blurs what a network is told of its video, which would otherwise name the training clip
MIN_STEPS = 60
_BOX_BLUR, _NODE_BLUR = (
    VIDEO_NOISE * torch.tensor([name.startswith(("video", "census")) for name in columns(record)])
    for record in (BOX_FEATURES, NODE)
)


def triage_loss(triage: nn.Module, features: Tensor, real: Tensor) -> Tensor:
    """Learn which boxes are the best on a real object."""
    return cross_entropy(triage(features + _BOX_BLUR * torch.randn_like(features))[:, 0], real)


def fit_linker(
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


def fit_rows(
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
