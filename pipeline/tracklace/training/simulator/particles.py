"""Flat worlds whose clock is the frame: particles, parts on a belt, and dividing cells in a time lapse.

The unit of length leaves one unit of area for each thing, so that a step is a share of the spacing.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.kernels.compiler import kernel
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import log_uniform, sway
from tracklace.training.simulator.lens import CYLINDER, Lens
from tracklace.training.simulator.world import World

WARM_UP_FRAMES = 12
DAUGHTER_SHARE = 0.75  # of the mother's width
_THING = np.dtype(
    [(name, np.complex128) for name in ("place", "velocity")]
    + [(name, np.float64) for name in ("vigour", "size", "full_size")]
    + [("track", np.int64), ("resting", np.bool_)],
    align=True,
)


class Drift(NamedTuple):
    """How the things move. Chances are for each frame."""

    step: float  # root mean square
    persistence: float  # of the velocity: 0 for Brownian motion, 1 for a straight line
    step_spread: float  # log-normal, between things
    size: float
    size_spread: float
    spacing: float  # in sizes: nearer things push each other apart
    turn: float = 0.0  # radians
    rest_chance: float = 0.0  # of stopping, and of going on
    vanish_chance: float = 0.0  # another then appears elsewhere
    divide_chance: float = 0.0  # both daughters get new ids, as in the Cell Tracking Challenge
    walls: bool = False  # things bounce off the edges, and do not leave


def particles(rng: Generator, time: Floats, count: int) -> World:
    """Anything from Brownian specks to bouncing balls, up to ten times their size in a frame."""
    step = log_uniform(rng, 0.006, 0.16) if count > 3 else log_uniform(rng, 0.01, 0.1)
    drift = Drift(
        step=step,
        persistence=rng.choice([0, 0, 0, 0.5, 0.8, 0.95, 0.99, 1]),
        step_spread=rng.choice([0, 0.2, 0.5, 1]),
        size=min(step * log_uniform(rng, 0.1, 8), 0.35),
        size_spread=rng.choice([0, 0.05, 0.2, 0.6]),
        spacing=rng.choice([0, 1, 2]),
        turn=rng.choice([0, 0, 0, log_uniform(rng, 0.03, 0.3)]),
        rest_chance=rng.choice([0, 0, log_uniform(rng, 0.02, 0.15)]),
        vanish_chance=rng.choice([0, log_uniform(rng, 0.002, 0.05)]),
        walls=rng.random() < 0.5,
    )
    flow = rng.choice([0, 0, min(step * log_uniform(rng, 0.5, 5), 0.2)]) * 1j ** rng.uniform(0, 4)
    gusts = 1 + rng.choice([0, 0.4]) * sway(rng, time / time[1], log_uniform(rng, 5, 60))
    return _world(rng, time, count, drift, flow * gusts * (not drift.walls), label_slip=0.03)


def belt(rng: Generator, time: Floats, count: int) -> World:
    """Parts that ride in unison, on a belt that may stop and start."""
    speed, size = log_uniform(rng, 0.03, 0.4), log_uniform(rng, 0.04, 0.5)
    drift = Drift(speed * rng.choice([0, 0.03]), 0.5, 0.2, size, rng.choice([0, 0.1]), 0.8 / size)
    running = sway(rng, time / time[1], log_uniform(rng, 20, 80)) > rng.choice([-9, -9, -0.3])
    return _world(rng, time, count, drift, speed * running * 1j ** rng.integers(4), label_slip=0.02)


def cells(rng: Generator, time: Floats, count: int) -> World:
    """A time lapse of cells that jostle, change shape and divide."""
    size = log_uniform(rng, 0.25, 1.0)
    drift = Drift(
        step=size * log_uniform(rng, 0.02, 0.3),
        persistence=rng.uniform(0, 0.7),
        step_spread=rng.uniform(0.2, 0.7),
        size=size,
        size_spread=rng.uniform(0.1, 0.3),
        spacing=rng.uniform(0.6, 1.1),
        rest_chance=rng.choice([0, 0.1]),
        vanish_chance=rng.choice([0, 0.001]),
        divide_chance=rng.choice([0, log_uniform(rng, 0.002, 0.02)], p=[0.2, 0.8]),
    )
    world = _world(rng, time, count, drift, np.zeros(len(time), complex), label_slip=0.06)
    change = log_uniform(rng, 0.04, 0.2)
    bodies = world.bodies.flexing(rng, time, (change, change, 0), 8 * time[1])
    return replace(world, bodies=bodies, memory_seconds=0.0)


def _world(rng: Generator, time: Floats, count: int, drift: Drift, flow: Any, label_slip: float) -> World:
    """`flow` carries everything along: one complex step for each frame."""
    width = np.sqrt(1.5 * count)
    lens = Lens.watching(rng, len(time), width * (1.1 if drift.walls else 0.92), np.pi / 2)
    drift = Drift._make([*map(float, drift[:-1]), bool(drift.walls)])  # one compiled signature
    drift = drift._replace(size=max(drift.size, 8 * width / lens.size[0]))  # large enough for a label
    film = np.zeros((WARM_UP_FRAMES + len(time), count), _THING)
    corner = complex(width, width * lens.size[1] / lens.size[0]) / 2
    _run(rng, film, drift, corner, np.pad(flow.astype(complex), (WARM_UP_FRAMES, 0)))
    film = film[WARM_UP_FRAMES:]
    ground = np.stack([film["place"].real, film["place"].imag], axis=-1)
    bodies = Bodies.from_grid(film["track"], ground, np.zeros(film.shape), np.abs(film["velocity"]))
    bodies = replace(bodies, extent=np.outer(film["size"], [1, rng.choice([1, rng.uniform(0.5, 2)]), 0.01]))
    return World(bodies, lens, CYLINDER, True, 0.0, label_slip=label_slip, jerky_share=0.03)


@kernel
def _run(rng: Generator, film: Any, drift: Drift, corner: complex, flow: Any) -> None:
    """Fill the (frames, slots) `film`. One that leaves, vanishes or divides gives its slot a new track."""
    things, tracks = film[0].copy(), 0
    for thing in things:
        tracks = _appear(rng, thing, drift, corner, tracks)
    for frame in range(len(film)):
        for slot, thing in enumerate(things):
            kick = complex(rng.normal(), rng.normal()) * np.sqrt((1 - drift.persistence**2) / 2)
            thing.velocity = drift.persistence * thing.velocity * np.exp(1j * drift.turn) + kick
            thing.resting ^= rng.random() < drift.rest_chance
            thing.place += flow[frame] + drift.step * thing.vigour * thing.velocity * (not thing.resting)
            thing.size += 0.03 * (thing.full_size - thing.size)
            for other in things[:slot]:
                apart = thing.place - other.place + 1e-9
                push = max(drift.spacing * (thing.size + other.size) / 2 / abs(apart) - 1, 0) * apart / 8
                thing.place, other.place = thing.place + push, other.place - push
            tracks = _meet_edges(thing, drift, corner, tracks)
            if rng.random() < drift.vanish_chance:
                tracks = _appear(rng, thing, drift, corner, tracks)
            if rng.random() < drift.divide_chance:
                # The slots are few, so the sister takes that of the thing nearest the edge.
                sister = things[np.argmax(np.abs(things["place"].real))]
                thing.size *= DAUGHTER_SHARE
                apart = thing.size * rng.uniform(0.3, 0.6) * np.exp(2j * np.pi * rng.random())
                sister.size, sister.full_size, sister.place = thing.size, thing.full_size, thing.place - apart
                thing.place += apart
                thing.track, sister.track, tracks = tracks, tracks + 1, tracks + 2
        for slot, thing in enumerate(things):
            film[frame, slot] = thing


@kernel
def _appear(rng: Generator, thing: Any, drift: Drift, corner: complex, track: int) -> int:
    """Begin a track at a random place, and return the number of the next."""
    thing.place = complex(corner.real * rng.uniform(-1, 1), corner.imag * rng.uniform(-1, 1))
    thing.velocity = np.exp(2j * np.pi * rng.random())
    thing.vigour = np.exp(drift.step_spread * (rng.normal() - drift.step_spread / 2))
    thing.size = thing.full_size = drift.size * np.exp(drift.size_spread * rng.normal())
    thing.track = track
    return track + 1


@kernel
def _meet_edges(thing: Any, drift: Drift, corner: complex, track: int) -> int:
    """Bounce, or come in at the far side as a new track. Returns the number of the next."""
    for outward, reach in (
        (1 + 0j, corner.real),
        (-1 + 0j, corner.real),
        (1j, corner.imag),
        (-1j, corner.imag),
    ):
        beyond = (thing.place / outward).real - reach
        if beyond > 0 and drift.walls:
            thing.place -= 2 * beyond * outward
            thing.velocity -= 2 * max((thing.velocity / outward).real, 0) * outward
        elif beyond > 0:
            thing.place -= 2 * reach * outward
            thing.track, track = track, track + 1
    return track
