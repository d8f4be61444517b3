"""Solid things on a ground plane. x and y lie on the ground and z points up; the unit is any length."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Flags, Floats, Ints
from tracklace.training.simulator.chance import drift


@dataclass(frozen=True)
class Bodies:
    """One row for each body in each frame that it exists in, ordered by frame."""

    frame: Ints  # (n,)
    track: Ints  # (n,) from 0
    position: Floats  # (n, 3) the middle of the underside
    heading: Floats  # (n,) radians from the x axis
    speed: Floats  # (n,)
    extent: Floats  # (n, 3) length, width, height
    labelled: Flags  # (n,) an object to track, and not just something in the way

    @property
    def track_count(self) -> int:
        """One more than the highest track number."""
        return int(self.track.max(initial=-1)) + 1

    @classmethod
    def from_grid(cls, track: Ints, ground: Floats, heading: Floats, speed: Floats) -> Self:
        """Unit cubes from (frames, slots) arrays; `ground` adds x and y. Track -1 is an empty slot."""
        here = track >= 0
        count = int(here.sum())
        position = np.column_stack([ground[here], np.zeros(count)])
        size, labelled = np.ones((count, 3)), np.ones(count, bool)
        return cls(np.nonzero(here)[0], track[here], position, heading[here], speed[here], size, labelled)

    @classmethod
    def standing(cls, ground: Floats, heading: Floats, frame_count: int) -> Self:
        """Unit cubes that stay at (slots, 2) places."""
        track = np.tile(np.arange(len(ground)), (frame_count, 1))
        still = np.zeros(track.shape)
        return cls.from_grid(track, np.tile(ground, (frame_count, 1, 1)), still + heading, still)

    def select(self, rows: Ints | Flags) -> Self:
        """Only these rows."""
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def joined(self, other: Self) -> Self:
        """Both casts together; the other's tracks get new numbers."""
        other = replace(other, track=other.track + self.track_count)
        names = [field.name for field in fields(self)]
        both = replace(self, **{n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names})
        return both.select(np.argsort(both.frame, kind="stable"))

    def moved(self, x: Floats | float = 0.0, y: Floats | float = 0.0, z: Floats | float = 0.0) -> Self:
        """Displaced by a number or an (n,) array along each axis."""
        return replace(self, position=self.position + np.stack(np.broadcast_arrays(x, y, z), axis=-1))

    def sized(self, rng: Generator, extent: tuple[float, float, float], spread: float) -> Self:
        """Each track gets `extent`, scaled and reshaped by log-normal factors."""
        scale = rng.normal(0, spread, (self.track_count, 1))
        factor = scale + rng.normal(0, spread / 2, (self.track_count, 3))
        return replace(self, extent=(np.array(extent) * np.exp(factor))[self.track])

    def flexing(
        self, rng: Generator, time: Floats, amount: tuple[float, float, float], seconds: float
    ) -> Self:
        """Limbs and wings: each side changes by about `amount` of itself within `seconds`."""
        change = drift(rng, self.track, time[self.frame], seconds, 3) * np.array(amount)
        return replace(self, extent=self.extent * np.exp(change))

    def as_scenery(self) -> Self:
        """The same bodies, hiding others but not to be tracked."""
        return replace(self, labelled=np.zeros_like(self.labelled))
