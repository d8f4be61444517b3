"""One round's graph of tracklets, as the network sees it."""

from typing import NamedTuple

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Floats, Ints
from tracklace.kernels.records import squashed
from tracklace.kernels.top_k import distinct_pairs
from tracklace.matchers.mpn.chains import Chains, Tracklets, tracklets_of
from tracklace.matchers.mpn.detection_features import Cues
from tracklace.matchers.mpn.edge_features import describe_edges
from tracklace.matchers.mpn.end_fits import describe_ends
from tracklace.matchers.mpn.gating import find_candidates
from tracklace.matchers.mpn.node_features import describe_nodes
from tracklace.matchers.mpn.schedule import Round
from tracklace.matchers.mpn.video_statistics import measure_habits
from tracklace.scene import Scene
from tracklace.settings.graph import GraphSettings

LOOKALIKES = 3  # candidates by appearance alone, for each tracklet
BELIEVED = 0.9  # P(real) of what triage kept, in a sequence too brief to show more

Pairs = tuple[Ints, Ints]


class Linking(NamedTuple):
    """What lasts from round to round. Its rows are those of `nodes`, the boxes that triage kept."""

    nodes: Scene
    family: Ints
    cues: Cues
    appearance: Appearance | None
    chains: Chains
    settings: GraphSettings


class Question(NamedTuple):
    """The network's inputs, and what they stand for."""

    nodes: Floats  # (tracklets, features)
    edges: Floats  # (edges, features)
    source: Ints
    target: Ints
    tracklets: Tracklets
    chains: Chains
    plan: Round
    least_real: Floats  # no tracklet is rated below this, whatever the network says


def pose(linking: Linking, plan: Round, given: Pairs | None = None) -> Question:
    """The graph of the present tracklets, over the `given` pairs of boxes or else over fresh candidates."""
    scene, family, cues, appearance, chains, settings = linking
    tracklets, reach = tracklets_of(chains), plan.reach(scene.frames, settings)
    tails = describe_ends(cues, chains, tracklets.last, backward=True)
    heads = describe_ends(cues, chains, tracklets.first, backward=False)
    if given is None:
        source, target = find_candidates(scene, family, tracklets, tails, heads, reach)
    else:
        source, target = (tracklets.of_box[rows].astype(np.int64) for rows in given)
    if plan.reopens:
        tail_rows, head_rows = _far_fetched(linking, tracklets)
        source, target = distinct_pairs(
            (source, target), (tracklets.of_box[tail_rows], tracklets.of_box[head_rows])
        )

    habits = measure_habits(cues, chains, tracklets, scene.frames.sample_seconds)
    nodes = describe_nodes(cues, chains, tracklets, tails, heads, habits, reach.seconds)
    edges = describe_edges(cues, chains, tracklets, tails, heads, habits, source, target)
    if appearance:
        ends = tracklets.last[source], tracklets.first[target]
        settled = np.where(chains.settled, chains.successor, np.int32(-1))
        edges["chain_appearance"] = appearance.compare(chains.successor, *ends) / 2
        edges["appearance"] = (
            appearance.compare(settled, *ends) / 2 if plan.reopens else edges["chain_appearance"]
        )
    # A run of boxes that triage is sure of stays, however unusual its motion: a parked car is a car.
    least_real = (1 - nodes["doubt"]) ** 3 * tracklets.length / (tracklets.length + 2)
    if scene.frames.is_brief:
        least_real = np.full(len(nodes), BELIEVED, np.float32)
    return Question(squashed(nodes), squashed(edges), source, target, tracklets, chains, plan, least_real)


def _far_fetched(linking: Linking, tracklets: Tracklets) -> Pairs:
    """Pairs of boxes to judge even if motion would not propose them: reopened links, and look-alikes."""
    scene, family, _, appearance, chains, settings = linking
    reopened = tracklets.last[chains.successor[tracklets.last] >= 0]
    if not appearance:
        return reopened, chains.successor[reopened]
    tails, heads = appearance.lookalikes(
        chains.successor, tracklets.last, tracklets.first, 0, settings.lookalike_seconds, LOOKALIKES
    )
    shot = scene.camera.shot
    allowed = (family[tails] == family[heads]) & (shot[scene.frame[tails]] == shot[scene.frame[heads]])
    return np.append(reopened, tails[allowed]), np.append(chains.successor[reopened], heads[allowed])
