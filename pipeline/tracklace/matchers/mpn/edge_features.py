"""What the network is told about a candidate link. Lengths are in box sizes and times in seconds."""

import numpy as np

from tracklace.appearance.model import FEATURES as APPEARANCE
from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.box_index import best_overlap
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.geometry.warps import carried, partway, shift
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, Records, features, saturating
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import Cues
from tracklace.matchers.mpn.end_fits import LONG, MEDIUM, SHORT
from tracklace.matchers.mpn.video_statistics import Habits

LONGEST_SECONDS = 10.0  # after this long, motion says nothing more
GAP_PROBES = 2

EDGE = features(
    *("seconds", "log_seconds", "missed_looks", "handover", "standing_link"),
    *("x", "y", "foot", "crown", "distance", "image_distance", "overlap", "predicted_overlap"),
    *("width_ratio", "height_ratio", "mean_width_ratio", "mean_height_ratio", "height_trend_miss"),
    *("drift_surprise", "swerve_surprise", "resize_surprise", "turn"),
    *("gap_cover", "gap_weak_overlap", "gap_weak_real"),
    forward_miss=(3, 2),  # of the earlier tracklet's line, for each window and axis
    backward_miss=(3, 2),
    joint_miss=3,  # of their mean velocity
    velocities=(2, 2),
    build=2,  # change in `Cues.build`, averaged over each whole tracklet
    chain_appearance=len(APPEARANCE),  # of the whole chains on either side
    appearance=len(APPEARANCE),  # of the two tracklets alone
)


@kernel
def describe_edges(
    cues: Cues,
    chains: Chains,
    tracklets: Tracklets,
    tails: Records,
    heads: Records,
    habits: Habits,
    source: Ints,
    target: Ints,
) -> Records:
    """An `EDGE` for each pair of tracklets, with appearance left at zero."""
    edges, builds = np.zeros(len(source), EDGE), _mean_builds(cues, tracklets)
    for k in range(len(source)):
        edge, tail, head = edges[k], tracklets.last[source[k]], tracklets.first[target[k]]
        original, after = box_at(cues.boxes, tail), box_at(cues.boxes, head)
        before = carried(original, cues.warp, cues.frame[tail], cues.frame[head])
        seconds = min(cues.time[head] - cues.time[tail], LONGEST_SECONDS)
        missed = cues.sample_index[cues.frame[head]] - cues.sample_index[cues.frame[tail]] - 1
        edge.seconds, edge.log_seconds = seconds, np.log(np.float32(abs(seconds) + 0.02)) / 2 + 0.7
        edge.missed_looks, edge.handover = saturating(max(missed, 0), 3), missed < 0
        edge.standing_link = chains.probability[tail] ** 2 if chains.successor[tail] == head else 0
        for axis in range(2):
            edge.build[axis] = 4 * (builds[target[k], axis] - builds[source[k], axis])
        x, y = shift(original, after)
        edge.image_distance = np.sqrt((x * x + y * y) / (after[2] * after[3]))
        _compare_motion(edge, before, after, tails[source[k]], heads[target[k]], habits)
        _compare_sizes(edge, before, after, tails[source[k]], heads[target[k]], habits)
        if missed > 0:
            _probe_gap(edge, cues, chains.discarded, tail, head, before)
    return edges


@kernel
def _mean_builds(cues: Cues, tracklets: Tracklets) -> Floats:
    """(tracklets, 3) the two means, and their weight. Boxes in the clear count for most."""
    sums = np.zeros((len(tracklets.first), 3), np.float32)
    for row, tracklet in enumerate(tracklets.of_box):
        if tracklet >= 0:
            weight = cues.real[row] * (1.05 - cues.overlap[row]) ** 2
            sums[tracklet, 0] += weight * cues.build[row, 0]
            sums[tracklet, 1] += weight * cues.build[row, 1]
            sums[tracklet, 2] += weight
    for tracklet in range(len(sums)):
        sums[tracklet, 0] /= sums[tracklet, 2]
        sums[tracklet, 1] /= sums[tracklet, 2]
    return sums


@inlined
def _compare_motion(
    edge: Record, before: Box, after: Box, tail: Record, head: Record, habits: Habits
) -> None:
    x, y = shift(before, after)
    seconds, size = edge.seconds, np.sqrt((before[2] * before[3] + after[2] * after[3]) / 2)
    # Mirrored so that every link points right: the network need not learn each case twice.
    per_x, per_y = np.copysign(2 / (before[2] + after[2]), x), 2 / (before[3] + after[3])
    edge.x, edge.y, edge.distance = x * per_x, y * per_y, np.sqrt(x * x + y * y) / size
    edge.crown = (after[1] - before[1]) * per_y
    edge.foot = (after[1] + after[3] - before[1] - before[3]) * per_y
    edge.overlap = iou(before, after)
    for window in range(3):
        gap_x = x + head.offset[window, 0] - tail.offset[window, 0]
        gap_y = y + head.offset[window, 1] - tail.offset[window, 1]
        forward_x = gap_x - tail.velocity[window, 0] * seconds
        forward_y = gap_y - tail.velocity[window, 1] * seconds
        backward_x = gap_x - head.velocity[window, 0] * seconds
        backward_y = gap_y - head.velocity[window, 1] * seconds
        edge.forward_miss[window, 0], edge.forward_miss[window, 1] = forward_x * per_x, forward_y * per_y
        edge.backward_miss[window, 0], edge.backward_miss[window, 1] = backward_x * per_x, backward_y * per_y
        # An end with little history has little say in the velocity.
        tail_say = (min(tail.seconds, 0.3) + 1e-3) / (min(tail.seconds, 0.3) + min(head.seconds, 0.3) + 2e-3)
        miss_x = tail_say * forward_x + (1 - tail_say) * backward_x
        miss_y = tail_say * forward_y + (1 - tail_say) * backward_y
        edge.joint_miss[window] = np.sqrt(miss_x * miss_x + miss_y * miss_y) / size
        if window == SHORT:
            moved = (before[0] + x - miss_x, before[1] + y - miss_y, before[2], before[3])
            edge.predicted_overlap = iou(moved, after)
    for side, end in enumerate((tail, head)):
        edge.velocities[side, 0] = end.velocity[MEDIUM, 0] * per_x / 2
        edge.velocities[side, 1] = end.velocity[MEDIUM, 1] * per_y / 2
    turn_x = head.velocity[SHORT, 0] - tail.velocity[SHORT, 0]
    turn_y = head.velocity[SHORT, 1] - tail.velocity[SHORT, 1]
    edge.turn = np.sqrt(turn_x * turn_x + turn_y * turn_y) / size / 4
    edge.drift_surprise = edge.distance / _expected(habits.drift, seconds, habits.link_seconds)
    edge.swerve_surprise = edge.joint_miss[MEDIUM] / _expected(habits.swerve, seconds, habits.link_seconds)


@inlined
def _compare_sizes(edge: Record, before: Box, after: Box, tail: Record, head: Record, habits: Habits) -> None:
    wider, taller = np.log(after[2] / before[2]), np.log(after[3] / before[3])
    edge.width_ratio, edge.height_ratio = 2 * wider, 3 * taller
    edge.mean_width_ratio = 2 * (wider + head.mean_size[0] - tail.mean_size[0])
    edge.mean_height_ratio = 3 * (taller + head.mean_size[1] - tail.mean_size[1])
    growth = (tail.velocity[LONG, 3] + head.velocity[LONG, 3]) / 2 * edge.seconds
    edge.height_trend_miss = 3 * (taller + head.offset[LONG, 3] - tail.offset[LONG, 3] - growth)
    edge.resize_surprise = (abs(wider) + abs(taller)) / _expected(
        habits.resize, edge.seconds, habits.link_seconds
    )


@inlined
def _expected(errors: Floats, seconds: float, link_seconds: float) -> float:
    """A generous error for this video after so long, from its errors at three lags."""
    beyond = max(abs(seconds) - link_seconds, 0)
    return float(4 * (errors[0] + errors[1] * saturating(beyond, 0.2) + errors[2] * beyond / 2))


@inlined
def _probe_gap(edge: Record, cues: Cues, discarded: Flags, tail: int, head: int, before: Box) -> None:
    """Look along the straight path for what would explain the gap: a box in front, or a weak box on it."""
    start, after = cues.frame[tail], box_at(cues.boxes, head)
    first_look, missed = (
        cues.sample_index[start],
        cues.sample_index[cues.frame[head]] - cues.sample_index[start] - 1,
    )
    probes, frame, still = min(missed, GAP_PROBES), start, box_at(cues.boxes, tail)
    for probe in range(probes):
        look = first_look + 1 + (2 * probe + 1) * missed // (2 * probes)
        passed = frame
        while cues.sample_index[frame] < look:
            frame += look - cues.sample_index[frame]
        still = carried(still, cues.warp, passed, frame)
        box = partway(still, before, after, (frame - start) / (cues.frame[head] - start))
        node, cover = best_overlap(box, cues.nodes, frame)
        weak, overlap = best_overlap(box, cues.weak, frame)
        real = cues.weak_real[weak] if weak >= 0 else 0
        if node >= 0 and not discarded[node]:
            edge.gap_cover += cover / probes
        elif cover > overlap:
            overlap, real = cover, cues.real[node]
        edge.gap_weak_overlap += overlap * overlap / probes
        edge.gap_weak_real += 3 * overlap * overlap * real / probes
