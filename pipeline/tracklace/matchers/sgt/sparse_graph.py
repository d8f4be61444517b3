"""One frame's sparse graph: the live and lost tracks against the top boxes, whatever their scores."""

import numpy as np
from torch import Tensor

from tracklace.appearance.space import unit_length
from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, iou
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, squashed
from tracklace.kernels.top_k import listed_pairs, offer
from tracklace.matchers.pairwise.evidence import CONFIDENT, Evidence
from tracklace.matchers.pairwise.kalman_filter import forecasts
from tracklace.matchers.pairwise.networks import question
from tracklace.matchers.pairwise.running_embeddings import LASTING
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
    looks = _looks(tracks, live, boxes) if tracks.evidence.appearance else np.zeros((0, 0), np.float32)
    family = seen.family[np.concatenate([live, boxes])]
    of_track, of_box = _neighbours(expected, seen.boxes[boxes], family, looks)
    track, box = listed_pairs(np.hstack(list(of_track)), np.hstack(list(of_box)))
    return track, box, tracks.pairs(live[track], boxes[box])


def ask(tracks: Tracks, live: Ints, boxes: Ints, track: Ints, box: Ints, pairs: Records) -> dict[str, Tensor]:
    """The graph as the network reads it."""
    nodes, looks = tracks.nodes(np.concatenate([live, boxes])), _looks(tracks, live, boxes)
    edges = np.stack([track, len(live) + box])
    return question(x=nodes, look=looks, edge_index=edges, edge_attr=squashed(pairs.copy()))


def _looks(tracks: Tracks, live: Ints, boxes: Ints) -> Floats:
    """The unit appearance vectors of the live tracks, then of the boxes."""
    old, new = tracks.looks.mean[live, LASTING], tracks.evidence.ahead.mean[boxes, LASTING]
    return unit_length(np.vstack([old, new]))


@kernel
def _neighbours(expected: Floats, found: Floats, family: Ints, looks: Floats) -> tuple[Ints, Ints]:
    """(criteria, tracks, `NEIGHBOURS`) boxes that are most alike, or -1; and the same for the boxes.

    `family` and `looks` have a row for each track, then for each box. Looks may have no columns.
    """
    tracks, boxes = len(expected), len(found)
    best, merit = np.full((3, tracks + boxes, NEIGHBOURS), -1), np.zeros((3, tracks + boxes, NEIGHBOURS))
    for track in range(tracks):
        for box in range(boxes):
            node = tracks + box
            if family[track] != family[node]:
                continue
            x, y = shift(box_at(expected, track), box_at(found, box))
            overlap, cosine = np.float32(iou(box_at(expected, track), box_at(found, box))), np.float32(0)
            for axis in range(looks.shape[1]):
                cosine += looks[track, axis] * looks[node, axis]
            nearness = np.float32(1 / (1 + x * x + y * y))
            for criterion, similarity in enumerate((overlap, nearness, cosine)):
                if similarity > min(merit[criterion, track, -1], merit[criterion, node, -1]):
                    offer(best[criterion], merit[criterion], track, box, float(similarity))
                    offer(best[criterion], merit[criterion], node, track, float(similarity))
    return best[:, :tracks], best[:, tracks:]
