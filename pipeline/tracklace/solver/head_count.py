"""Meet a known number of objects by joining tracks, across gaps of any length."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.links import safe_links
from tracklace.errors import InputError
from tracklace.graph import Graph
from tracklace.paths import GUESSED_PROBABILITY, Paths, rows_by_identity
from tracklace.scene import ScaledScene
from tracklace.solver.corrections import Corrections
from tracklace.solver.head_count_pieces import Pieces, pieces_that_fit
from tracklace.solver.motion_cost import MotionCost, longest_step, step_pixels

HORIZON = 512  # pieces assigned at once; the first half is settled, and the rest only informs it
SAME_TRACK_BONUS = 10.0  # log-odds, for a link of the matcher's that was opened only to make room
LEAP_COST = 100.0  # dearer than any link that the object could have made
BARRED = 1e6  # dearer than any honest way round
MAX_ATTEMPTS = 50  # at keeping forbidden pairs apart, which is graph colouring in general

Cost = Callable[[Ints, Ints], Floats]
Leaps = Callable[[Ints, Ints], Flags]


def within_head_count(
    scene: ScaledScene,
    graph: Graph,
    paths: Paths,
    count: int,
    corrections: Corrections,
    max_step: float | None,
) -> Paths:
    """At most `count` paths, on which no link moves over `max_step` pixels a frame.

    That is by default what the video's own tracks show. Raises `InputError` if the corrections leave no way.
    """
    identity = paths.identities()
    if identity.max(initial=-1) < count:
        return paths
    longest = max_step or longest_step(scene, paths.successor)

    def is_leap(tails: Ints, heads: Ints) -> Flags:
        return step_pixels(scene, tails, heads) > longest

    # A leap of the matcher's own would hand an identity to the wrong object for good.
    tails = np.flatnonzero((paths.successor >= 0) & ~np.isin(identity, identity[corrections.named]))
    opened = paths.successor.copy()
    opened[tails[is_leap(tails, opened[tails])]] = -1
    paths = paths.regrouped(replace(paths, successor=opened).identities(), paths.link_probability)
    pieces, allowance = pieces_that_fit(scene, graph, paths, count, corrections)
    cost = _link_cost(scene, paths.successor, pieces, is_leap)
    previous, probability = _chain_apart(pieces, allowance, cost, corrections)
    if previous is None:
        raise InputError(
            f"{scene.name}: found no way to keep the forbidden pairs apart with solve.head_count={count}; "
            "raise it, or link each of those boxes to the track that it belongs to"
        )
    new_probability = paths.link_probability.copy()  # for the links that step over a dropped box
    new_probability[pieces.first] = np.minimum(probability, GUESSED_PROBABILITY)
    identity = np.append(_origins(previous), -1)[pieces.of_row]
    for rows in rows_by_identity(identity).values():
        joined = (
            np.flatnonzero((np.diff(pieces.of_row[rows]) != 0) & (paths.successor[rows[:-1]] != rows[1:])) + 1
        )
        stretches = _without_leaps(np.split(rows, joined), is_leap, corrections.named)
        identity[np.setdiff1d(rows, np.concatenate(stretches))] = -1
        trimmed = np.setdiff1d([each[0] for each in stretches], pieces.first).astype(int)
        new_probability[trimmed] = GUESSED_PROBABILITY
    return paths.regrouped(identity, new_probability)


def _without_leaps(stretches: list[Ints], is_leap: Leaps, named: Ints) -> list[Ints]:
    """The rows of one identity's stretches. Where one cannot be reached in time, the shorter loses boxes."""
    kept: list[Ints] = []
    for later in stretches:
        while kept and len(later) and is_leap(kept[-1][-1:], later[:1])[0]:
            earlier = kept[-1]
            if len(earlier) < len(later):
                reached = ~is_leap(earlier, np.full_like(earlier, later[0]))
                earlier = earlier[: len(earlier) - np.append(reached[::-1], True).argmax()]
                rest = later
            else:
                rest = later[np.append(~is_leap(np.full_like(later, earlier[-1]), later), True).argmax() :]
            if np.isin(named, [*kept[-1][len(earlier) :], *later[: len(later) - len(rest)]]).any():
                break  # the user's word wins
            kept[-1:], later = [earlier] if len(earlier) else [], rest
        kept += [later] if len(later) else []
    return kept


def _link_cost(scene: ScaledScene, successor: Ints, pieces: Pieces, is_leap: Leaps) -> Cost:
    """The price of following each earlier piece with a later one, by motion and by appearance."""
    motion = MotionCost.fit(scene, successor)
    appearance = None
    if scene.embeddings.vector.size:
        fitted = Appearance.fit(scene, safe := safe_links(scene), expects_returns=True)
        appearance = fitted and fitted.checked(safe, successor)

    def cost(earlier: Ints, later: Ints) -> Floats:
        tails, heads = pieces.last[earlier], pieces.first[later]
        total: Floats = motion.cost(tails, heads) - SAME_TRACK_BONUS * (pieces.sequel[earlier] == later)
        total += LEAP_COST * is_leap(tails, heads)
        if appearance is not None and len(tails):
            compared = appearance.compare(successor, tails, heads)
            total -= compared[:, Appearance.FEATURES.index("chain_log_ratio")]
        return total

    return cost


def _chain_apart(
    pieces: Pieces, allowance: Ints, cost: Cost, corrections: Corrections
) -> tuple[Ints | None, Floats]:
    """Chain each class group's pieces; while a forbidden pair shares a chain, bar its weakest link."""
    previous, probability = np.full(len(pieces.first), -1), np.zeros(len(pieces.first))
    forbidden = pieces.of_row[corrections.forbidden]
    forbidden = np.sort(forbidden[(forbidden >= 0).all(axis=1)], axis=1)
    barred: list[int] = []

    def cost_with_bars(earlier: Ints, later: Ints) -> Floats:
        return cost(earlier, later) + BARRED * np.isin(earlier * len(previous) + later, barred)

    for _ in range(MAX_ATTEMPTS):
        for class_group in np.flatnonzero(allowance):
            members = np.flatnonzero(pieces.class_group == class_group)
            previous[members], probability[members] = _chain(
                pieces, members, allowance[class_group], cost_with_bars
            )
        origin = _origins(previous)
        together = forbidden[origin[forbidden[:, 0]] == origin[forbidden[:, 1]]]
        if not len(together):
            return previous, probability
        for a, b in together:
            between = a + 1 + np.flatnonzero(origin[a + 1 : b + 1] == origin[a])
            link = previous[between] * len(previous) + between
            barred.append(link[(probability[between] + np.isin(link, barred)).argmin()])
    return None, probability


def _chain(pieces: Pieces, members: Ints, allowance: int, cost: Cost) -> tuple[Ints, Floats]:
    """The piece before each member (-1 for none) and that link's probability, with `allowance` chains.

    No more than `allowance` pieces overlap, so whatever has been settled, each new piece finds a free chain.
    """
    from scipy.optimize import linear_sum_assignment

    previous, probability = np.empty(len(members), np.int64), np.empty(len(members))
    open_ends = members[:0]
    for start in range(0, len(members), HORIZON // 2):
        later = members[start : start + HORIZON]
        earlier = np.concatenate([open_ends, later])
        unused = min(allowance - len(open_ends), len(later))
        costs = np.full((len(earlier) + unused, len(later)), np.inf)
        rows, columns = np.nonzero(pieces.last_frame[earlier, None] < pieces.first_frame[later])
        costs[rows, columns] = cost(earlier[rows], later[columns])
        costs[len(earlier) :] = -BARRED / 2  # join no more tracks than the count demands
        _, taken = linear_sum_assignment(costs.T)

        settled = slice(start, start + HORIZON // 2)
        taken = taken[: HORIZON // 2]
        previous[settled] = np.append(earlier, np.full(unused, -1))[taken]
        probability[settled] = _shares(costs[: len(earlier)], taken)
        open_ends = np.setdiff1d(np.concatenate([open_ends, members[settled]]), previous[settled])
    return previous, probability


def _shares(costs: Floats, taken: Ints) -> Floats:
    """For each column, the likelihood of the row that it took, as a share of all its rows'."""
    columns = np.flatnonzero(taken < len(costs))
    shares = np.zeros(len(taken))
    log_total = np.logaddexp.reduce(-costs[:, columns], axis=0)
    shares[columns] = np.exp(-costs[taken[columns], columns] - log_total)
    return shares


def _origins(previous: Ints) -> Ints:
    """The first piece of each piece's chain."""
    origin = np.where(previous >= 0, previous, np.arange(len(previous)))
    while (origin[origin] != origin).any():
        origin = origin[origin]
    return origin
