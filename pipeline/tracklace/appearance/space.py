"""Within-tracklet whitening: a small space in which objects differ much, and each one changes little."""

import numpy as np

from tracklace.appearance.samples import Samples
from tracklace.arrays import Floats

PRINCIPAL_DIMENSIONS = 96  # kept before whitening; twice as many gain nothing
DIMENSIONS = 32
MIN_SHRINKAGE = 0.1
FOLDS = 3
JUMP = 3.0  # in squared distance: this many times the usual step between views is no longer noise
ANCHOR = 1.5  # times a view's usual distance from its tracklet's mean; farther, strangers would look alike
TWINS = 0.8  # the cosine between centred tracklets, which chance does not reach
DRIFTING = 0.75  # of the variance along a direction; about half can come of who happens to be in view


def principal_axes(centred: Floats) -> Floats:
    """(d, at most `PRINCIPAL_DIMENSIONS`) orthonormal directions that hold most of the variance."""
    if centred.shape[1] <= PRINCIPAL_DIMENSIONS:
        return np.eye(centred.shape[1], dtype=np.float32)
    # One step of subspace iteration: a full decomposition of 2,048 dimensions would take seconds.
    mixture = np.random.default_rng(0).standard_normal((len(centred), PRINCIPAL_DIMENSIONS), np.float32)
    axes = np.linalg.qr(centred.T @ mixture).Q
    return np.linalg.qr(centred.T @ (centred @ axes)).Q


def anchored(centre: Floats, views: Floats, samples: Samples) -> Floats:
    """The `centre` of the views, moved toward the origin by a little more than one object's views vary.

    Objects that come one at a time may all be one. Centred on its own mean, it would have no look left.
    Where the tracklets fall into groups of twins, none a majority, the move would only blur those.
    """
    means = samples.means(views, np.ones(len(views), np.float32))
    looks, change = unit_length(means - centre), views - means[samples.tracklet]
    cosine = looks @ looks.T - np.eye(len(looks))
    if np.median(cosine.max(axis=1)) > TWINS and np.median(cosine) <= 0:
        return centre
    reach = ANCHOR * np.sqrt(np.square(change).sum(axis=1).mean())
    return np.asarray(centre * (1 - reach / max(np.linalg.norm(centre), reach, 1e-20)))


def without_drift(axes: Floats, centred: Floats, samples: Samples, time: Floats) -> Floats:
    """The axes, less the directions in which all objects change slowly and alike, as they do with the light.

    A cubic in time explains most of the variance along those, and objects seen together hardly differ.
    """
    views, cubic = centred @ axes, np.linalg.qr(np.vander((time - time.mean()) / np.ptp(time), 4)).Q
    _, trend, directions = np.linalg.svd(cubic.T @ views, full_matrices=False)
    along = views @ directions.T
    means, (a, b) = samples.means(along, np.ones(len(time))), samples.together(time).nonzero()
    unexplained = np.maximum(along.var(axis=0) - trend**2 / len(time), (means[a] - means[b]).var(axis=0) / 2)
    drift = directions[unexplained < (1 - DRIFTING) * along.var(axis=0)].astype(np.float32)
    return np.asarray(axes - axes @ drift.T @ drift)


def whitened_space(views: Floats, samples: Samples, clarity: Floats, time: Floats) -> tuple[Floats, Floats]:
    """The projection fitted to all centred `views`, and each view under one that never saw its tracklet.

    Whitening draws a tracklet's own views together, even random ones, so only the second can be scored.
    """
    pure = _cut_at_swaps(views, samples, time)
    views = views.astype(np.float64)
    change = views - pure.means(views, np.ones(len(views)))[pure.tracklet]
    spread = (views * clarity[:, None]).T @ views
    fold = samples.tracklet % FOLDS
    held_out = np.empty((FOLDS, len(views), min(DIMENSIONS, views.shape[1])), np.float32)
    for number in range(FOLDS):
        held_out[number] = views @ _projection(change[fold != number], spread)
    return _projection(change, spread).astype(np.float32), held_out


def unit_length(vectors: Floats) -> Floats:
    """The same directions along the last axis; a zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20))


def _cut_at_swaps(views: Floats, samples: Samples, time: Floats) -> Samples:
    """The tracklets, cut where they jump to a look that was seen before, as a change of light does not.

    Whitening by a tracklet that has changed objects would erase just what tells those two apart.
    """
    begins = np.diff(samples.tracklet, prepend=-1) > 0
    step = np.square(np.diff(views, axis=0, prepend=views[:1])).sum(axis=1)
    jumps = np.flatnonzero(~begins & (step > JUMP * np.median(step[~begins])))
    squares = np.square(views).sum(axis=1)
    distance = views[jumps] @ (-2 * views.T) + squares
    nearest = distance.min(axis=1, where=time <= time[jumps - 1, None], initial=np.inf) + squares[jumps]
    begins[jumps] = step[jumps] > JUMP * nearest
    start = np.flatnonzero(begins)
    return Samples(samples.slot, np.cumsum(begins) - 1, start, np.diff(start, append=len(views)))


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
