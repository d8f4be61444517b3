"""One round's graph: tracklets as nodes, gated pairs as edges, and the features of both."""

from typing import NamedTuple

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.triage import least_real
from tracklace.kernels.records import squashed
from tracklace.kernels.top_k import distinct_pairs
from tracklace.matchers.mpn.census import take_census
from tracklace.matchers.mpn.chains import Chains, Tracklets, tracklets_of
from tracklace.matchers.mpn.detection_features import DetectionFeatures
from tracklace.matchers.mpn.edge_features import describe_edges
from tracklace.matchers.mpn.end_fits import describe_ends
from tracklace.matchers.mpn.gating import find_candidates
from tracklace.matchers.mpn.node_features import describe_nodes
from tracklace.matchers.mpn.schedule import Round
from tracklace.matchers.mpn.video_statistics import video_statistics
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

LOOKALIKES = 3  # candidates by appearance alone, for each tracklet
BORDER_SHARE = 0.5  # of a box's size: one so near a side of the picture is going out or coming in
BRIEF_SEQUENCE_PROBABILITY = 0.9  # P(real) of what triage kept, in a sequence too brief to show more

Pairs = tuple[Ints, Ints]


class LinkingState(NamedTuple):
    """What lasts from round to round. Its rows are those of `nodes`, the boxes that triage kept."""

    nodes: ScaledScene
    class_group: Ints
    detections: DetectionFeatures
    appearance: Appearance | None
    chains: Chains
    settings: GraphSettings


class TrackletGraph(NamedTuple):
    """The network's inputs, and the tracklets that they describe."""

    nodes: Floats  # (tracklets, features)
    edges: Floats  # (edges, features)
    source: Ints
    target: Ints
    tracklets: Tracklets
    chains: Chains
    plan: Round
    least_real: Floats  # no tracklet is rated below this, whatever the network says


def build_tracklet_graph(state: LinkingState, plan: Round, given: Pairs | None = None) -> TrackletGraph:
    """The graph of the present tracklets, over the `given` pairs of boxes or else over fresh candidates."""
    scene, class_group, detections, appearance, chains, settings = state
    tracklets, gate = tracklets_of(chains), plan.gate(scene, settings)
    tails = describe_ends(detections, chains, tracklets.last, backward=True)
    heads = describe_ends(detections, chains, tracklets.first, backward=False)
    if given is None:
        source, target = find_candidates(scene, class_group, tracklets, tails, heads, gate)
    else:
        source, target = (tracklets.of_box[rows].astype(np.int64) for rows in given)
    if plan.splits:
        tail_rows, head_rows = _ungated_pairs(state, tracklets)
        source, target = distinct_pairs(
            (source, target), (tracklets.of_box[tail_rows], tracklets.of_box[head_rows])
        )

    statistics = video_statistics(detections, chains, tracklets, scene.frames.sample_seconds)
    census = take_census(detections, chains, tracklets)
    nodes = describe_nodes(detections, chains, tracklets, tails, heads, statistics, census, gate.seconds)
    nodes["after_splitting"] = plan.splits
    edges = describe_edges(detections, chains, tracklets, tails, heads, statistics, census, source, target)
    if appearance:
        ends = tracklets.last[source], tracklets.first[target]
        settled = np.where(chains.settled, chains.successor, np.int32(-1))
        edges["chain_appearance"] = appearance.compare(chains.successor, *ends) / 2
        edges["appearance"] = (
            appearance.compare(settled, *ends) / 2 if plan.splits else edges["chain_appearance"]
        )
    # A run of boxes that triage is sure of stays, however unusual its motion: a parked car is a car.
    floor = (1 - nodes["clutter"]) ** 3 * tracklets.length / (tracklets.length + 2)
    floor = np.maximum(floor, least_real(1 - nodes["weakness"], nodes["overlap"]))
    if scene.frames.is_brief:
        floor = np.full(len(nodes), BRIEF_SEQUENCE_PROBABILITY, np.float32)
    return TrackletGraph(squashed(nodes), squashed(edges), source, target, tracklets, chains, plan, floor)


def _ungated_pairs(state: LinkingState, tracklets: Tracklets) -> Pairs:
    """Pairs of boxes to score even if gating drops them: the links just split, and look-alikes."""
    scene, class_group, _, appearance, chains, settings = state
    split = tracklets.last[chains.successor[tracklets.last] >= 0]
    if not appearance:
        return split, chains.successor[split]
    tails, heads = appearance.lookalikes(
        chains.successor, tracklets.last, tracklets.first, settings.lookalike_gap(scene.pace), LOOKALIKES
    )
    shot = scene.camera.shot
    allowed = (class_group[tails] == class_group[heads]) & (
        shot[scene.frame[tails]] == shot[scene.frame[heads]]
    )
    allowed &= ~_is_return(state, tails, heads)
    return np.append(split, tails[allowed]), np.append(chains.successor[split], heads[allowed])


def _is_return(state: LinkingState, tails: Ints, heads: Ints) -> Flags:
    """Which pairs go out of a fixed camera's view, and come in after more than the usual longest gap.

    The longer gap is for what is hidden, or what the camera turns from. Returns are for `reidentify_seconds`.
    """
    scene, detections = state.nodes, state.detections
    moves = np.cumsum(scene.camera.moved)
    is_fixed = moves[scene.frame[tails]] == moves[scene.frame[heads]]
    is_long = scene.time[heads] - scene.time[tails] > state.settings.gap(scene.pace)
    return np.asarray(is_fixed & is_long & _at_border(detections, tails) & _at_border(detections, heads))


def _at_border(detections: DetectionFeatures, rows: Ints) -> Flags:
    (corner, size), (low, high) = (
        np.split(detections.boxes[rows], 2, axis=1),
        np.reshape(detections.image, (2, 2)),
    )
    return np.asarray((np.minimum(corner - low, high - corner - size) < BORDER_SHARE * size).any(axis=1))
