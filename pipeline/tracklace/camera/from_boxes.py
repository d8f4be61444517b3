"""Camera motion from the boxes alone, for when there are no pixels.

Objects that move together look like a pan, so the camera counts as still until the boxes do what objects
cannot: tremble in step for seconds on end, jolt all at once, or outrun their own size in rigid formation.
"""

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.camera.common_shifts import Shifts, common_shifts
from tracklace.camera.steps import warps_from_steps
from tracklace.frames import Camera
from tracklace.geometry.box_index import framed
from tracklace.scene import Scene

SURE_SHARE = 0.7  # of a sure box's confidence; weaker boxes wobble
MIN_WITNESSES = 3
STEADY_SECONDS = 0.4  # to either side: a shift's surprise is how far it is from the mean over this time
TREMBLE_SECONDS = 20.0
TREMBLE_SHARES = (0.2, 0.28)  # of surprising steps, from still to moving; fixed cameras stay below the first
SURPRISING_RATIO = 6.0  # an F statistic that independent boxes seldom reach; more is asked of few boxes
ROUNDING_PIXELS = 0.55  # boxes in whole pixels tremble this much in step
DEFORMATION_SHARE = 0.2  # dancers in unison change shape as they move, which a camera does not make them do
JOLT_SIZES, JOLT_DEVIATIONS = 0.15, 4.0
SWEEP_SIZES, SWEEP_DEVIATIONS = 0.6, 8.0
PAN_SIZES_PER_SECOND, PAN_DEVIATIONS = 2.0, 2.0  # a pan that began with a jolt lasts while it beats these


def camera_from_boxes(scene: Scene) -> Camera:
    """The camera's shifts, with exact identity warps wherever the boxes do not prove that it moved."""
    rows = np.flatnonzero(scene.frames.sampled)
    if len(rows) < 2 or len(scene) < 2 * MIN_WITNESSES:
        return Camera.still(len(scene.frames))
    level = scene.confidence
    sure = np.flatnonzero(level >= SURE_SHARE * _sure_level(level))
    everyone = framed(scene.boxes, scene.frame_start[np.append(rows, rows[-1] + 1)])
    witnesses = framed(scene.boxes.take(sure, axis=0), np.searchsorted(sure, everyone.start))
    seconds = np.diff(scene.frames.time[rows])
    found = common_shifts(witnesses, everyone, seconds)

    steady = _local_mean(found.shift / seconds[:, None], found.witnesses, STEADY_SECONDS, seconds)
    steady *= seconds[:, None]
    surprise = found.shift - steady
    trembling, sudden = _trembling(found, surprise, seconds), _jolts_and_pans(found, surprise, seconds)
    if not trembling.any() and not sudden.any():
        return Camera.still(len(scene.frames))
    # A Wiener filter: the fewer and shakier the witnesses, the less of a surprise is believed.
    usual = _local_mean(surprise**2, found.witnesses, TREMBLE_SECONDS, seconds)
    certainty = usual * np.maximum(found.witnesses - 1, 0)[:, None]
    believed = steady + surprise * certainty / (certainty + found.scatter + 1e-9)
    shift = np.where(sudden[:, None], found.shift, trembling[:, None] * believed)
    steps = np.column_stack([np.ones(len(shift)), shift[:, 0] + 1j * shift[:, 1]])
    return Camera(warps_from_steps(len(scene.frames), rows, steps), np.zeros(len(scene.frames), bool))


def _sure_level(level: Floats) -> float:
    """The confidence that a tenth of the boxes exceed, judging by a thousand of them."""
    sample = np.sort(level[:: 1 + len(level) // 1000])
    return float(sample[len(sample) * 9 // 10])


def _trembling(found: Shifts, surprise: Floats, seconds: Floats) -> Floats:
    """(steps,) from 0 to 1, as more steps nearby move the boxes together further than they scatter."""
    count = found.witnesses[:, None]
    surprising = surprise**2 * (count - 1) * (count - 2) > SURPRISING_RATIO * count * found.scatter
    least = np.maximum(ROUNDING_PIXELS, DEFORMATION_SHARE * found.deformation * found.size)
    surprising &= np.abs(surprise) > least[:, None]
    share = _local_mean(surprising, found.witnesses >= MIN_WITNESSES, TREMBLE_SECONDS, seconds, doubt=10)
    return np.interp(np.maximum(share[:, 0], share[:, 1]), TREMBLE_SHARES, (0, 1))


def _jolts_and_pans(found: Shifts, surprise: Floats, seconds: Floats) -> Flags:
    """(steps,) where the shift is too abrupt or too large for objects, and the fast runs around those."""
    distance, abruptness, scatter = (
        np.hypot(*pair.T) for pair in (found.shift, surprise, np.sqrt(found.scatter))
    )
    disorder = np.sqrt(scatter**2 + found.own_motion)
    jolt = np.minimum(abruptness, distance) > np.maximum(JOLT_SIZES * found.size, JOLT_DEVIATIONS * scatter)
    sweep = distance > np.maximum(SWEEP_SIZES * found.size, SWEEP_DEVIATIONS * disorder)
    fast = distance > np.maximum(PAN_SIZES_PER_SECOND * found.size * seconds, PAN_DEVIATIONS * disorder)
    proof = (jolt | (sweep & fast)) & (found.witnesses > MIN_WITNESSES)
    run = np.cumsum(~fast)
    return np.asarray(proof | (fast & (np.bincount(run, proof & fast)[run] > 0)))


def _local_mean(
    values: Floats | Flags, weight: Floats | Flags, reach_seconds: float, seconds: Floats, doubt: float = 1e-6
) -> Floats:
    """Weighted means of (steps, 2) values within `reach_seconds`, drawn to zero by a weight of `doubt`."""
    reach = max(2, round(reach_seconds / float(seconds.mean())))
    totals = np.zeros((len(values) + 1, 3))
    np.cumsum(np.column_stack([values * weight[:, None], weight]), axis=0, dtype=np.float64, out=totals[1:])
    step = np.arange(len(values))
    near = totals.take(step + reach + 1, axis=0, mode="clip") - totals.take(step - reach, axis=0, mode="clip")
    return near[:, :2] / (near[:, 2:] + doubt)
