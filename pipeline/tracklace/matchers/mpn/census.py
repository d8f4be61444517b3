"""How many objects are in view over time. Where that is steady, as in a tank, an end is seldom the end."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, saturating
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures

# A frame is compared with those around it, or a rush hour would make the rest seem half empty.
AROUND_SECONDS = 15.0
STEP_SECONDS = AROUND_SECONDS / 4  # the frames of one step share their surroundings
FULL_QUANTILE = 0.95  # of the frames' numbers of chains; the few above it have a false one
SUMMARY = 5


class Census(NamedTuple):
    """The arrays have an entry for each frame."""

    vacancies: Floats  # between -2 and 2, by how many chains short of the full number it is
    ended: Ints  # chains that have ended by then
    begun: Ints
    summary: Floats  # (frames, `SUMMARY`) of the time around it; see `take_census`


@kernel
def take_census(detections: DetectionFeatures, chains: Chains, tracklets: Tracklets) -> Census:
    """Count the chains that span each frame."""
    time, frames = detections.frame_time, len(detections.frame_time)
    ending, beginning = np.zeros(frames, np.int32), np.zeros(frames, np.int32)
    for k in range(len(tracklets.first)):
        first, last = tracklets.first[k], tracklets.last[k]
        beginning[detections.frame[first]] += chains.predecessor[first] < 0
        ending[detections.frame[last]] += chains.successor[last] < 0
    ended, begun = np.cumsum(ending), np.cumsum(beginning)
    count, start = begun - ended + ending, 0
    census = Census(np.empty(frames, np.float32), ended, begun, np.empty((frames, SUMMARY), np.float32))
    while start < frames:
        stop = int(np.searchsorted(time, time[start] + STEP_SECONDS, "right"))
        first, last = _frames_around(detections, (time[start] + time[stop - 1]) / 2)
        seen = count[first : last + 1]
        full = max(int(np.searchsorted(np.cumsum(np.bincount(seen)), FULL_QUANTILE * len(seen))), 1)
        summary = (
            np.mean(seen == full),
            3 * (1 - seen.mean() / full),
            2 * saturating(full, 12) - 1,
            np.log((count[first] + begun[last] - begun[first] + 1) / (3 * full)) / 2,  # turnover
            2 * saturating(time[last] - time[first], 5) - 1,
        )
        for frame in range(start, stop):
            census.vacancies[frame] = 2 * (full - count[frame]) / (abs(full - count[frame]) + 4)
            for column, value in enumerate(summary):
                census.summary[frame, column] = value
        start = stop
    return census


@inlined
def _frames_around(detections: DetectionFeatures, now: float) -> tuple[int, int]:
    """The first and last frames with boxes in the `AROUND_SECONDS` nearest `now`; or else the next one."""
    time = detections.time
    opening = max(min(now - AROUND_SECONDS / 2, time[-1] - AROUND_SECONDS), time[0])
    first, stop = np.searchsorted(time, opening), np.searchsorted(time, opening + AROUND_SECONDS, "right")
    return detections.frame[first], detections.frame[max(stop - 1, first)]


@inlined
def describe_gap_census(edge: Record, census: Census, start: int, stop: int) -> None:
    """Fill an edge from frame `start` to `stop`: is there room for a hidden object, and how many rivals?"""
    if stop > start:
        least = census.vacancies[start + 1]
        for frame in range(start + 2, stop):
            least = min(least, census.vacancies[frame])
        edge.gap_vacancies = least
        edge.gap_ends = saturating(census.ended[stop - 1] - census.ended[start], 2)
        edge.gap_starts = saturating(census.begun[stop - 1] - census.begun[start], 2)
