"""Which labels may name one object, such as a van that flickers between car and truck."""

import numpy as np

from tracklace.arrays import Flags, Ints
from tracklace.detections.overlaps import partners
from tracklace.scene import Scene

VEHICLES = frozenset({"car", "van", "truck", "bus"})  # confused so often that one change is believed
SAME_BOX_OVERLAP = 0.6
MIN_FLIPS = 2  # each way: one object taking another's place changes the label only once
MIN_FLIP_SHARE = 0.02  # of the rarer label's boxes


def families(scene: Scene) -> Ints:
    """(n,) int32 family of each box; boxes of different families are never linked.

    Two labels are of one family if the video's own boxes keep flipping between them.
    """
    if len(scene.label_names) <= 1:
        return np.zeros(len(scene), np.int32)
    vehicle = np.array([name.lower() in VEHICLES for name in scene.label_names])
    related = _flickering(scene) | np.outer(vehicle, vehicle) | np.eye(len(vehicle), dtype=bool)
    family = np.arange(len(related), dtype=np.int32)
    for _ in related:
        family, before = np.where(related, family, len(family)).min(axis=1), family
        if (family == before).all():
            break
    return family[scene.label].astype(np.int32)


def _flickering(scene: Scene) -> Flags:
    """(labels, labels) whether boxes without a match of their own label often continue under the other."""
    level, count = scene.confidence, len(scene.label_names)
    own_ahead, own_behind = partners(scene, scene.label, level, 0)
    ahead, _ = partners(scene, np.zeros(len(scene), np.int32), level, 0)
    orphaned = np.maximum(own_ahead.overlap, own_behind.overlap[ahead.row]) < SAME_BOX_OVERLAP / 2
    flips = np.flatnonzero(orphaned & (ahead.overlap > SAME_BOX_OVERLAP))
    changes = np.zeros((count, count), np.int64)
    np.add.at(changes, (scene.label[flips], scene.label[ahead.row[flips]]), 1)
    boxes = np.bincount(scene.label, minlength=count)
    needed = np.maximum(MIN_FLIPS, MIN_FLIP_SHARE * np.minimum.outer(boxes, boxes))
    return np.asarray(np.minimum(changes, changes.T) >= needed)
