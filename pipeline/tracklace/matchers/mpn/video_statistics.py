"""Statistics of one video's motion and detector, measured on its own chains with no labels."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures

LAG_SECONDS = (0.0, 0.3, 1.0)  # a lag of 0 is one link
USUAL_ERROR = (0.05, 0.15, 0.4)  # box sizes, for a video with too few chains to tell
PROBES = 128
SIZE_JUMP = 0.25  # a change of log width and height, together
STAYS_PUT = 0.3  # box sizes
SURE_SKIP = 0.98  # a probability that false skips seldom reach


class VideoStatistics(NamedTuple):
    """Errors are geometric means in box sizes, one for each of `LAG_SECONDS`."""

    position_error: Floats  # of assuming that an object stays put
    velocity_error: Floats  # of assuming that it keeps its velocity
    size_change: Floats  # change of log size
    link_seconds: float  # between sampled frames
    skip_share: float  # of links, those that skip a sampled frame and stay put
    sure_skip_share: float  # of those skips, the ones that were beyond doubt
    jump_share: float  # of links, those over which the box changes shape abruptly
    end_rate: float  # loose ends per box
    # Of the boxes that are partly covered, or overlap, those that nearly wholly do: few, if such are missed.
    covered_share: float
    coincident_share: float
    tails_in_cell: Ints
    heads_in_cell: Ints
    real: float
    overlap: float


@kernel
def video_statistics(
    detections: DetectionFeatures, chains: Chains, tracklets: Tracklets, link_seconds: float
) -> VideoStatistics:
    """Estimate this video's motion error at three lags, and how often its chains skip and end."""
    boxes = len(detections.frame)
    usual = np.log(np.array(USUAL_ERROR))
    position_error, velocity_error, size_change, probes = usual.copy(), usual.copy(), usual.copy(), np.ones(3)
    for row in range(0, boxes, boxes // PROBES + 1):
        size = np.sqrt(detections.boxes[row, 2] * detections.boxes[row, 3]) * detections.scale[row]
        for lag in range(3):
            after, x, y, w, h = _displacement(detections, chains, row, LAG_SECONDS[lag], False)
            before, past_x, past_y, _, _ = _displacement(detections, chains, row, LAG_SECONDS[lag], True)
            if after == 0 or before == 0:
                break
            floor = USUAL_ERROR[lag] / 10
            residual_x, residual_y = x - past_x * after / before, y - past_y * after / before
            position_error[lag] += np.log(floor + np.sqrt(x * x + y * y) / size)
            velocity_error[lag] += np.log(
                floor + np.sqrt(residual_x * residual_x + residual_y * residual_y) / size
            )
            size_change[lag] += np.log(floor + abs(w) + abs(h))
            probes[lag] += 1

    skips = sure_skips = jumps = partly_covered = covered = overlapping = coincident = 0
    for row in range(boxes):
        after, hidden, overlap = chains.successor[row], detections.hidden[row], detections.overlap[row]
        partly_covered, covered = partly_covered + (hidden > 0.5), covered + (hidden > 0.9)
        overlapping, coincident = overlapping + (overlap > 0.3), coincident + (overlap > 0.65)
        jumps += abs(chains.step[row, 2]) + abs(chains.step[row, 3]) > SIZE_JUMP
        if (
            after >= 0
            and detections.sample_index[detections.frame[after]]
            - detections.sample_index[detections.frame[row]]
            > 1
        ):
            # A skip that goes far may be a mistake; one that stays put shows that the detector does miss.
            moved = (
                abs(chains.step[after, 0]) / detections.boxes[row, 2]
                + abs(chains.step[after, 1]) / detections.boxes[row, 3]
            )
            stays = moved < STAYS_PUT * detections.scale[row]
            skips, sure_skips = skips + stays, sure_skips + (stays and chains.probability[row] > SURE_SKIP)
    tails, heads = (
        np.zeros(len(detections.cell_boxes), np.int32),
        np.zeros(len(detections.cell_boxes), np.int32),
    )
    for k in range(len(tracklets.first)):
        first, last = tracklets.first[k], tracklets.last[k]
        heads[detections.cell[first]] += (
            chains.predecessor[first] < 0 and detections.frame[first] > detections.frame[0]
        )
        tails[detections.cell[last]] += (
            chains.successor[last] < 0 and detections.frame[last] < detections.frame[-1]
        )
    return VideoStatistics(
        position_error=np.exp(position_error / probes),
        velocity_error=np.exp(velocity_error / probes),
        size_change=np.exp(size_change / probes),
        link_seconds=link_seconds,
        skip_share=(skips + 0.5) / (boxes + 50) + 1e-4,
        sure_skip_share=(sure_skips + 1) / (skips + 3),
        covered_share=(covered + 1) / (partly_covered + 10) + 0.01,
        coincident_share=(coincident + 0.5) / (overlapping + 20) + 0.002,
        jump_share=(jumps + 0.5) / (boxes + 50) + 1e-3,
        end_rate=(tails.sum() + 0.5) / (boxes + 50),
        tails_in_cell=tails,
        heads_in_cell=heads,
        real=detections.real.mean(),
        overlap=detections.overlap.mean(),
    )


@inlined
def _displacement(
    detections: DetectionFeatures, chains: Chains, start: int, seconds: float, backward: bool
) -> tuple[float, float, float, float, float]:
    """The time and the summed steps over at least `seconds` of a chain; no time if the chain is shorter."""
    row, elapsed, x, y, w, h = start, 0.0, 0.0, 0.0, 0.0, 0.0
    while elapsed <= seconds:
        onward = chains.predecessor[row] if backward else chains.successor[row]
        if onward < 0:
            return 0.0, x, y, w, h
        later = row if backward else onward
        x, y = x + chains.step[later, 0], y + chains.step[later, 1]
        w, h = w + chains.step[later, 2], h + chains.step[later, 3]
        row, elapsed = onward, abs(detections.time[onward] - detections.time[start])
    return elapsed, x, y, w, h
