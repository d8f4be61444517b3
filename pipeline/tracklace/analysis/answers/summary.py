"""One row for each track: when it was there, how far and fast it went, and its weakest link."""

import numpy as np
import pandas as pd

from tracklace.analysis.answers.viewpoint import MAX_ZOOM, log_zoom
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Ints
from tracklace.frames import Camera
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import inlined, kernel


def summarise(
    paths: Trajectories, camera: Camera, metres: Floats | None, camera_from_boxes: bool
) -> pd.DataFrame:
    """`tables.SUMMARY` without `sequence`. `paths` is in each frame's own pixels; `metres` is (n, 2)."""
    jitter = np.where(paths.taken < paths.time, np.inf, paths.jitter)  # a held frame shows no new place
    waypoints, stride_pixels = _waypoints(
        paths.point, jitter, paths.frame, paths.continues, camera.warp, paths.frames.stretch
    )
    first_waypoint = np.searchsorted(waypoints, paths.first)

    def total_over_strides(at_waypoints: Floats) -> Floats:
        strides = np.where(paths.continues[waypoints], at_waypoints, 0)
        return np.add.reduceat(strides, first_waypoint)

    followed_seconds = total_over_strides(np.diff(paths.taken[waypoints], prepend=0))
    followed_seconds[followed_seconds == 0] = np.nan
    camera_state = _camera_state(paths, camera)
    if camera_from_boxes:
        camera_state[:] = "refused" if camera.moved.any() else "assumed_fixed"
    path_pixels = np.where(camera_state == "refused", np.nan, total_over_strides(stride_pixels))
    path_metres = np.full(len(path_pixels), np.nan)
    if metres is not None:
        steps = np.diff(metres[waypoints], axis=0, prepend=np.zeros((1, 2)))
        path_metres = total_over_strides(np.linalg.norm(steps, axis=1))

    weakest_link = np.fmin.reduceat(paths.link_probability, paths.first)
    weakest = np.flatnonzero(paths.link_probability == weakest_link.repeat(np.diff(paths.start)))
    weakest = np.append(weakest, 0)[np.searchsorted(weakest, paths.first)]  # any, for a track without links
    begins = paths.identify(paths.first).rename(columns={"frame": "first_frame", "time": "start_time"})
    return begins.assign(
        last_frame=paths.identify(paths.last)["frame"],
        duration_seconds=paths.time[paths.last] - paths.time[paths.first],
        detections=np.add.reduceat(paths.detected, paths.first, dtype=np.int64),
        camera=camera_state,
        path_pixels=path_pixels,
        pixels_per_second=path_pixels / followed_seconds,
        path_metres=path_metres,
        metres_per_second=path_metres / followed_seconds,
        weakest_link=weakest_link,
        weakest_link_frame=paths.identify(weakest)["frame"].astype("Int64").mask(np.isnan(weakest_link)),
    )


def _camera_state(paths: Trajectories, camera: Camera) -> "pd.Categorical[str]":
    """Whether the camera's motion during each track was absent, could be taken out, or could not."""
    moves_so_far: Ints = np.cumsum(camera.moved)
    state = np.sign(moves_so_far[paths.frame[paths.last]] - moves_so_far[paths.frame[paths.first]])
    if state.any():
        zoom = np.cumsum(log_zoom(camera.warp))[paths.frame]
        zoom_range = np.maximum.reduceat(zoom, paths.first) - np.minimum.reduceat(zoom, paths.first)
        state[~(zoom_range <= 2 * np.log(MAX_ZOOM))] = 2
    return pd.Categorical.from_codes(state, pd.Index(["fixed", "compensated", "refused", "assumed_fixed"]))


@kernel
def _waypoints(
    point: Floats, jitter: Floats, frame: Ints, continues: Flags, warp: Floats, stretch: Floats
) -> tuple[Ints, Floats]:
    """Thin each track to waypoints further apart than jitter: their indices, and the distance to each.

    Where the object turns back, the furthest that it got is a waypoint too, or each turn would be cut short.
    The previous waypoint is warped with the camera, so only the object's own motion counts.
    Distances are in square pixels, by `Frames.stretch`.
    """
    is_waypoint, stride = np.ones(len(point), np.bool_), np.zeros(len(point), np.float32)
    x = y = 0.0
    last_step = to_furthest = 0j  # to the previous waypoint and from it, as x + iy
    furthest = 0
    mean_stretch = np.sqrt(stretch[0] * stretch[1])
    for vertex in range(len(point)):
        step = 0j
        if continues[vertex]:
            x, y, _, _ = warp_box((x, y, 0.0, 0.0), warp, frame[vertex - 1], frame[vertex])
            step = complex((point[vertex, 0] - x) * stretch[0], (point[vertex, 1] - y) * stretch[1])
            is_last = vertex + 1 == len(point) or not continues[vertex + 1]
            is_waypoint[vertex] = is_last or _dot(step, step) > (mean_stretch * jitter[vertex]) ** 2
        if is_waypoint[vertex]:
            if _dot(step, last_step) < 0:
                is_waypoint[furthest], step = True, step - to_furthest
            x, y = point[vertex, 0], point[vertex, 1]
            last_step, furthest, to_furthest = step, vertex, 0j
        elif _dot(step - to_furthest, last_step) > 0:
            furthest, to_furthest = vertex, step
        stride[vertex] = np.sqrt(_dot(step, step))
    return np.flatnonzero(is_waypoint), stride[is_waypoint].astype(np.float64)


@inlined
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag
