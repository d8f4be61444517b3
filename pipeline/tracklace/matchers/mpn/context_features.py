"""The further features of the rounds after the first: clear ends, histories, neighbours and the census."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at, buffered
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, columns, features, squashed
from tracklace.matchers.mpn.census import SUMMARY, Census, describe_gap_census, take_census
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures
from tracklace.matchers.mpn.edge_features import EDGE, LONGEST_SECONDS, describe_edges, sizes_per_pixel
from tracklace.matchers.mpn.end_fits import describe_ends
from tracklace.matchers.mpn.histories import (
    STRETCHES,
    compare_histories,
    describe_histories,
    describe_history,
)
from tracklace.matchers.mpn.neighbour_motion import follow_neighbour, nearest_chains
from tracklace.matchers.mpn.node_features import HEAD, NODE, TAIL
from tracklace.matchers.mpn.occlusions import clear_rows, overlap_with_gaps
from tracklace.matchers.mpn.video_statistics import VideoStatistics

NODE_CONTEXT = features(
    census=SUMMARY,
    vacancies=2,
    stretches=2,
    past_overlap=(2, STRETCHES),
    past_clutter=(2, STRETCHES),
    past_speed=(2, STRETCHES - 1),
    past_size=(2, STRETCHES - 1, 2),
)
EDGE_CONTEXT = features(
    *("gap_vacancies", "gap_ends", "gap_starts"),
    past_size_ratio=(STRETCHES, 2),
    past_shift=(STRETCHES, 2),
    past_residual=(2, STRETCHES - 1, 2),
    neighbour_seen=2,
    neighbour_offset=(2, 2),
    neighbour_residual=(2, 2),  # how far the object moved, less how far its neighbour did
    neighbour_distance=2,  # at the link's other end
    neighbour_height=2,
    neighbour_growth=2,
)

_CLEAR_COLUMNS = columns(EDGE).index("chain_appearance[0]")  # appearance is pooled from clear views anyway
FAR_NODE_COLUMNS = columns(NODE) + columns(NODE_CONTEXT)
FAR_EDGE_COLUMNS = (
    columns(EDGE) + columns(EDGE_CONTEXT) + [f"clear_{name}" for name in columns(EDGE)[:_CLEAR_COLUMNS]]
)


def with_context(
    nodes: Floats,
    edges: Floats,
    detections: DetectionFeatures,
    chains: Chains,
    tracklets: Tracklets,
    statistics: VideoStatistics,
    source: Ints,
    target: Ints,
) -> tuple[Floats, Floats]:
    """The matrices of `NODE` and `EDGE`, extended to `FAR_NODE_COLUMNS` and `FAR_EDGE_COLUMNS`.

    Each edge is also described a second time, between the nearest boxes that are clear of other objects.
    """
    hidden, _ = overlap_with_gaps(detections, chains)
    detections = detections._replace(overlap=np.maximum(detections.overlap, hidden))
    node_context, edge_context = describe_context(detections, chains, tracklets, source, target)
    clear = tracklets._replace(
        first=clear_rows(detections, tracklets.first, chains.successor),
        last=clear_rows(detections, tracklets.last, chains.predecessor),
    )
    tails = describe_ends(detections, chains, clear.last, backward=True)
    heads = describe_ends(detections, chains, clear.first, backward=False)
    clear_edges = describe_edges(detections, chains, clear, tails, heads, statistics, source, target)
    return (
        np.hstack([nodes, squashed(node_context)]),
        np.hstack([edges, squashed(edge_context), squashed(clear_edges)[:, :_CLEAR_COLUMNS]]),
    )


def describe_context(
    detections: DetectionFeatures, chains: Chains, tracklets: Tracklets, source: Ints, target: Ints
) -> tuple[Records, Records]:
    """A `NODE_CONTEXT` for each tracklet, and an `EDGE_CONTEXT` for each pair."""
    census = take_census(detections, chains)
    histories = (
        describe_histories(detections, chains, tracklets.first, backward=False),
        describe_histories(detections, chains, tracklets.last, backward=True),
    )
    neighbours = (
        nearest_chains(detections, tracklets.first, chains.predecessor),
        nearest_chains(detections, tracklets.last, chains.successor),
    )
    return (
        _nodes(detections, tracklets, census, histories),
        _edges(detections, chains, tracklets, census, histories, neighbours, source, target),
    )


@kernel
def _nodes(
    detections: DetectionFeatures, tracklets: Tracklets, census: Census, histories: tuple[Records, Records]
) -> Records:
    nodes = np.zeros(len(tracklets.first), NODE_CONTEXT)
    for k in range(len(nodes)):
        node = nodes[k]
        for column, value in enumerate(census.summary):
            node.census[column] = value
        for side, row in ((HEAD, tracklets.first[k]), (TAIL, tracklets.last[k])):
            size = detections.scale[row] * np.sqrt(detections.boxes[row, 2] * detections.boxes[row, 3])
            describe_history(node, side, histories[side][k], size)
            node.vacancies[side] = census.vacancies[detections.frame[row]] / 3
    return nodes


@kernel
def _edges(
    detections: DetectionFeatures,
    chains: Chains,
    tracklets: Tracklets,
    census: Census,
    histories: tuple[Records, Records],
    neighbours: tuple[Ints, Ints],
    source: Ints,
    target: Ints,
) -> Records:
    edges = np.zeros(len(source), EDGE_CONTEXT)
    for k in range(len(source)):
        edge, i, j = edges[k], source[k], target[k]
        tail, head = tracklets.last[i], tracklets.first[j]
        start, stop = detections.frame[tail], detections.frame[head]
        scale = max(detections.scale[tail], detections.scale[head])
        before = buffered(warp_box(box_at(detections.boxes, tail), detections.warp, start, stop), scale)
        after = buffered(box_at(detections.boxes, head), scale)
        seconds = min(detections.time[head] - detections.time[tail], LONGEST_SECONDS)
        compare_histories(edge, before, after, seconds, histories[TAIL][i], histories[HEAD][j])
        describe_gap_census(edge, census, start, stop)
        if stop > start:
            per_pixel = sizes_per_pixel(before, after)
            forward, backward = chains.successor, chains.predecessor
            follow_neighbour(edge, TAIL, detections, forward, neighbours[TAIL][i], (tail, head), per_pixel)
            follow_neighbour(edge, HEAD, detections, backward, neighbours[HEAD][j], (head, tail), per_pixel)
    return edges
