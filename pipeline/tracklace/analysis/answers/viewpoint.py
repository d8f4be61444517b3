"""Camera motion compensation: positions in one reference frame, on which the user's shapes are drawn."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Floats
from tracklace.frames import Camera
from tracklace.geometry.warps import warps_to_first

MAX_ZOOM = 1.05  # a growing picture mostly means a travelling camera, and no 2-D warp undoes its parallax
_MAX_SHIFT_DIAGONALS = 0.25  # an affine warp approximates a turning camera worse the further it turns
_LEAST_IN_UNISON = 4  # tracks in one procession; fewer may be friends who walk abreast
_UNISON_SHARE = 0.8  # of the tracks, since somebody may walk beside the belt or among the parked cars
_OWN_TRAVEL_SHARE = 0.1  # of the common travel; people and traffic differ in speed by more


@dataclass(frozen=True)
class Viewpoint:
    """The warps from each frame of a span to its first, the reference frame, or why there are none."""

    span: range  # frame indices
    to_reference: Floats | None  # (len(span), 2, 3); None where the camera never moves
    failure: str | None  # why the camera's motion cannot be compensated, in the user's terms
    remedy: str = ""

    @classmethod
    def of(cls, paths: Trajectories, camera: Camera, span: range) -> Self:
        """Compose the camera's warps over `span`. Frames after the last box do not matter."""
        later = slice(span.start + 1, int(paths.frame.max(initial=span.start)) + 1)
        failures = {"the video cuts to another shot": camera.cut[later]}
        to_reference = None
        if camera.moved[later].any():
            to_reference = warps_to_first(camera.warp[span.start : later.stop])[:, :2]
            left, top, width, height = paths.picture
            centre = np.array([left + width / 2, top + height / 2, 1])
            shift = np.linalg.norm(to_reference[1:] @ centre - centre[:2], axis=1) / np.hypot(width, height)
            zoom = np.abs(log_zoom(to_reference[1:]))
            failures["the camera has zoomed or travelled"] = ~(zoom <= np.log(MAX_ZOOM))
            failures["the camera has turned too far"] = ~(shift <= _MAX_SHIFT_DIAGONALS)
        onsets = [(int(flags.argmax()), cause) for cause, flags in failures.items() if flags.any()]
        if not onsets:
            return cls(span, to_reference, None)
        steady_steps, cause = min(onsets)
        first, last, lost = paths.frames.number[span.start + np.array([0, steady_steps, steady_steps + 1])]
        remedy = f"set report.frame_range to a steady stretch, such as [{first}, {last}]"
        return cls(span, None, f"at frame {lost} {cause}", remedy)

    @classmethod
    def unmeasured(cls, span: range) -> Self:
        """For motion estimated from boxes, which shows the camera's jumps but not its steady drift."""
        failure = "the camera moves, and boxes alone cannot say how far"
        return cls(span, None, failure, "give the video or a gmc.txt with camera.motion set to auto")

    def stabilise(self, paths: Trajectories) -> Trajectories:
        """The trajectories in the pixels of the span's first frame."""
        if self.to_reference is None:
            return paths
        (x, y), frame = paths.point.T, paths.frame - self.span.start
        axes = [a[frame] * x + b[frame] * y + c[frame] for a, b, c in self.to_reference.transpose(1, 2, 0)]
        return replace(paths, point=np.stack(axes, axis=1, dtype=np.float32))


def in_unison(paths: Trajectories) -> bool:
    """Whether the objects travel as one rigid body, which is also how a pan over standing ones looks."""
    sample = paths.frames.sample_index[paths.frame]
    vertices = np.flatnonzero(paths.continues & (np.diff(sample, prepend=0) <= 1))
    frame = paths.frame[vertices]
    vertices = vertices[np.bincount(frame)[frame] > 1]  # the steps that can be compared with others
    step, track = pd.DataFrame(paths.point[vertices] - paths.point[vertices - 1]), paths.track_of(vertices)
    common = step.groupby(paths.frame[vertices]).transform("median")

    def travel(steps: pd.DataFrame) -> Floats:
        places = steps.groupby(track).cumsum().groupby(track)
        distance: Floats = np.linalg.norm(places.max() - places.min(), axis=1)
        return distance

    together, own = travel(common), travel(step - common)
    jitter = pd.Series(paths.jitter[vertices]).groupby(track).mean().to_numpy()
    is_moving = together > 3 * jitter
    is_rigid = is_moving & (own < np.maximum(_OWN_TRAVEL_SHARE * together, jitter))
    # Tracks form one procession for as long as the view holds two of them.
    breaks = np.cumsum(np.bincount(sample[vertices]) == 0)
    procession = pd.Series(breaks[sample[vertices]]).groupby(track).first().to_numpy()
    longest = np.bincount(procession[is_rigid], minlength=1).max()
    return bool(longest >= _LEAST_IN_UNISON and is_rigid.sum() >= _UNISON_SHARE * is_moving.sum())


def log_zoom(warps: Floats) -> Floats:
    """The logarithm of the factor by which each of (n, 2, 3) warps scales lengths."""
    with np.errstate(all="ignore"):  # a long chain of warps may collapse or overflow
        area: Floats = warps[:, 0, 0] * warps[:, 1, 1] - warps[:, 0, 1] * warps[:, 1, 0]
        return np.log(area) / 2
