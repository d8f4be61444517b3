"""One blob for each object, where objects are of one size: parts are joined, and touching objects split."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from tracklace.arrays import Floats, Ints
from tracklace.vision.detect.background.blobs import Blobs

MAX_PART_SHARE, MAX_GAP_SHARE = 0.3, 0.4  # of the typical area, and of its square root
MIN_SOURCE_SHARE = 0.5  # of the typical area, for a blob to count as an object in the next frame's split
FIRST_SHARE, FURTHER_SHARE = 0.8, 0.35  # of the same: the least that a first object adds, and a covered one
ITERATIONS = 8
MIN_VARIANCE = 1.0  # square pixels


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


def split_touching(blobs: Blobs, previous: Blobs, typical_area: float) -> Blobs:
    """The blobs, with each one that several of the `previous` frame's have run into divided among them.

    The division is by a mixture of Gaussians, which starts from those of the previous blobs.
    """
    previous = previous.select(previous.area >= MIN_SOURCE_SHARE * typical_area).confident(typical_area)
    capacity = 1 + (blobs.area / typical_area - FIRST_SHARE) // FURTHER_SHARE
    if len(previous.area) < 2 or capacity.max(initial=0) < 2:
        return blobs
    distance, nearest = KDTree(blobs.xy).query(previous.centroid)
    successor = np.where(distance < np.sqrt(previous.area), blobs.blob[nearest], -1)
    numbers = blobs.blob.copy()
    for blob in np.flatnonzero(capacity > 1):
        sources = np.flatnonzero(successor == blob)
        sources = sources[np.argsort(-previous.area[sources], kind="stable")][: int(capacity[blob])]
        if len(sources) > 1:
            own, seeds = blobs.blob == blob, [previous.xy[previous.blob == source] for source in sources]
            numbers[own] = numbers.max() + 1 + _mixture_labels(blobs.xy[own], blobs.sigmas[own], seeds)
    return replace(blobs, blob=np.unique(numbers, return_inverse=True)[1])


def _mixture_labels(xy: Ints, weight: Floats, seeds: list[Ints]) -> Ints:
    """Each weighted pixel's component in an even mixture of Gaussians, fitted by EM from the `seeds`."""
    mean = np.array([seed.mean(axis=0) for seed in seeds]) + xy.mean(axis=0) - np.vstack(seeds).mean(axis=0)
    covariance = np.array([np.cov(seed.T, bias=True) for seed in seeds])
    for _ in range(ITERATIONS):
        covariance += MIN_VARIANCE * np.eye(2)
        offset = xy - mean[:, None]  # (components, pixels, 2)
        mahalanobis = np.einsum("kpi,kij,kpj->kp", offset, np.linalg.inv(covariance), offset)
        log_density = -0.5 * (mahalanobis + np.log(np.linalg.det(covariance))[:, None])
        share = weight * softmax(log_density, axis=0) + 1e-9
        share /= share.sum(axis=1, keepdims=True)
        mean = share @ xy
        offset = xy - mean[:, None]
        covariance = np.einsum("kp,kpi,kpj->kij", share, offset, offset)
    return np.asarray(log_density.argmax(axis=0))
