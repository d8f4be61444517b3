"""Where a finished chain may have changed from one object to another."""

import numpy as np

from tracklace.arrays import Flags, Floats, inlined, kernel
from tracklace.boxes import box_at, iou
from tracklace.graph.chains import Chains
from tracklace.graph.cues import Cues
from tracklace.graph.overlaps import strip_start

TOUCHING = 0.25  # IoU with a chain that vanishes or appears
DOUBTFUL = 0.9


@kernel
def doubtful_links(cues: Cues, chains: Chains, link_probability: Floats) -> Flags:
    """(n,) the tails of links to question: unsure ones, skips, and those that pass where another chain breaks."""
    doubtful = np.zeros(len(cues.frame), np.bool_)
    for row in range(len(doubtful)):
        after = chains.successor[row]
        if after >= 0:
            skips = cues.looks[cues.frame[after]] - cues.looks[cues.frame[row]] > 1
            doubtful[row] = link_probability[row] < DOUBTFUL or (skips and cues.overlap[row] > TOUCHING)
    breaks = doubtful.copy()
    for row in range(len(doubtful)):
        if chains.discarded[row] or cues.overlap[row] < TOUCHING:
            continue
        if chains.successor[row] < 0 or breaks[row]:
            _question(chains, _most_overlapping(cues, row), doubtful)
        if chains.predecessor[row] < 0:
            _question(chains, chains.predecessor[_most_overlapping(cues, row)], doubtful)
    return doubtful


@inlined
def _most_overlapping(cues: Cues, row: int) -> int:
    box, stop = box_at(cues.boxes, row), cues.frame_start[cues.frame[row] + 1]
    best, best_overlap = row, 0.0
    for other in range(
        strip_start(cues.boxes, cues.frame_start[cues.frame[row]], stop, box[0] - 4 * box[2]), stop
    ):
        if cues.boxes[other, 0] > box[0] + box[2]:
            break
        overlap = iou(box, box_at(cues.boxes, other))
        if other != row and overlap > best_overlap:
            best, best_overlap = other, overlap
    return best


@inlined
def _question(chains: Chains, tail: int, doubtful: Flags) -> None:
    if tail >= 0 and chains.successor[tail] >= 0:
        doubtful[tail] = True
