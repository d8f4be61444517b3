"""Worlds seen from above, in body lengths: insects at a nest, and fish in a tank."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.training.simulator.chance import drift, log_uniform
from tracklace.training.simulator.lens import CYLINDER, Lens
from tracklace.training.simulator.roaming import Gait, Gate, edge_gates, roam
from tracklace.training.simulator.world import World


def insects(rng: Generator, time: Floats, count: int) -> World:
    """A hive's entrance. Insects crawl, pause and fly, and each that arrives is a new one."""
    width = float(np.clip(np.sqrt(count * log_uniform(rng, 4, 30)), 7, 40))
    lens = Lens.watching(rng, len(time), width, rng.uniform(0.9, np.pi / 2))
    arena = (0.55 * width, 0.55 * width * lens.size[1] / lens.size[0] / np.sin(lens.dip[0]))
    flying = rng.choice([0.0, 0.5, 0.95], p=[0.15, 0.25, 0.6])
    gait = Gait(
        speed=log_uniform(rng, 0.7, 5.0),
        speed_spread=rng.uniform(0.25, 0.5),
        response_seconds=log_uniform(rng, 0.06, 0.25),
        wander=rng.uniform(0.3, 0.9),
        wander_seconds=log_uniform(rng, 0.15, 1.0),
        spacing=rng.uniform(0.5, 0.9),
        linger=rng.uniform(0.3, 0.85),
        reach=log_uniform(rng, 1.5, 5),
        pauses_per_second=log_uniform(rng, 0.1, 1.0),
        pause_seconds=log_uniform(rng, 0.3, 3),
        standing=rng.choice([0, 0.1, 0.3]),
        dash_share=flying * rng.uniform(0, 0.4),
        dash_speed=log_uniform(rng, 8, 40),
        absence_seconds=log_uniform(rng, 0.1, 1.5),
    )
    door = Gate(
        rng.uniform(-0.3, 0.3) * arena[0],
        rng.uniform(-0.85, 0.85) * arena[1],
        log_uniform(rng, 0.08, 0.7) * arena[0],
        rng.uniform(0.05, 0.5),
        flying * rng.uniform(0, 0.4),
    )
    out_of_focus = Gate(0, 0, *arena, flying)  # a flight may start or end anywhere in the image
    gates = edge_gates(arena, flying) + [door] * rng.integers(2, 7) + [out_of_focus] * rng.integers(0, 3)
    foragers = round(count * flying * rng.uniform(0.1, 0.75))  # they hardly land, and are gone within seconds
    on_the_wing = gait._replace(linger=rng.uniform(0.1, 0.7), dash_share=0.7, standing=0.0)
    bodies = roam(rng, time, count - foragers, gait, arena, gates)
    bodies = bodies.joined(roam(rng, time, foragers, on_the_wing, arena, gates))
    bodies = bodies.sized(rng, (1.0, rng.uniform(0.35, 0.65), 0.3), 0.08)
    airborne = np.clip((bodies.speed - 2 * gait.speed) / gait.dash_speed, 0, 1)
    wiggle = rng.uniform(0.05, 0.35) * drift(rng, bodies.track, time[bodies.frame], 0.7)[:, 0]
    wings_and_blur = 1 + np.outer(airborne, [rng.uniform(0, 0.5), rng.uniform(0, 0.7), 0])
    bodies = replace(bodies, heading=bodies.heading + wiggle, extent=bodies.extent * wings_and_blur)
    bodies = bodies.moved(z=airborne * lens.backdrop * rng.uniform(0.02, 0.2))
    bodies = bodies.flexing(rng, time, (0.05, 0.1, 0.0), 0.3)
    return World(
        bodies,
        lens.operated(rng, time, 0.1),
        CYLINDER,
        clipped=True,
        least_visibility=rng.choice([0, 0, 0.1]),
        memory_seconds=rng.choice([0, 0.5]),
        label_slip=0.06,
        jerky_share=0.6,
    )


def fish(rng: Generator, time: Floats, count: int) -> World:
    """Fish that glide and dart over and under each other, in a closed tank or in open water."""
    gait = Gait(
        speed=log_uniform(rng, 0.5, 3),
        speed_spread=0.3,
        response_seconds=log_uniform(rng, 0.15, 0.8),
        wander=rng.uniform(0.2, 0.7),
        wander_seconds=log_uniform(rng, 0.3, 2),
        spacing=rng.uniform(0.2, 0.7),
        linger=rng.choice([1.0, 0.6]),
        reach=log_uniform(rng, 2, 8),
        pauses_per_second=log_uniform(rng, 0.05, 1.5),
        pause_seconds=log_uniform(rng, 0.2, 1.5),
        dash_share=rng.uniform(0, 0.2),
        dash_speed=log_uniform(rng, 4, 10),
    )
    extent = (1.0, rng.uniform(0.2, 0.4), 0.2)
    depth = rng.uniform(0, 0.15)  # of the water, as a share of the camera's distance
    width = max(np.sqrt(count * log_uniform(rng, 6, 40)), 6)
    lens = Lens.watching(rng, len(time), width, np.pi / 2)
    half = width * (0.44 if gait.linger == 1 else 0.6)
    arena = (half, half * lens.size[1] / lens.size[0])
    bodies = roam(rng, time, count, gait, arena, edge_gates(arena))
    bodies = bodies.sized(rng, extent, log_uniform(rng, 0.04, 0.25))
    level = np.sin(rng.uniform(0.1, 0.6) * time[bodies.frame] + bodies.track)
    bodies = bodies.moved(z=level * (depth * lens.backdrop + 0.01)).flexing(rng, time, (0.05, 0.12, 0), 0.3)
    return World(
        bodies,
        lens.operated(rng, time, 0.15),
        CYLINDER,
        clipped=True,
        least_visibility=0.0,
        memory_seconds=2.0,
        label_slip=0.04,
        jerky_share=0.3,
    )
