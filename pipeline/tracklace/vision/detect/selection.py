"""Which of a network's candidate boxes to keep: the wanted classes, after non-maximum suppression."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Flags, Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.class_names import canonical
from tracklace.geometry.boxes import iou_matrix
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected, corners_of

DUPLICATE_IOU = 0.7  # above which a weaker box of the same class is the same object
RELABELLED_IOU = 0.9  # the same for another class, such as one van reported as both car and truck
UNUSED_CLASS = "N/A"  # the name of a class number that the training set skipped


def wanted_classes(names: Sequence[str], settings: DetectSettings) -> Flags:
    """Which of a detector's class `names` are among `settings.classes`, by any of their spellings."""
    known = [canonical(name) for name in names]
    for name in settings.classes or ():
        if canonical(name) not in known:
            valid = ", ".join(sorted(set(names) - {UNUSED_CLASS}))
            raise InputError(f"the detector has no class {name!r}; choose from {valid}")
    return np.isin(known, [canonical(name) for name in settings.classes or set(names) - {UNUSED_CLASS}])


def select_queries(
    centred: Floats, scores: Floats, names: NDArray[np.str_], min_score: float
) -> tuple[Detected, Ints]:
    """The objects among a DETR's queries, each under its best class, and the index of each one's query.

    `centred` is (queries, 4) centre x, centre y, width and height; `scores` is (queries, classes).
    """
    best = scores.argmax(axis=1)
    found = Detected(corners_of(centred), scores.max(axis=1), names[best])
    queries = np.flatnonzero(found.score > min_score)
    queries = queries[suppress_duplicates(found[queries])]
    return found[queries], queries


def suppress_duplicates(found: Detected, max_iou: float = DUPLICATE_IOU, oriented: bool = False) -> Ints:
    """The indices of the boxes with an area that survive non-maximum suppression, by falling score.

    Boxes are compared within each class, then across classes. `oriented` ones are compared by their polygons.
    """
    boxes, order = found.boxes, np.argsort(-found.score, kind="stable")
    order = order[boxes[order, 2:].min(axis=1) > 0]
    for classes, limit in ((found.label, max_iou), (np.zeros(len(found)), RELABELLED_IOU)):
        kept = []
        while len(order):
            best, order = order[0], order[1:]
            iou = iou_matrix(boxes[best : best + 1], boxes[order])[0] * (classes[order] == classes[best])
            if oriented:
                polygons = found.extras["polygon"]
                iou[iou > 0] = [_polygon_iou(polygons[best], polygons[other]) for other in order[iou > 0]]
            kept.append(best)
            order = order[iou <= limit]
        order = np.array(kept, np.int64)
    return order


def _polygon_iou(*convex: Floats) -> float:
    first, second = (polygon.reshape(-1, 2) for polygon in convex)
    shared, _ = cv2.intersectConvexConvex(first, second)
    return float(shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1e-9))
