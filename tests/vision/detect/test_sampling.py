import numpy as np
import pytest

from tracklace.frames import Frames
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.sampling import candidates, sample, steady_samples
from tracklace.vision.video.pictures import Picture


def sampled_rows(lefts, fps=30, chunk=None, score=0.9, batch_size=1, **settings):
    """The rows looked at in a video whose objects, 40 pixels wide, stand at `lefts[row]`."""
    frames, asked = Frames.regular(len(lefts), fps), []

    def detect(pictures):
        asked.extend(picture.index for picture in pictures)
        boxes = (
            np.float32([[x, 0, x + 40, 80] for x in lefts[each.index]]).reshape(-1, 4) for each in pictures
        )
        return [Detected(b, np.full(len(b), score), np.full(len(b), "a")) for b in boxes]

    steady, halfway = candidates(
        frames, chunk or range(len(lefts)), DetectSettings(**settings), np.arange(len(lefts))
    )
    rows = np.union1d(steady, halfway).tolist()
    seen = list(sample((Picture(frames, row, None) for row in rows), steady, detect, batch_size))
    assert sorted(asked) == [picture.index for picture, _ in seen]
    return sorted(asked)


@pytest.mark.parametrize(
    ("fps", "step"), [(1, 1), (7, 1), (10, 1), (15, 2), (25, 3), (30, 3), (60, 7), (240, 27)]
)
def test_calm_video_is_sampled_in_seconds(fps, step):
    assert sampled_rows([[0, 100]] * 200, fps) == [*range(0, 199, step), 199]


def test_a_variable_rate_is_sampled_by_time():
    time = np.concatenate([np.arange(0, 1, 0.01), np.arange(1, 4, 0.5)])
    assert steady_samples(time, 10).tolist() == [*range(0, 100, 10), *range(100, 106)]


def test_more_samples_where_motion_is_fast():
    lefts = 12 * np.clip(np.arange(91), 30, 45)[:, None]
    assert sorted(set(sampled_rows(lefts)) - set(range(0, 91, 3))) == [31, 34, 37, 40, 43]
    assert sampled_rows(lefts, batch_size=8) == sampled_rows(lefts)
    assert sampled_rows(lefts, score=np.nan) == sampled_rows(lefts)
    assert sampled_rows(lefts, score=0.2) == list(range(0, 91, 3))


def test_more_samples_where_objects_could_be_confused():
    lefts = [[0, 5 if 30 <= row <= 36 else 100] for row in range(91)]
    assert sorted(set(sampled_rows(lefts)) - set(range(0, 91, 3))) == [28, 31, 34, 37]


def test_the_halfway_frame_is_one_that_is_decoded_anyway():
    order = np.array([0, 3, 2, 4, 1, 7, 6, 8, 5, 9])  # I b B b P b B b P P
    steady, halfway = candidates(Frames.regular(10, 30), range(10), DetectSettings(), order)
    assert (steady.tolist(), halfway.tolist()) == ([0, 3, 6, 9], [2, 4, 8])


def test_the_cost_is_bounded_however_wild_the_motion():
    assert len(sampled_rows(100 * np.arange(298)[:, None])) == 150


def test_every_frame_empty_frames_and_chunk_ends():
    assert sampled_rows([[]] * 50, chunk=range(10, 21)) == [10, 13, 16, 19, 20]
    assert sampled_rows([[]] * 50, chunk=range(10, 21), every_frame=True) == list(range(10, 21))
    assert sampled_rows([[0]]) == [0]
