import numpy as np
import pytest

from tracklace.formats.sampling import sampled_frames

THIRDS = list(range(0, 60, 3))
BY_TURNS = [frame for frame in range(61) if frame % 3 != 1]
AT_RANDOM = np.cumsum([0, *np.random.default_rng(0).integers(1, 8, 40)]).tolist()
BURSTS = [start + frame for start in range(0, 100, 20) for frame in range(6)]


def sampled(occupied, boxes=1, length=None):
    counts = np.bincount(occupied, minlength=length or 0) * boxes
    return np.flatnonzero(sampled_frames(counts)).tolist()


@pytest.mark.parametrize(
    "frames", [THIRDS, [*THIRDS, 58], [0, 2, 5, 7, 10], BY_TURNS, [*range(30), *range(30, 90, 3)]]
)
def test_a_pattern_of_skips_is_seen_even_with_one_object(frames):
    assert sampled(frames) == frames


@pytest.mark.parametrize("frames", [AT_RANDOM, BURSTS])
def test_any_skips_are_seen_in_a_crowd(frames):
    assert sampled(frames, boxes=5) == frames


def test_one_lost_frame_is_seen_in_a_large_crowd():
    frames = [*range(20), *range(21, 40)]
    assert sampled(frames, boxes=12) == frames


@pytest.mark.parametrize("trays", [2, 6])
def test_a_long_gap_between_crowds_is_no_skip(trays):
    frames = [300 * tray + frame for tray in range(trays) for frame in range(30)]
    assert sampled(frames, boxes=14) == list(range(frames[-1] + 1))


def test_a_sample_that_found_nothing_is_still_a_sample():
    assert sampled([frame for frame in THIRDS if frame not in (0, 21, 24, 57)], length=60) == THIRDS


@pytest.mark.parametrize(
    ("frames", "boxes"),
    [([0, 4], 1), (BURSTS, 1), ([*range(20), *range(30, 50)], 5), ([7, 90, 130, *range(300, 340)], 1)],
)
def test_misses_and_holes_are_not_skips(frames, boxes):
    assert sampled(frames, boxes) == list(range(frames[-1] + 1))
