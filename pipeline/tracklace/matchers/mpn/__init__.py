"""The default matcher: contract safe links, then let a message passing network join the tracklets."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.graph.candidates import find_candidates
from tracklace.graph.chains import tracklets_of, unlinked
from tracklace.graph.classes import families
from tracklace.graph.ends import END
from tracklace.graph.safe_links import safe_links
from tracklace.graph.structure import Graph
from tracklace.graph.triage import real_probability
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.question import Question
from tracklace.matchers.mpn.rounds import link_in_rounds
from tracklace.matchers.mpn.schedule import ROUNDS
from tracklace.models.inference import loaded, sigmoid
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.graph import GraphSettings

if TYPE_CHECKING:
    from torch import nn

    from tracklace.training.labelled import LabelledScene

TRAINING_BOXES = 10_000_000
WORTH_A_NODE = 0.33  # less likely boxes are set aside, and serve only as evidence
SAFE_LINK_PROBABILITY = 0.998  # how often safe links are right on the training data


def build(scene: Scene, settings: Settings) -> Graph:
    """Safe links, and the first round's candidates with no probability yet."""
    family = families(scene)
    return first_graph(
        scene, family, real_probability(scene, settings.classify.model, family), settings.graph
    )


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """Every link that the rounds made, and its runners-up."""
    if not graph.node_probability.any():
        return Graph(graph.node_probability, graph.source, graph.target, graph.edge_probability)
    linker = loaded(Linkers, settings.classify.model, "linker")
    return link_in_rounds(scene, graph, settings.graph, partial(judge, linker))


def first_graph(scene: Scene, family: Ints, real: Floats, settings: GraphSettings) -> Graph:
    """The graph over the boxes that are `real` enough."""
    kept = real > WORTH_A_NODE
    rows = np.flatnonzero(kept).astype(np.int32)
    nodes = scene.select(rows)
    successor = safe_links(nodes, family[rows])
    tails = np.flatnonzero(successor >= 0)
    chains = unlinked(len(rows))
    chains.predecessor[successor[tails]], chains.settled[tails] = tails, True
    tracklets = tracklets_of(chains)
    at_rest = np.zeros(len(tracklets.first), END)  # over a frame or two, velocities do not change who is near
    reach = ROUNDS[0].reach(scene.frames, settings)
    source, target = find_candidates(nodes, family[rows], tracklets, at_rest, at_rest, reach)
    return Graph(
        real * kept,
        rows[np.concatenate([tails, tracklets.last[source]])],
        rows[np.concatenate([successor[tails], tracklets.first[target]])],
        np.repeat(np.array([SAFE_LINK_PROBABILITY, np.nan], np.float32), [len(tails), len(source)]),
        node_features={"box_probability": real, "family": family.astype(np.float32)},
    )


def judge(linker: Linkers, question: Question) -> tuple[Floats, Floats]:
    """The network's probabilities for one round's nodes and edges."""
    real, steps = linker(question.plan.near, question.nodes, question.edges, question.source, question.target)
    return sigmoid(real), sigmoid(steps[-1])


def train(scenes: list["LabelledScene"], *, seed: int, start: Path | None) -> "nn.Module":
    """The whole default model: triage, linker and refiner."""
    from tracklace.training import default_model  # loads torch, which tracking does not need

    return default_model.train(scenes, seed=seed, start=start)
