"""Camera motion between frames, by Lucas-Kanade flow of background corners and RANSAC. Lengths are pixels."""

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.camera.steps import STILL
from tracklace.vision.edges import strongest_in_cells

Motion = tuple[complex, complex]  # one of `camera.steps.Steps`

CELL = 24  # one corner per cell, so that a richly textured object cannot outvote a plain background
MIN_CORNER_STRENGTH = 1e-4  # above the noise of compression
MASK_MARGIN = 6  # half the flow window, which must not reach an object
MIN_POINTS = 8
MIN_EXTENT = 0.12  # the points' standard deviation over the image's diagonal; less is one unboxed object
MIN_TRACKED_SHARE = 0.3  # a logo or scoreboard that survives a cut holds fewer of the corners
FORWARD_BACKWARD_ERROR = 0.7
INLIER_ERROR = 1.0
STILL_SHIFT, STILL_SHARE = 0.3, 0.35  # the camera is still if this share of the points moved less
REFERENCE_SECONDS, REFERENCE_SHARE = 1.0, 0.8  # a reference is renewed at this age, or share of corners left
MIN_CHANGE = 4  # grey levels of a blurred image, from which something has moved there
MAX_OBJECTS_SHARE = 2 / 3  # of the picture; if more of it changes, that is the camera or the light
QUICK_STRIDE, QUICK_SHARE = 3, 0.6  # if so many of every third corner are still, no more need be asked

_FLOW = {
    "winSize": (13, 13),
    "maxLevel": 3,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
}


class BackgroundTracker:
    """Registers each frame to a reference frame, which is kept while the camera is still.

    A fixed camera thus gives exactly no motion, and a slow pan adds up until it can be told from noise.
    What moves before a still camera is masked as the boxes are, so it cannot come to outvote the background.
    """

    def __init__(self) -> None:
        self._reference = np.zeros((1, 1), np.uint8)
        self._corners: Floats = np.zeros((0, 2), np.float32)
        self._since = -np.inf
        self._is_still = True  # when last there were corners to tell by

    def update(self, image: Image, boxes: Floats, seconds: float) -> Motion | None:
        """The motion since the previous grey image, or None if the background was not found again."""
        motion, tracked_share = self._compare(image)
        if motion or (len(self._corners) >= MIN_POINTS and tracked_share < MIN_TRACKED_SHARE):
            self._is_still = motion == STILL
        if motion != STILL or tracked_share < REFERENCE_SHARE or seconds - self._since >= REFERENCE_SECONDS:
            is_comparable = self._is_still and self._reference.shape == image.shape
            moving = _moving_objects(self._reference, image) if is_comparable else None
            self._reference, self._corners, self._since = image, _corners(image, boxes, moving), seconds
        return motion

    def _compare(self, image: Image) -> tuple[Motion | None, float]:
        if len(self._corners) < MIN_POINTS:
            return None, 0
        if _is_plainly_still(self._reference, image, self._corners):
            return STILL, 1
        before, after = _flow(self._reference, image, self._corners, np.zeros(2))
        if len(before) < len(self._corners) / 2:  # perhaps a jump too far for flow, or a change of exposure
            jump, _ = cv2.phaseCorrelate(self._reference.astype(np.float32), image.astype(np.float32))
            relit = _match_exposure(self._reference, image)
            again = _flow(self._reference, relit, self._corners, np.array(jump))
            before, after = again if len(again[0]) > len(before) else (before, after)
        share = len(before) / len(self._corners)
        if len(before) < MIN_POINTS or share < MIN_TRACKED_SHARE:
            return None, share
        return _fit_similarity(before, after, float(np.hypot(*image.shape))), share


def _moving_objects(before: Image, after: Image) -> Flags | None:
    """(height, width) what differs between two images from a still camera; None if most of them does."""
    change = cv2.absdiff(cv2.blur(before, (5, 5)), cv2.blur(after, (5, 5)))
    moving = cv2.dilate(change, np.ones((2 * MASK_MARGIN + 1,) * 2, np.uint8)) > MIN_CHANGE
    return moving if moving.mean() <= MAX_OBJECTS_SHARE else None


def _corners(image: Image, boxes: Floats, moving: Flags | None) -> Floats:
    """(n, 2) the strongest corner outside `boxes` and the `moving` pixels, in each cell that has one."""
    strength = cv2.cornerMinEigenVal(image, 5)
    if moving is not None:
        strength[moving] = 0
    corners = np.hstack([boxes[:, :2] - MASK_MARGIN, boxes[:, :2] + boxes[:, 2:] + MASK_MARGIN])
    for left, top, right, bottom in corners.clip(0, max(image.shape)).astype(int):
        strength[top:bottom, left:right] = 0
    cell = max(2, min(CELL, min(image.shape) // 8))
    y, x = strongest_in_cells(strength, cell, cell, MIN_CORNER_STRENGTH)
    return np.column_stack([x, y]).astype(np.float32)


def _flow(first: Image, second: Image, points: Floats, jump: Floats) -> tuple[Floats, Floats]:
    """The points that pass a forward-backward check, and their matches. `jump` is the initial shift."""

    def track(source: Image, target: Image, start: Floats, guess: Floats) -> tuple[Floats, Flags]:
        end, found, _ = cv2.calcOpticalFlowPyrLK(
            source, target, start, guess.astype(np.float32), flags=cv2.OPTFLOW_USE_INITIAL_FLOW, **_FLOW
        )
        return end, found.ravel() > 0

    there, found = track(first, second, points, points + jump)
    back, found_back = track(second, first, there, there - jump)
    kept = found & found_back & (np.linalg.norm(back - points, axis=1) < FORWARD_BACKWARD_ERROR)
    return points[kept], there[kept]


def _match_exposure(reference: Image, image: Image) -> Image:
    gain = reference.std() / max(image.std(), 1)
    return np.asarray((reference.mean() + gain * (image - image.mean())).clip(0, 255), np.uint8)


def _is_plainly_still(first: Image, second: Image, corners: Floats) -> bool:
    """A cheap test for a fixed camera: a few corners, one way, and no pyramid."""
    if len(few := corners[::QUICK_STRIDE].copy()) < 2 * MIN_POINTS:
        return False
    there, found, _ = cv2.calcOpticalFlowPyrLK(first, second, few, None, **_FLOW | {"maxLevel": 0})
    return bool(np.mean(_is_still(few, there) & (found.ravel() > 0)) >= QUICK_SHARE)


def _is_still(before: Floats, after: Floats) -> Flags:
    return np.asarray(np.linalg.norm(after - before, axis=1) < STILL_SHIFT)


def _fit_similarity(before: Floats, after: Floats, diagonal: float) -> Motion:
    if np.mean(_is_still(before, after)) >= STILL_SHARE:
        return STILL
    warp, inlier = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=INLIER_ERROR)
    kept = before[inlier.ravel() > 0]
    if warp is None or len(kept) < MIN_POINTS or np.linalg.norm(kept.std(axis=0)) < MIN_EXTENT * diagonal:
        return STILL
    return complex(warp[0, 0], warp[1, 0]), complex(warp[0, 2], warp[1, 2])
