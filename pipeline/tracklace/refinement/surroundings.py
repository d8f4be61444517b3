"""The boxes around each entry of a timeline: those that cover it, and weak ones that vote on its place."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import BoxIndex, boxes_from, strip_start
from tracklace.geometry.boxes import Box, box_at, intersection, iou
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, counting, largest, load, repeated, total, where
from tracklace.kernels.records import Record, Records
from tracklace.kernels.top_k import no_best, overall_best, update_best
from tracklace.refinement.interpolation import Timeline

VOTING_OVERLAP = 0.4  # a box that was set aside has a say in a track's box above this IoU
TOUCHING_SHARE = 0.1  # of an entry's area; a box that covers less is ignored
FILLED_WEIGHT = 1e-4


class Surroundings(NamedTuple):
    """All the boxes of the scene, and what the solver made of them."""

    boxes: BoxIndex
    scale: Floats
    frame: Ints
    frame_time: Floats
    sample_index: Ints
    image: Floats
    confidence: Floats  # padded for lanes, as is `kept`
    kept: Ints  # 1 or 0
    successor: Ints
    link_probability: Floats


@kernel
def describe_surroundings(around: Surroundings, line: Timeline, entries: Records, voted: Floats) -> Floats:
    """Fill each entry's occlusion features and its weak boxes' vote. Returns its weight in smoothing."""
    weight, index = np.empty(len(entries), np.float32), around.boxes
    for i in range(len(entries)):
        entry, box, stop = entries[i], box_at(line.boxes, i), index.start[line.frame[i] + 1]
        area, cover = box[2] * box[3], no_best()
        crowding = closest = surest = votes = x = y = wider = taller = repeated(np.float32(0))
        for block in range(strip_start(index, line.frame[i], box[0] - box[2]), stop, LANES):
            if index.sides[0, block] > box[0] + box[2]:
                break
            rows, others, kept = counting(block), boxes_from(index.sides, block), load(around.kept, block)
            shared, overlap = intersection(box, others), iou(box, others)
            near = (rows < stop) & (rows != line.row[i]) & (others[0] >= box[0] - box[2])
            touching = near & (kept == 1) & (shared >= TOUCHING_SHARE * area)
            crowding = max(crowding, where(touching, overlap, 0))
            cover = update_best(cover, rows, where(touching, shared, 0))

            voting = near & (kept == 0) & (overlap > VOTING_OVERLAP)
            confidence = load(around.confidence, block)
            closest = max(closest, where(voting, overlap, 0))
            surest = max(surest, where(voting, confidence, 0))
            margin, (shift_x, shift_y) = where(voting, overlap - VOTING_OVERLAP, 0), shift(box, others)
            vote = margin * margin * (confidence + 0.05)
            votes, x, y = votes + vote, x + vote * shift_x, y + vote * shift_y
            wider, taller = wider + vote * (others[2] - box[2]), taller + vote * (others[3] - box[3])
        entry.overlap = largest(crowding)
        entry.votes = largest(closest)
        entry.vote_confidence = largest(surest)
        _describe_cover(entry, box, index.boxes, overall_best(cover))
        for axis, change in enumerate((total(x), total(y), total(wider), total(taller))):
            voted[i, axis] = change / (total(votes) + np.float32(1e-9))
        own = around.confidence[line.row[i]]
        weight[i] = FILLED_WEIGHT if line.filled[i] else (0.05 + own**2) * (1.1 - entry.overlap)
    return weight


@inlined
def _describe_cover(entry: Record, box: Box, boxes: Floats, cover: tuple[int, float]) -> None:
    """How much of the box another covers, given its row and their shared area, and where it stands."""
    row, shared = cover
    if row >= 0:
        other = box_at(boxes, row)
        entry.covered, entry.cover_x = shared / (box[2] * box[3]), shift(box, other)[0] / box[2]
        entry.cover_foot = (other[1] + other[3] - box[1] - box[3]) / box[3]


@inlined
def samples_beyond(around: Surroundings, line: Timeline, entry: int) -> int:
    """In how many frames, from its track's end out to an extrapolated entry, the detector looked in vain."""
    frame, seen = line.frame[entry], around.frame[line.row[entry]]
    if frame > seen:
        return int(around.sample_index[frame] - around.sample_index[seen])
    return int(around.sample_index[seen - 1] - (around.sample_index[frame - 1] if frame else 0))
