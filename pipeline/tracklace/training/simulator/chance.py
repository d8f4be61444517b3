"""Random numbers that are correlated in time, and the draws that the simulator repeats."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel

_Choice = TypeVar("_Choice")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number between two positive bounds, with every doubling equally likely."""
    return float(low * (high / low) ** rng.random())


def pick(rng: Generator, weights: Mapping[_Choice, float]) -> _Choice:
    """One key, with a chance in proportion to its weight."""
    chances = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(chances), p=chances / chances.sum())]


def sway(rng: Generator, along: Floats, period: float) -> Floats:
    """A smooth random function of `along` with unit variance, that repeats about every `period`."""
    waves = 4
    periods = period * np.exp(rng.uniform(-0.8, 0.8, waves))
    phases = 2 * np.pi * (along[:, None] / periods + rng.random(waves))
    return np.asarray(np.sin(phases).sum(axis=1) * np.sqrt(2 / waves))


def drift(rng: Generator, track: Ints, time: Floats, seconds: float, channels: int = 1) -> Floats:
    """(n, channels) unit normal noise, for rows in time order, that each track remembers for `seconds`."""
    noise = rng.standard_normal((len(track), channels), np.float32)
    return remembered(noise, track.astype(np.int64), time, float(seconds))


@kernel
def remembered(noise: Floats, track: Ints, time: Floats, seconds: float) -> Floats:
    """Turn white noise into an Ornstein-Uhlenbeck process for each track, in place."""
    previous = np.full(track.max() + 1 if len(track) else 0, -1)
    for row in range(len(track)):
        before = previous[track[row]]
        if before >= 0:
            kept = np.exp((time[before] - time[row]) / seconds)
            fresh = np.sqrt(1 - kept**2)
            for channel in range(noise.shape[1]):
                noise[row, channel] = kept * noise[before, channel] + fresh * noise[row, channel]
        previous[track[row]] = row
    return noise
