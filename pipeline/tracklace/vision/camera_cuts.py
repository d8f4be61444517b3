"""Hard cuts: the background is lost, and the picture changes at once and for good."""

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image

THUMBNAIL_SIZE = (48, 32)
CONTEXT_SECONDS, CONTEXT_STEPS = 0.3, 3  # a flash is over within the longer of these
MIN_CHANGE = 5.0  # mean grey levels; noise and a few moving objects stay below it
MIN_SUDDENNESS = 2.0  # over the usual change nearby, which is large all through a fast pan
MIN_LASTING_SHARE = 0.6  # of the change, between any frame before and any after


def thumbnail(grey: Image) -> Floats:
    """All that `find_cuts` needs of a frame."""
    return cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()


def find_cuts(thumbnails: Floats, time: Floats, lost: Flags) -> Flags:
    """Which steps from one thumbnail to the next are cuts, given where the background was `lost`."""
    change = np.abs(np.diff(thumbnails, axis=0)).mean(axis=1)
    cuts = lost & (change > MIN_CHANGE)
    for step in np.flatnonzero(cuts):
        early, late = np.searchsorted(time, [time[step] - CONTEXT_SECONDS, time[step + 1] + CONTEXT_SECONDS])
        start, stop = max(min(early, step + 1 - CONTEXT_STEPS), 0), max(late, step + 1 + CONTEXT_STEPS)
        before, after = thumbnails[start : step + 1], thumbnails[step + 1 : stop]
        lasting = np.abs(before[:, None] - after).mean(axis=2).min()
        # Either shot may be the restless one, so the calmer side is the measure.
        sides = [change[max(step - 2, 0) : step], change[step + 1 : step + 3]]
        usual = min((side.mean() for side in sides if len(side)), default=0)
        continues = any(
            lost[near] and change[near] > change[step] / MIN_SUDDENNESS for near in _beside(step, lost)
        )
        sudden = change[step] > MIN_SUDDENNESS * usual and not continues
        cuts[step] = sudden and lasting > MIN_LASTING_SHARE * change[step]
    return cuts


def _beside(step: int, steps: Flags) -> list[int]:
    return [near for near in (step - 1, step + 1) if 0 <= near < len(steps)]
