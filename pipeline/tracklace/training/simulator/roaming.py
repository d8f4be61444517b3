"""Agents that come through a gate, visit places, pause, dash, avoid each other and leave through a gate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import kernel
from tracklace.training.simulator.bodies import Bodies

WARM_UP_SECONDS = 2.0  # lets the agents of the first frame spread out and get up to speed
LONGEST_STEP_SECONDS = 0.05  # so that a low frame rate samples the same motion as a high one
STANDING_SECONDS = 40.0
SHOVE = 2.0  # speed at which two agents on one spot part, in spacings a second


class Gait(NamedTuple):
    """How a kind of agent moves. Speeds are in lengths a second."""

    speed: float
    speed_spread: float  # log-normal, between agents and between legs of a journey
    response_seconds: float  # how long a change of velocity takes
    wander: float  # radians off the straight line to the goal
    wander_seconds: float
    spacing: float  # distance at which agents start to push each other
    linger: float  # chance that the next goal is a place nearby, and not an exit
    reach: float  # distance to such a place
    pauses_per_second: float = 0.0
    pause_seconds: float = 1.0
    standing: float = 0.0  # share of the first agents that hardly ever move
    dash_share: float = 0.0  # of the legs to a place nearby
    dash_speed: float = 0.0
    absence_seconds: float = 1.0  # from one agent's exit until another takes its slot


class Gate(NamedTuple):
    """A rectangle in which agents appear and vanish."""

    x: float
    y: float
    half_width: float
    half_depth: float
    dash_share: float = 0.0  # of the legs that start or end here


_DASH_SHARE = Gate._fields.index("dash_share")  # kernels take the gates as rows of numbers
_AGENT = np.dtype(
    [(name, np.complex128) for name in ("place", "velocity", "facing", "goal")]
    + [(name, np.float64) for name in ("vigour", "pace", "veer", "wait")]
    + [("track", np.int64), ("gate", np.int64), ("leaving", np.bool_), ("dashing", np.bool_)],
    align=True,
)


def edge_gates(arena: tuple[float, float], dash_share: float = 0.0) -> list[Gate]:
    """The left, right, near and far sides of an arena of this half width and half depth."""
    x, y = arena
    return [Gate(*side, dash_share) for side in [(-x, 0, 0, y), (x, 0, 0, y), (0, -y, x, 0), (0, y, x, 0)]]


def roam(
    rng: Generator, time: Floats, count: int, gait: Gait, arena: tuple[float, float], gates: list[Gate]
) -> Bodies:
    """Up to `count` agents at once over evenly spaced `time`; `arena` is a half width and half depth."""
    frame_seconds = float(time[1] - time[0])
    substeps = int(np.ceil(frame_seconds / LONGEST_STEP_SECONDS))
    warm_up = int(np.ceil(WARM_UP_SECONDS / frame_seconds))
    film = np.zeros((warm_up + len(time), count), _AGENT)
    gait = Gait(*map(float, gait))  # one compiled signature
    _run(rng, film, gait, complex(*arena), np.array(gates, float), frame_seconds / substeps, substeps)
    film = film[warm_up:]
    ground = np.stack([film["place"].real, film["place"].imag], axis=-1)
    track: Ints = film["track"]
    return Bodies.from_grid(track, ground, np.angle(film["facing"]), np.abs(film["velocity"]))


@kernel
def _run(
    rng: Generator, film: Any, gait: Gait, arena: complex, gates: Floats, dt: float, substeps: int
) -> None:
    """Fill the (frames, slots) `film` with the state of every agent. Places are complex numbers."""
    agents = film[0].copy()
    for track, agent in enumerate(agents):
        _enter(rng, agent, track, gait, arena, gates)
        agent.place = complex(rng.uniform(-1, 1) * arena.real, rng.uniform(-1, 1) * arena.imag)
        if rng.random() < gait.standing:
            agent.wait = rng.exponential(STANDING_SECONDS)
    next_track = len(agents)
    for frame in range(len(film)):
        for _ in range(substeps):
            for agent in agents:
                agent.wait -= dt
                if agent.track < 0:
                    if agent.wait <= 0:
                        _enter(rng, agent, next_track, gait, arena, gates)
                        next_track += 1
                elif not _has_arrived(agent, gait, dt):
                    _step(rng, agent, agents, gait, dt)
                elif agent.leaving:
                    agent.track, agent.wait = -1, rng.exponential(gait.absence_seconds)
                else:
                    _choose_goal(rng, agent, gait, arena, gates, 0.0)
                    _step(rng, agent, agents, gait, dt)
        for slot in range(len(agents)):
            film[frame, slot] = agents[slot]


@kernel
def _has_arrived(agent: Any, gait: Gait, dt: float) -> bool:
    braking_distance = agent.pace * max(dt, gait.response_seconds)
    return bool(abs(agent.goal - agent.place) <= max(gait.spacing, braking_distance))


@kernel
def _enter(rng: Generator, agent: Any, track: int, gait: Gait, arena: complex, gates: Floats) -> None:
    agent.track, agent.gate, agent.wait = track, int(rng.random() * len(gates)), 0.0
    agent.vigour = np.exp(gait.speed_spread * rng.standard_normal())
    agent.place = _place_in(rng, gates[agent.gate])
    _choose_goal(rng, agent, gait, arena, gates, gates[agent.gate, _DASH_SHARE])
    agent.facing = np.exp(1j * np.angle(agent.goal - agent.place))
    agent.velocity = agent.pace * agent.facing


@kernel
def _choose_goal(rng: Generator, agent: Any, gait: Gait, arena: complex, gates: Floats, haste: float) -> None:
    agent.leaving = rng.random() >= gait.linger
    if agent.leaving:
        gate = int(rng.random() * len(gates))
        if gate == agent.gate:  # few go back the way they came
            gate = int(rng.random() * len(gates))
        agent.goal, haste = _place_in(rng, gates[gate]), max(haste, gates[gate, _DASH_SHARE])
    else:
        x = agent.place.real + gait.reach * rng.standard_normal()
        y = agent.place.imag + gait.reach * rng.standard_normal()
        agent.goal = complex(_reflect(x, arena.real), _reflect(y, arena.imag))
        haste = max(haste, gait.dash_share)
    agent.dashing = rng.random() < haste
    pace = gait.dash_speed * rng.uniform(0.3, 1.3) if agent.dashing else gait.speed
    agent.pace = pace * agent.vigour * np.exp(gait.speed_spread / 2 * rng.standard_normal())


@kernel
def _step(rng: Generator, agent: Any, agents: Any, gait: Gait, dt: float) -> None:
    if agent.wait <= 0 and rng.random() < gait.pauses_per_second * dt:
        agent.wait = rng.exponential(gait.pause_seconds) * (0.2 if agent.dashing else 1.0)
    kept = np.exp(-dt / gait.wander_seconds)
    agent.veer = kept * agent.veer + gait.wander * np.sqrt(1 - kept**2) * rng.standard_normal()
    course = np.angle(agent.goal - agent.place) + agent.veer
    wanted = 0j if agent.wait > 0 else agent.pace * np.exp(1j * course)
    for other in agents:
        apart = agent.place - other.place
        if 0 < apart.real**2 + apart.imag**2 < gait.spacing**2 and other.track >= 0 and not other.dashing:
            wanted += SHOVE * (gait.spacing / abs(apart) - 1) * apart * (1 + 0.3j)  # both step to the right
    response = 1 - np.exp(-dt / gait.response_seconds)
    agent.velocity += response * (wanted - agent.velocity)
    agent.place += agent.velocity * dt
    facing = agent.facing + response * agent.velocity / gait.speed
    agent.facing = facing / max(abs(facing), 1e-9)


@kernel
def _place_in(rng: Generator, gate: Floats) -> complex:
    x, y, half_width, half_depth = gate[0], gate[1], gate[2], gate[3]
    return complex(x + half_width * rng.uniform(-1, 1), y + half_depth * rng.uniform(-1, 1))


@kernel
def _reflect(value: float, bound: float) -> float:
    """Fold a coordinate back between -bound and bound."""
    return abs((value - bound) % (4 * bound) - 2 * bound) - bound
