"""One frame's sparse graph: the live and lost tracks against the top boxes, whatever their scores."""

import numpy as np
from torch import Tensor

from tracklace.appearance.space import unit_length
from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, iou
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, squashed
from tracklace.kernels.top_k import TopK, distinct_pairs, empty_top_k, insert, listed_pairs
from tracklace.matchers.pairwise.evidence import CONFIDENT, Evidence
from tracklace.matchers.pairwise.kalman_filter import forecasts
from tracklace.matchers.pairwise.networks import as_tensors
from tracklace.matchers.pairwise.running_embeddings import LASTING
from tracklace.matchers.pairwise.tracks import Tracks

TOP_BOXES = 100  # in a frame; in a crowd, twice as many as are confident
NEIGHBOURS = 3  # of each node, by each criterion
MEMORY_SECONDS = 4.0
BY_IOU, BY_DISTANCE = 0, 1


def top_boxes(evidence: Evidence) -> Ints:
    """The increasing rows of each frame's likeliest boxes."""
    frame, real = evidence.observations.frame, evidence.observations.real
    rank = np.arange(len(frame)) - np.searchsorted(frame, frame)
    limit = np.maximum(TOP_BOXES, 2 * np.bincount(frame, real >= CONFIDENT))
    return np.sort(np.lexsort((-real, frame))[rank < limit[frame]])


def frame_edges(tracks: Tracks, live: Ints, boxes: Ints) -> tuple[Ints, Ints, Records]:
    """Places in `live` and `boxes`, and the features, of each node's best by IoU, distance and appearance."""
    observations = tracks.evidence.observations
    expected = forecasts(tracks.states, observations, live, observations.frame[boxes[0]])["box"].copy()
    embeddings = (
        _embeddings(tracks, live, boxes) if tracks.evidence.appearance else np.zeros((0, 0), np.float32)
    )
    class_group = observations.class_group[np.concatenate([live, boxes])]
    lists = _neighbours(expected, observations.boxes[boxes], class_group, embeddings)
    track, box = distinct_pairs(*(listed_pairs(*ends) for ends in lists))
    return track, box, tracks.pairs(live[track], boxes[box])


def network_inputs(
    tracks: Tracks, live: Ints, boxes: Ints, track: Ints, box: Ints, pairs: Records
) -> dict[str, Tensor]:
    """The graph as the network reads it."""
    nodes, embeddings = tracks.nodes(np.concatenate([live, boxes])), _embeddings(tracks, live, boxes)
    edges = np.stack([track, len(live) + box])
    return as_tensors(x=nodes, embedding=embeddings, edge_index=edges, edge_attr=squashed(pairs.copy()))


def _embeddings(tracks: Tracks, live: Ints, boxes: Ints) -> Floats:
    """The unit appearance vectors of the live tracks, then of the boxes."""
    old, new = tracks.embeddings.mean[live, LASTING], tracks.evidence.ahead.mean[boxes, LASTING]
    return unit_length(np.vstack([old, new]))


@kernel
def _neighbours(
    expected: Floats, found: Floats, class_group: Ints, embeddings: Floats
) -> list[tuple[TopK, TopK]]:
    """The top-k lists of the tracks and of the boxes: by IoU, by distance and by appearance.

    `class_group` and `embeddings` have a row for each track, then for each box. The latter may be empty.
    """
    tracks, boxes = len(expected), len(found)
    lists = [(empty_top_k(NEIGHBOURS, tracks, 0.0), empty_top_k(NEIGHBOURS, boxes, 0.0)) for _ in range(3)]
    for criterion, (of_track, of_box) in enumerate(lists):
        for track in range(tracks):
            for box in range(boxes):
                if class_group[track] != class_group[tracks + box]:
                    continue
                before, after, similarity = box_at(expected, track), box_at(found, box), np.float32(0)
                if criterion == BY_IOU:
                    similarity = np.float32(iou(before, after))
                elif criterion == BY_DISTANCE:
                    x, y = shift(before, after)
                    similarity = np.float32(1 / (1 + x * x + y * y))
                else:
                    for axis in range(embeddings.shape[1]):
                        similarity += embeddings[track, axis] * embeddings[tracks + box, axis]
                insert(of_track, track, box, float(similarity))
                insert(of_box, box, track, float(similarity))
    return lists
