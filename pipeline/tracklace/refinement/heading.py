"""Headings: which end of a body's long axis is the head.

Along each track, the ends are chosen so that the animal mostly moves forward and seldom turns about at once,
by the Viterbi algorithm. So it keeps its heading while it rests, turns on the spot or backs up a little.
"""

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats
from tracklace.formats.extras import MEASURES
from tracklace.kernels.compiler import kernel

HEADING = "heading_degrees"
BACKING_SIZES = 4.0  # square roots of its area that an animal may back up, before it is taken to have turned


def with_headings(tracks: pd.DataFrame) -> pd.DataFrame:
    """The tracks, which are ordered by frame, with `HEADING` if they have the `MEASURES` of blobs."""
    if HEADING in (names := tracks.columns.tolist()) or not set(MEASURES) <= set(names):
        return tracks
    values = np.array([pd.to_numeric(tracks[name], errors="coerce").astype(float) for name in MEASURES])
    rows = np.flatnonzero(np.isfinite(values).all(axis=0) & (values[2] > 0))
    track_id = tracks["track_id"].to_numpy()
    rows = rows[np.argsort(track_id[rows], kind="stable")]
    x, y, area, axis = values[:, rows]

    follows = np.diff(track_id[rows], prepend=-1) == 0
    step = np.diff(x + 1j * y, prepend=0) / np.sqrt(area)
    trust = follows / (1 + np.abs(step))  # over a long step, as across a gap, it may have turned unseen
    direction = np.exp(1j * np.radians(axis))
    arriving, leaving = trust * step, np.roll(trust * step, -1)
    forward = ((arriving + leaving) / 2 / direction).real
    steady = BACKING_SIZES / 2 * trust * (direction / np.roll(direction, 1)).real

    heading = np.full(len(tracks), np.nan, np.float32)
    heading[rows] = (axis + 180 * _reversed(forward, steady)) % 360
    return tracks.assign(**{HEADING: heading})


@kernel
def _reversed(forward: Floats, steady: Floats) -> Flags:
    """Where s is -1, for the signs s that maximise the sum of s[i] forward[i] + s[i] s[i - 1] steady[i]."""
    lead = forward.copy()  # half of what the best signs up to i gain with s[i] = 1 over s[i] = -1
    for i in range(1, len(lead)):
        lead[i] += np.sign(steady[i]) * min(max(lead[i - 1], -abs(steady[i])), abs(steady[i]))
    for i in range(len(lead) - 2, -1, -1):
        lead[i] += steady[i + 1] * (-1 if lead[i + 1] < 0 else 1)
    return lead < 0
