"""Finding a burnt-in clock or frame counter, whose changing digits would be taken for objects."""

from collections.abc import Sequence

import cv2
import numpy as np

from tracklace.arrays import Flags, Image
from tracklace.vision.detect.background.blobs import square
from tracklace.vision.detect.background.model import quantile

MARGIN_SHARE = 0.15  # of the picture's height, at its top and its bottom
STROKE_SHARE, GAP_SHARE = 0.015, 0.05  # of the same: wider than a stroke, and than the space between two
INK_LEVEL, INK_CONTRAST = 200, 50  # grey levels of a white stroke, and over what is on both sides of it
SELDOM = 0.2  # of the samples; each stroke of a ticking digit is shown, and is not, in more than these
TICKS = 3  # times that such a stroke comes or goes; a thin animal that rests there makes two
MIN_ASPECT = 2.5  # a line's width over its height
MIN_STROKES, MIN_TICKING_SHARE = 6, 0.02  # that never change, across a line; and of its ink, that which does


def find_clocks(images: Sequence[Image]) -> Flags:
    """(height, width) the lines of white text, near the top or the bottom, in which some strokes change."""
    clocks = np.zeros(images[0].shape[:2], bool)
    margin, stroke, gap = (
        max(6, round(share * len(clocks))) for share in (MARGIN_SHARE, STROKE_SHARE, GAP_SHARE)
    )
    for rows in (np.s_[:margin], np.s_[-margin:]):
        greys = [cv2.cvtColor(image[rows], cv2.COLOR_RGB2GRAY) for image in images]
        shown = np.array([_strokes(grey, square(stroke)) for grey in greys])
        lasting = _strokes(quantile(greys, SELDOM), square(stroke)[:1])
        # Bars that an animal hides come and go too, but are there for most of the time.
        is_passing = quantile(greys, 1 - SELDOM) - quantile(greys, 0.5) > INK_CONTRAST
        ticks = (shown[1:] != shown[:-1]).sum(axis=0)
        ticking = is_passing & (shown.mean(axis=0) > SELDOM) & (ticks >= TICKS)
        ink = lasting | ticking
        lines = cv2.dilate(ink.view(np.uint8), square(gap)[:5])
        for left, top, width, height, _ in cv2.connectedComponentsWithStats(lines)[2][1:]:
            line = np.s_[top : top + height, left : left + width]
            strokes = np.count_nonzero(lasting[line][:, 1:] > lasting[line][:, :-1], axis=1).max(initial=0)
            is_text = width >= MIN_ASPECT * height and strokes >= MIN_STROKES
            clocks[rows][line] |= is_text and ticking[line].sum() >= MIN_TICKING_SHARE * ink[line].sum()
    return clocks


def _strokes(grey: Image, wider: Image) -> Flags:
    """The white lines into which that structuring element does not fit."""
    return np.asarray((grey > INK_LEVEL) & (cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, wider) > INK_CONTRAST))
