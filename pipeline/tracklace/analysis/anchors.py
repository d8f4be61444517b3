"""The point of each detection that answers follow, and how much that point jitters."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import Box
from tracklace.refinement.white_noise import STANDARD_ERRORS, white_excess
from tracklace.settings.report import Anchor

JITTER_BOX_SIZES = 0.5  # a standing object's box wanders within a band about this wide
JITTER_DEVIATIONS = 6.0  # and a point within three standard deviations to either side
_BORDER_SHARE = 0.01  # of the picture; a clipped side, once smoothed, lies this near the border


def box_anchors(sides: list[Floats], track: Ints, picture: Box, anchor: Anchor) -> tuple[Floats, Floats]:
    """(n, 2) anchors and (n,) jitter, from the left, top, width and height of boxes in track order."""
    left, width = _unclipped(sides[0], sides[2], track, picture[0], picture[2])
    top, height = _unclipped(sides[1], sides[3], track, picture[1], picture[3])
    point = np.stack([left + width / 2, top + (height if anchor == "bottom" else height / 2)], axis=1)
    return point, JITTER_BOX_SIZES * np.sqrt(width * height)


def point_jitter(point: Floats, track: Ints, run: Ints, tracks: int) -> Floats:
    """(tracks,) jitter from the localisation noise of points, which are in order of unbroken `run`."""
    step = np.diff(point, axis=0).astype(np.float64)
    usable = run[:-3] == run[3:]
    terms = white_excess(step[:-2], step[1:-1], step[2:]).mean(axis=1)[usable]
    count, total, squares = (np.bincount(track[3:][usable], terms**power, tracks) for power in range(3))
    is_noisy = total > STANDARD_ERRORS * np.sqrt(squares)
    variance = np.where(is_noisy, total, 0) / np.maximum(count, 1)
    jitter: Floats = (JITTER_DEVIATIONS * np.sqrt(variance)).astype(np.float32)
    return jitter


def _unclipped(
    low: Floats, extent: Floats, track: Ints, start: float, length: float
) -> tuple[Floats, Floats]:
    """Along one axis, extend each box that the border clips to the size of its track's nearest whole box.

    A clipped side stays at the border, so without this an object would seem to slow as it enters or leaves.
    """
    margin = _BORDER_SHARE * length
    at_start, at_end = low <= start + margin, low + extent >= start + length - margin
    clipped, whole = np.flatnonzero(at_start != at_end), np.flatnonzero(~at_start & ~at_end)
    if not len(whole):
        return low, extent
    before, after = whole.take(np.searchsorted(whole, clipped) + np.array([[-1], [0]]), mode="clip")
    is_before = (track[before] == track[clipped]) & (
        (track[after] != track[clipped]) | (clipped - before <= after - clipped)
    )
    nearest = np.where(is_before, before, after)
    missing = np.zeros_like(extent)
    missing[clipped] = np.maximum(extent[nearest] - extent[clipped], 0) * (track[nearest] == track[clipped])
    return low - missing * at_start, extent + missing
