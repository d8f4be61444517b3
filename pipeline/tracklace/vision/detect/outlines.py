"""Polygons from the masks of instance segmentation."""

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats


def outline(logits: Floats, corners: Floats, size: tuple[int, int]) -> Floats:
    """The `largest_contour` of a coarse mask within its box.

    The (height, width) `logits` span a picture of `size`, in whose pixels the box and the result are.
    """
    (left, top), (right, bottom) = np.rint(corners.reshape(2, 2)).clip(0, size).astype(int).tolist()
    step_x, step_y = logits.shape[1] / size[0], logits.shape[0] / size[1]
    to_mask = np.array([[step_x, 0, (left + 0.5) * step_x - 0.5], [0, step_y, (top + 0.5) * step_y - 0.5]])
    flags, box_size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (max(right - left, 1), max(bottom - top, 1))
    mask = cv2.warpAffine(logits, to_mask, box_size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
    return largest_contour(mask, (left, top))


def largest_contour(mask: Flags, origin: tuple[int, int] = (0, 0)) -> Floats:
    """x1, y1, x2, y2, ... around the largest part of a mask that lies at `origin`; empty if there is none."""
    parts, _ = cv2.findContours(
        np.array(mask, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin
    )
    return np.asarray(max(parts, key=cv2.contourArea, default=()), np.float32).ravel()
