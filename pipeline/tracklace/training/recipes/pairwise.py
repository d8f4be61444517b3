"""Training samples and the recipe that `sgt`, `hypergraph` and `mpn-dense` share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data

from tracklace.arrays import Flags, Ints
from tracklace.detections.scale import scaled
from tracklace.detections.triage import real_probability
from tracklace.errors import InputError
from tracklace.kernels.compiler import kernel
from tracklace.matchers import kalman
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.online import Scores, Select, follow
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.models import checkpoints
from tracklace.training.labelled import FALSE_BOX, UNJUDGED, LabelledScene
from tracklace.training.loop import optimise

_Network = TypeVar("_Network", bound=nn.Module)

PLAIN_FRAME_SHARE = 0.15  # of the frames in which every object simply carries on, which hold few hard pairs
FINE_TUNING_SHARE = 0.25  # of a full training's steps and learning rate
LEARNING_RATE = 6e-3


class Sample(Data):  # type: ignore[misc]
    """Network inputs, with `link` and `link_weight` for each edge, `real` and `real_weight` for each node."""

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        # The hypergraph's vertices are this graph's edges.
        return self.num_edges if key.startswith("vertex") else super().__inc__(key, value, *args, **kwargs)


@dataclass(frozen=True)
class PairwiseRecipe(Generic[_Network]):
    """The `Recipe` of a matcher whose network scores pairs of single detections."""

    matcher: str
    make: Callable[[], _Network]
    samples: Callable[[LabelledScene, np.random.Generator], Iterable[Sample]]
    loss: Callable[[_Network, Sample], Tensor]
    steps: int
    batch_edges: int
    boxes: int

    def train(self, scenes: list[LabelledScene], *, seed: int, start: Path | None) -> _Network:
        """A network trained from scratch, or fine-tuned from the weights at `start`."""
        torch.manual_seed(seed)
        network = self.make()
        if start:
            checkpoints.load(network, start, self.matcher)
        share = FINE_TUNING_SHARE if start else 1
        self.fit(network, self.batches(scenes, seed), round(share * self.steps), share * LEARNING_RATE)
        return network

    def batches(self, scenes: list[LabelledScene], seed: int) -> list[Sample]:
        """Samples from all the scenes, shuffled and joined."""
        rng = np.random.default_rng(seed)
        samples = [sample for scene in scenes for sample in self.samples(scene, rng) if sample.num_edges]
        if not samples:
            raise InputError("the training data has no boxes that could be linked; add labelled sequences")
        rng.shuffle(samples)
        batches = []
        while samples:  # emptied on the way, so that no sample is held twice
            members, edges = [], 0
            while samples and edges < self.batch_edges:
                members.append(samples.pop())
                edges += members[-1].num_edges
            batches.append(Batch.from_data_list(members))
        return batches

    def fit(self, network: _Network, batches: list[Sample], steps: int, rate: float = LEARNING_RATE) -> float:
        """Optimise, and return the final loss."""
        turns = cycle(batches)
        return optimise(
            network,
            lambda: self.loss(network, next(turns)),
            steps=steps,
            learning_rate=rate,
            title=self.matcher,
        )


def identities(labelled: LabelledScene, evidence: Evidence) -> Ints:
    """A confident box that only fits its object badly takes the identity of its steady chain.

    Otherwise the network would learn to break tracks wherever the detector is imprecise.
    """
    rows = np.arange(len(labelled.identity))
    identity = _inherited(labelled.identity, rows, evidence.predecessor)
    identity = _inherited(identity, rows[::-1].copy(), evidence.successor)
    own_first = np.argsort(labelled.identity < 0, kind="stable")
    claims = pd.DataFrame({"frame": labelled.scene.frame, "identity": identity}).iloc[own_first]
    repeated = own_first[claims.duplicated()]
    identity[repeated] = labelled.identity[repeated]
    return identity


def with_targets(inputs: dict[str, Tensor], identity: Ints, rows: Ints) -> Sample:
    """Add the targets, given each node's identity and row. Only an object's nearest detection is a link."""
    source, target = inputs["edge_index"].numpy()
    before, after = identity[source], identity[target]
    same = (before == after) & (before >= 0)
    soonest, latest = np.full(len(rows), rows.max()), np.zeros(len(rows), rows.dtype)
    np.minimum.at(soonest, source[same], rows[target[same]])
    np.maximum.at(latest, target[same], rows[source[same]])
    link = same & (soonest[source] == rows[target]) & (latest[target] == rows[source])
    judged = (np.maximum(before, after) >= 0) & (np.minimum(before, after) != UNJUDGED)
    targets: dict[str, Flags] = {"link": link, "link_weight": judged}
    targets |= {"real": identity >= 0, "real_weight": identity != UNJUDGED}
    return Sample(**inputs, **{name: torch.from_numpy(flags).float() for name, flags in targets.items()})


def frame_samples(
    labelled: LabelledScene,
    rng: np.random.Generator,
    network_inputs: Callable[[Tracks, Ints, Ints], dict[str, Tensor]],
    select: Select,
    memory_seconds: float,
    share: float,
) -> list[Sample]:
    """A `share` of the graphs that an online method would score, had `kalman` made the tracks so far.

    Those tracks hold the swaps, duplicates and strays that the method must cope with in use.
    """
    evidence = Evidence.gather(scene := scaled(labelled.scene), real_probability(scene))
    identity = identities(labelled, evidence)
    followed, samples = identity.copy(), []  # the object that a track was last seen on

    def collect(tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
        strayed = live[(identity[live] < 0) & (tracks.previous[live] >= 0)]
        followed[strayed] = followed[tracks.previous[strayed]]
        shown, before = identity[boxes], evidence.predecessor[boxes]
        eventful = ((shown >= 0) & ((before < 0) | (identity[before] != shown))).any()
        if len(live) and rng.random() < share * (1 if eventful else PLAIN_FRAME_SHARE):
            found = with_targets(
                network_inputs(tracks, live, boxes), np.r_[followed[live], shown], np.r_[live, boxes]
            )
            found.real_weight[: len(live)] = 0
            samples.append(found)
        return kalman.associate(tracks, live, boxes)

    follow(evidence, select(evidence), collect, memory_seconds)
    return samples


def weighted_mean(losses: Tensor, weight: Tensor) -> Tensor:
    """Zero where nothing has weight."""
    return (losses * weight).sum() / weight.sum().clamp(min=1)


@kernel
def _inherited(identity: Ints, rows: Ints, neighbour: Ints) -> Ints:
    identity = identity.copy()
    for row in rows:
        if identity[row] == FALSE_BOX and neighbour[row] >= 0:
            identity[row] = identity[neighbour[row]]
    return identity
