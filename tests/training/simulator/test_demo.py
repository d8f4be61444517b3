from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.training.simulator import demo
from tracklace.training.simulator.painting import SHIRTS
from tracklace.vision.video import probe, read_frames

SHIPPED = Path(__file__).parents[3] / "data" / "demo"


def test_the_shipped_demo_is_what_the_simulator_renders_and_its_labels_lie_on_the_walkers(tmp_path):
    folder = tmp_path / "demo"
    demo.write_demo(folder)
    labels, shipped = (pd.read_csv(each / "gt" / "gt.txt", header=None) for each in (folder, SHIPPED))
    np.testing.assert_allclose(labels, shipped, atol=0.02)
    assert (folder / "seqinfo.ini").read_text() == (SHIPPED / "seqinfo.ini").read_text()
    assert labels[8].min() == 0  # somebody passes behind the column

    for video in (folder / "video.mp4", SHIPPED / "video.mp4"):
        frames = probe(video, None)
        assert (len(frames), frames.size) == (250, (640, 360))
        ((row, image),) = read_frames(video, frames, np.array([240]))
        in_view = labels[(labels[0] == row + 1) & (labels[8] == 1)]
        assert len(in_view) >= 5
        for track, left, top, width, height in in_view[[1, 2, 3, 4, 5]].itertuples(index=False):
            chest = image[round(top + 0.4 * height), round(left + width / 2)]
            assert np.linalg.norm(np.array(SHIRTS) - chest, axis=1).argmin() == track - 1
