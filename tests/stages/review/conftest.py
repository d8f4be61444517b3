import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from tracklace_stages.cli import main

FRAMES = 160
# Colour, frames, top and score. Red is away for too long to be linked, and the ghost is too weak to be kept.
WALKERS = [
    ((230, 40, 40), range(50), 30, 0.95),
    ((40, 200, 60), range(FRAMES), 100, 0.95),
    ((60, 90, 240), range(FRAMES), 170, 0.95),
    ((230, 40, 40), range(110, FRAMES), 30, 0.95),
    ((120, 120, 120), range(70, 73), 30, 0.05),
]


def _write_street(folder):
    """A video whose top left corner has the grey level 12 * (frame % 20), with detections and labels."""
    rows = [
        (frame + 1, walker % 3 + 1, 20 + 3 * frame // 2, top, 24, 48, score)
        for walker, (_, frames, top, score) in enumerate(WALKERS)
        for frame in frames
    ]
    boxes = pd.DataFrame(rows, columns=["frame", "id", "left", "top", "width", "height", "score"])
    labels = boxes.query("score > 0.5").assign(score=1, kind=1, visibility=1)
    for name, table in (("det", boxes.assign(id=-1)), ("gt", labels)):
        (folder / name).mkdir(parents=True)
        table.to_csv(folder / name / f"{name}.txt", index=False, header=False)
    ground = np.random.default_rng(0).integers(60, 90, (30, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with av.open(str(folder / "video.mp4"), "w") as container:
        stream = container.add_stream(
            "libx264", rate=10, width=320, height=240, options={"g": "25", "crf": "10"}
        )
        for frame in range(FRAMES):
            image, left = ground.copy(), 20 + 3 * frame // 2
            image[:16, :16] = 12 * (frame % 20)
            for colour, frames, top, _ in WALKERS:
                if frame in frames:
                    image[top : top + 48, left : left + 24] = colour
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


@pytest.fixture(scope="session")
def _tracked(tmp_path_factory):
    root = tmp_path_factory.mktemp("street")
    _write_street(root / "street")
    (params := root / "street.yaml").write_text("graph: {max_gap_seconds: 3}")
    options = f"--out {root}/o --params {params} --export csv --workers 1"
    assert main(["track", f"{root}/street", *options.split()]) == 0
    return root


@pytest.fixture
def out(_tracked, _own_folder):
    """The folder `o` of `street`, in which tracks 1 to 4 are red, green, blue, and red again."""
    shutil.copytree(_tracked, ".", dirs_exist_ok=True)
    return Path("o").resolve()


@pytest.fixture
def spans():
    """Each track's first and last frame, as a folder has stored them."""

    def read(out):
        frames = pd.read_parquet(out / "tracks").groupby("track_id")["frame"]
        return {track: (group.min(), group.max()) for track, group in frames}

    return read
