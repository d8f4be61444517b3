"""Track-fed proposals: where each track expects its object, in the frames in which it has no detection."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames
from tracklace.geometry.boxes import centres
from tracklace.geometry.warps import warps_to_first
from tracklace.scene import Scene, boxes_of
from tracklace.vision.detect.sampling import steady_samples

LOOKS_PER_SECOND = 10
MAX_LOOKS = 10  # from one detection; beyond that, its picture says little about the object's
VELOCITY_SECONDS = 0.5  # of a track's end, through which a line is fitted
BORDER_SHARE = 0.05  # of its size; a box this near the picture's border is coming or going


class Proposal(NamedTuple):
    """A track's expected boxes, frame by frame away from one of its detections, forward or backward."""

    anchor: int  # that detection's position in the tracks table
    frame: Ints  # (n,) frame indices, from the anchor's own
    boxes: Floats  # (n, 4)
    looks: Ints  # the places in `frame` at which to look, ascending


def propose(scene: Scene, tracks: pd.DataFrame, chunk: range) -> Iterator[Proposal]:
    """From each detection in the frames `chunk` that borders on a gap, or begins or ends a track.

    A gap is searched from both sides, each up to its middle. Nothing is proposed across a cut.
    """
    frames, shot, sampled = scene.frames, scene.camera.shot, np.flatnonzero(scene.frames.sampled)
    watched = sampled[steady_samples(frames.time[sampled], LOOKS_PER_SECOND)]
    frame, boxes = frames.index(tracks["frame"]), boxes_of(tracks)
    is_detected = tracks["detection_id"].notna().to_numpy()
    for rows in map(np.asarray, tracks.groupby([tracks["track_id"], pd.Index(shot[frame])]).indices.values()):
        for step in (1, -1):
            detected = rows[is_detected[rows]][::step]
            reach = np.append(np.abs(np.diff(frame[detected])) // 2, len(frames))
            is_open = np.append(np.abs(np.diff(frames.sample_index[frame[detected]])) > 1, True)
            for anchor, most in zip(detected[is_open].tolist(), reach[is_open], strict=True):
                if (start := int(frame[anchor])) not in chunk or not is_inside(boxes[anchor], frames):
                    continue
                earlier, later = np.searchsorted(watched, [start, start + 1])
                ahead = (watched[later:] if step > 0 else watched[:earlier][::-1])[:MAX_LOOKS]
                looks = np.abs(ahead - start)[shot[ahead] == shot[start]]
                if len(looks := looks[looks <= most]):
                    span = start + step * np.arange(looks[-1] + 1)
                    yield Proposal(anchor, span, _expected(scene, frame[rows], boxes[rows], span), looks)


def is_inside(box: Floats, frames: Frames) -> bool:
    """Whether the box covers a pixel or more, and is clear of the picture's border."""
    assert frames.size is not None
    clearance = np.minimum(box[:2], frames.size - box[:2] - box[2:])
    return bool(((clearance >= BORDER_SHARE * box[2:]) & (box[2:] >= 1)).all())


def _expected(scene: Scene, frame: Ints, boxes: Floats, span: Ints) -> Floats:
    """A track's boxes in the frames `span`: interpolated, or else at its last velocity over the ground."""
    time, when = (scene.frames.time[each] - scene.frames.time[span[0]] for each in (frame, span))
    expected = np.column_stack([np.interp(when, time, side) for side in boxes.T])
    if (beyond := (span < frame[0]) | (span > frame[-1])).any():
        near = np.abs(time) <= max(VELOCITY_SECONDS, 1.5 * abs(when[1]))
        first, last = np.sort(np.r_[span, frame[near]])[[0, -1]]
        back = warps_to_first(scene.camera.warp[first : last + 1])
        back = np.linalg.inv(back[span[0] - first]) @ back  # to the anchor's frame
        points = np.c_[centres(boxes[near]), np.ones(near.sum())]
        steady = np.einsum("nij,nj->ni", back[frame[near] - first], points)
        velocity = np.polyfit(time[near], steady, 1)[0] if len(steady) > 1 else np.zeros(3)
        onward = np.linalg.inv(back[span[beyond] - first])
        ahead = np.append(centres(expected[:1]), 1) + when[beyond, None] * velocity
        size = expected[0, 2:] * np.sqrt(np.linalg.det(onward))[:, None]
        expected[beyond] = np.c_[np.einsum("nij,nj->ni", onward[:, :2], ahead) - size / 2, size]
    return expected
