"""Camera motion from the boxes alone, for when there are no pixels.

Objects that move together look like a pan, so the camera counts as still until the boxes do what objects
seldom can: shake in step for seconds on end, or jump all at once. Seconds are those of matching time.
"""

from dataclasses import replace

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.camera.common_shifts import Shifts, common_shifts
from tracklace.camera.steps import warps_from_steps
from tracklace.detections.drift import TOLERANCE
from tracklace.detections.scale import pace_of, scaled
from tracklace.frames import Camera, Frames
from tracklace.geometry.box_index import index_boxes
from tracklace.paths import predecessors, successors
from tracklace.scene import ScaledScene, Scene

SURE_SHARE = 0.7  # of a sure box's confidence; weaker boxes wobble
MIN_REFERENCES = 3
SIZING_POINTS = 1000  # beyond two frames of them, that give all the points their size
STEADY_SECONDS = 0.4  # to either side: a shift's residual is its distance from the mean over this time
SHAKE_SECONDS = 20.0
SHAKE_SHARES = (0.2, 0.28)  # of significant steps, from still to moving; fixed cameras stay below the first
SIGNIFICANT_RATIO = 6.0  # an F statistic that independent boxes seldom reach; more is asked of few boxes
ROUNDING_PIXELS = 0.55  # boxes in whole pixels shake this much in step
DEFORMATION_SHARE = 0.2  # dancers in unison change shape as they move, which a camera does not make them do
JUMP_SIZES, JUMP_DEVIATIONS = 0.15, 4.0
BELT_SHARE = 0.25  # of all steps
STEADY_SHARE = 0.6  # of the boxes; under a camera that moves unevenly, fewer lie on steady runs
STANDING = 2  # boxes a frame; more that stand beside a drift show that the camera does too
PAN_SIZES_PER_SECOND, PAN_DEVIATIONS = 2.0, 2.0  # a pan that began with a jump lasts while it beats these


def camera_from_boxes(scene: Scene) -> Camera:
    """The camera's shifts, with exact identity warps wherever the boxes do not prove that it moved."""
    camera = _estimated(scene)
    if not camera.moved.any():
        return camera
    as_seen = scaled(scene)
    if _stand_beside_belt(as_seen, camera) or _run_steadily(as_seen, camera):
        return Camera.still(len(scene.frames))
    if held := as_seen.held:  # after those frames all objects jump in step, as under a shaking camera
        is_new = held.scene.frames.sampled
        shown, time = scene.select(np.flatnonzero(is_new[scene.frame])), scene.frames.time[is_new]
        frame = (np.cumsum(is_new, dtype=np.int32) - 1)[shown.frame]
        frames, still = Frames(time, is_new[is_new], size=scene.frames.size), Camera.still(len(time))
        camera = Camera.still(len(is_new))
        camera.warp[is_new] = _estimated(replace(shown, frame=frame, frames=frames, camera=still)).warp
    return camera


def _stand_beside_belt(as_seen: ScaledScene, camera: Camera) -> bool:
    """Whether several objects stay where they are while the camera seems to move."""
    if not (beside := as_seen.bystanders):
        return False
    standing = np.count_nonzero(beside.stands & (beside.scene.scale == 1) & camera.moved[as_seen.frame])
    return bool(standing > STANDING * np.count_nonzero(as_seen.frames.sampled & camera.moved))


def _run_steadily(as_seen: ScaledScene, camera: Camera) -> bool:
    """Whether the objects are fast traffic, whose steady runs go on where the camera seems to jump."""
    if np.mean(as_seen.steady_run >= 0) <= STEADY_SHARE or as_seen.camera.moved.any():
        return False
    onward = successors(as_seen.steady_run)
    is_inner = (onward >= 0) & (predecessors(onward) >= 0)
    abruptness = np.hypot(*np.diff(camera.warp[:, :, 2], axis=0).T)
    return bool(abruptness[np.unique(as_seen.frame[is_inner])].sum() > abruptness.sum() / 2)


def _estimated(scene: Scene) -> Camera:
    sampled = np.flatnonzero(scene.frames.sampled)
    if len(sampled) < 2 or len(scene) < 2 * MIN_REFERENCES:
        return Camera.still(len(scene.frames))
    level, boxes = scene.confidence, scene.boxes
    if scene.is_points:
        some = scene.select(np.arange(len(scene))[: 2 * np.diff(scene.frame_start).max() + SIZING_POINTS])
        boxes = boxes + scaled(some).boxes[0] * np.array([0, 0, 1, 1], np.float32)
    sure = np.flatnonzero(level >= SURE_SHARE * _sure_level(level))
    everyone = index_boxes(boxes, scene.frame_start[np.append(sampled, sampled[-1] + 1)])
    references = index_boxes(boxes.take(sure, axis=0), np.searchsorted(sure, everyone.start))
    seconds = np.diff(scene.frames.time[sampled]) * pace_of(scene.frames)
    found = common_shifts(references, everyone, seconds)
    if _is_belt(found):
        return Camera.still(len(scene.frames))

    steady = _steady(found.shift, found.references, seconds)
    residual = found.shift - steady
    shake, sudden = _shake(found, residual, seconds), _jumps_and_pans(found, residual, seconds)
    if not shake.any() and not sudden.any():
        return Camera.still(len(scene.frames))
    # A Wiener filter: the fewer and noisier the reference boxes, the less of a residual is kept.
    usual = _local_mean(residual**2, found.references, SHAKE_SECONDS, seconds)
    certainty = usual * np.maximum(found.references - 1, 0)[:, None]
    filtered = steady + residual * certainty / (certainty + found.scatter + 1e-9)
    shift = np.where(sudden[:, None], found.shift, shake[:, None] * filtered)
    steps = np.column_stack([np.ones(len(shift)), shift[:, 0] + 1j * shift[:, 1]])
    return Camera(warps_from_steps(len(scene.frames), sampled, steps), np.zeros(len(scene.frames), bool))


def _is_belt(found: Shifts) -> bool:
    """Whether one long shift keeps recurring. Where it stops, or some boxes dissent, it seems to jump."""
    long = found.shift[np.hypot(*found.shift.T) > JUMP_SIZES * found.size]
    if len(long) <= BELT_SHARE * len(found.shift):
        return False
    usual = np.median(long, axis=0)
    alike = np.hypot(*(long - usual).T) < TOLERANCE * np.hypot(*usual)
    return bool(np.count_nonzero(alike) > BELT_SHARE * len(found.shift))


def _sure_level(level: Floats) -> float:
    """The confidence that a tenth of the boxes exceed, judging by a thousand of them."""
    sample = np.sort(level[:: 1 + len(level) // 1000])
    return float(sample[len(sample) * 9 // 10])


def _steady(shift: Floats, weight: Floats, seconds: Floats) -> Floats:
    """(steps, 2) the shifts that the mean velocity around each step would give."""
    return _local_mean(shift / seconds[:, None], weight, STEADY_SECONDS, seconds) * seconds[:, None]


def _shake(found: Shifts, residual: Floats, seconds: Floats) -> Floats:
    """(steps,) from 0 to 1: how surely the camera shakes, by the share of significant shifts nearby."""
    # Objects in rows may fit one long shift by chance, which would leave a residual on all the steps near it.
    if (is_long := np.hypot(*found.shift.T) > found.size).any():
        among_short = found.shift - _steady(found.shift, found.references * ~is_long, seconds)
        residual = np.minimum(np.abs(residual), np.abs(among_short))
    count = found.references[:, None]
    significant = residual**2 * (count - 1) * (count - 2) > SIGNIFICANT_RATIO * count * found.scatter
    least = np.maximum(ROUNDING_PIXELS, DEFORMATION_SHARE * found.deformation * found.size)
    significant &= np.abs(residual) > least[:, None]
    share = _local_mean(
        significant, found.references >= MIN_REFERENCES, SHAKE_SECONDS, seconds, prior_weight=10
    )
    return np.interp(np.maximum(share[:, 0], share[:, 1]), SHAKE_SHARES, (0, 1))


def _jumps_and_pans(found: Shifts, residual: Floats, seconds: Floats) -> Flags:
    """(steps,) where the shift is too abrupt for objects, and the fast runs around those."""
    distance, abruptness, scatter = (
        np.hypot(*pair.T) for pair in (found.shift, residual, np.sqrt(found.scatter))
    )
    disorder = np.sqrt(scatter**2 + found.own_motion)
    jump = np.minimum(abruptness, distance) > np.maximum(JUMP_SIZES * found.size, JUMP_DEVIATIONS * scatter)
    fast = distance > np.maximum(PAN_SIZES_PER_SECOND * found.size * seconds, PAN_DEVIATIONS * disorder)
    proof = jump & (found.references > MIN_REFERENCES)
    run = np.cumsum(~fast)
    return np.asarray(proof | (fast & (np.bincount(run, proof & fast)[run] > 0)))


def _local_mean(
    values: Floats | Flags,
    weight: Floats | Flags,
    radius_seconds: float,
    seconds: Floats,
    prior_weight: float = 1e-6,
) -> Floats:
    """Weighted means of (steps, 2) values within `radius_seconds`, shrunk to zero by `prior_weight`."""
    radius = max(2, round(radius_seconds / float(seconds.mean())))
    totals = np.zeros((len(values) + 1, 3))
    np.cumsum(np.column_stack([values * weight[:, None], weight]), axis=0, dtype=np.float64, out=totals[1:])
    step = np.arange(len(values))
    near = totals.take(step + radius + 1, axis=0, mode="clip") - totals.take(
        step - radius, axis=0, mode="clip"
    )
    return near[:, :2] / (near[:, 2:] + prior_weight)
