"""One row for each track: when it was there, how far and fast it went, and its weakest link."""

import math

import numpy as np
import pandas as pd

from tracklace.analysis.answers.viewpoint import MAX_ZOOM, log_zoom
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Ints
from tracklace.frames import Camera
from tracklace.geometry.warps import Warp, apply_warp, compose_warps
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
    Earlier points are warped with the camera, so only the object's own motion counts.
    Distances are in square pixels, by `Frames.stretch`.
    """
    is_waypoint, stride = np.ones(len(point), np.bool_), np.zeros(len(point))
    before = latest = reached = 0j  # as x + iy: the last two waypoints, and the furthest point since
    furthest = 0  # the vertex of `reached`
    for vertex in range(len(point)):
        here = complex(point[vertex, 0], point[vertex, 1])
        if not continues[vertex]:
            before = latest = reached = here
            continue
        camera = compose_warps(warp, frame[vertex - 1], frame[vertex])
        before, latest, reached = _warped(before, camera), _warped(latest, camera), _warped(reached, camera)
        heading, noise = latest - before, jitter[vertex] * np.sqrt(stretch[0] * stretch[1])
        is_last = vertex + 1 == len(point) or not continues[vertex + 1]
        is_waypoint[vertex] = is_last or _length(here - latest, stretch) > noise
        if is_waypoint[vertex]:
            if _dot(here - latest, heading, stretch) < 0 and _length(here - reached, stretch) > noise:
                is_waypoint[furthest], latest = True, reached
            stride[vertex] = _length(here - latest, stretch)
            before, latest, reached, furthest = latest, here, here, vertex
        elif _dot(here - reached, heading, stretch) > 0:
            reached, furthest, stride[vertex] = here, vertex, _length(here - latest, stretch)
    return np.flatnonzero(is_waypoint), stride[is_waypoint]


@inlined
def _warped(point: complex, camera: Warp) -> complex:
    x, y, _, _ = apply_warp((point.real, point.imag, 0.0, 0.0), camera)
    return complex(x, y)


@inlined
def _dot(a: complex, b: complex, stretch: Floats) -> float:
    return float(a.real * b.real * stretch[0] ** 2 + a.imag * b.imag * stretch[1] ** 2)


@inlined
def _length(step: complex, stretch: Floats) -> float:
    return math.sqrt(_dot(step, step, stretch))
