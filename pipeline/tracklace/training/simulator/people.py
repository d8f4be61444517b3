"""Worlds of people, in metres: walkers, crowds, dancers and athletes."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import drift, log_uniform, sway
from tracklace.training.simulator.lens import CYLINDER, Lens
from tracklace.training.simulator.roaming import Gait, Gate, edge_gates, roam
from tracklace.training.simulator.world import World

PERSON = (0.5, 0.6, 1.72)  # front to back, shoulder to shoulder with arms, and height
STEP_METRES = 0.72
# The extents of a pole, a tree, a hedge, a parked car and a kiosk.
OBSTACLES = [(0.25, 0.25, 4.0), (0.9, 0.9, 3.0), (2.0, 0.5, 1.1), (4.2, 1.8, 1.5), (3.0, 1.5, 2.5)]


def walkers(rng: Generator, time: Floats, count: int) -> World:
    """A square or a pavement with doors and obstacles, seen from eye level, a lamp post or a roof."""
    width = float(np.clip(np.sqrt(count * log_uniform(rng, 4, 30)), 5, 45))
    dip = rng.choice(
        [rng.uniform(0.0, 0.08), rng.uniform(0.15, 0.6), rng.uniform(0.6, 1.5)], p=[0.4, 0.48, 0.12]
    )
    return _square(rng, time, count, width, dip, rng.choice([0, 1, 2, 4, 7]))


def crowd(rng: Generator, time: Floats, count: int) -> World:
    """A station or a stadium exit from above, with up to a person on every square metre."""
    width = float(np.sqrt(count * log_uniform(rng, 0.8, 3.5)))
    return _square(rng, time, count, width, rng.uniform(0.25, 0.9), rng.choice([0, 0, 2]))


def pedestrians(
    rng: Generator, time: Floats, count: int, arena: tuple[float, float], gates: list[Gate]
) -> Bodies:
    """About `count` people who walk, alone or in company, stop and stand."""
    company = rng.uniform(0, 0.5)
    room = 4 * arena[0] * arena[1] / count  # square metres each; a crush is slow
    gait = Gait(
        speed=rng.uniform(0.7, 1.5) * min(1.0, 0.35 + room / 6),
        speed_spread=rng.uniform(0.1, 0.3),
        response_seconds=rng.uniform(0.35, 0.8),
        wander=log_uniform(rng, 0.05, 0.4),
        wander_seconds=log_uniform(rng, 1, 4),
        spacing=rng.uniform(0.7, 1.1),
        linger=rng.choice([0.05, 0.3, 0.75], p=[0.5, 0.3, 0.2]),
        reach=arena[0] * 0.6,
        pauses_per_second=log_uniform(rng, 0.003, 0.06),
        pause_seconds=log_uniform(rng, 1.5, 8),
        standing=rng.choice([0, 0.1, 0.35]),
        dash_share=0.03,
        dash_speed=3.0,
    )
    bodies = roam(rng, time, max(1, round(count / (1 + company))), gait, arena, gates)
    bodies = _accompanied(rng, bodies, time, company).sized(rng, PERSON, 0.07)
    return _striding(rng, bodies.flexing(rng, time, (0.05, 0.05, 0.012), 1.5), time)


def obstacles(rng: Generator, ground: Floats, frame_count: int) -> Bodies:
    """Poles, trees, hedges, parked cars and kiosks at (n, 2) places."""
    bodies = Bodies.standing(ground, rng.normal(0, 0.4, len(ground)), frame_count)
    extent = rng.choice(OBSTACLES, len(ground)) * np.exp(rng.normal(0, 0.2, (len(ground), 3)))
    return replace(bodies, extent=extent[bodies.track]).as_scenery()


def dancers(rng: Generator, time: Floats, count: int) -> World:
    """A troupe on a stage that moves partly in unison, swaps places and flings its limbs about."""
    width = np.sqrt(count) * rng.uniform(1.6, 2.8) + 1
    arena = (0.43 * width, width * rng.uniform(0.12, 0.25))
    gait = Gait(
        speed=log_uniform(rng, 0.35, 1.5),
        speed_spread=0.25,
        response_seconds=rng.uniform(0.2, 0.5),
        wander=0.5,
        wander_seconds=0.8,
        spacing=0.8,
        linger=1.0,
        reach=width * rng.uniform(0.15, 0.4),
        pauses_per_second=log_uniform(rng, 0.2, 1.2),
        pause_seconds=log_uniform(rng, 1, 5),
    )
    bodies = roam(rng, time, count, gait, arena, edge_gates(arena)).sized(rng, (0.7, 0.75, 1.62), 0.05)
    beat, vigour = log_uniform(rng, 0.9, 2.5), rng.uniform(0.5, 1.3)
    unison = [sway(rng, time, beat * period)[bodies.frame] * vigour for period in (2, 3, 1, 1.5)]
    bodies = bodies.moved(0.13 * unison[0], 0.1 * unison[1], 0.2 * np.maximum(unison[3] - 1, 0))
    pose = np.column_stack([0.18 * unison[2], 0.18 * unison[2], -0.08 * np.maximum(-unison[3], 0) ** 2])
    bodies = replace(bodies, extent=bodies.extent * np.exp(pose))
    bodies = bodies.flexing(rng, time, (0.22 * vigour, 0.22 * vigour, 0.06 * vigour), 0.6)
    lens = Lens.watching(rng, len(time), width, rng.uniform(0.0, 0.3), 0.9).operated(rng, time, 0.55)
    return World(bodies, lens, CYLINDER, clipped=True, least_visibility=rng.choice([0.0, 0.02]))


def athletes(rng: Generator, time: Floats, count: int) -> World:
    """Players who jog, sprint and turn as the play flows along a pitch, a ball, and a camera that follows."""
    width = log_uniform(rng, 14, 50)
    arena = (width * rng.uniform(0.25, 0.55), min(width * rng.uniform(0.25, 0.5), 20))
    gait = Gait(
        speed=rng.uniform(1.4, 3.0),
        speed_spread=0.25,
        response_seconds=rng.uniform(0.2, 0.55),
        wander=0.6,
        wander_seconds=0.7,
        spacing=rng.uniform(0.6, 1.0),
        linger=1.0,
        reach=width * rng.uniform(0.1, 0.25),
        pauses_per_second=0.25,
        pause_seconds=0.8,
        dash_share=0.3,
        dash_speed=5.0,
    )
    bodies = roam(rng, time, count, gait, arena, edge_gates(arena)).sized(rng, (0.65, 0.7, 1.8), 0.05)
    play = width * rng.uniform(0.05, 0.25) * sway(rng, time, rng.uniform(14, 30))
    jump = 0.5 * np.maximum(drift(rng, bodies.track, time[bodies.frame], 0.8)[:, 0] - 1.8, 0)
    bodies = _striding(rng, bodies, time).flexing(rng, time, (0.22, 0.22, 0.06), 0.5).moved(z=jump)
    if rng.random() < 0.4:
        kicked = gait._replace(
            speed=log_uniform(rng, 4, 15), response_seconds=0.05, wander=0.05, reach=width / 2
        )
        ball = roam(rng, time, 1, kicked._replace(dash_speed=25.0), arena, edge_gates(arena))
        bodies = bodies.joined(ball.sized(rng, (0.25, 0.25, 0.25), 0.2))
    lens = Lens.watching(rng, len(time), width, rng.uniform(0.15, 0.55), 0.9)
    lens = replace(lens, yaw=lens.yaw - np.arctan(play / lens.backdrop)).operated(rng, time, 0.6)
    return World(bodies.moved(x=play[bodies.frame]), lens, CYLINDER, clipped=True, least_visibility=0.02)


def _square(rng: Generator, time: Floats, count: int, width: float, dip: float, obstacle_count: int) -> World:
    lens = Lens.watching(rng, len(time), width, dip, rng.uniform(1.0, 1.7))
    arena = (width * rng.uniform(0.55, 0.8), min(width * 0.3 / max(np.sin(dip), 0.4), lens.backdrop * 0.8))
    sides = edge_gates(arena)
    flows = [sides, sides[:2] * 3 + sides, sides[2:] * 3 + sides][rng.integers(3)]
    doors = [Gate(x, y, 0.4, 0.1) for x, y in rng.uniform(-0.8, 0.9, (rng.choice([0, 0, 1, 3]), 2)) * arena]
    bodies = pedestrians(rng, time, count, arena, flows + doors)
    bodies = bodies.joined(obstacles(rng, rng.uniform(-0.6, 0.6, (obstacle_count, 2)) * arena, len(time)))
    least_visibility = 0.0 if rng.random() < 0.85 else 0.1
    return World(bodies, lens.operated(rng, time, 0.25), CYLINDER, rng.random() < 0.45, least_visibility)


def _accompanied(rng: Generator, bodies: Bodies, time: Floats, share: float) -> Bodies:
    """A share of the walkers get a companion, who keeps roughly the same place beside them."""
    friends = bodies.select((rng.random(bodies.track_count) < share)[bodies.track])
    usual = rng.uniform(0.55, 0.9, bodies.track_count) * 1j ** rng.uniform(0, 4, bodies.track_count)
    swing = np.exp(0.3j * np.sin(rng.uniform(0.2, 0.8) * time[friends.frame] + friends.track))
    side = usual[friends.track] * swing
    return bodies.joined(friends.moved(side.real, side.imag))


def _striding(rng: Generator, bodies: Bodies, time: Floats) -> Bodies:
    """Legs open and close with every step, and the head bobs."""
    steps_per_second = rng.normal(1.85, 0.15, bodies.track_count)[bodies.track]
    swing = np.abs(np.sin(np.pi * steps_per_second * time[bodies.frame] + bodies.track))
    stride = rng.uniform(0.1, 0.55) * STEP_METRES * np.minimum(bodies.speed / 1.3, 1.8) * swing
    return replace(bodies, extent=bodies.extent + np.outer(stride, [1.0, 0.0, -0.08]))
