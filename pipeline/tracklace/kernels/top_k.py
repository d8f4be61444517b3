"""The k best partners of each of many owners, and the pairs that such lists name."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.kernels.compiler import inlined, kernel
from tracklace.kernels.lanes import LANES, Lanes, counting, largest, load, repeated, smallest, store, where

_PAST_ANY_INDEX = np.iinfo(np.int32).max

Best = tuple[Lanes, Lanes, Lanes]  # in each lane: the best index so far or -1, its score, and the next score


class TopK(NamedTuple):
    """(k, owners + LANES) each owner's partners, best first. An empty place holds -1 and the floor."""

    partner: Ints
    score: Floats


class TopTwo(NamedTuple):
    """For each owner, its best partner and the two highest positive scores."""

    partner: Ints  # -1 where there is none
    score: Floats
    runner_up: Floats


@kernel
def empty_top_two(owners: int) -> TopTwo:
    """Owners without partners, padded for lanes."""
    size = owners + LANES
    return TopTwo(np.full(size, -1, np.int32), np.zeros(size, np.float32), np.zeros(size, np.float32))


@inlined
def offer_to_block(lists: TopTwo, block: int, partner: int, score: Lanes) -> None:
    """Offer one partner to the `LANES` owners from `block` on, with a score for each of them."""
    best = load(lists.partner, block), load(lists.score, block), load(lists.runner_up, block)
    partners, first, second = update_best(best, partner, score)
    store(lists.partner, block, partners)
    store(lists.score, block, first)
    store(lists.runner_up, block, second)


@inlined
def keep_best(lists: TopTwo, owner: int, best: Best) -> None:
    """Store the outcome of one owner's search."""
    lists.partner[owner], lists.score[owner] = partner, _ = overall_best(best)
    lists.runner_up[owner] = largest(where(best[0] == partner, best[2], best[1]))


@kernel
def empty_top_k(k: int, owners: int, floor: float) -> TopK:
    """Lists that accept only scores above `floor`."""
    shape = k, owners + LANES
    return TopK(np.full(shape, -1, np.int32), np.full(shape, floor, np.float32))


@inlined
def insert_for_block(lists: TopK, block: int, partner: int, score: Lanes) -> None:
    """Offer one partner to the `LANES` owners from `block` on, with a score for each of them."""
    moving = repeated(np.int32(partner))
    for start in range(block, lists.partner.size, lists.partner.shape[1]):
        held, held_score = load(lists.partner, start), load(lists.score, start)
        better = score > held_score
        store(lists.partner, start, where(better, moving, held))
        store(lists.score, start, max(held_score, score))
        moving, score = where(better, held, moving), where(better, held_score, score)


@inlined
def insert(lists: TopK, owner: int, partner: int, score: float) -> None:
    """Offer one partner to one owner."""
    if len(lists.score) and score > lists.score[-1, owner]:
        insert_for_block(lists, owner, partner, where(counting(0) == 0, repeated(np.float32(score)), -np.inf))


@inlined
def fill_from(lists: TopK, owner: int, partners: Ints, scores: Floats, count: int) -> None:
    """Fill one owner's list with the best of the first `count` partners, and zero their scores."""
    for place in range(len(lists.partner)):
        best = no_best()
        for block in range(0, count, LANES):
            best = update_best(best, counting(block), load(scores, block))
        chosen, score = overall_best(best)
        if chosen < 0:
            break
        lists.partner[place, owner], lists.score[place, owner], scores[chosen] = partners[chosen], score, 0


@inlined
def no_best() -> Best:
    """The start of a search for the two highest positive scores."""
    return repeated(np.int32(-1)), repeated(np.float32(0)), repeated(np.float32(0))


@inlined
def update_best(best: Best, index: Lanes, score: Lanes) -> Best:
    """Take one more candidate into account in each lane."""
    best_index, first, second = best
    return where(score > first, index, best_index), max(first, score), max(second, min(first, score))


@inlined
def overall_best(best: Best) -> tuple[int, float]:
    """The best index over all lanes, the lowest among equals, and its score."""
    index, first, _ = best
    score = largest(first)
    return smallest(where(first == score, index, _PAST_ANY_INDEX)), score


def listed_pairs(of_tail: TopK, of_head: TopK) -> tuple[Ints, Ints]:
    """The (tail, head) pairs that stand in either end's list, each once and in order."""
    heads, tails = of_tail.partner, of_head.partner
    return distinct_pairs(
        (np.nonzero(heads >= 0)[1], heads[heads >= 0]), (tails[tails >= 0], np.nonzero(tails >= 0)[1])
    )


def pair_keys(tail: Ints, head: Ints) -> Ints:
    """One int64 for each pair, which sorts as the pairs do."""
    return tail.astype(np.int64) << 32 | head


def distinct_pairs(*groups: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """The (tail, head) pairs of all the groups, each once and in order."""
    # `np.unique` hashes first, which on millions of keys takes many times as long as this sort.
    keys = np.sort(np.concatenate([pair_keys(*group) for group in groups]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF
