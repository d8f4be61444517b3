import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def benchmark_data():
    """The folder that holds train/ and val/. Its licence keeps it out of the repository."""
    folder = Path(os.environ.get("TRACKLACE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "val").is_dir():
        pytest.skip("needs the benchmark data; set TRACKLACE_DATA to the folder that holds train/ and val/")
    return folder


@pytest.fixture
def written(monkeypatch):
    """The texts that this process has drawn on videos, in order."""
    import cv2

    texts, put_text = [], cv2.putText
    monkeypatch.setattr(
        cv2, "putText", lambda image, text, *more: (texts.append(text), put_text(image, text, *more))
    )
    return texts
