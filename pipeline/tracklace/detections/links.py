"""Links between neighbouring frames that overlap, or steady motion, makes unambiguous."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.detections.classes import class_groups
from tracklace.detections.overlaps import best_matches
from tracklace.paths import predecessors, successors
from tracklace.scene import ScaledScene

MIN_OVERLAP = 0.57
MIN_LEAD = 0.34  # over any rival at either end


def unambiguous_links(scene: ScaledScene, class_group: Ints, min_iou: float, min_lead: float) -> Ints:
    """(n,) int32 row of each box's match in the next sampled frame, or -1.

    A match has an IoU above `min_iou`, which exceeds that of every rival at either end by `min_lead`.
    """
    ahead, behind = best_matches(scene, class_group, np.zeros(len(scene), np.float32), 0)
    rival = np.maximum(ahead.runner_up, behind.runner_up[ahead.partner])
    return np.where((ahead.score > min_iou) & (ahead.score - rival > min_lead), ahead.partner, np.int32(-1))


def safe_links(scene: ScaledScene, class_group: Ints | None = None) -> Ints:
    """The links that are right so often that no network needs to score them: by overlap, or in steady runs.

    Fast objects in single file overlap many rivals. Without the runs, they would have no velocity to go by.
    """
    class_group = class_groups(scene) if class_group is None else class_group
    successor = unambiguous_links(scene, class_group, MIN_OVERLAP, MIN_LEAD)
    if (scene.steady_run < 0).all():
        return successor
    steady = successors(scene.steady_run)
    is_free = (predecessors(successor)[steady] < 0) & (successor < 0)
    return np.where(is_free & (scene.frame[steady] == scene.next_sampled[scene.frame]), steady, successor)
