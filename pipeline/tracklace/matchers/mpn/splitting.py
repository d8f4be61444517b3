"""Tracklet splitting: the links at which a chain may have changed from one object to another."""

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import strip_start
from tracklace.geometry.boxes import box_at, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.matchers.mpn.chains import Chains
from tracklace.matchers.mpn.detection_features import DetectionFeatures

TOUCHING_IOU = 0.2  # IoU with another chain
MIN_SPLIT_SCORE = 0.025
SKIP_SCORE = 0.15  # added to a skip that begins or ends on another chain
LOOSE_END_SCORE = 0.4  # added where another chain begins or ends on this one
LONG_SKIP_SECONDS = 0.6
# One cut serves a whole crossing. With several, each would undo the same swap, and they would cancel out.
SPACING_SECONDS = 0.6


def links_to_split(detections: DetectionFeatures, chains: Chains, appearance: Appearance | None) -> Flags:
    """(n,) the tails of the links to score again: one in each of the two chains of every crossing."""
    split_score = _split_scores(detections, chains)
    if appearance:
        embedded = (appearance.slot >= 0) & (chains.successor >= 0) & (detections.overlap > TOUCHING_IOU)
        tails = np.flatnonzero(embedded | (split_score > MIN_SPLIT_SCORE / 5))
        log_ratio = appearance.compare(chains.successor, tails, chains.successor[tails])[:, :2].mean(axis=1)
        split_score[tails] += np.maximum(-log_ratio, 0) / 2
        # Appearance may have carried a look-alike, in a round too short to offer the object itself.
        skipped_seconds = (detections.time[chains.successor] - detections.time) * (chains.successor >= 0)
        split_score[skipped_seconds > LONG_SKIP_SECONDS] += SKIP_SCORE
    tails = np.flatnonzero(split_score > MIN_SPLIT_SCORE)
    return _spaced_cuts(detections, chains, tails[np.argsort(-split_score[tails], kind="stable")])


@kernel
def _split_scores(detections: DetectionFeatures, chains: Chains) -> Floats:
    """(n,) how suspect each link is: improbable, a skip under another chain, or where one ends."""
    split_score = np.zeros(len(detections.frame), np.float32)
    for row in range(len(split_score)):
        if chains.discarded[row]:
            continue
        after = chains.successor[row]
        if after >= 0:
            skips = (
                detections.sample_index[detections.frame[after]]
                - detections.sample_index[detections.frame[row]]
                > 1
            )
            touches = max(detections.overlap[row], detections.overlap[after]) > TOUCHING_IOU
            split_score[row] += 1 - chains.probability[row] + SKIP_SCORE * (skips and touches)
        if after < 0 or chains.predecessor[row] < 0:
            other = _overlapping_box(detections, chains, row)
            tail = other if after < 0 else chains.predecessor[other]
            if other >= 0 and tail >= 0 and chains.successor[tail] >= 0:
                split_score[tail] += LOOSE_END_SCORE
    return split_score


@kernel
def _spaced_cuts(detections: DetectionFeatures, chains: Chains, highest_first: Ints) -> Flags:
    """Cut each link and the one that it crosses, unless a cut lies within `SPACING_SECONDS`."""
    cut, served = np.zeros(len(detections.frame), np.bool_), np.zeros(len(detections.frame), np.bool_)
    for tail in highest_first:
        if served[tail]:
            continue
        other = _overlapping_box(detections, chains, tail)
        if other < 0:
            later = _overlapping_box(detections, chains, chains.successor[tail])
            other = chains.predecessor[later] if later >= 0 else -1
        for row in (np.int64(tail), np.int64(other)):
            if row < 0 or served[row] or chains.successor[row] < 0:
                continue
            cut[row] = True
            for start, onward in (
                (row, chains.predecessor),
                (np.int64(chains.successor[row]), chains.successor),
            ):
                near = start
                while near >= 0 and abs(detections.time[near] - detections.time[start]) < SPACING_SECONDS:
                    served[near], near = True, onward[near]
    return cut


@inlined
def _overlapping_box(detections: DetectionFeatures, chains: Chains, row: int) -> int:
    """The box of another chain that this one overlaps most, or -1."""
    box, frame = box_at(detections.boxes, row), detections.frame[row]
    best, best_overlap = -1, TOUCHING_IOU
    for other in range(
        strip_start(detections.nodes, frame, box[0] - 2 * box[2]), detections.nodes.start[frame + 1]
    ):
        if detections.boxes[other, 0] > box[0] + box[2]:
            break
        overlap = iou(box, box_at(detections.boxes, other))
        if other != row and overlap > best_overlap and not chains.discarded[other]:
            best, best_overlap = other, overlap
    return best
