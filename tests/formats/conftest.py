import numpy as np
import pandas as pd
import pytest

from tracklace import formats
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a path under `tmp_path`, making its folders."""

    def write(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def detections_in():
    def load(path, video=None, pixels=None, **settings):
        source = Source("clip", pixels=pixels, detections=path)
        return formats.load_detections(source, ReadSettings(**settings), video)

    return load


@pytest.fixture(scope="session")
def labels_in():
    def load(path, name="clip", **settings):
        return formats.load_labels(Source(name, labels=path), ReadSettings(**settings))

    return load


@pytest.fixture(scope="session")
def random_tracks():
    """Tracks with gaps, filled frames and boxes outside the image, on `frames` frames from `first`."""

    def make(seed, first=0, frames=12, labels=("car", "person")):
        rng = np.random.default_rng(seed)
        frame, track = np.nonzero(rng.random((frames, 4)) < rng.uniform(0.1, 1))
        box = rng.uniform([-50, -50, 2, 2], [2000, 1100, 300, 300], (len(frame), 4)).astype(np.float32)
        filled = rng.random(len(frame)) < 0.2
        return pd.DataFrame(
            {
                "sequence": "clip",
                "frame": first + frame,
                "time": frame / 25,
                "track_id": track + 1,
                "label": pd.Categorical(np.array(labels)[track % len(labels)]),
                **dict(zip(("left", "top", "width", "height"), box.T, strict=True)),
                "score": np.where(filled, np.nan, rng.uniform(0.1, 1, len(frame))).astype(np.float32),
                "detection_id": pd.Series(range(len(frame)), dtype="Int64").mask(filled),
                "source": pd.Categorical(np.where(filled, "hidden", "detected")),
            }
        )

    return make
