"""Drift: the motion that fast objects have in common, as on a belt or in a stream.

Matching takes it out as it does the camera's, without asking which of the two it is. Objects can then move
further in a frame than half their spacing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Ints
from tracklace.camera.steps import warps_from_steps
from tracklace.detections.neighbours import Neighbours
from tracklace.frames import Camera
from tracklace.kernels.compiler import kernel
from tracklace.scene import Scene

MIN_LINKS = 4  # in a frame, for their median to be more than one object's step
TOLERANCE = 0.15  # of the usual step, within which an object goes along with the others
UNISON_SHARE = 0.65  # of a frame's links, and of frames; those nearer another's place than their own dissent


def drifting_camera(scene: Scene, neighbours: Neighbours) -> Camera | None:
    """The scene's camera plus the drift, or None unless most objects go along with it most of the time."""
    sampled, linked = np.flatnonzero(scene.frames.sampled), neighbours.successor >= 0
    steps = neighbours.step[linked, 0] + 1j * neighbours.step[linked, 1]
    start = np.searchsorted(scene.frame[linked], sampled)
    drift = _common_steps(steps, start, TOLERANCE * np.abs(steps).mean())
    known = np.flatnonzero(np.isfinite(drift))
    if np.diff(start)[known].sum() <= UNISON_SHARE * len(steps):
        return None
    drift = np.interp(np.arange(len(drift)), known, drift[known])
    warp, shifts = scene.camera.warp.copy(), np.column_stack([np.ones(len(drift)), drift]).astype(complex)
    warp[:, :, 2] += warps_from_steps(len(warp), sampled, shifts)[:, :, 2]
    return Camera(warp, scene.camera.cut)


@kernel
def _common_steps(steps: NDArray[Any], start: Ints, tolerance: float) -> NDArray[np.complex128]:
    """For each run of complex `steps` from one `start` to the next, their median if most share it, or NaN."""
    common = np.full(len(start) - 1, np.nan + 0j)
    for k in range(len(common)):
        own = steps[start[k] : start[k + 1]]
        if len(own) >= MIN_LINKS:
            median = complex(np.median(own.real), np.median(own.imag))
            if np.mean(np.abs(own - median) < tolerance) >= UNISON_SHARE:
                common[k] = median
    return common
