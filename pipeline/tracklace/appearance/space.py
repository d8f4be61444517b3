"""Within-tracklet whitening: a small space in which objects differ much, and each one changes little."""

import numpy as np

from tracklace.appearance.samples import Samples
from tracklace.arrays import Floats

PRINCIPAL_DIMENSIONS = 96  # kept before whitening; twice as many gain nothing
DIMENSIONS = 32
MIN_SHRINKAGE = 0.1
FOLDS = 3


def principal_axes(centred: Floats) -> Floats:
    """(d, at most `PRINCIPAL_DIMENSIONS`) orthonormal directions that hold most of the variance."""
    if centred.shape[1] <= PRINCIPAL_DIMENSIONS:
        return np.eye(centred.shape[1], dtype=np.float32)
    # One step of subspace iteration: a full decomposition of 2,048 dimensions would take seconds.
    mixture = np.random.default_rng(0).standard_normal((len(centred), PRINCIPAL_DIMENSIONS), np.float32)
    axes = np.linalg.qr(centred.T @ mixture).Q
    return np.linalg.qr(centred.T @ (centred @ axes)).Q


def whitened_space(views: Floats, samples: Samples, clarity: Floats) -> tuple[Floats, Floats]:
    """The projection fitted to all centred `views`, and each view under one that never saw its tracklet.

    Whitening draws a tracklet's own views together, even random ones, so only the second can be scored.
    """
    views = views.astype(np.float64)
    change = views - samples.means(views, np.ones(len(views)))[samples.tracklet]
    spread = (views * clarity[:, None]).T @ views
    fold = samples.tracklet % FOLDS
    held_out = np.empty((FOLDS, len(views), min(DIMENSIONS, views.shape[1])), np.float32)
    for number in range(FOLDS):
        held_out[number] = views @ _projection(change[fold != number], spread)
    return _projection(change, spread).astype(np.float32), held_out


def unit_length(vectors: Floats) -> Floats:
    """The same directions along the last axis; a zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20))


def _projection(change: Floats, spread: Floats) -> Floats:
    """Whiten by the covariance within tracklets, then keep the directions with the most spread left."""
    size = len(spread)
    within = change.T @ change
    shrinkage = max(MIN_SHRINKAGE, size / (size + 2 * len(change)))
    typical = (np.trace(within) + 1e-6 * np.trace(spread)) / size  # views of a tracklet may be identical
    whitening = np.linalg.inv(
        np.linalg.cholesky((1 - shrinkage) * within + shrinkage * typical * np.eye(size))
    )
    directions = np.linalg.eigh(whitening @ spread @ whitening.T).eigenvectors[:, ::-1]
    return np.asarray(whitening.T @ directions[:, :DIMENSIONS] * np.sqrt(typical))
