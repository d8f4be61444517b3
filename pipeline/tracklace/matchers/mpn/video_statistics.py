"""What this video's own chains say about its motion and its detector, with no labels."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import Cues

LAG_SECONDS = (0.0, 0.3, 1.0)  # a lag of 0 is one link
USUAL_ERROR = (0.05, 0.15, 0.4)  # box sizes, for a video with too few chains to tell
PROBES = 128
JOLT = 0.25  # a change of log width and height, together
STAYS_PUT = 0.3  # box sizes


class Habits(NamedTuple):
    """Errors are geometric means in box sizes, one for each of `LAG_SECONDS`."""

    drift: Floats  # of assuming that an object stays put
    swerve: Floats  # of assuming that it keeps its velocity
    resize: Floats  # change of log size
    link_seconds: float  # between sampled frames
    skip_share: float  # of links, those that skip a sampled frame and stay put
    jolt_share: float  # and those over which the box changes shape abruptly
    end_rate: float  # loose ends per box
    tails_in_cell: Ints
    heads_in_cell: Ints
    real: float
    overlap: float


@kernel
def measure_habits(cues: Cues, chains: Chains, tracklets: Tracklets, link_seconds: float) -> Habits:
    """Hide stretches of the chains, and see how well their surroundings predict them."""
    boxes = len(cues.frame)
    usual = np.log(np.array(USUAL_ERROR))
    drift, swerve, resize, probes = usual.copy(), usual.copy(), usual.copy(), np.ones(3)
    for row in range(0, boxes, boxes // PROBES + 1):
        size = np.sqrt(cues.boxes[row, 2] * cues.boxes[row, 3])
        for lag in range(3):
            after, x, y, w, h = _travel(cues, chains, row, LAG_SECONDS[lag], False)
            before, past_x, past_y, _, _ = _travel(cues, chains, row, LAG_SECONDS[lag], True)
            if after == 0 or before == 0:
                break
            floor = USUAL_ERROR[lag] / 10
            miss_x, miss_y = x - past_x * after / before, y - past_y * after / before
            drift[lag] += np.log(floor + np.sqrt(x * x + y * y) / size)
            swerve[lag] += np.log(floor + np.sqrt(miss_x * miss_x + miss_y * miss_y) / size)
            resize[lag] += np.log(floor + abs(w) + abs(h))
            probes[lag] += 1

    skips = jolts = 0
    for row in range(boxes):
        after = chains.successor[row]
        jolts += abs(chains.step[row, 2]) + abs(chains.step[row, 3]) > JOLT
        if after >= 0 and cues.sample_index[cues.frame[after]] - cues.sample_index[cues.frame[row]] > 1:
            # A skip that goes far may be a mistake; one that stays put shows that the detector does miss.
            moved = (
                abs(chains.step[after, 0]) / cues.boxes[row, 2]
                + abs(chains.step[after, 1]) / cues.boxes[row, 3]
            )
            skips += moved < STAYS_PUT
    tails, heads = np.zeros(len(cues.cell_boxes), np.int32), np.zeros(len(cues.cell_boxes), np.int32)
    for k in range(len(tracklets.first)):
        first, last = tracklets.first[k], tracklets.last[k]
        heads[cues.cell[first]] += chains.predecessor[first] < 0 and cues.frame[first] > cues.frame[0]
        tails[cues.cell[last]] += chains.successor[last] < 0 and cues.frame[last] < cues.frame[-1]
    return Habits(
        drift=np.exp(drift / probes),
        swerve=np.exp(swerve / probes),
        resize=np.exp(resize / probes),
        link_seconds=link_seconds,
        skip_share=(skips + 0.5) / (boxes + 50) + 1e-4,
        jolt_share=(jolts + 0.5) / (boxes + 50) + 1e-3,
        end_rate=(tails.sum() + 0.5) / (boxes + 50),
        tails_in_cell=tails,
        heads_in_cell=heads,
        real=cues.real.mean(),
        overlap=cues.overlap.mean(),
    )


@inlined
def _travel(
    cues: Cues, chains: Chains, start: int, seconds: float, backward: bool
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
        row, elapsed = onward, abs(cues.time[onward] - cues.time[start])
    return elapsed, x, y, w, h
