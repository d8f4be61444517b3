"""The likeliest few heads for each tail, and tails for each head, kept `LANES` tails at a time."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.box_index import no_standing, ranked, winner
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, load, repeated, store, where


class ShortLists(NamedTuple):
    """(choices, owners + LANES) the likeliest partners of each owner, best first."""

    partner: Ints
    likelihood: Floats  # 0 where there is none


@kernel
def empty_lists(choices: int, owners: int) -> ShortLists:
    """No partner for anybody."""
    shape = choices, owners + LANES
    return ShortLists(np.zeros(shape, np.int32), np.zeros(shape, np.float32))


@inlined
def offer_head(lists: ShortLists, block: int, head: int, likelihood: Lanes) -> None:
    """Insert a head into the lists of a block of tails. Whatever it displaces moves down."""
    partner = repeated(np.int32(head))
    for start in range(block, lists.partner.size, lists.partner.shape[1]):
        held, held_likelihood = load(lists.partner, start), load(lists.likelihood, start)
        better = likelihood > held_likelihood
        store(lists.partner, start, where(better, partner, held))
        store(lists.likelihood, start, max(held_likelihood, likelihood))
        partner, likelihood = where(better, held, partner), where(better, held_likelihood, likelihood)


@inlined
def take_likeliest(lists: ShortLists, head: int, likelihoods: Floats, start: int, stop: int) -> None:
    """Fill a head's list from its likelihood with each tail."""
    for choice in range(len(lists.partner)):
        standing = no_standing()
        for block in range(start, stop, LANES):
            standing = ranked(standing, counting(block), load(likelihoods, block))
        tail, likelihood = winner(standing)
        if tail < 0:
            break
        lists.partner[choice, head], lists.likelihood[choice, head], likelihoods[tail] = tail, likelihood, 0


@kernel
def promising_pairs(later: ShortLists, earlier: ShortLists, margin: float) -> tuple[Ints, Ints]:
    """The union of both ends' lists, less the pairs that are `margin` times behind the best at both ends."""
    choices, owners = later.partner.shape
    found, count = np.empty((2, 2 * choices * owners), np.int64), 0
    for owner in range(owners):
        for choice in range(choices):
            tail = earlier.partner[choice, owner]
            for i, j, likelihood, new in (
                (np.int32(owner), later.partner[choice, owner], later.likelihood[choice, owner], True),
                (tail, np.int32(owner), earlier.likelihood[choice, owner], not _holds(later, tail, owner)),
            ):
                least = min(later.likelihood[0, i], earlier.likelihood[0, j]) / margin
                found[0, count], found[1, count] = i, j  # and kept only if it counts, which spares a branch
                count += new & (likelihood > 0) & (likelihood >= least)
    return found[0, :count], found[1, :count]


@inlined
def _holds(lists: ShortLists, owner: int, partner: int) -> bool:
    found = False
    for choice in range(len(lists.partner)):
        found |= (lists.partner[choice, owner] == partner) & (lists.likelihood[choice, owner] > 0)
    return found
