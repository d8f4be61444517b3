"""How many objects are in view over time. Where that is steady, as in a tank, an end is seldom the end."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.records import Record, saturating
from tracklace.matchers.mpn.chains import Chains, Tracklets
from tracklace.matchers.mpn.detection_features import DetectionFeatures

FULL_QUANTILE = 0.95  # of the frames' numbers of chains; the few above it have a false one
SUMMARY = 5


class Census(NamedTuple):
    """The arrays have an entry for each frame."""

    vacancies: Floats  # how many chains short of the full number it is
    ended: Ints  # chains that have ended by then
    begun: Ints
    summary: Floats  # (`SUMMARY`,) see `take_census`


@kernel
def take_census(detections: DetectionFeatures, chains: Chains, tracklets: Tracklets) -> Census:
    """Count the chains that span each frame."""
    frames = len(detections.frame_time)
    ending, beginning = np.zeros(frames, np.int32), np.zeros(frames, np.int32)
    for k in range(len(tracklets.first)):
        first, last = tracklets.first[k], tracklets.last[k]
        beginning[detections.frame[first]] += chains.predecessor[first] < 0
        ending[detections.frame[last]] += chains.successor[last] < 0
    ended, begun = np.cumsum(ending), np.cumsum(beginning)
    count = begun - ended + ending
    seen = count[detections.frame[0] : detections.frame[-1] + 1]
    full = max(int(np.searchsorted(np.cumsum(np.bincount(seen)), FULL_QUANTILE * len(seen))), 1)
    summary = (
        np.mean(seen == full),
        3 * (1 - seen.mean() / full),
        np.log(full / 12) / 3,
        np.log((begun[-1] + 1) / (3 * full)) / 2,  # turnover
        2 * saturating(detections.time[-1] - detections.time[0], 5) - 1,
    )
    return Census((full - count).astype(np.float32), ended, begun, np.array(summary, np.float32))


@inlined
def describe_gap_census(edge: Record, census: Census, start: int, stop: int) -> None:
    """Fill an edge from frame `start` to `stop`: is there room for a hidden object, and how many rivals?"""
    if stop > start:
        least = census.vacancies[start + 1]
        for frame in range(start + 2, stop):
            least = min(least, census.vacancies[frame])
        edge.gap_vacancies = least / 3
        edge.gap_ends = saturating(census.ended[stop - 1] - census.ended[start], 2)
        edge.gap_starts = saturating(census.begun[stop - 1] - census.begun[start], 2)
