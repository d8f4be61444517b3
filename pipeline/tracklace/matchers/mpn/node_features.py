"""Features of a tracklet, and of the video that it is in."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, Records, features, saturating
from tracklace.matchers.mpn.census import SUMMARY, Census
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures
from tracklace.matchers.mpn.end_fits import MEDIUM, border_distance
from tracklace.matchers.mpn.video_statistics import VideoStatistics

PRIOR_BOXES = 20  # a cell with fewer boxes than this says little about where objects come and go
HEAD, TAIL = 0, 1

_AT_EACH_END = (
    *(
        "last_clutter",
        "recent_clutter",
        "recent_weakness",
        "last_overlap",
        "last_hidden",
        "history",
        "scatter",
    ),
    *("shrinking", "border", "leaving", "out_of_time", "linked", "entry_prior", "reverse_entry_prior"),
    *("scale", "spacing", "vacancies"),
)
NODE = features(
    *("length", "seconds", "missed", "clutter", "weakness", "overlap", "gate", "scored", "points"),
    "after_splitting",
    census=(2, SUMMARY),
    video=17,  # see `_describe_video`
    **dict.fromkeys(_AT_EACH_END, 2),
)


@kernel
def describe_nodes(
    detections: DetectionFeatures,
    chains: Chains,
    tracklets: Tracklets,
    tails: Records,
    heads: Records,
    statistics: VideoStatistics,
    census: Census,
    gate: float,
) -> Records:
    """A `NODE` for each tracklet. `gate` is the longest skip of this round, in seconds."""
    nodes = np.zeros(len(tracklets.first), NODE)
    for row, tracklet in enumerate(tracklets.of_box):
        if tracklet >= 0:
            node = nodes[tracklet]
            node.clutter += 1 - detections.real[row]
            node.weakness += 1 - detections.confidence[row]
            node.overlap += detections.overlap[row]
    video, log_gate = _describe_video(statistics), np.log(gate) / 2
    for k in range(len(nodes)):
        node, first, last, length = nodes[k], tracklets.first[k], tracklets.last[k], tracklets.length[k]
        node.length = 2 * saturating(length - 1, 4) - 1
        node.seconds = saturating(detections.time[last] - detections.time[first], 2)
        node.missed = 1 - length / (
            detections.sample_index[detections.frame[last]]
            - detections.sample_index[detections.frame[first]]
            + 1
        )
        node.clutter /= length
        node.weakness /= length
        node.overlap /= length
        node.gate, node.scored, node.points = log_gate, detections.scored, detections.points
        for column, value in enumerate(video):
            node.video[column] = value
        for side, frame in enumerate((detections.frame[first], detections.frame[last])):
            node.vacancies[side] = census.vacancies[frame]
            for column in range(SUMMARY):
                node.census[side, column] = census.summary[frame, column]
        node.linked[HEAD], node.linked[TAIL] = chains.predecessor[first] >= 0, chains.successor[last] >= 0
        _describe_end(node, HEAD, detections, statistics, heads[k], first)
        _describe_end(node, TAIL, detections, statistics, tails[k], last)
    return nodes


@inlined
def _describe_video(statistics: VideoStatistics) -> tuple[float, ...]:
    """The video statistics, most as logarithms of their ratio to a usual value."""
    position, velocity, size = statistics.position_error, statistics.velocity_error, statistics.size_change
    return (
        np.log(statistics.link_seconds * 15) / 2,
        np.log(statistics.skip_share * 100) / 2,
        np.log(statistics.jump_share * 50) / 2,
        np.log(statistics.end_rate * 30) / 2,
        *(np.log(8 * position[0]) / 2, np.log(8 * position[1]) / 2, np.log(8 * position[2]) / 2),
        *(np.log(8 * velocity[0]) / 2, np.log(8 * velocity[1]) / 2, np.log(8 * velocity[2]) / 2),
        *(np.log(8 * size[0]) / 2, np.log(8 * size[2]) / 2),
        2 * (1 - statistics.real),
        2.0 * statistics.overlap,
        3 * statistics.sure_skip_share - 1,
        np.log(statistics.covered_share * 10) / 2,
        np.log(statistics.coincident_share * 40) / 2,
    )


@inlined
def _describe_end(
    node: Record, side: int, detections: DetectionFeatures, statistics: VideoStatistics, end: Record, row: int
) -> None:
    node.last_clutter[side], node.recent_clutter[side] = 1 - detections.real[row], 1 - end.real
    node.last_overlap[side], node.last_hidden[side] = detections.overlap[row], detections.hidden[row]
    node.recent_weakness[side], node.history[side] = 1 - end.confidence, end.seconds
    node.scatter[side], scale = 2 * end.scatter, detections.scale[row]
    size = scale * (detections.boxes[row, 2] + detections.boxes[row, 3]) / 2
    node.scale[side], node.spacing[side] = (
        1 - 1 / scale,
        2 * saturating(detections.spacing[row], 2 * size) - 1,
    )
    node.shrinking[side] = -2 * (end.mean_size[0] + end.mean_size[1])  # as it slips behind something
    outward = 0.5 if side == TAIL else -0.5
    node.border[side], node.leaving[side] = border_distance(
        detections,
        row,
        outward * end.velocity[MEDIUM, 0],
        outward * end.velocity[MEDIUM, 1],
    )
    node.out_of_time[side] = 1 - saturating(
        abs(detections.time[-1 if side == TAIL else 0] - detections.time[row]), 0.5
    )
    ends_in_cell = statistics.heads_in_cell, statistics.tails_in_cell
    node.entry_prior[side] = _entry_prior(
        detections, statistics, ends_in_cell[side], row, node.linked[side] == 0
    )
    node.reverse_entry_prior[side] = _entry_prior(detections, statistics, ends_in_cell[1 - side], row, False)


@inlined
def _entry_prior(
    detections: DetectionFeatures, statistics: VideoStatistics, ends_in_cell: Ints, row: int, own: bool
) -> float:
    """From -1 to 1: how much more often other tracklets end (or start) at this place than elsewhere."""
    cell = detections.cell[row]
    rate = (max(ends_in_cell[cell] - own, 0) + PRIOR_BOXES * statistics.end_rate) / (
        detections.cell_boxes[cell] + PRIOR_BOXES
    )
    return float(2 * saturating(rate, statistics.end_rate) - 1)
