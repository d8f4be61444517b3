"""Boxes that lie where another track passes unseen."""

import numpy as np

from tracklace.arrays import Flags, Ints
from tracklace.geometry.box_index import best_overlap
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import interpolate_box, warp_box
from tracklace.kernels.compiler import kernel
from tracklace.matchers.mpn.chains import Chains
from tracklace.matchers.mpn.detection_features import DetectionFeatures

ON_PATH_IOU = 0.15


@kernel
def stepped_over(detections: DetectionFeatures, chains: Chains, class_group: Ints) -> Flags:
    """(n,) the boxes on the straight path of a link that skips their frame, in their own class group."""
    frame = detections.frame
    is_on_path = np.zeros(len(frame), np.bool_)
    for tail, head in enumerate(chains.successor):
        if head < 0 or detections.sample_index[frame[head]] - detections.sample_index[frame[tail]] < 2:
            continue
        still, after = box_at(detections.boxes, tail), box_at(detections.boxes, head)
        arrival = warp_box(still, detections.warp, frame[tail], frame[head])
        for now in range(frame[tail] + 1, frame[head]):
            still = warp_box(still, detections.warp, now - 1, now)
            box = interpolate_box(still, arrival, after, (now - frame[tail]) / (frame[head] - frame[tail]))
            row, overlap = best_overlap(box, detections.nodes, now)
            if overlap > ON_PATH_IOU and class_group[row] == class_group[tail]:
                is_on_path[row] = True
    return is_on_path
