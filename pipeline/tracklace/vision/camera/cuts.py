"""Shot boundaries: at a hard cut, optical flow fails and the picture changes at once, for good."""

from itertools import pairwise, starmap

import cv2
import numpy as np

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.edges import correlation, detail

THUMBNAIL_SIZE = (48, 32)
CONTEXT_SECONDS, CONTEXT_STEPS = 0.3, 3  # a flash is over within the longer of these
MIN_BACKGROUND_CHANGE = 3.0  # grey levels; noise and compression stay near 1
MAX_EXPOSURE_STEP = 1.4  # the factor by which a camera may answer a bright or dark object within a step
MIN_RELIT_CORRELATION = 0.7  # from which two pictures may be one scene, under any change of light
MIN_EDGE_CORRELATION, AGREEING_SHARE = 0.6, 0.7  # over this share of them, from which they surely are
BLACK = 20  # grey level, under which a pixel may be a bar beside the picture
# A cut changes the picture this much more than the steps beside it do; a fast pan changes it all along.
SUDDENNESS_BESIDE_TRACKED, SUDDENNESS_BESIDE_LOST = 1.25, 2.0
MIN_LASTING_SHARE = 0.6  # of the change, between any frame before and any after
BLANK_SHARE = 0.9  # of a picture, at one level; the rest may be a clock or a caption


def as_thumbnails(greys: list[Image]) -> Floats:
    """Each grey frame as a small float32 vector."""
    small = [cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).ravel() for grey in greys]
    return np.array(small, np.float32)


def find_cuts(thumbnails: Floats, time: Floats, lost: Flags) -> tuple[Flags, Flags]:
    """Which steps between thumbnails are cuts, and which might be, given where the background was `lost`."""
    change = np.abs(np.diff(thumbnails, axis=0)).mean(axis=1)
    margin = np.pad(change * np.where(lost, SUDDENNESS_BESIDE_LOST, SUDDENNESS_BESIDE_TRACKED), 1)
    abrupt = lost.copy()
    abrupt[lost] = [_changes_background(*thumbnails[step : step + 2]) for step in np.flatnonzero(lost)]
    cuts = abrupt & (change > np.maximum(margin[:-2], margin[2:]))
    for step in np.flatnonzero(cuts):
        early, late = np.searchsorted(time, [time[step] - CONTEXT_SECONDS, time[step + 1] + CONTEXT_SECONDS])
        start, stop = max(min(early, step + 1 - CONTEXT_STEPS), 0), max(late, step + 1 + CONTEXT_STEPS)
        before, after = thumbnails[start : step + 1], thumbnails[step + 1 : stop]
        cuts[step] = np.abs(before[:, None] - after).mean(axis=2).min() > MIN_LASTING_SHARE * change[step]
    return cuts, abrupt


def is_blank(thumbnails: Floats) -> Flags:
    """Which thumbnails are all but one level."""
    deviation = np.abs(thumbnails - np.median(thumbnails, axis=1, keepdims=True))
    return np.asarray(np.mean(deviation <= MIN_BACKGROUND_CHANGE, axis=1) >= BLANK_SHARE)


def outside_blackouts(thumbnails: Floats) -> Flags:
    """Which thumbnails are not in a run of blank ones that sets in and ends at once."""
    shown = np.ones(len(thumbnails), bool)
    for before, after in pairwise(np.flatnonzero(~is_blank(thumbnails))):
        if after > before + 1:
            edges = thumbnails[[[before, before + 1], [after - 1, after]]]
            shown[before + 1 : after] = not all(starmap(_changes_background, edges))
    return shown


def _share_edges(before: Floats, after: Floats, lit: Flags) -> bool:
    """Whether they have the same edges, as under a lamp or infrared, though with other contrasts.

    That must hold over most of the `lit` picture, since bars and captions outlast a cut.
    """
    old, new = (detail(each.reshape(THUMBNAIL_SIZE[::-1])) for each in (before, after))
    return bool(np.mean(correlation(old, new).ravel()[lit] > MIN_EDGE_CORRELATION) > AGREEING_SHARE)


def _changes_background(before: Floats, after: Floats) -> bool:
    """Whether most of the picture changes, beyond its light. Moving objects change only a part."""
    lit = np.maximum(before, after) > BLACK
    if not lit.any() or _share_edges(before, after, lit):
        return False
    before, after = before[lit], after[lit]
    gain = np.median((after + 1) / (before + 1))
    covariance = np.mean((before - before.mean()) * (after - after.mean()))
    # Any two plain shots differ by a gain.
    if covariance <= MIN_RELIT_CORRELATION * before.std() * after.std():
        gain = np.clip(gain, 1 / MAX_EXPOSURE_STEP, MAX_EXPOSURE_STEP)
    change = np.abs(after - gain * before) / np.sqrt(gain)  # midway in light, so that on and off are alike
    return bool(np.median(change) > MIN_BACKGROUND_CHANGE)
