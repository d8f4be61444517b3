"""Where boxes are in doubt because another object is there too, seen or hidden, and the way out of that."""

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
def overlap_with_hidden(detections: DetectionFeatures, chains: Chains) -> Floats:
    """(n,) each box's highest IoU with another, or with the straight path of a chain that skips its frame."""
    overlap, frame = detections.overlap.copy(), detections.frame
    for tail, head in enumerate(chains.successor):
        if head < 0 or detections.sample_index[frame[head]] - detections.sample_index[frame[tail]] < 2:
            continue
        still, after = box_at(detections.boxes, tail), box_at(detections.boxes, head)
        arrival = warp_box(still, detections.warp, frame[tail], frame[head])
        for now in range(frame[tail] + 1, frame[head]):
            still = warp_box(still, detections.warp, now - 1, now)
            box = interpolate_box(still, arrival, after, (now - frame[tail]) / (frame[head] - frame[tail]))
            row, shared = best_overlap(box, detections.nodes, now)
            if row >= 0:
                overlap[row] = max(overlap[row], shared)
    return overlap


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
