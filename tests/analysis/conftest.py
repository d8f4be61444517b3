import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.answers import answer
from tracklace.frames import Camera, Frames
from tracklace.settings.report import ReportSettings

FPS = 10


def _tracks_along(*paths, labels=None, first_frame=0):
    """A track of 40 x 40 boxes for each (frames, 2) path of foot points. NaN leaves a frame out."""
    parts = []
    for index, path in enumerate(paths):
        x, y = np.asarray(path, float).T
        frame = first_frame + np.arange(len(x))
        columns = {"frame": frame, "time": frame / FPS, "left": x - 20, "top": y - 40}
        part = pd.DataFrame(columns).dropna().reset_index(drop=True)
        part["link_probability"] = np.where(part.index == 0, np.nan, 0.99)
        parts.append(part.assign(track_id=index + 1, label=labels[index] if labels else "person"))
    tracks = pd.concat(parts).sort_values(["frame", "track_id"], ignore_index=True)
    ids = pd.array(100 + tracks.index, "Int64")
    return tracks.assign(
        sequence="s", width=40.0, height=40.0, score=0.9, source="detected", detection_id=ids
    )


@pytest.fixture
def tracks_along():
    return _tracks_along


@pytest.fixture
def ask():
    """The answer tables for some paths in a 1000 x 600 picture, given the keys of the `report` section."""

    def tables(*paths, labels=None, camera=None, guessed=False, frames=None, epoch=None, **keys):
        frames = frames or Frames.regular(max(map(len, paths)), FPS, size=(1000, 600))
        tracks = _tracks_along(*paths, labels=labels)
        camera = camera or Camera.still(len(frames))
        settings = ReportSettings.parse(keys)
        more = {"camera_from_boxes": guessed, "survey": settings, "epoch": epoch}
        return answer("s", tracks, frames, camera, settings, **more).tables

    return tables


@pytest.fixture
def walk():
    """Points along straight legs between corners, at 5 pixels a frame."""

    def points(*corners):
        along = np.cumsum([0, *np.linalg.norm(np.diff(corners, axis=0), axis=1)])
        steps = np.linspace(0, along[-1], round(along[-1] / 5) + 1)
        return np.stack([np.interp(steps, along, axis) for axis in np.transpose(corners)], axis=1)

    return points


@pytest.fixture
def stand():
    """Points that jitter by up to 6 pixels around one place."""
    return lambda place, frames=100: place + np.random.default_rng(0).uniform(-6, 6, (frames, 2))
