"""The rulers of matching: each object's own steps for distance, and the video's own sampling for time.

Overlap and "box sizes a second" only describe an object that moves a fraction of its size between frames.
A faster one gets a scale above 1, and its motion is measured in so many box sizes. Footage that is sampled
very slowly or quickly is matched as if it were played at an ordinary rate. Points get a size of their own.
"""

from dataclasses import fields, replace

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.drift import find_drift
from tracklace.detections.held_frames import held_frames, originals, unheld
from tracklace.detections.neighbours import LEAP, USUAL_STEP, Neighbours, nearest_neighbours
from tracklace.detections.steady_runs import links_of_runs, overruled, steady_runs
from tracklace.frames import Frames
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import predecessors
from tracklace.scene import Bystanders, Held, ScaledScene, Scene

REACH = 8  # links to either side, along its chain, whose steps give a box its scale
MIN_STEPS = 3  # the scale is that of the third longest, since one or two may be chance
CHAINED_SHARE = 0.25  # of the boxes of one size; fewer on chains may be chance, and say less of the rest
FAST_SCALE = 1.5  # above it, a box overlaps its next too little for a safe link
RESTLESS_SHARE = 0.2  # steady runs and drift are looked for if so many boxes are fast, or on no chain
SAMPLE_RATES = (5.0, 60.0)  # a second: the range that real training footage covers
FAST_RATE = 10.0  # the highest, where most objects far outrun their boxes
POINT_SPACING_SHARE = 0.5  # the boxes of neighbouring points then seldom overlap,
POINT_STEPS = 25.0  # and those of points far apart stay small enough for their steps to be told apart
_SAMPLES = 2000  # for a steady quantile
_UNKNOWN_SPACING = 1e-3  # of the extent, where no two successive frames show it
_OCTAVES = 256  # of box size that a float32 holds


def scaled(scene: Scene, *, may_hold: bool = True) -> ScaledScene:
    """The scene with its rulers. One that has them is returned as it is."""
    if isinstance(scene, ScaledScene):
        return scene
    if not len(scene):
        none = np.ones(0, np.float32)
        return _with_rulers(scene, scene.boxes, none, none, np.ones(0, np.int32))
    neighbours, boxes = nearest_neighbours(scene), scene.boxes
    usual_spacing = (
        _quantile(neighbours.spacing, 0.5) or _UNKNOWN_SPACING * float(np.ptp(boxes[:, :2])) or 1.0
    )
    spacing = np.where(neighbours.spacing > 0, neighbours.spacing, np.float32(usual_spacing))
    if scene.is_points:
        side = _point_size(neighbours, usual_spacing)
        boxes = boxes + np.array([0, 0, side, side], np.float32)

    def measured(view: Scene, chains: Neighbours) -> ScaledScene:
        scale = _scales(chains, boxes)
        return _with_rulers(view, boxes, spacing, scale, steady_runs(chains, scale > FAST_SCALE))

    plain, frames, successor = measured(scene, neighbours), scene.frames, neighbours.successor
    if may_hold and (is_held := held_frames(frames, scene.frame, boxes, scene.confidence, successor)).any():
        original = originals(scene, is_held, neighbours)
        return replace(plain, held=Held(scaled(unheld(scene, is_held, original), may_hold=False), original))
    is_restless = (plain.scale > FAST_SCALE) | (successor < 0)
    is_searched = neighbours.spacing > 0
    restless = int(np.count_nonzero(is_restless & is_searched))
    if restless <= RESTLESS_SHARE * np.count_nonzero(is_searched):
        return plain
    short = USUAL_STEP * np.sqrt(boxes[:, 2] * boxes[:, 3])
    runs = links_of_runs(scene, neighbours, short)
    if steady := overruled(neighbours, runs, restless):
        plain = measured(scene, steady)
    if drift := find_drift(scene, boxes, neighbours, runs, short):
        beside = None if drift.rides.all() else Bystanders(plain, ~drift.rides)
        return replace(measured(drift.scene, drift.neighbours), bystanders=beside)
    return plain


def _with_rulers(scene: Scene, boxes: Floats, spacing: Floats, scale: Floats, run: Ints) -> ScaledScene:
    frames, pace = scene.frames, pace_of(scene.frames, _quantile(scale, 0.5) or 1.0)
    if pace != 1:
        frames = replace(frames, time=frames.time * pace)
    if scene.is_points and frames.size and len(scene):
        width, height = (round(side + boxes[0, 2]) for side in frames.size)
        frames = replace(frames, size=(width, height))
    own = {field.name: getattr(scene, field.name) for field in fields(scene)}
    own.update(boxes=boxes, frames=frames, scale=scale, spacing=spacing, steady_run=run)
    return ScaledScene(**own, unit_score=scene.unit_score, pace=pace, true_frames=scene.frames)


def pace_of(frames: Frames, usual_scale: float = 1.0) -> float:
    """The factor on time that brings the usual rate of samples within `SAMPLE_RATES`.

    The training footage has fast objects only at low rates, so a higher scale lowers the highest rate.
    """
    interval = _quantile(np.diff(frames.time[frames.sampled]), 0.5)
    lowest, highest = SAMPLE_RATES[0], max(SAMPLE_RATES[1] / usual_scale**2, FAST_RATE)
    return min(max(interval, 1 / highest), 1 / lowest) / interval if interval else 1.0


def _point_size(neighbours: Neighbours, spacing: float) -> float:
    step = _quantile(np.hypot(*neighbours.step.T) * (neighbours.successor >= 0), 0.9)
    return min(POINT_SPACING_SHARE * spacing, POINT_STEPS * step or np.inf)


def _quantile(values: Floats, share: float) -> float:
    """Of the positive values, judging by a sample; 0 if there are none."""
    values = values[values > 0]
    values = np.sort(values[:: (len(values) // _SAMPLES) | 1])
    return float(values[int(share * len(values))]) if len(values) else 0.0


def _scales(neighbours: Neighbours, boxes: Floats) -> Floats:
    """Each box's scale from its own chain; if that is short, at least the usual one for boxes of its size."""
    scale, links = _own_scales(neighbours, boxes)
    octave = (boxes[:, 2] + boxes[:, 3]).view(np.int32) >> 23  # the exponent
    _lend_scales(scale, links, octave, neighbours.spacing)
    return scale


@kernel
def _own_scales(neighbours: Neighbours, boxes: Floats) -> tuple[Floats, Ints]:
    """The scale that each box's chain shows, and how many links that chain has."""
    successor, step, count = neighbours.successor, neighbours.step, len(boxes)
    predecessor, links = predecessors(successor), np.zeros(count, np.int32)
    longest = np.ones((count, MIN_STEPS), np.float32)  # steps within reach, as multiples of the usual one
    ratio = np.zeros(count, np.float32)
    for row, after in enumerate(successor):
        if after >= 0:
            usual = USUAL_STEP**2 * boxes[row, 2] * boxes[row, 3]
            square = step[row, 0] ** 2 + step[row, 1] ** 2
            if square > usual and usual > 0:
                ratio[row] = np.sqrt(square / usual)
                _spread(longest, ratio[row], row, predecessor)
                _spread(longest, ratio[row], after, successor)
    scale = longest[:, -1].copy()
    for row, after in enumerate(successor):
        if after >= 0 and ratio[row] < LEAP * scale[row]:
            links[after] = links[row] + 1
    for row in range(count - 1, -1, -1):
        if successor[row] >= 0:
            links[row] = max(links[row], links[successor[row]] * (ratio[row] < LEAP * scale[row]))
    return scale, links


@kernel
def _lend_scales(scale: Floats, links: Ints, octave: Ints, spacing: Floats) -> None:
    """Raise the scales on short chains to the geometric mean of their octave of size."""
    total, chained, searched = np.zeros((3, _OCTAVES))
    for row in range(len(scale)):
        searched[octave[row]] += spacing[row] > 0
        if links[row] >= MIN_STEPS:
            chained[octave[row]] += 1
            total[octave[row]] += np.log(scale[row]) if scale[row] > 1 else 0
    usual = np.exp(total / np.maximum(chained, CHAINED_SHARE * searched + 1))
    for row in range(len(scale)):
        if links[row] < REACH:
            scale[row] = max(scale[row], usual[octave[row]])


@inlined
def _spread(longest: Floats, step: float, start: int, onward: Ints) -> None:
    """Enter a step in the sorted lists of the `REACH` boxes from `start` on."""
    row = np.int64(start)
    for _ in range(REACH):
        moving = np.float32(step)
        for place in range(MIN_STEPS):
            longest[row, place], moving = max(longest[row, place], moving), min(longest[row, place], moving)
        row = onward[row]
        if row < 0:
            break
