"""The frame-by-frame loop of the online methods, which differ only in how they score one frame's pairs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.triage import BIRTH_PROBABILITY
from tracklace.graph import Graph
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.graphs import ACCEPTED, committed, gap_limit
from tracklace.matchers.pairwise.tracks import Tracks
from tracklace.scene import ScaledScene
from tracklace.settings import Settings
from tracklace.solver.contraction import certain_edges, contract

RUNNER_UP_FLOOR = 0.01  # less likely pairs are not worth storing
PATIENCE = 4.0  # a lost track is remembered for this many times as long as it was followed,
LEAST_PATIENCE_FRAMES = 3  # and at least for this many sampled frames


class Scores(NamedTuple):
    """What a method makes of one frame."""

    track: Ints  # (pairs,) place among the live tracks
    box: Ints  # (pairs,) place among the frame's boxes
    probability: Floats  # (pairs,)
    real: Floats  # (boxes,) P(real); 0 for a box that must be left out
    chosen: Flags  # (pairs,) the links to make


# Takes the tracks so far, the latest row of each live one, and the rows of a frame.
Associate = Callable[[Tracks, Ints, Ints], Scores]
# Gives the increasing rows that a method looks at.
Select = Callable[[Evidence], Ints]


def classify_online(
    scene: ScaledScene,
    graph: Graph,
    settings: Settings,
    select: Select,
    associate: Associate,
    memory_seconds: float,
) -> Graph:
    """The classify stage of an online method, given the triaged nodes."""
    evidence = Evidence.gather(scene, graph.node_probability)
    return follow(evidence, select(evidence), associate, gap_limit(scene, settings, memory_seconds))


def follow(evidence: Evidence, rows: Ints, associate: Associate, memory_seconds: float) -> Graph:
    """Go through the increasing `rows`. The graph holds the links that were made, and their runners-up."""
    tracks, observations = Tracks.empty(evidence), evidence.observations
    node_probability, live = np.zeros(len(observations.frame), np.float32), np.zeros(0, np.int64)
    edges: list[tuple[Ints, Ints, Floats]] = [(live, live, np.zeros(0, np.float32))]
    frames = np.split(rows, np.flatnonzero(np.diff(observations.frame[rows])) + 1) if len(rows) else []
    for boxes in tqdm(frames, "matching", unit="frame", leave=False, disable=None, delay=2):
        live = live[_remembered(tracks, live, observations.frame[boxes[0]], memory_seconds)]
        track, box, probability, real, chosen = associate(tracks, live, boxes)
        previous, support = np.full(len(boxes), -1), np.zeros(len(boxes))
        previous[box[chosen]], support[box[chosen]] = live[track[chosen]], probability[chosen]
        kept = (previous >= 0) | (real >= BIRTH_PROBABILITY)
        tracks.extend(boxes[kept], previous[kept])
        node_probability[boxes[kept]] = np.maximum(real + (1 - real) * support, 0.5)[kept]
        worthy = kept[box] & (probability > RUNNER_UP_FLOOR) | chosen
        edges.append((live[track[worthy]], boxes[box[worthy]], committed(probability, chosen)[worthy]))
        live = np.concatenate([np.delete(live, track[chosen]), boxes[kept]])
    source, target, probability = map(np.concatenate, zip(*edges, strict=True))
    return Graph.scored(node_probability, source.astype(np.int32), target.astype(np.int32), probability)


def assign(track: Ints, box: Ints, gain: Floats) -> Flags:
    """The pairs with the greatest total gain, no track or box twice.

    The Hungarian method takes cubic time, so it gets only the pairs that have a serious rival.
    """
    first_box = track.max(initial=-1) + 1
    free = np.zeros(first_box + box.max(initial=-1) + 1, np.float32)
    matching = free, track, first_box + box, gain.astype(np.float32)
    chosen = certain_edges(*matching)
    _, _, contested = contract(*matching, chosen)
    if len(contested):
        chosen[contested[_hungarian(track[contested], box[contested], gain[contested])]] = True
    return chosen


def assign_likely(track: Ints, box: Ints, probability: Floats) -> Flags:
    """The best assignment among the pairs that reach the threshold."""
    return assign(track, box, np.where(probability >= ACCEPTED, probability, 0))


def _hungarian(track: Ints, box: Ints, gain: Floats) -> Ints:
    """The places of the best pairs, whose gains are all positive.

    A cell worth nothing stands for the pseudo nodes: its track is missed, and its box is born or left out.
    """
    row, column = (np.cumsum(np.bincount(end) > 0)[end] - 1 for end in (track, box))
    pair = np.full((row.max() + 1, column.max() + 1), -1)
    pair[row, column] = np.arange(len(gain))
    best: Ints = pair[linear_sum_assignment(np.where(pair >= 0, gain[pair], 0), maximize=True)]
    return best[best >= 0]


def _remembered(tracks: Tracks, live: Ints, frame: int, memory_seconds: float) -> Flags:
    observations = tracks.evidence.observations
    last = observations.frame[live]
    gap = observations.frame_time[frame] - observations.frame_time[last]
    just_seen = observations.sample_index[frame] - observations.sample_index[last] <= LEAST_PATIENCE_FRAMES
    awaited = just_seen | (gap <= PATIENCE * tracks.states["seconds"][live])
    return np.asarray(
        awaited & (gap <= memory_seconds) & (observations.shot[last] == observations.shot[frame])
    )
