"""The graph of the offline methods: single detections, their near neighbours in time, and long skips."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.graph import Graph
from tracklace.kernels.records import Records
from tracklace.kernels.top_k import distinct_pairs
from tracklace.matchers.pairwise import kalman_filter
from tracklace.matchers.pairwise.evidence import CONFIDENT, Evidence
from tracklace.matchers.pairwise.gating import gated_pairs
from tracklace.matchers.pairwise.kalman_filter import STATE, Observations
from tracklace.matchers.pairwise.tracks import PAIR, Tracks, motion_pairs
from tracklace.scene import ScaledScene

NEAR_FRAMES = 3.5  # sampled frames within which any two boxes may be linked
NEAR_CANDIDATES = 3
SKIP_CANDIDATES = 6  # between the loose ends of steady links, over any gap

_BACKWARD = (
    *("step_x", "miss_x", "miss_y", "miss_width", "miss_height", "miss_along"),
    *("forecast_iou", "deviation", "log_volume", "motion_log_odds"),
)
EDGE_FEATURES = (*(PAIR.names or ()), *(f"backward_{name}" for name in _BACKWARD))


def steady_tracks(evidence: Evidence) -> Tracks:
    """The confident boxes, filtered along their steady links."""
    tracks, rows = Tracks.empty(evidence), evidence.confident
    tracks.extend(rows, evidence.predecessor[rows])
    return tracks


def backward_states(evidence: Evidence) -> Records:
    """For each row, the state of a filter that runs from the end of the video to its start."""
    return _filtered_backward(evidence)[0][::-1]


def candidate_graph(scene: ScaledScene, evidence: Evidence, max_gap_seconds: float) -> Graph:
    """Edges with `EDGE_FEATURES` among the confident boxes; the other boxes have probability 0."""
    tracks, observations = steady_tracks(evidence), evidence.observations
    source, target = _candidates(tracks, NEAR_FRAMES * scene.frames.sample_seconds, max_gap_seconds)
    last = len(observations.frame) - 1
    forward = tracks.pairs(source, target)
    backward = motion_pairs(*_filtered_backward(evidence), last - target, last - source)
    columns = [*(forward[name] for name in PAIR.names or ()), *(backward[name] for name in _BACKWARD)]
    return Graph(
        np.where(observations.real >= CONFIDENT, observations.real, np.float32(0)),
        source.astype(np.int32),
        target.astype(np.int32),
        np.zeros(len(source), np.float32),
        np.zeros(len(source), bool),
        {name: column.copy() for name, column in zip(EDGE_FEATURES, columns, strict=True)},
    )


def scored(graph: Graph, probability: Floats) -> Graph:
    """The graph with these edge probabilities, and without the features that gave them."""
    return Graph.scored(graph.node_probability, graph.source, graph.target, probability.astype(np.float32))


def _candidates(tracks: Tracks, near_seconds: float, max_gap_seconds: float) -> tuple[Ints, Ints]:
    evidence, observations = tracks.evidence, tracks.evidence.observations
    rows = evidence.confident
    loose_ends = rows[evidence.successor[rows] < 0], rows[evidence.predecessor[rows] < 0]
    linked = rows[evidence.successor[rows] >= 0]
    gap = (
        observations.frame_time[observations.frame[evidence.successor[linked]]]
        - observations.frame_time[observations.frame[linked]]
    )
    linked = linked[gap <= max_gap_seconds]
    groups: list[tuple[Ints, Ints]] = [(linked, evidence.successor[linked])]
    for tails, heads, seconds, count in (
        (rows, rows, min(near_seconds, max_gap_seconds), NEAR_CANDIDATES),
        (*loose_ends, max_gap_seconds, SKIP_CANDIDATES),
    ):
        tail, head = gated_pairs(
            tracks, tails, heads, max_gap_seconds=seconds, per_tail=count, per_head=count
        )
        groups.append((tails[tail], heads[head]))
    return distinct_pairs(*groups)


def _filtered_backward(evidence: Evidence) -> tuple[Records, Observations]:
    """The filter states along steady links in the scene played backward, and that scene."""
    count, rewound = len(evidence.successor), _rewound(evidence.observations)
    states, following = np.zeros(count, STATE), evidence.successor[::-1]
    previous = np.where(following >= 0, count - 1 - following, -1).astype(np.int32)
    kalman_filter.update(states, rewound, np.arange(count), previous)
    return states, rewound


def _rewound(observations: Observations) -> Observations:
    """The same scene played backward: its row k is the k-th from the end."""
    undo = np.linalg.pinv(observations.warp[:, :, :2])
    inverse = np.concatenate([undo, -undo @ observations.warp[:, :, 2:]], axis=2)
    *arrays, dynamics = observations._replace(
        frame=np.int32(len(observations.frame_time) - 1) - observations.frame,
        frame_time=-observations.frame_time,
        sample_index=-observations.sample_index,
        warp=np.roll(inverse, -1, axis=0),
    )
    return Observations._make([*(np.flip(array, axis=0).copy() for array in arrays), dynamics])
