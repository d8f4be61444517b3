"""Undoing identity swaps at crossings.

Where two objects share one box for a while, a chain can slide from one to the other with no link looking
wrong. The looks of the seconds before and after still tell: exchanging the two chains' futures fits better.
"""

import numpy as np

from tracklace.arrays import Floats, Ints, kernel
from tracklace.boxes import box_at, iou
from tracklace.graph.appearance import Appearance
from tracklace.graph.appearance_looks import WHOLE, cosines, looks_from, predecessors
from tracklace.graph.overlaps import strip_start
from tracklace.scene import Scene

TOUCHING = 0.2  # IoU of two boxes between which a chain may slide
LINGER_SECONDS = 0.6  # for this long, an object that was lost is taken to be where it was last seen
WINDOW_VIEWS = 16.0  # on either side; enough to reach past a crossing, and seldom as far as the next
WINDOW_SECONDS = 2.0  # about how long those views take
MIN_GAIN = 4.0  # nats: the links being undone had motion on their side
PASSES = 6  # a tangle of several objects takes several exchanges


def undo_swaps(scene: Scene, appearance: Appearance, successor: Ints, family: Ints) -> Ints:
    """A copy of `successor`, with the futures of touching chains exchanged wherever their looks say so."""
    successor, predecessor = successor.copy(), predecessors(successor)
    linked = np.where(np.maximum(successor, predecessor) >= 0, family, -1)
    shot, time = scene.camera.shot, scene.frames.time
    pairs, overlap = _touching(
        scene.boxes, scene.frame, scene.frame_start, time, shot, linked, successor, predecessor
    )
    for _ in range(PASSES):
        # The exchange may come just after the touching boxes, or just before. -1 is no box.
        tails, heads = np.hstack([pairs, predecessor[pairs]]), np.hstack([successor[pairs], pairs])
        kept, exchanged = _log_ratios(appearance, successor, predecessor, tails, heads)
        gain, suspect = (exchanged - kept).sum(axis=0), kept.min(axis=0) < 0
        onward = ((scene.frame[tails] < scene.frame[heads[::-1]]) | (np.minimum(tails, heads[::-1]) < 0)).all(
            axis=0
        )
        worth = np.flatnonzero(suspect & onward & (gain > MIN_GAIN))
        if not len(worth):
            break
        worth = worth[
            np.argsort(-(gain + np.tile(overlap, 2))[worth])
        ]  # of equals, where the boxes are closest
        _exchange(successor, predecessor, tails[:, worth], heads[:, worth], scene.time)
        predecessor, still_open = predecessors(successor), suspect.reshape(2, -1).any(axis=0)
        pairs, overlap = pairs[:, still_open], overlap[still_open]
    return successor


def _log_ratios(
    appearance: Appearance, successor: Ints, predecessor: Ints, tails: Ints, heads: Ints
) -> tuple[Floats, Floats]:
    """For (2, k) tails and heads: each tail with its own head, and with the other's."""
    (tail_rows, a), (head_rows, b) = (np.unique(rows, return_inverse=True) for rows in (tails, heads))
    before = looks_from(appearance.views, tail_rows, predecessor, WINDOW_VIEWS)
    after = looks_from(appearance.views, head_rows, successor, WINDOW_VIEWS)
    a, b = np.stack([a, a]).ravel(), np.stack([b, b[::-1]]).ravel()
    cosine = cosines(before.direction, after.direction, a, b)[:, WHOLE]
    evidence = before.evidence[a, WHOLE], after.evidence[b, WHOLE]
    kept, exchanged = appearance.calibration.log_ratio(cosine, *evidence, np.array(WINDOW_SECONDS)).reshape(
        2, 2, -1
    )
    return kept, exchanged


@kernel
def _touching(
    boxes: Floats,
    frame: Ints,
    start: Ints,
    time: Floats,
    shot: Ints,
    family: Ints,
    successor: Ints,
    predecessor: Ints,
) -> tuple[Ints, Floats]:
    """(2, k) rows, and their IoU: a box and one of its family (-1 is none), in its frame or a gap by it."""
    first_rows, second_rows, overlaps = [], [], []
    for a in range(len(boxes)):
        if family[a] < 0:
            continue
        box, now = box_at(boxes, a), frame[a]
        first, stop = (
            np.searchsorted(time, time[now] - LINGER_SECONDS),
            np.searchsorted(time, time[now] + LINGER_SECONDS),
        )
        first = max(first, frame[predecessor[a]] + 1) if predecessor[a] >= 0 else first
        stop = min(stop, frame[successor[a]]) if successor[a] >= 0 else stop
        for k in range(first, stop):
            leftmost = a + 1 if k == now else strip_start(boxes, start[k], start[k + 1], box[0] - 2 * box[2])
            for b in range(leftmost, start[k + 1]):
                if boxes[b, 0] > box[0] + box[2] or shot[k] != shot[now]:
                    break
                overlap = iou(box, box_at(boxes, b))
                if overlap > TOUCHING and family[a] == family[b]:
                    first_rows.append(a)
                    second_rows.append(b)
                    overlaps.append(overlap)
    return np.stack((np.array(first_rows), np.array(second_rows))), np.array(overlaps)


@kernel
def _exchange(successor: Ints, predecessor: Ints, tails: Ints, heads: Ints, time: Floats) -> None:
    """Make the exchanges in order, except those whose looks an earlier one has changed."""
    stale = np.zeros(len(successor) + 1, np.bool_)  # the last entry stands for -1, and stays False
    for k in range(tails.shape[1]):
        if stale[tails[:, k]].any() or stale[heads[:, k]].any():
            continue
        for side in range(2):
            for end, step in ((tails[side, k], predecessor), (heads[side, k], successor)):
                row = end
                while row >= 0 and abs(time[row] - time[end]) < WINDOW_SECONDS:
                    stale[row], row = True, step[row]
        for side in range(2):
            if tails[side, k] >= 0:
                successor[tails[side, k]] = heads[1 - side, k]
