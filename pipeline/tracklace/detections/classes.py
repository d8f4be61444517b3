"""Class groups: the labels that may name one object, such as a van that flickers between car and truck."""

import numpy as np

from tracklace.arrays import Flags, Ints
from tracklace.detections.overlaps import best_matches, repeats
from tracklace.kernels.compiler import kernel
from tracklace.scene import ScaledScene

VEHICLES = frozenset({"car", "van", "truck", "bus"})  # confused so often that one change is believed
SAME_BOX_OVERLAP = 0.6
MIN_FLIPS = 2  # each way: one object taking another's place changes the label only once
MIN_FLIP_SHARE = 0.02  # of the rarer label's boxes
MIN_DOUBLED_SHARE = 0.1  # likewise; more, since a rider's box now and then coincides with the bicycle's


def class_groups(scene: ScaledScene) -> Ints:
    """(n,) int32 class group of each box; boxes of different groups are never linked.

    Two labels share a group if the video's own boxes keep flipping between them, or keep bearing both.
    An object that has another label for a spell, and then its own again, stays in its group throughout.
    """
    if len(scene.label_names) <= 1:
        return np.zeros(len(scene), np.int32)
    vehicle = np.array([name.lower() in VEHICLES for name in scene.label_names])
    onward, flip = _continuations(scene)
    related = _flickering(scene, flip) | _doubled(scene) | np.outer(vehicle, vehicle)
    np.fill_diagonal(related, True)
    class_group = np.arange(len(related), dtype=np.int32)
    for _ in related:
        class_group, before = np.where(related, class_group, len(class_group)).min(axis=1), class_group
        if (class_group == before).all():
            break
    return _through_spells(class_group[scene.label].astype(np.int32), scene.label, onward, flip)


def _doubled(scene: ScaledScene) -> Flags:
    """(labels, labels) whether one box is often reported under both, as per-class suppression allows."""
    counts = repeats(scene)
    return _often(counts + counts.T, scene, MIN_DOUBLED_SHARE)


def _often(counts: Ints, scene: ScaledScene, share: float) -> Flags:
    boxes = np.bincount(scene.label, minlength=len(counts))
    return np.asarray(counts >= np.maximum(MIN_FLIPS, share * np.minimum.outer(boxes, boxes)))


def _continuations(scene: ScaledScene) -> tuple[Ints, Ints]:
    """Each box's match in the next sample under its own label, and else one under another; or -1."""
    own_ahead, own_behind = best_matches(scene, scene.label, scene.confidence, 0)
    ahead, _ = best_matches(scene, np.zeros(len(scene), np.int32), scene.confidence, 0)
    orphaned = np.maximum(own_ahead.score, own_behind.score[ahead.partner]) < SAME_BOX_OVERLAP / 2
    return (
        np.where(own_ahead.score > SAME_BOX_OVERLAP, own_ahead.partner, -1),
        np.where(orphaned & (ahead.score > SAME_BOX_OVERLAP), ahead.partner, -1),
    )


def _flickering(scene: ScaledScene, flip: Ints) -> Flags:
    """(labels, labels) whether boxes often continue under the other label, each way."""
    changes = np.zeros((len(scene.label_names),) * 2, np.int64)
    np.add.at(changes, (scene.label[flip >= 0], scene.label[flip[flip >= 0]]), 1)
    return _often(np.minimum(changes, changes.T), scene, MIN_FLIP_SHARE)


@kernel
def _through_spells(class_group: Ints, label: Ints, onward: Ints, flip: Ints) -> Ints:
    """Give a run of two or more boxes the group of the box before it, if it flips back to that label."""
    for before in np.flatnonzero(flip >= 0):
        spell = [flip[before]]
        while onward[spell[-1]] >= 0:
            spell.append(onward[spell[-1]])
        if len(spell) > 1 and flip[spell[-1]] >= 0 and label[flip[spell[-1]]] == label[before]:
            for row in spell:
                class_group[row] = class_group[before]
    return class_group
