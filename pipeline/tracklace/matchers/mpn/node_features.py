"""What the network is told about a tracklet, and about the video that it is in."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, Records, features, saturating
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import Cues
from tracklace.matchers.mpn.end_fits import MEDIUM, border_distance
from tracklace.matchers.mpn.video_statistics import Habits

PRIOR_BOXES = 20  # a cell with fewer boxes than this says little about where objects come and go
HEAD, TAIL = 0, 1

_AT_EACH_END = (
    *("last_doubt", "recent_doubt", "recent_weakness", "last_overlap", "last_hidden", "history", "scatter"),
    *("shrinking", "border", "leaving", "out_of_time", "linked", "gateway", "reverse_gateway"),
)
NODE = features(
    *("length", "seconds", "missed", "doubt", "weakness", "overlap", "reach", "scored"),
    video=14,  # see `_describe_video`
    **dict.fromkeys(_AT_EACH_END, 2),
)


@kernel
def describe_nodes(
    cues: Cues,
    chains: Chains,
    tracklets: Tracklets,
    tails: Records,
    heads: Records,
    habits: Habits,
    reach: float,
) -> Records:
    """A `NODE` for each tracklet. `reach` is the longest skip of this round, in seconds."""
    nodes = np.zeros(len(tracklets.first), NODE)
    for row, tracklet in enumerate(tracklets.of_box):
        if tracklet >= 0:
            node = nodes[tracklet]
            node.doubt += 1 - cues.real[row]
            node.weakness += 1 - cues.confidence[row]
            node.overlap += cues.overlap[row]
    video, log_reach = _describe_video(habits), np.log(reach) / 2
    for k in range(len(nodes)):
        node, first, last, length = nodes[k], tracklets.first[k], tracklets.last[k], tracklets.length[k]
        node.length = 2 * saturating(length - 1, 4) - 1
        node.seconds = saturating(cues.time[last] - cues.time[first], 2)
        node.missed = 1 - length / (
            cues.sample_index[cues.frame[last]] - cues.sample_index[cues.frame[first]] + 1
        )
        node.doubt /= length
        node.weakness /= length
        node.overlap /= length
        node.reach, node.scored = log_reach, cues.scored
        for column, value in enumerate(video):
            node.video[column] = value
        node.linked[HEAD], node.linked[TAIL] = chains.predecessor[first] >= 0, chains.successor[last] >= 0
        _describe_end(node, HEAD, cues, habits, heads[k], first)
        _describe_end(node, TAIL, cues, habits, tails[k], last)
    return nodes


@kernel
def _describe_video(habits: Habits) -> Floats:
    """The habits, most as logarithms of their ratio to a usual value."""
    rates = (habits.link_seconds * 15, habits.skip_share * 100, habits.jolt_share * 50, habits.end_rate * 30)
    ratios = np.concatenate((np.array(rates), 8 * habits.drift, 8 * habits.swerve, 8 * habits.resize[::2]))
    return np.append(np.log(ratios) / 2, (2 * (1 - habits.real), 2 * habits.overlap))


@inlined
def _describe_end(node: Record, side: int, cues: Cues, habits: Habits, end: Record, row: int) -> None:
    node.last_doubt[side], node.recent_doubt[side] = 1 - cues.real[row], 1 - end.real
    node.last_overlap[side], node.last_hidden[side] = cues.overlap[row], cues.hidden[row]
    node.recent_weakness[side], node.history[side] = 1 - end.confidence, end.seconds
    node.scatter[side] = 2 * end.scatter
    node.shrinking[side] = -2 * (end.mean_size[0] + end.mean_size[1])  # as it slips behind something
    outward = 0.5 if side == TAIL else -0.5
    node.border[side], node.leaving[side] = border_distance(
        cues.boxes, row, cues.image, outward * end.velocity[MEDIUM, 0], outward * end.velocity[MEDIUM, 1]
    )
    node.out_of_time[side] = 1 - saturating(abs(cues.time[-1 if side == TAIL else 0] - cues.time[row]), 0.5)
    ends_in_cell = habits.heads_in_cell, habits.tails_in_cell
    node.gateway[side] = _gateway(cues, habits, ends_in_cell[side], row, node.linked[side] == 0)
    node.reverse_gateway[side] = _gateway(cues, habits, ends_in_cell[1 - side], row, False)


@inlined
def _gateway(cues: Cues, habits: Habits, ends_in_cell: Ints, row: int, own: bool) -> float:
    """From -1 to 1: how much more often other tracklets end (or start) at this place than elsewhere."""
    cell = cues.cell[row]
    rate = (max(ends_in_cell[cell] - own, 0) + PRIOR_BOXES * habits.end_rate) / (
        cues.cell_boxes[cell] + PRIOR_BOXES
    )
    return float(2 * saturating(rate, habits.end_rate) - 1)
