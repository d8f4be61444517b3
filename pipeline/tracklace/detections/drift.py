"""Drift: the motion that fast objects have in common, as on a belt or in a stream.

Matching takes it out as it does the camera's, without asking which of the two it is. Objects can then move
further in a frame than half their spacing. Bystanders, which do not go along, are matched with it left in.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.camera.steps import warps_from_steps
from tracklace.detections.neighbours import Neighbours, nearest_neighbours
from tracklace.frames import Camera
from tracklace.kernels.compiler import kernel
from tracklace.paths import identities
from tracklace.scene import Scene

MIN_LINKS = 4  # in a frame, for their median to be more than one object's step
TOLERANCE = 0.15  # of the usual fast step, within which an object goes along with the others
UNISON_SHARE = 0.65  # of a frame's fast links, and of all; those nearer another's place dissent
GAIN = 0.02  # the further share of boxes that taking the drift out must chain
CLEAR_LEAD = 4  # boxes, by which a calm run with the drift, or without it, beats the other

Complexes = NDArray[np.complex128]


class Drift(NamedTuple):
    """A scene as seen by one who goes along."""

    scene: Scene  # whose camera includes the drift
    neighbours: Neighbours
    rides: Flags  # (n,) whether each box goes along


def find_drift(
    scene: Scene, boxes: Floats, plain: Neighbours, runs: Neighbours, short: Floats
) -> Drift | None:
    """None unless most steps over `short` pixels are in unison: of `plain` chains, or of `runs`.

    Points need sizes in `boxes`.
    """
    if not (found := _drift_along(scene, plain, short) or _drift_along(scene, runs, short)):
        return None
    drift, tolerance = found
    drifted, calm = _drifted(scene, drift), np.maximum(short, tolerance)
    steadied = nearest_neighbours(drifted)
    rides = _riders(boxes, _calm_runs(steadied, calm) - _calm_runs(plain, calm))
    gain = np.count_nonzero(steadied.successor[rides] >= 0) - np.count_nonzero(plain.successor[rides] >= 0)
    return Drift(drifted, steadied, rides) if gain > GAIN * len(scene) else None


def _drift_along(scene: Scene, chains: Neighbours, short: Floats) -> tuple[Complexes, float] | None:
    """The drift from each sample to the next that these chains show, and the tolerance about it."""
    linked = np.flatnonzero(chains.successor >= 0)
    steps: Complexes = chains.step.view(np.complex64).take(linked).astype(complex)
    if not (is_fast := np.abs(steps) > short[linked]).any():
        return None
    start = np.searchsorted(scene.frame[linked], np.flatnonzero(scene.frames.sampled))
    tolerance = TOLERANCE * np.abs(steps[is_fast]).mean()
    drift = _common_steps(steps, is_fast, start, tolerance)
    if not len(known := np.flatnonzero(np.isfinite(drift))):
        return None
    return np.interp(np.arange(len(drift)), known, drift[known]), tolerance


def _drifted(scene: Scene, drift: Complexes) -> Scene:
    warp, steps = scene.camera.warp.copy(), np.column_stack([np.ones(len(drift)), drift]).astype(complex)
    warp[:, :, 2] += warps_from_steps(len(warp), np.flatnonzero(scene.frames.sampled), steps)[:, :, 2]
    return replace(scene, camera=Camera(warp, scene.camera.cut))


def _riders(boxes: Floats, lead: Ints) -> Flags:
    """Which boxes go along, given how much longer each is calm if it does. Close cases go by their place."""
    x, y = (boxes[:, :2] // boxes[:, 2:].mean()).T
    place = np.unique(x + 1j * y, return_inverse=True)[1]
    return np.where(np.abs(lead) > CLEAR_LEAD, lead, np.bincount(place, np.sign(lead))[place]) > 0


def _calm_runs(neighbours: Neighbours, longest: Floats) -> Ints:
    """(n,) how many boxes are chained with each by steps of at most `longest`."""
    x, y = neighbours.step.T
    onward = np.where(x * x + y * y <= longest**2, neighbours.successor, np.int32(-1))
    run = identities(np.ones(len(onward), bool), onward)
    return np.bincount(run)[run]


@kernel
def _common_steps(steps: Complexes, is_fast: Flags, start: Ints, tolerance: float) -> Complexes:
    """For each run of complex `steps` from one `start` to the next, their median if most share it, or NaN.

    Where enough are fast, only those count. All are NaN unless most fast steps lie in runs with a median.
    """
    common, spare = np.full(len(start) - 1, np.nan + 0j), (1 - UNISON_SHARE) * np.count_nonzero(is_fast)
    for k in range(len(common)):
        own = steps[start[k] : start[k + 1]]
        fast = own[is_fast[start[k] : start[k + 1]]]
        own = fast if len(fast) >= MIN_LINKS else own
        if len(own) >= MIN_LINKS:
            median = complex(np.median(own.real), np.median(own.imag))
            if np.mean(np.abs(own - median) < tolerance) >= UNISON_SHARE:
                common[k] = median
        spare -= len(fast) * np.isnan(common[k])
        if spare <= 0:
            return np.full_like(common, np.nan)
    return common
