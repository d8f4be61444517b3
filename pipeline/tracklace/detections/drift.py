"""Drift: the motion that fast objects have in common, as on a belt or in a stream.

Matching takes it out as it does the camera's, without asking which of the two it is. Objects can then move
further in a frame than half their spacing. Bystanders, which do not go along, are matched with it left in.
"""

from dataclasses import replace
from typing import Any, NamedTuple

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
UNISON_SHARE = (
    0.65  # of a frame's fast links, and of all; those nearer another's place than their own dissent
)
GAIN = 0.02  # the further share of boxes that taking the drift out must chain


class Drift(NamedTuple):
    """A scene as seen by one who goes along."""

    camera: Camera  # the scene's own, plus the drift
    neighbours: Neighbours
    rides: Flags  # (n,) whether each box goes along


def find_drift(scene: Scene, boxes: Floats, plain: Neighbours, short_step: float) -> Drift | None:
    """None unless most steps over `short_step` box sizes are in unison. Points need sizes in `boxes`."""
    sampled, linked = np.flatnonzero(scene.frames.sampled), plain.successor >= 0
    short = short_step * np.sqrt(boxes[:, 2] * boxes[:, 3])
    steps = plain.step[linked, 0] + 1j * plain.step[linked, 1]
    if not (is_fast := np.abs(steps) > short[linked]).any():
        return None
    tolerance, start = (
        TOLERANCE * np.abs(steps[is_fast]).mean(),
        np.searchsorted(scene.frame[linked], sampled),
    )
    drift, explained = _common_steps(steps, is_fast, start, tolerance)
    if explained <= UNISON_SHARE * np.count_nonzero(is_fast):
        return None
    known = np.flatnonzero(np.isfinite(drift))
    drift = np.interp(np.arange(len(drift)), known, drift[known])
    warp, shifts = scene.camera.warp.copy(), np.column_stack([np.ones(len(drift)), drift]).astype(complex)
    warp[:, :, 2] += warps_from_steps(len(warp), sampled, shifts)[:, :, 2]
    camera = Camera(warp, scene.camera.cut)
    steadied, calm = (
        nearest_neighbours(replace(scene, camera=camera), short_step),
        np.maximum(short, tolerance),
    )
    rides = _riders(boxes, _calm_runs(steadied, calm) - _calm_runs(plain, calm))
    if np.count_nonzero(steadied.successor[rides] >= 0) - np.count_nonzero(linked[rides]) <= GAIN * len(
        scene
    ):
        return None
    return Drift(camera, steadied, rides)


def _riders(boxes: Floats, lead: Ints) -> Flags:
    """Which boxes go along, given how much longer each is calm if it does. Close cases go by their place."""
    x, y = (boxes[:, :2] // boxes[:, 2:].mean()).T
    place = np.unique(x + 1j * y, return_inverse=True)[1]
    return np.where(np.abs(lead) > MIN_LINKS, lead, np.bincount(place, np.sign(lead))[place]) > 0


def _calm_runs(neighbours: Neighbours, longest: Floats) -> Ints:
    """(n,) how many boxes are chained with each by steps of at most `longest`."""
    onward = np.where(np.hypot(*neighbours.step.T) <= longest, neighbours.successor, np.int32(-1))
    run = identities(np.ones(len(onward), bool), onward)
    return np.bincount(run)[run]


@kernel
def _common_steps(
    steps: NDArray[Any], is_fast: Flags, start: Ints, tolerance: float
) -> tuple[NDArray[np.complex128], int]:
    """For each run of complex `steps` from one `start` to the next, their median if most share it, or NaN.

    Where enough are fast, only those count. Also returns how many fast steps lie in the runs with a median.
    """
    common, explained = np.full(len(start) - 1, np.nan + 0j), 0
    for k in range(len(common)):
        own = steps[start[k] : start[k + 1]]
        fast = own[is_fast[start[k] : start[k + 1]]]
        own = fast if len(fast) >= MIN_LINKS else own
        if len(own) >= MIN_LINKS:
            median = complex(np.median(own.real), np.median(own.imag))
            if np.mean(np.abs(own - median) < tolerance) >= UNISON_SHARE:
                common[k], explained = median, explained + len(fast)
    return common, explained
