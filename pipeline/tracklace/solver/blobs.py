"""Joint blobs: one box over several objects that touch, as background subtraction gives."""

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.geometry.boxes import box_at, intersection
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import Paths
from tracklace.scene import Scene

COVERED_SHARE = 0.7  # of an object's box, under the blob
SLACK_SAMPLES = 3  # between an object's own box and the blob's


def without_joint_blobs(scene: Scene, paths: Paths) -> Paths:
    """Drop each path that begins on two others as they vanish, and ends on both as they return."""
    identity = paths.identities()
    is_blob = _joint_blobs(scene.boxes, scene.frames.sample_index[scene.frame], paths.successor, identity)
    if not is_blob.any():
        return paths
    return paths.regrouped(np.where(is_blob[identity], np.int32(-1), identity), paths.link_probability)


@kernel
def _joint_blobs(boxes: Floats, sample: Ints, successor: Ints, identity: Ints) -> Flags:
    """For each path, whether it stands in for two or more."""
    first, last, count = np.empty_like(identity), np.empty_like(identity), 0
    for row, path in enumerate(identity):
        if path == count:
            first[path], count = row, count + 1
        if path >= 0:
            last[path] = row
    members, begun = np.zeros(count + 1, np.int32), 0
    for tail, head in enumerate(successor):
        begun += identity[tail] == begun
        if head >= 0 and sample[head] - sample[tail] > 1:
            for path in range(begun, count):
                if sample[first[path]] - sample[tail] > SLACK_SAMPLES:
                    break
                inside = (
                    sample[first[path]] > sample[tail]
                    and 0 < sample[head] - sample[last[path]] <= SLACK_SAMPLES
                )
                members[path] += (
                    inside and _covers(boxes, first[path], tail) and _covers(boxes, last[path], head)
                )
    return members >= 2


@inlined
def _covers(boxes: Floats, blob: int, member: int) -> bool:
    box = box_at(boxes, member)
    return intersection(box_at(boxes, blob), box) > COVERED_SHARE * box[2] * box[3]
