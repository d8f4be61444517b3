"""Where a finished chain may have changed from one object to another."""

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import strip_start
from tracklace.geometry.boxes import box_at, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.matchers.mpn.chains import Chains
from tracklace.matchers.mpn.detection_features import Cues

TOUCHING = 0.2  # IoU with another chain
LEAST_DOUBT = 0.025
SKIP_DOUBT = 0.15  # added to a skip that begins or ends on another chain
LOOSE_END_DOUBT = 0.4  # added where another chain begins or ends on this one
# One cut serves a whole crossing. With several, each would undo the same swap, and they would cancel out.
SPACING_SECONDS = 0.6


def links_to_reopen(cues: Cues, chains: Chains, appearance: Appearance | None) -> Flags:
    """(n,) the tails of the most doubtful link of each crossing, in both the chains that cross."""
    doubt = _doubts(cues, chains)
    if appearance:
        embedded = (appearance.slot >= 0) & (chains.successor >= 0) & (cues.overlap > TOUCHING)
        tails = np.flatnonzero(embedded | (doubt > LEAST_DOUBT / 5))
        log_ratio = appearance.compare(chains.successor, tails, chains.successor[tails])[:, :2].mean(axis=1)
        doubt[tails] += np.maximum(-log_ratio, 0) / 2
    tails = np.flatnonzero(doubt > LEAST_DOUBT)
    return _spaced_cuts(cues, chains, tails[np.argsort(-doubt[tails], kind="stable")])


@kernel
def _doubts(cues: Cues, chains: Chains) -> Floats:
    doubt = np.zeros(len(cues.frame), np.float32)
    for row in range(len(doubt)):
        if chains.discarded[row]:
            continue
        after = chains.successor[row]
        if after >= 0:
            skips = cues.sample_index[cues.frame[after]] - cues.sample_index[cues.frame[row]] > 1
            touches = max(cues.overlap[row], cues.overlap[after]) > TOUCHING
            doubt[row] += 1 - chains.probability[row] + SKIP_DOUBT * (skips and touches)
        if after < 0 or chains.predecessor[row] < 0:
            other = _crossing(cues, chains, row)
            tail = other if after < 0 else chains.predecessor[other]
            if other >= 0 and tail >= 0 and chains.successor[tail] >= 0:
                doubt[tail] += LOOSE_END_DOUBT
    return doubt


@kernel
def _spaced_cuts(cues: Cues, chains: Chains, most_doubtful_first: Ints) -> Flags:
    cut, served = np.zeros(len(cues.frame), np.bool_), np.zeros(len(cues.frame), np.bool_)
    for tail in most_doubtful_first:
        if served[tail]:
            continue
        other = _crossing(cues, chains, tail)
        if other < 0:
            later = _crossing(cues, chains, chains.successor[tail])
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
                while near >= 0 and abs(cues.time[near] - cues.time[start]) < SPACING_SECONDS:
                    served[near], near = True, onward[near]
    return cut


@inlined
def _crossing(cues: Cues, chains: Chains, row: int) -> int:
    """The box of another chain that this one overlaps most, or -1."""
    box, frame = box_at(cues.boxes, row), cues.frame[row]
    best, best_overlap = -1, TOUCHING
    for other in range(strip_start(cues.nodes, frame, box[0] - 2 * box[2]), cues.nodes.start[frame + 1]):
        if cues.boxes[other, 0] > box[0] + box[2]:
            break
        overlap = iou(box, box_at(cues.boxes, other))
        if other != row and overlap > best_overlap and not chains.discarded[other]:
            best, best_overlap = other, overlap
    return best
