"""Dividing a blob among like objects: an even mixture of Gaussians, each of one object's shape."""

from dataclasses import dataclass

import numpy as np

from tracklace.arrays import Floats, Ints

ITERATIONS = 8
MIN_VARIANCE = 1.0  # square pixels
STIFFNESS = 0.8  # how far a component's variances are drawn to the typical ones; animals bend and stretch
CUTS = np.array([[1, 0], [1, 1], [0, 1], [-1, 1]])  # the directions in which a part is halved on trial


@dataclass(frozen=True)
class Mixture:
    """One blob's weighted pixels, and the variances across and along a typical object."""

    xy: Ints
    weight: Floats
    variances: Floats

    def divide(self, seeds: list[Ints], count: int) -> Ints:
        """Each pixel's object, of `count`. `seeds` are the pixels that some had in the previous frame."""
        labels = self._fit(seeds)[1] if len(seeds) > 1 else np.zeros(len(self.xy), int)
        for _ in range(max(len(seeds), 1), count):
            trials = (self._halved(labels, direction) for direction in CUTS)
            labels = max(map(self._fit, trials), key=lambda fit: fit[0])[1]
        return labels

    def _halved(self, labels: Ints, direction: Ints) -> list[Ints]:
        """The pixels of each part, with the largest cut in two."""
        parts = sorted((self.xy[labels == label] for label in np.unique(labels)), key=len)
        return parts[:-1] + np.array_split(parts[-1][np.argsort(parts[-1] @ direction)], 2)

    def _fit(self, seeds: list[Ints]) -> tuple[float, Ints]:
        """The log-likelihood and each pixel's component, by EM from the `seeds` moved onto the blob."""
        xy = self.xy - self.xy.mean(axis=0)
        products = (xy[:, :, None] * xy[:, None]).reshape(-1, 4)
        mean = np.array([seed.mean(axis=0) for seed in seeds]) - np.vstack(seeds).mean(axis=0)
        covariance = np.array([np.cov(seed.T, bias=True) for seed in seeds])
        for _ in range(ITERATIONS):
            own, axes = np.linalg.eigh(covariance)
            variances = (own + MIN_VARIANCE) ** (1 - STIFFNESS) * (self.variances + MIN_VARIANCE) ** STIFFNESS
            whitened = (xy - mean[:, None]) @ (axes / np.sqrt(variances)[:, None])  # (components, pixels, 2)
            log_density = -0.5 * (whitened**2 @ np.ones(2) + np.log(variances.prod(axis=1))[:, None])
            peak = log_density.max(axis=0)
            density = np.exp(log_density - peak)
            share = density * (self.weight / density.sum(axis=0)) + 1e-9
            share /= share.sum(axis=1, keepdims=True)
            mean = share @ xy
            covariance = (share @ products).reshape(-1, 2, 2) - mean[:, :, None] * mean[:, None]
        return float(self.weight @ (peak + np.log(density.sum(axis=0)))), log_density.argmax(axis=0)
