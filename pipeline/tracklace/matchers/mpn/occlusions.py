"""Where boxes are in doubt because another object is there too, seen or hidden, and the way out of that."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import best_overlap
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import interpolate_box, warp_box
from tracklace.kernels.compiler import kernel
from tracklace.matchers.mpn.chains import Chains
from tracklace.matchers.mpn.detection_features import DetectionFeatures

CLEAR_IOU = 0.15
SEARCH_SECONDS = 1.5


@kernel
def overlap_with_gaps(detections: DetectionFeatures, chains: Chains) -> tuple[Floats, Ints]:
    """(n,) each box's highest IoU with the straight path of a link that skips its frame, and its tail."""
    frame = detections.frame
    overlap, skipping = np.zeros(len(frame), np.float32), np.full(len(frame), -1, np.int32)
    for tail, head in enumerate(chains.successor):
        if head < 0 or detections.sample_index[frame[head]] - detections.sample_index[frame[tail]] < 2:
            continue
        still, after = box_at(detections.boxes, tail), box_at(detections.boxes, head)
        arrival = warp_box(still, detections.warp, frame[tail], frame[head])
        for now in range(frame[tail] + 1, frame[head]):
            still = warp_box(still, detections.warp, now - 1, now)
            box = interpolate_box(still, arrival, after, (now - frame[tail]) / (frame[head] - frame[tail]))
            row, shared = best_overlap(box, detections.nodes, now)
            if row >= 0 and shared > overlap[row]:
                overlap[row], skipping[row] = shared, tail
    return overlap, skipping


@kernel
def clear_rows(detections: DetectionFeatures, rows: Ints, onward: Ints) -> Ints:
    """From each row on, the first box that is in the clear, or else the clearest within `SEARCH_SECONDS`."""
    clear = rows.copy()
    for k, start in enumerate(rows):
        row = onward[start]
        while (
            row >= 0
            and detections.overlap[clear[k]] > CLEAR_IOU
            and abs(detections.time[row] - detections.time[start]) < SEARCH_SECONDS
        ):
            if detections.overlap[row] < 0.8 * detections.overlap[clear[k]]:
                clear[k] = row
            row = onward[row]
    return clear
