"""A recording that stops and starts, as that of a camera which motion triggers."""

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.formats.in_memory import detections_from_table
from tracklace.frames import Frames
from tracklace.schema import BOX
from tracklace.settings.detect import DetectSettings
from tracklace.training.simulator import simulate


def twice(empty_frames, pause_seconds):
    """One clip of 200 frames at 25 fps, and then the same again."""
    scene = simulate(np.random.default_rng(0), "walkers", detector="dpm", fps=25, seconds=8, objects=15).scene
    clip = pd.DataFrame(scene.boxes, columns=BOX).assign(frame=scene.frame, score=scene.score)
    both = pd.concat([clip, clip.assign(frame=clip["frame"] + 200 + empty_frames)], ignore_index=True)
    return both.assign(time_s=both["frame"] / 25 + pause_seconds * (both.index >= len(clip)))


def test_a_pause_does_not_lower_the_frame_rate():
    frames = Frames(np.r_[0:20, 10**5 : 10**5 + 20] / 30, np.arange(40) % 3 == 0)
    assert (frames.fps, frames.sample_seconds) == pytest.approx((30, 0.1))


@pytest.mark.parametrize("pause_seconds", [0, 60, 3600])
def test_a_pause_among_empty_frames_is_one_step(pause_seconds):
    frames, _, _ = detections_from_table(twice(500, pause_seconds), DetectSettings(), None)
    np.testing.assert_allclose(np.sort(np.diff(frames.time)), [0.04] * 898 + [0.04 + pause_seconds])


@pytest.mark.parametrize("empty_frames", [0, 500])
def test_the_length_of_a_pause_breaks_no_track(empty_frames):
    short, long = (tracklace.track(twice(empty_frames, seconds)) for seconds in (6, 3600))
    assert long["track_id"].nunique() == pytest.approx(short["track_id"].nunique(), rel=0.15)
