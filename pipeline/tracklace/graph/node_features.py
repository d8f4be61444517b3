"""What the network is told about a tracklet, and about the video that it is in."""

import numpy as np

from tracklace.arrays import Floats, Ints, inlined, kernel
from tracklace.graph.chains import Chains, Tracklets
from tracklace.graph.cues import Cues
from tracklace.graph.ends import MEDIUM, border_distance
from tracklace.graph.habits import Habits
from tracklace.graph.records import Records, features, saturating

END_COLUMNS = 14
PRIOR_BOXES = 20  # a cell with fewer boxes than this says little about where objects come and go

VIDEO = (
    "link_seconds",
    "skip_share",
    "jolt_share",
    "end_rate",
    "video_real",
    "video_overlap",
    "drift",
    "swerve",
    "resize",
)
NODE = features(
    *("length", "seconds", "coverage", "real", "confidence", "overlap", "reach", "scored"),
    *("link_seconds", "skip_share", "jolt_share", "end_rate", "video_real", "video_overlap"),
    drift=3,
    swerve=3,
    resize=2,
    head=END_COLUMNS,
    tail=END_COLUMNS,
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
    for row in range(len(cues.frame)):
        if tracklets.of_box[row] >= 0:
            node = nodes[tracklets.of_box[row]]
            node.real += cues.real[row]
            node.confidence += cues.confidence[row]
            node.overlap += cues.overlap[row]
    drift, swerve, resize = (
        np.log(habits.drift * 8) / 2,
        np.log(habits.swerve * 8) / 2,
        np.log(habits.resize * 8) / 2,
    )
    log_reach, log_link = np.log(reach) / 2, np.log(habits.link_seconds * 15) / 2
    skip_share, end_rate = np.log(habits.skip_share * 100) / 3, np.log(habits.end_rate * 30) / 2
    jolt_share = np.log(habits.jolt_share * 50) / 2
    for k in range(len(nodes)):
        node, first, last, length = nodes[k], tracklets.first[k], tracklets.last[k], tracklets.length[k]
        node.length, node.seconds = (
            2 * saturating(length - 1, 4) - 1,
            saturating(cues.time[last] - cues.time[first], 2),
        )
        node.coverage = 1 - length / (cues.looks[cues.frame[last]] - cues.looks[cues.frame[first]] + 1)
        node.real, node.confidence = 1 - node.real / length, 1 - node.confidence / length
        node.overlap, node.scored = node.overlap / length, cues.scored
        node.reach, node.link_seconds, node.skip_share, node.end_rate = (
            log_reach,
            log_link,
            skip_share,
            end_rate,
        )
        node.jolt_share = jolt_share
        node.video_real, node.video_overlap = 2 * (1 - habits.real), 2 * habits.overlap
        for lag in range(3):
            node.drift[lag], node.swerve[lag] = drift[lag], swerve[lag]
        node.resize[0], node.resize[1] = resize[0], resize[2]
        since_start, until_end = cues.time[first] - cues.time[0], cues.time[-1] - cues.time[last]
        linked_before, linked_after = chains.predecessor[first] >= 0, chains.successor[last] >= 0
        _describe_end(node.head, cues, habits, heads[k], first, -1, since_start, linked_before)
        _describe_end(node.tail, cues, habits, tails[k], last, 1, until_end, linked_after)
    return nodes


@inlined
def _describe_end(
    columns: Floats,
    cues: Cues,
    habits: Habits,
    end: Records,
    row: int,
    outward: int,
    seconds_left: float,
    linked: bool,
) -> None:
    velocity_x, velocity_y = outward * end.velocity[MEDIUM, 0], outward * end.velocity[MEDIUM, 1]
    border, leaving = border_distance(cues.boxes, row, cues.image, velocity_x, velocity_y)
    alike, opposite = (
        (habits.tails_in_cell, habits.heads_in_cell)
        if outward > 0
        else (habits.heads_in_cell, habits.tails_in_cell)
    )
    values = (
        1.0 - cues.real[row],
        1.0 - end.real,
        1.0 - end.confidence,
        1.0 * cues.overlap[row],
        1.0 * cues.hidden[row],
        1.0 * end.seconds,
        2.0 * end.scatter,
        -2.0 * (end.mean_size[0] + end.mean_size[1]),  # shrinking, as it slips behind something
        1.0 * border,
        0.5 * leaving,
        1.0 - saturating(seconds_left, 0.5),
        1.0 * linked,
        _gateway(cues, habits, alike, row, not linked),
        _gateway(cues, habits, opposite, row, False),
    )
    for column in range(END_COLUMNS):
        columns[column] = values[column]


@inlined
def _gateway(cues: Cues, habits: Habits, ends_in_cell: Ints, row: int, own: bool) -> float:
    """From -1 to 1: how much more often other tracklets end (or start) at this place than elsewhere."""
    cell = cues.cell[row]
    rate = (max(ends_in_cell[cell] - own, 0) + PRIOR_BOXES * habits.end_rate) / (
        cues.cell_boxes[cell] + PRIOR_BOXES
    )
    return float(2 * saturating(rate, habits.end_rate) - 1)
