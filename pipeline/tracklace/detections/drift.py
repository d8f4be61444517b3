"""Drift: the motion that fast objects have in common, as on a belt or in a stream.

Matching takes it out as it does the camera's, without asking which of the two it is. Objects can then move
further in a frame than half their spacing.
"""

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Ints
from tracklace.camera.steps import warps_from_steps
from tracklace.detections.neighbours import Neighbours
from tracklace.frames import Camera
from tracklace.kernels.compiler import kernel
from tracklace.scene import Scene

MIN_LINKS = 4  # in a frame, for their median to be more than one object's step
TOLERANCE = 0.15  # of the common step, within which an object goes along with it
UNISON_SHARE = 0.6  # of the moving objects; those that are nearer another's place than their own dissent


def drifting_camera(scene: Scene, neighbours: Neighbours) -> Camera | None:
    """The scene's camera plus the drift, or None unless most objects go along with it."""
    sampled = np.flatnonzero(scene.frames.sampled)
    drift, along, moving = _median_steps(neighbours, scene.frame_start, sampled[:-1])
    known = np.flatnonzero(np.isfinite(drift))
    if along <= UNISON_SHARE * moving or not len(known):
        return None
    steps = np.column_stack([np.ones(len(drift)), np.interp(np.arange(len(drift)), known, drift[known])])
    warp = scene.camera.warp.copy()
    warp[:, :, 2] += warps_from_steps(len(warp), sampled, steps.astype(complex))[:, :, 2]
    return Camera(warp, scene.camera.cut)


@kernel
def _median_steps(
    neighbours: Neighbours, frame_start: Ints, frames: Ints
) -> tuple[NDArray[np.complex128], float, float]:
    """Each frame's median step as a complex number, or NaN; the pixels moved along with it, and in all."""
    drift, along, moving = np.full(len(frames), np.nan + 0j), 0.0, 0.0
    for k, frame in enumerate(frames):
        rows = slice(frame_start[frame], frame_start[frame + 1])
        linked = neighbours.step[rows][neighbours.successor[rows] >= 0]
        steps = linked[:, 0] + 1j * linked[:, 1]
        moving += np.abs(steps).sum()
        if len(steps) >= MIN_LINKS:
            drift[k] = complex(np.median(steps.real), np.median(steps.imag))
            along += np.abs(drift[k]) * np.count_nonzero(
                np.abs(steps - drift[k]) < TOLERANCE * np.abs(drift[k])
            )
    return drift, along, moving
