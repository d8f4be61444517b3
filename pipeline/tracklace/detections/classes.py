"""Class groups: the labels that may name one object, such as a van that flickers between car and truck."""

import numpy as np

from tracklace.arrays import Flags, Ints
from tracklace.detections.overlaps import best_matches, repeats
from tracklace.scene import ScaledScene

VEHICLES = frozenset({"car", "van", "truck", "bus"})  # confused so often that one change is believed
SAME_BOX_OVERLAP = 0.6
MIN_FLIPS = 2  # each way: one object taking another's place changes the label only once
MIN_FLIP_SHARE = 0.02  # of the rarer label's boxes
MIN_DOUBLED_SHARE = 0.1  # likewise; more, since a rider's box now and then coincides with the bicycle's


def class_groups(scene: ScaledScene) -> Ints:
    """(n,) int32 class group of each box; boxes of different groups are never linked.

    Two labels share a group if the video's own boxes keep flipping between them, or keep bearing both.
    """
    if len(scene.label_names) <= 1:
        return np.zeros(len(scene), np.int32)
    vehicle = np.array([name.lower() in VEHICLES for name in scene.label_names])
    related = (
        _flickering(scene) | _doubled(scene) | np.outer(vehicle, vehicle) | np.eye(len(vehicle), dtype=bool)
    )
    class_group = np.arange(len(related), dtype=np.int32)
    for _ in related:
        class_group, before = np.where(related, class_group, len(class_group)).min(axis=1), class_group
        if (class_group == before).all():
            break
    return class_group[scene.label].astype(np.int32)


def _doubled(scene: ScaledScene) -> Flags:
    """(labels, labels) whether one box is often reported under both, as per-class suppression allows."""
    counts = repeats(scene)
    return _often(counts + counts.T, scene, MIN_DOUBLED_SHARE)


def _often(counts: Ints, scene: ScaledScene, share: float) -> Flags:
    boxes = np.bincount(scene.label, minlength=len(counts))
    return np.asarray(counts >= np.maximum(MIN_FLIPS, share * np.minimum.outer(boxes, boxes)))


def _flickering(scene: ScaledScene) -> Flags:
    """(labels, labels) whether boxes without a match of their own label often continue under the other."""
    level, count = scene.confidence, len(scene.label_names)
    own_ahead, own_behind = best_matches(scene, scene.label, level, 0)
    ahead, _ = best_matches(scene, np.zeros(len(scene), np.int32), level, 0)
    orphaned = np.maximum(own_ahead.score, own_behind.score[ahead.partner]) < SAME_BOX_OVERLAP / 2
    flips = np.flatnonzero(orphaned & (ahead.score > SAME_BOX_OVERLAP))
    changes = np.zeros((count, count), np.int64)
    np.add.at(changes, (scene.label[flips], scene.label[ahead.partner[flips]]), 1)
    return _often(np.minimum(changes, changes.T), scene, MIN_FLIP_SHARE)
