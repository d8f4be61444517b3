"""Features of a candidate link between two tracklets. Lengths are in scaled box sizes."""

import numpy as np

from tracklace.appearance.model import FEATURES as APPEARANCE
from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import best_overlap
from tracklace.geometry.boxes import Box, box_at, buffered, iou
from tracklace.geometry.warps import interpolate_box, shift, warp_box
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, Records, features, saturating
from tracklace.matchers.mpn.census import Census, describe_gap_census
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures
from tracklace.matchers.mpn.end_fits import LONG, MEDIUM, SHORT
from tracklace.matchers.mpn.video_statistics import VideoStatistics

LONGEST_SECONDS = 10.0  # after this long, motion says nothing more
GAP_PROBES = 2

EDGE = features(
    *("seconds", "log_seconds", "missed_samples", "merge", "previous_probability"),
    *("x", "y", "bottom_edge", "top_edge", "distance", "image_distance", "overlap", "predicted_overlap"),
    *("width_ratio", "height_ratio", "mean_width_ratio", "mean_height_ratio", "height_trend_residual"),
    *("relative_distance", "relative_residual", "relative_size_change", "turn"),
    *("gap_cover", "gap_weak_overlap", "gap_weak_real", "gap_vacancies", "gap_ends", "gap_starts"),
    *("scale", "scale_ratio", "spacings", "residual_spacings"),
    forward_residual=(3, 2),  # of the earlier tracklet's line, for each window and axis
    backward_residual=(3, 2),
    joint_residual=3,  # of their mean velocity
    velocities=(2, 2),
    normalised_size=2,  # change in `DetectionFeatures.normalised_size`, averaged over each whole tracklet
    chain_appearance=len(APPEARANCE),  # of the whole chains on either side
    appearance=len(APPEARANCE),  # of the two tracklets alone
)


@kernel
def describe_edges(
    detections: DetectionFeatures,
    chains: Chains,
    tracklets: Tracklets,
    tails: Records,
    heads: Records,
    statistics: VideoStatistics,
    census: Census,
    source: Ints,
    target: Ints,
) -> Records:
    """An `EDGE` for each pair of tracklets, with appearance left at zero."""
    edges, sizes = np.zeros(len(source), EDGE), _mean_sizes(detections, tracklets)
    for k in range(len(source)):
        edge, tail, head = edges[k], tracklets.last[source[k]], tracklets.first[target[k]]
        original, after = box_at(detections.boxes, tail), box_at(detections.boxes, head)
        before = warp_box(original, detections.warp, detections.frame[tail], detections.frame[head])
        seconds = min(detections.time[head] - detections.time[tail], LONGEST_SECONDS)
        missed = (
            detections.sample_index[detections.frame[head]]
            - detections.sample_index[detections.frame[tail]]
            - 1
        )
        edge.seconds, edge.log_seconds = seconds, np.log(np.float32(abs(seconds) + 0.02)) / 2 + 0.7
        edge.missed_samples, edge.merge = saturating(max(missed, 0), 3), missed < 0
        edge.previous_probability = chains.probability[tail] ** 2 if chains.successor[tail] == head else 0
        for axis in range(2):
            edge.normalised_size[axis] = 4 * (sizes[target[k], axis] - sizes[source[k], axis])
        scale = max(detections.scale[tail], detections.scale[head])
        edge.scale = 1 - 1 / scale
        edge.scale_ratio = 1 - min(detections.scale[tail], detections.scale[head]) / scale
        x, y = shift(original, after)
        edge.image_distance = np.sqrt((x * x + y * y) / (after[2] * after[3])) / scale
        ends, spacing = (tails[source[k]], heads[target[k]]), detections.spacing[tail]
        _compare_motion(
            edge, buffered(before, scale), buffered(after, scale), ends[0], ends[1], spacing, statistics
        )
        _compare_sizes(edge, before, after, ends[0], ends[1], statistics)
        describe_gap_census(edge, census, detections.frame[tail], detections.frame[head])
        if missed > 0:
            _probe_gap(edge, detections, chains.discarded, tail, head, before)
    return edges


@kernel
def _mean_sizes(detections: DetectionFeatures, tracklets: Tracklets) -> Floats:
    """(tracklets, 3) mean `normalised_size`, and the total weight. Unoccluded boxes weigh most."""
    sums = np.zeros((len(tracklets.first), 3), np.float32)
    for row, tracklet in enumerate(tracklets.of_box):
        if tracklet >= 0:
            weight = detections.real[row] * (1.05 - detections.overlap[row]) ** 2
            sums[tracklet, 0] += weight * detections.normalised_size[row, 0]
            sums[tracklet, 1] += weight * detections.normalised_size[row, 1]
            sums[tracklet, 2] += weight
    for tracklet in range(len(sums)):
        sums[tracklet, 0] /= sums[tracklet, 2]
        sums[tracklet, 1] /= sums[tracklet, 2]
    return sums


@inlined
def _compare_motion(
    edge: Record,
    before: Box,
    after: Box,
    tail: Record,
    head: Record,
    spacing: float,
    statistics: VideoStatistics,
) -> None:
    x, y = shift(before, after)
    seconds, size = edge.seconds, np.sqrt((before[2] * before[3] + after[2] * after[3]) / 2)
    # Mirrored so that every link points right: the network need not learn it twice.
    per_x, per_y = np.copysign(2 / (before[2] + after[2]), x), 2 / (before[3] + after[3])
    edge.x, edge.y, edge.distance = x * per_x, y * per_y, np.sqrt(x * x + y * y) / size
    edge.top_edge = (after[1] - before[1]) * per_y
    edge.bottom_edge = (after[1] + after[3] - before[1] - before[3]) * per_y
    edge.overlap = iou(before, after)
    for window in range(3):
        gap_x = x + head.offset[window, 0] - tail.offset[window, 0]
        gap_y = y + head.offset[window, 1] - tail.offset[window, 1]
        forward_x = gap_x - tail.velocity[window, 0] * seconds
        forward_y = gap_y - tail.velocity[window, 1] * seconds
        backward_x = gap_x - head.velocity[window, 0] * seconds
        backward_y = gap_y - head.velocity[window, 1] * seconds
        edge.forward_residual[window, 0], edge.forward_residual[window, 1] = (
            forward_x * per_x,
            forward_y * per_y,
        )
        edge.backward_residual[window, 0], edge.backward_residual[window, 1] = (
            backward_x * per_x,
            backward_y * per_y,
        )
        # An end with little history has little weight in the joint velocity.
        tail_weight = (min(tail.seconds, 0.3) + 1e-3) / (
            min(tail.seconds, 0.3) + min(head.seconds, 0.3) + 2e-3
        )
        residual_x = tail_weight * forward_x + (1 - tail_weight) * backward_x
        residual_y = tail_weight * forward_y + (1 - tail_weight) * backward_y
        edge.joint_residual[window] = np.sqrt(residual_x * residual_x + residual_y * residual_y) / size
        if window == SHORT:
            moved = (before[0] + x - residual_x, before[1] + y - residual_y, before[2], before[3])
            edge.predicted_overlap = iou(moved, after)
    for side, end in enumerate((tail, head)):
        edge.velocities[side, 0] = end.velocity[MEDIUM, 0] * per_x / 2
        edge.velocities[side, 1] = end.velocity[MEDIUM, 1] * per_y / 2
    turn_x = head.velocity[SHORT, 0] - tail.velocity[SHORT, 0]
    turn_y = head.velocity[SHORT, 1] - tail.velocity[SHORT, 1]
    edge.turn = np.sqrt(turn_x * turn_x + turn_y * turn_y) / size / 4
    edge.spacings = 2 * saturating(edge.distance * size, spacing)
    edge.residual_spacings = 2 * saturating(edge.joint_residual[SHORT] * size, spacing)
    edge.relative_distance = edge.distance / _expected(
        statistics.position_error, seconds, statistics.link_seconds
    )
    edge.relative_residual = edge.joint_residual[MEDIUM] / _expected(
        statistics.velocity_error, seconds, statistics.link_seconds
    )


@inlined
def _compare_sizes(
    edge: Record, before: Box, after: Box, tail: Record, head: Record, statistics: VideoStatistics
) -> None:
    wider, taller = np.log(after[2] / before[2]), np.log(after[3] / before[3])
    edge.width_ratio, edge.height_ratio = 2 * wider, 3 * taller
    edge.mean_width_ratio = 2 * (wider + head.mean_size[0] - tail.mean_size[0])
    edge.mean_height_ratio = 3 * (taller + head.mean_size[1] - tail.mean_size[1])
    growth = (tail.velocity[LONG, 3] + head.velocity[LONG, 3]) / 2 * edge.seconds
    edge.height_trend_residual = 3 * (taller + head.offset[LONG, 3] - tail.offset[LONG, 3] - growth)
    edge.relative_size_change = (abs(wider) + abs(taller)) / _expected(
        statistics.size_change, edge.seconds, statistics.link_seconds
    )


@inlined
def _expected(errors: Floats, seconds: float, link_seconds: float) -> float:
    """Four times this video's typical error after `seconds`, interpolated from its errors at three lags."""
    beyond = max(abs(seconds) - link_seconds, 0)
    return float(4 * (errors[0] + errors[1] * saturating(beyond, 0.2) + errors[2] * beyond / 2))


@inlined
def _probe_gap(
    edge: Record, detections: DetectionFeatures, discarded: Flags, tail: int, head: int, before: Box
) -> None:
    """Sample the straight path across the gap for an occluding box, or for a weak box of the object."""
    start, after = detections.frame[tail], box_at(detections.boxes, head)
    first_sample, missed = (
        detections.sample_index[start],
        detections.sample_index[detections.frame[head]] - detections.sample_index[start] - 1,
    )
    probes, frame, still = min(missed, GAP_PROBES), start, box_at(detections.boxes, tail)
    for probe in range(probes):
        sample = first_sample + 1 + (2 * probe + 1) * missed // (2 * probes)
        passed = frame
        while detections.sample_index[frame] < sample:
            frame += sample - detections.sample_index[frame]
        still = warp_box(still, detections.warp, passed, frame)
        box = interpolate_box(still, before, after, (frame - start) / (detections.frame[head] - start))
        node, cover = best_overlap(box, detections.nodes, frame)
        weak, overlap = best_overlap(box, detections.weak, frame)
        real = detections.weak_real[weak] if weak >= 0 else 0
        if node >= 0 and not discarded[node]:
            edge.gap_cover += cover / probes
        elif cover > overlap:
            overlap, real = cover, detections.real[node]
        edge.gap_weak_overlap += overlap * overlap / probes
        edge.gap_weak_real += 3 * overlap * overlap * real / probes
