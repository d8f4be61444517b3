"""One frame's sparse graph: the live and lost tracks against the top boxes, whatever their scores."""

import numpy as np
from torch import Tensor

from tracklace.arrays import Flags, Floats, Ints
from tracklace.boxes import centres, iou_matrix
from tracklace.graph.appearance.space import unit_length
from tracklace.graph.records import Records, squashed
from tracklace.matchers.pairwise.bayes import forecasts
from tracklace.matchers.pairwise.evidence import CONFIDENT, Evidence
from tracklace.matchers.pairwise.looks import LASTING
from tracklace.matchers.pairwise.networks import frame_nodes, question
from tracklace.matchers.pairwise.tracks import Tracks

TOP_BOXES = 100  # in a frame; in a crowd, twice as many as are confident
NEIGHBOURS = 3  # of each node, by each criterion
MEMORY_SECONDS = 4.0


def top_boxes(evidence: Evidence) -> Ints:
    """The increasing rows of each frame's likeliest boxes."""
    frame, real = evidence.seen.frame, evidence.seen.real
    rank = np.arange(len(frame)) - np.searchsorted(frame, frame)
    limit = np.maximum(TOP_BOXES, 2 * np.bincount(frame, real >= CONFIDENT))
    return np.sort(np.lexsort((-real, frame))[rank < limit[frame]])


def frame_edges(tracks: Tracks, live: Ints, boxes: Ints) -> tuple[Ints, Ints, Records]:
    """Places in `live` and `boxes`, and the features, of each node's best by IoU, distance and appearance."""
    seen = tracks.evidence.seen
    expected = forecasts(tracks.beliefs, seen, live, seen.frame[boxes[0]])["box"].copy()
    found, kin = seen.boxes[boxes], seen.family[live, None] == seen.family[boxes]
    distance = np.hypot(*(centres(expected).T[:, :, None] - centres(found).T[:, None]))
    criteria = [iou_matrix(expected, found), 1 / (1 + distance)]
    if tracks.evidence.appearance:
        old, new = tracks.looks.mean[live, LASTING], tracks.evidence.ahead.mean[boxes, LASTING]
        criteria.append(unit_length(old) @ unit_length(new).T)
    similarity = np.stack(criteria) * kin
    track, box = np.nonzero((_among_best(similarity, 1) | _among_best(similarity, 2)).any(axis=0))
    return track, box, tracks.pairs(live[track], boxes[box])


def ask(tracks: Tracks, live: Ints, boxes: Ints, track: Ints, box: Ints, pairs: Records) -> dict[str, Tensor]:
    """The graph as the network reads it."""
    nodes, looks = frame_nodes(tracks, live, boxes)
    edges = np.stack([track, len(live) + box])
    return question(x=nodes, look=looks, edge_index=edges, edge_attr=squashed(pairs.copy()))


def _among_best(similarity: Floats, axis: int) -> Flags:
    """Whether each entry is positive, and one of the `NEIGHBOURS` greatest along the axis."""
    if similarity.shape[axis] <= NEIGHBOURS:
        return similarity > 0
    best = np.zeros(similarity.shape, bool)
    places = np.argpartition(similarity, -NEIGHBOURS, axis).take(range(-NEIGHBOURS, 0), axis)
    np.put_along_axis(best, places, True, axis)
    return best & (similarity > 0)
