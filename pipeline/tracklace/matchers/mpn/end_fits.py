"""Position and velocity at each end of a tracklet, from weighted line fits over three time windows."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.detections.neighbours import LEAP
from tracklace.geometry.boxes import box_at
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Records, features
from tracklace.matchers.mpn.chains import Chains, step_along
from tracklace.matchers.mpn.detection_features import DetectionFeatures

WINDOW_SECONDS = (0.15, 0.5, 1.6)
WINDOW_MIN_BOXES = (2, 3, 6)  # so that slow frame rates have something to fit
SHORT, MEDIUM, LONG = range(3)
RIDGE_SECONDS = (0.01, 0.04, 0.12)  # a fit over less time than this has its velocity shrunk

# Coordinates are centre x, y and log width, height. `offset` leads from the end's box to the fitted line.
END = features(
    "real", "confidence", "overlap", "seconds", "scatter", offset=(3, 4), velocity=(3, 4), mean_size=2
)


@kernel
def describe_ends(detections: DetectionFeatures, chains: Chains, rows: Ints, backward: bool) -> Records:
    """An `END` for each row, looking back along its chain, or forward."""
    ends = np.empty(len(rows), END)
    for k in range(len(rows)):
        end, row, boxes = ends[k], rows[k], 0
        t = x = y = w = h = 0.0
        s = st = stt = sx = sy = sw = sh = stx = sty = stw = sth = sxx = real = confidence = overlap = 0.0
        for window in range(3):
            while row >= 0 and (abs(t) <= WINDOW_SECONDS[window] or boxes < WINDOW_MIN_BOXES[window]):
                weight = detections.real[row] * (1.1 - detections.overlap[row])
                s, st, stt = s + weight, st + weight * t, stt + weight * t * t
                sx, sy, sw, sh = sx + weight * x, sy + weight * y, sw + weight * w, sh + weight * h
                weight_t = weight * t
                stx, sty = stx + weight_t * x, sty + weight_t * y
                stw, sth, sxx = stw + weight_t * w, sth + weight_t * h, sxx + weight * x * x
                real, confidence = real + detections.real[row], confidence + detections.confidence[row]
                overlap, boxes, end.seconds = overlap + detections.overlap[row], boxes + 1, abs(t)
                row, x, y, w, h = step_along(chains, row, backward, (x, y, w, h))
                t = detections.time[row] - detections.time[rows[k]]
                # A dash says nothing of the rest beside it, in whose small units it would be measured.
                if detections.scale[row] > LEAP * detections.scale[rows[k]]:
                    row = -1
            mean_t = st / s
            spread = stt - st * mean_t + s * RIDGE_SECONDS[window] ** 2
            for axis, (total, moment) in enumerate(((sx, stx), (sy, sty), (sw, stw), (sh, sth))):
                velocity = (moment - total * mean_t) / spread
                end.velocity[window, axis], end.offset[window, axis] = velocity, total / s - velocity * mean_t
            if window == MEDIUM:
                end.real, end.confidence, end.overlap = real / boxes, confidence / boxes, overlap / boxes
        end.mean_size[0], end.mean_size[1] = sw / s, sh / s
        unexplained = sxx - sx * sx / s - end.velocity[LONG, 0] ** 2 * spread
        end.scatter = (
            np.sqrt(max(unexplained, 0) / s) / detections.boxes[rows[k], 2] / detections.scale[rows[k]]
        )
    return ends


@inlined
def border_distance(
    detections: DetectionFeatures, row: int, velocity_x: float, velocity_y: float
) -> tuple[float, float]:
    """How far a box is from the nearest side of the image, and how fast it nears it, in scaled box sizes."""
    (left, top, width, height), image = box_at(detections.boxes, row), detections.image
    unit_x, unit_y = width * detections.scale[row], height * detections.scale[row]
    nearest, nearing = 2.0, 0.0
    for distance, speed in (
        ((left - image[0]) / unit_x, -velocity_x / unit_x),
        ((image[2] - left - width) / unit_x, velocity_x / unit_x),
        ((top - image[1]) / unit_y, -velocity_y / unit_y),
        ((image[3] - top - height) / unit_y, velocity_y / unit_y),
    ):
        if distance < nearest:
            nearest, nearing = distance, speed
    return max(nearest, -1.0), nearing  # further out, the stated size is wrong
