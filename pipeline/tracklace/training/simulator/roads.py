"""Worlds along a road, in metres, seen from beside it, above it, a car or a walker's hand.

Each is laid out on a straight road along x that repeats every `BLOCK` metres, and then bent.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import log_uniform, pick, sway
from tracklace.training.simulator.lens import CUBOID, CYLINDER, IMAGE_SIZES, Lens
from tracklace.training.simulator.people import obstacles, pedestrians
from tracklace.training.simulator.roaming import Gate
from tracklace.training.simulator.world import World

BLOCK = 140.0
LANE = 3.4
CAR = (4.3, 1.8, 1.5)
LORRY_TO_CAR = (2.0, 1.3, 2.0)
QUEUE_SPACING = 7.5  # between the centres of stopped vehicles
HEADWAY_SECONDS = 1.3
RESPONSE_SECONDS = 0.6
DASHBOARD_SIZES = {(1242, 375): 4.0, **IMAGE_SIZES}


def traffic(rng: Generator, time: Floats, count: int) -> World:
    """A road or a junction with queues at a signal, from the kerb, a gantry or a drone."""
    speed = log_uniform(rng, 6, 30)
    bodies = _around(_vehicles(rng, time, count, speed), np.zeros(len(time)), BLOCK, BLOCK / 2)
    bodies = _bent(bodies, _road(rng, rng.uniform(0, 0.25)))
    if rng.random() < 0.3:
        crossing = _around(_vehicles(rng, time, count // 2, speed), np.zeros(len(time)), BLOCK, BLOCK / 2)
        bodies = bodies.joined(_turned(crossing, np.pi / 2))
    bodies = _turned(bodies, rng.uniform(0, np.pi))
    bodies = bodies.joined(obstacles(rng, rng.uniform(-15, 15, (rng.choice([0, 2, 5]), 2)), len(time)))
    lens = Lens.watching(rng, len(time), log_uniform(rng, 20, 90), log_uniform(rng, 0.08, 1.5), 1.0)
    lens = lens.operated(rng, time, 0.2)
    return World(bodies, lens, CUBOID, clipped=True, least_visibility=rng.choice([0, 0.1]), memory_seconds=5)


def driving(rng: Generator, time: Floats, count: int) -> World:
    """Cars that are ahead, oncoming and parked, from a car among them."""
    speed = log_uniform(rng, 5, 25)
    moving = _vehicles(rng, time, count // 2, speed)
    own = moving.track == 0
    bodies = moving.select(~own).joined(_parked(rng, len(time), count // 2 if speed < 15 else 0))
    bodies, lens = _from_the_road(
        rng, time, bodies, moving.position[own, 0], -LANE / 2, BLOCK * rng.uniform(0.4, 0.8)
    )
    least_visibility = rng.choice([0, 0.1, 0.2])
    return World(bodies, lens, CUBOID, clipped=True, least_visibility=least_visibility, memory_seconds=5)


def pavement(rng: Generator, time: Floats, count: int) -> World:
    """Small pedestrians beside the road and crossing it, from a car or a bus."""
    own = _vehicles(rng, time, 0, log_uniform(rng, 3, 12))
    kerb = rng.uniform(5, 10)
    gates = [Gate(x, y, 25, 1.5) for x in (-50, 0, 50) for y in (-kerb, kerb)]
    bodies = pedestrians(rng, time, 2 * count, (BLOCK / 2, kerb + 2), gates)
    bodies = bodies.joined(_parked(rng, len(time), rng.choice([0, 4, 12])).as_scenery())
    travelled = own.position[own.track == 0, 0]
    bodies, lens = _from_the_road(rng, time, bodies, travelled, -LANE / 2, rng.uniform(40, 80))
    return World(bodies, lens, CYLINDER, clipped=rng.random() < 0.5, least_visibility=0.0)


def strolling(rng: Generator, time: Floats, count: int) -> World:
    """A shopping street from the hand of somebody who walks down it."""
    half_length, half_width = log_uniform(rng, 9, 25), rng.uniform(2.5, 7)
    ends = [Gate(x, 0, 0, half_width) for x in (-2 * half_length, 2 * half_length)]
    shops = [Gate(0, y, half_length, 0) for y in (-half_width, half_width)]
    bodies = pedestrians(rng, time, count, (half_length, half_width), ends * 4 + shops)
    travelled = rng.uniform(0.5, 1.5) * (time + 0.4 * sway(rng, time, 15))
    bodies, lens = _from_the_road(rng, time, bodies, travelled, 0.0, 2 * half_length - 3, 2 * half_length)
    lens = replace(lens, yaw=lens.yaw + log_uniform(rng, 0.01, 0.2) * sway(rng, time, 9))
    lens = lens.shaken(rng, time, log_uniform(rng, 0.001, 0.008))
    return World(bodies, lens, CYLINDER, clipped=rng.random() < 0.4, least_visibility=0.0)


def _vehicles(rng: Generator, time: Floats, count: int, speed: float) -> Bodies:
    """Lanes in both directions, in which each vehicle follows the next and all stop at a signal."""
    lanes = 2 * int(rng.integers(1, 4))
    per_lane = int(np.clip(count // lanes, 1, BLOCK / QUEUE_SPACING / 1.5))
    shape = (lanes, per_lane)
    along = (np.arange(per_lane) + rng.uniform(0, 0.3, shape) + rng.random((lanes, 1))) * BLOCK / per_lane
    cruise = speed * np.exp(rng.normal(0, 0.1, shape) + rng.normal(0, 0.12, (lanes, 1)))
    pace = np.minimum(cruise, (BLOCK / per_lane - QUEUE_SPACING) / HEADWAY_SECONDS)
    clock = np.arange(time[0], time[-1] + 0.2, 0.1)
    red = sway(rng, clock, 30) > rng.choice([0.3, 9.0])
    history = np.empty((len(clock), *shape))
    for tick in range(len(clock)):
        history[tick] = along
        gap = np.diff(along, append=along[:, :1] + BLOCK) - QUEUE_SPACING
        to_signal = (-QUEUE_SPACING - along) % BLOCK
        gap = np.where(red[tick] & (to_signal > pace), np.minimum(gap, to_signal - 2), gap)
        pace += np.clip((np.clip(gap / HEADWAY_SECONDS, 0, cruise) - pace) / RESPONSE_SECONDS, -6, 2.5) * 0.1
        along = along + pace * 0.1
    lane = np.repeat(np.arange(lanes), per_lane)
    direction = 1 - 2 * (lane % 2)
    paths = history.reshape(len(clock), -1).T
    x = direction * np.column_stack([np.interp(time, clock, path) for path in paths])
    changes_lane = (rng.random(len(lane)) < 0.3) & (lane >= 2)
    inward = changes_lane * (1 + np.tanh((x - rng.choice(x[:, 0]) - rng.normal(0, 60, len(lane))) / 15)) / 2
    y = -direction * LANE * (lane // 2 + 0.5 - inward) + rng.normal(0, 0.25, len(lane))
    track, still = np.tile(np.arange(len(lane)), (len(time), 1)), np.zeros(x.shape)
    bodies = Bodies.from_grid(track, np.stack([x, y], axis=-1), still, still).sized(rng, CAR, 0.08)
    lorry = (rng.random(len(lane)) < 0.08)[bodies.track, None]
    return replace(bodies, extent=bodies.extent * np.where(lorry, LORRY_TO_CAR, 1.0))


def _parked(rng: Generator, frame_count: int, count: int) -> Bodies:
    """Cars in bays on both sides, along the kerb or nose to it."""
    nose_in = rng.random() < 0.25
    heading, bay = (np.pi / 2, 2.8) if nose_in else (0.0, 5.8)
    bays = np.array([(x, y) for x in np.arange(0, BLOCK - bay, bay) for y in (-1, 1)])
    setback = heading  # as metres: nose in, a car stands about that much further from the road
    ground = rng.permutation(bays)[:count] * (1, rng.uniform(4.5, 8) + setback)
    return Bodies.standing(ground, rng.normal(heading, 0.05, len(ground)), frame_count).sized(rng, CAR, 0.08)


def _from_the_road(
    rng: Generator,
    time: Floats,
    bodies: Bodies,
    travelled: Floats,
    side: float,
    sight: float,
    block: float = BLOCK,
) -> tuple[Bodies, Lens]:
    """Film from a camera that has `travelled` along the road, `side` metres left of its middle."""
    bodies = _around(bodies, travelled, block, 3.0)
    bodies = bodies.select(bodies.position[:, 0] - travelled[bodies.frame] < sight)
    road = _road(rng, rng.choice([0.03, 0.2, 0.6]))
    eye, yaw = _on_road(road, travelled, np.full(len(time), side))
    size, ones = pick(rng, DASHBOARD_SIZES), np.ones(len(time))
    position = np.column_stack([eye.real, eye.imag, ones * rng.choice([1.2, 1.65, 1.65, 2.6])])
    focal = ones * size[0] * rng.uniform(0.55, 1.1)
    lens = Lens(position, yaw, ones * rng.uniform(-0.02, 0.06), focal, size, sight * rng.uniform(0.4, 1))
    return _bent(bodies, road), lens.shaken(rng, time, log_uniform(rng, 0.0002, 0.002))


def _around(bodies: Bodies, centre: Floats, block: float, behind: float) -> Bodies:
    """Repeat the road every `block`, and keep each body's copy by `centre`. Each copy is a new object."""
    lap = np.floor((bodies.position[:, 0] - centre[bodies.frame] + behind) / block)
    track = np.unique(lap * bodies.track_count + bodies.track, return_inverse=True)[1]
    return replace(bodies.moved(x=-lap * block), track=track)


_ROAD_METRES = np.arange(-200.0, 4000.0)


def _road(rng: Generator, winding: float) -> Floats:
    """The road's heading at each of `_ROAD_METRES`."""
    return winding * np.tanh(2 * sway(rng, _ROAD_METRES, 250))


def _on_road(road: Floats, along: Floats, side: Floats) -> tuple[Floats, Floats]:
    """Complex ground positions, and the road's heading there."""
    middle = np.cumsum(np.exp(1j * road))
    middle -= np.interp(0, _ROAD_METRES, middle)
    heading = np.interp(along, _ROAD_METRES, road)
    return np.interp(along, _ROAD_METRES, middle) + 1j * side * np.exp(1j * heading), heading


def _bent(bodies: Bodies, road: Floats) -> Bodies:
    return _placed(bodies, *_on_road(road, bodies.position[:, 0], bodies.position[:, 1]))


def _turned(bodies: Bodies, angle: float) -> Bodies:
    return _placed(bodies, (bodies.position[:, 0] + 1j * bodies.position[:, 1]) * np.exp(1j * angle), angle)


def _placed(bodies: Bodies, ground: Floats, turn: Floats | float) -> Bodies:
    position = np.column_stack([ground.real, ground.imag, bodies.position[:, 2]])
    return replace(bodies, position=position, heading=bodies.heading + turn)
