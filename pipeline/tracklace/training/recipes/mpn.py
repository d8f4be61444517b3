"""Training the default model's three parts in turn, each on what the parts before it produce."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch_geometric.data import Batch, Data
from tqdm import tqdm

from tracklace.arrays import Floats
from tracklace.detections.classes import class_groups
from tracklace.detections.scale import scaled
from tracklace.detections.triage import box_features, rate_boxes, triage_network
from tracklace.graph import Graph
from tracklace.kernels.records import as_matrix
from tracklace.matchers.mpn import matcher as mpn
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.node_features import NODE
from tracklace.matchers.mpn.rounds import link_in_rounds
from tracklace.matchers.mpn.tracklet_graph import TrackletGraph
from tracklace.models import checkpoints
from tracklace.models.files import read_model
from tracklace.models.layers import MLP
from tracklace.models.trainable import Trainable
from tracklace.refinement.refiner import refiner_network
from tracklace.settings import Settings
from tracklace.solver.flow import cheapest_paths
from tracklace.training.labelled import UNJUDGED, LabelledScene
from tracklace.training.loop import optimise
from tracklace.training.recipes.linker_samples import pieces, targets
from tracklace.training.recipes.refiner_samples import paired_iou, refiner_samples

TRIAGE_BOXES_PER_SCENE = 2000
BATCH_ROWS = 4096
BATCH_PIECES = 12
ROW_EPOCHS = 6
# The linker learns from graphs that it built itself: (one scene in so many, epochs) for each rebuilding.
LINKER_STAGES = ((10, 3), (4, 4), (1, 8))
VIDEO_NOISE = 0.12  # blurs what a node is told of its video, which would otherwise name the training clip
NEAR_EPOCHS = 6
MIN_STEPS = 60
LEARNING_RATE = 6e-3
FINE_TUNING_RATE = 1.5e-3
SELF_TRAINING_RATE = 6e-4  # where all is model-labelled
# The share of the way back that the linker goes at the end. It costs little gain, and other clips lose less.
FINE_TUNING_RETREAT = 0.25


class MpnRecipe:
    """The `Recipe` of the default model."""

    boxes = 10_000_000

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> nn.Module:
        """Triage, linker and refiner, from nothing or from the weights in `start`."""
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        scenes = [replace(labelled, scene=scaled(labelled.scene)) for labelled in scenes]
        stored = read_model(start, "mpn").shape if start else {}
        shape = {name.removeprefix("linker."): size for name, size in stored.items()}
        triage, linker = Trainable(triage_network), Trainable(Linkers, shape=shape)
        refiner = Trainable(refiner_network)
        model = nn.ModuleDict({"triage": triage, "linker": linker, "refiner": refiner})
        if start:
            checkpoints.load(model, start, "mpn")
        initial = [weights.detach().clone() for weights in linker.parameters()]
        # From model-labelled boxes, triage and the refiner would learn only to repeat themselves.
        judged = [labelled for labelled in scenes if not labelled.is_model_labelled]
        rate = LEARNING_RATE if not start else FINE_TUNING_RATE if judged else SELF_TRAINING_RATE
        train_triage(triage, judged, rng, rate)
        rater = triage.compiled()
        graphs = [(labelled, first_graph(rater, labelled)) for labelled in scenes]
        graphs = [(labelled, graph) for labelled, graph in graphs if graph.node_probability.any()]
        for stage, (stride, epochs) in enumerate(LINKER_STAGES):
            current = linker.compiled() if start or stage else None
            samples = linker_samples(current, graphs[::stride], rng)
            train_linker(linker, True, samples[True], min(epochs, NEAR_EPOCHS), rng, rate)
            train_linker(linker, False, samples[False], epochs, rng, rate)
        del samples
        graphs = [(labelled, graph) for labelled, graph in graphs if not labelled.is_model_labelled]
        train_refiner(refiner, linker.compiled(), graphs, rng, rate)
        if start:
            for weights, before in zip(linker.parameters(), initial, strict=True):
                weights.data.lerp_(before, FINE_TUNING_RETREAT)
        return model


RECIPE = MpnRecipe()


def first_graph(triage: MLP, labelled: LabelledScene) -> Graph:
    """The graph stage, with a triage network that is not on disk yet."""
    class_group = class_groups(scene := scaled(labelled.scene))
    return mpn.first_graph(scene, class_group, rate_boxes(triage, scene, class_group), Settings().graph)


def train_triage(
    triage: nn.Module, scenes: list[LabelledScene], rng: np.random.Generator, rate: float
) -> None:
    """Learn which boxes are the best on a real object."""
    samples = []
    for labelled in scenes:
        rows = rng.permutation(np.flatnonzero(labelled.identity != UNJUDGED))[:TRIAGE_BOXES_PER_SCENE]
        features = as_matrix(box_features(scene := scaled(labelled.scene), class_groups(scene))[rows])
        samples.append((torch.from_numpy(features), torch.from_numpy(labelled.identity[rows] >= 0).float()))
    _fit_rows(
        triage, samples, lambda features, real: cross_entropy(triage(features)[:, 0], real), rate, "triage"
    )


def linker_samples(
    linker: Linkers | None, graphs: list[tuple[LabelledScene, Graph]], rng: np.random.Generator
) -> dict[bool, list[Data]]:
    """The graphs of all rounds, with links chosen by `linker` or, without one, by the targets."""
    samples: dict[bool, list[Data]] = {True: [], False: []}  # by whether the round is a near one

    def predict(tracklet_graph: TrackletGraph) -> tuple[Floats, Floats]:
        samples[tracklet_graph.plan.near].extend(pieces(tracklet_graph, identity, labelled.open_spans, rng))
        if linker is not None:
            return mpn.predict(linker, tracklet_graph)
        real, _, link, _ = targets(tracklet_graph, identity)
        return real, link * rng.uniform(0.7, 1, len(link)).astype(np.float32)

    for labelled, graph in tqdm(graphs, "building graphs", disable=None, leave=False):
        identity = labelled.identity[graph.node_probability > 0]
        link_in_rounds(scaled(labelled.scene), graph, Settings().graph, predict)
    return samples


def train_linker(
    linker: nn.Module, near: bool, samples: list[Data], epochs: int, rng: np.random.Generator, rate: float
) -> None:
    """Cross-entropy on the nodes, and on the edges after every step, for the near network or the far one."""

    def batches() -> Iterator[Batch]:
        while True:
            for group in np.array_split(rng.permutation(len(samples)), len(samples) // BATCH_PIECES + 1):
                yield Batch.from_data_list([samples[k] for k in group])

    def loss(batch: Batch) -> Tensor:
        noise = VIDEO_NOISE * of_video * torch.randn(batch.num_graphs, len(of_video))
        real, steps = linker(near, batch.x + noise[batch.batch], batch.edge_attr, *batch.edge_index)
        link_losses = [cross_entropy(step, batch.link, batch.edge_weight, reduction="sum") for step in steps]
        total = link_losses[-1] + 0.15 * sum(link_losses[:-1])
        return (total + 0.5 * cross_entropy(real, batch.real, batch.node_weight, reduction="sum")) / (
            100 * BATCH_PIECES
        )

    marked = np.zeros(1, NODE)
    marked["video"] = 1
    of_video, stream = torch.from_numpy(as_matrix(marked)[0]), batches()
    steps = max(epochs * len(samples) // BATCH_PIECES, MIN_STEPS)
    optimise(linker, lambda: loss(next(stream)), steps=steps, learning_rate=rate, title="linker")


def train_refiner(
    refiner: nn.Module,
    linker: Linkers,
    graphs: list[tuple[LabelledScene, Graph]],
    rng: np.random.Generator,
    rate: float,
) -> None:
    """Raise each box's overlap with the truth, and learn to foresee that overlap."""
    samples, settings = [], Settings()
    for labelled, graph in tqdm(graphs, "tracking", disable=None, leave=False):
        if not (scene := scaled(labelled.scene)).is_points:
            scored = link_in_rounds(scene, graph, settings.graph, partial(mpn.predict, linker))
            samples += refiner_samples(labelled, cheapest_paths(scene, scored, settings.solve), rng)

    def loss(features: Tensor, proposals: Tensor, plain: Tensor, truth: Tensor, wanted: Tensor) -> Tensor:
        output = refiner(features)
        move, growth = (output[:, :-1].reshape(proposals.shape) * proposals).sum(dim=1).chunk(2, dim=1)
        growth = growth.maximum(-plain[:, 2:] / 2)
        overlap = paired_iou(plain + torch.cat([move - growth / 2, growth], dim=1), truth) * wanted
        return 0.2 * cross_entropy(output[:, -1], overlap.detach()) - overlap.mean()

    _fit_rows(refiner, samples, loss, rate, "refiner")


def _fit_rows(
    network: nn.Module,
    samples: Sequence[tuple[Tensor, ...]],
    loss: Callable[..., Tensor],
    rate: float,
    title: str,
) -> None:
    """Train on shuffled batches of independent rows."""
    if not samples:
        return
    columns = [torch.cat(column) for column in zip(*samples, strict=True)]
    order = torch.split(torch.randperm(len(columns[0])), BATCH_ROWS)
    batches = cycle([[column[rows] for column in columns] for rows in order])
    steps = max(ROW_EPOCHS * len(order), MIN_STEPS)
    optimise(network, lambda: loss(*next(batches)), steps=steps, learning_rate=rate, title=title)
