"""One blob for each object, where objects are of one size: parts are joined, and touching objects split."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from tracklace.arrays import Floats, Ints
from tracklace.vision.detect.background.blobs import Blobs
from tracklace.vision.detect.background.mixture import Mixture
from tracklace.vision.detect.background.population import PAIR_RATIO, Population

MAX_PART_SHARE, MAX_GAP_SHARE = 0.3, 0.4  # of the typical area, and of its square root
MIN_SOURCE_SHARE = 0.5  # of the typical area, for a blob to count as an object in the next frame's split
FIRST_SHARE, FURTHER_SHARE = 0.8, 0.35  # of the same: the least that a first object adds, and a covered one
MAX_MEMBER_SHARE = 2.0  # of the same, for each member; a blob with more holds something else, like a hand


def join_parts(blobs: Blobs, typical_area: float) -> Blobs:
    """The blobs, with each small one that lies close to an object, such as a tail, made a part of it."""
    is_part = (blobs.area < MAX_PART_SHARE * typical_area)[blobs.blob]
    if is_part.all() or not is_part.any():
        return blobs
    distance, nearest = KDTree(blobs.xy[~is_part]).query(blobs.xy[is_part])
    part, owner = blobs.blob[is_part], blobs.blob[~is_part][nearest]
    close = np.argsort(-distance)[np.sort(distance)[::-1] < MAX_GAP_SHARE * np.sqrt(typical_area)]
    numbers = np.arange(len(blobs.area))
    numbers[part[close]] = owner[close]  # the closest pixel is assigned last
    return replace(blobs, blob=np.unique(numbers[blobs.blob], return_inverse=True)[1])


def split_touching(blobs: Blobs, previous: Blobs | None, population: Population) -> Blobs:
    """The blobs, with each that holds several objects divided among them.

    A blob holds those of the `previous` frame that have run into it. Any that the head count still lacks are
    in the blobs with the most area to spare.
    """
    size = blobs.area / population.typical_area
    capacity = 1 + (size - FIRST_SHARE) // FURTHER_SHARE
    if population.variances is None or capacity.max(initial=0) < 2:
        return blobs
    seeds = _seeds(blobs, capacity, previous, population)
    members = np.maximum([len(each) for each in seeds], size >= MIN_SOURCE_SHARE)
    while members.sum() < population.head_count and (size - members).max() >= PAIR_RATIO - 1:
        members[(size - members).argmax()] += 1
    numbers = blobs.blob.copy()
    for blob in np.flatnonzero((members > 1) & (size < MAX_MEMBER_SHARE * members)):
        own = blobs.blob == blob
        mixture = Mixture(blobs.xy[own], blobs.depth[own], population.variances)
        numbers[own] = numbers.max() + 1 + mixture.divide(seeds[blob], members[blob])
    return replace(blobs, blob=np.unique(numbers, return_inverse=True)[1])


def _seeds(
    blobs: Blobs, capacity: Floats, previous: Blobs | None, population: Population
) -> list[list[Ints]]:
    """For each blob with room for several, the pixels of the largest `previous` objects that lie on it.

    Without a head count there may be larger kinds of object, and a blob with one of those has none.
    """
    seeds: list[list[Ints]] = [[] for _ in capacity]
    if previous is None:
        return seeds
    typical_area, room = population.typical_area, np.where(capacity > 1, capacity, 0)
    previous = previous.within((MIN_SOURCE_SHARE * typical_area, np.inf)).confident(typical_area)
    distance, nearest = KDTree(blobs.xy, balanced_tree=False).query(previous.centroid)
    for source in np.argsort(-previous.area, kind="stable"):
        blob = blobs.blob[nearest[source]]
        if distance[source] >= np.sqrt(previous.area[source]):
            continue
        if previous.area[source] > PAIR_RATIO * typical_area and not population.head_count:
            room[blob] = 0
        if len(seeds[blob]) < room[blob]:
            seeds[blob].append(previous.xy[previous.blob == source])
    return seeds
