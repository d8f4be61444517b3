"""One frame's association hypergraph, and the tracks' histories."""

import numpy as np
from torch import Tensor

from tracklace.appearance.space import unit_length
from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import centres
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import squashed
from tracklace.matchers.hypergraph.hyperedges import second_order, third_order
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.gating import gated_pairs
from tracklace.matchers.pairwise.kalman_filter import forecasts
from tracklace.matchers.pairwise.networks import as_tensors
from tracklace.matchers.pairwise.running_embeddings import RECENT
from tracklace.matchers.pairwise.tracks import Tracks, appearance_log_ratio

LEAST_REAL = 0.05  # weaker boxes are not looked at
MEMORY_SECONDS = 4.0
CANDIDATES = 4  # for each track
GATE_NATS = 6.0  # less those this far behind its best, since triples grow as their cube
HISTORY_SECONDS = (0.0, 0.3, 0.8, 2.0)  # before a track's latest box
SHAPE_WIDTH = 6


def plausible_boxes(evidence: Evidence) -> Ints:
    """The increasing rows that take part."""
    return np.flatnonzero(evidence.observations.real >= LEAST_REAL)


def network_inputs(tracks: Tracks, live: Ints, boxes: Ints) -> dict[str, Tensor]:
    """What the network reads. Its nodes are the live tracks, then the boxes; its edges are the vertices."""
    observations = tracks.evidence.observations
    track, box = gated_pairs(tracks, live, boxes, max_gap_seconds=np.inf, per_tail=CANDIDATES, per_head=0)
    pairs, best = tracks.pairs(live[track], boxes[box]), np.full(len(live), -np.inf, np.float32)
    log_odds = pairs["motion_log_odds"] + appearance_log_ratio(pairs)
    np.maximum.at(best, track, log_odds)
    gated = log_odds > best[track] - GATE_NATS
    track, box, pairs = track[gated], box[gated], pairs[gated]
    expected = forecasts(tracks.states, observations, live, observations.frame[boxes[0]])["box"]

    contenders, first = np.unique(track, return_index=True)
    start, positions = np.append(first, len(track)), centres(expected[contenders])
    found = centres(observations.boxes[boxes])
    size = np.sqrt(expected[track, 2:].prod(axis=1, keepdims=True))
    residuals = (found[box] - centres(expected)[track]) / size
    vertex_pairs, pair_agreement = second_order(positions, start, box, residuals)
    vertex_triples, triple_affinity = third_order(positions, start, box, found)
    return as_tensors(
        x=tracks.nodes(np.concatenate([live, boxes])),
        edge_index=np.stack([track, len(live) + box]),
        overlap=pairs["forecast_iou"].copy(),
        edge_attr=squashed(pairs),
        vertex_pair_index=vertex_pairs,
        pair_agreement=pair_agreement,
        vertex_triple_index=vertex_triples,
        triple_affinity=triple_affinity,
        **_histories(tracks, live, boxes),
    )


def _histories(tracks: Tracks, live: Ints, boxes: Ints) -> dict[str, Floats]:
    """(nodes, `HISTORY_SECONDS`, ...) embeddings, and size, motion and score. A box repeats itself."""
    evidence, observations = tracks.evidence, tracks.evidence.observations
    past = _past_rows(live, tracks.previous, observations.frame, observations.frame_time)
    rows = np.vstack([past, np.repeat(boxes[:, None], len(HISTORY_SECONDS), axis=1)])
    own = np.repeat(evidence.ahead.mean[boxes, None, RECENT], len(HISTORY_SECONDS), axis=1)
    size = np.log(observations.boxes[rows, 2:]) - np.log(observations.boxes[boxes, 2:]).mean(axis=0)
    age = np.sqrt(
        observations.frame_time[observations.frame[boxes[0]]]
        - observations.frame_time[observations.frame[rows]]
    )
    speed = np.abs(tracks.states["velocity"][rows, 0]).clip(max=3)
    shape = np.dstack(
        [
            size.clip(-3, 3),
            age,
            speed,
            observations.confidence[rows],
            np.log(observations.variance_scale[rows]) / 2,
        ]
    )
    return {
        "embeddings": unit_length(np.vstack([tracks.embeddings.mean[past, RECENT], own])),
        "shapes": shape.astype("f4"),
    }


@kernel
def _past_rows(live: Ints, previous: Ints, frame: Ints, frame_time: Floats) -> Ints:
    """(tracks, `HISTORY_SECONDS`); a young track repeats its first row."""
    past = np.empty((len(live), len(HISTORY_SECONDS)), np.int64)
    for track, latest in enumerate(live):
        row = latest
        for slot, seconds in enumerate(HISTORY_SECONDS):
            while previous[row] >= 0 and frame_time[frame[latest]] - frame_time[frame[row]] < seconds:
                row = previous[row]
            past[track, slot] = row
    return past
