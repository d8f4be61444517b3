import ntpath
import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from tracklace.outputs import Outputs


@pytest.mark.parametrize("own_boxes", [False, True])
def test_the_shape_of_the_pixels_reaches_the_later_stages(cli, own_boxes):
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=25, width=96, height=96)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        for _ in range(5):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((96, 96, 3), np.uint8), "rgb24")))
        container.mux(stream.encode())
    pd.DataFrame({"frame": range(5), "left": 5, "top": 5, "width": 9, "height": 9}).to_csv(
        "clip.csv", index=False
    )
    cli("detect --out o clip.mp4", *(["clip.csv"] if own_boxes else ["--detector", "background"]))
    frames = Outputs(Path("o"), "clip").frames()
    assert (frames.size, frames.display_size) == ((96, 96), (192, 96))


def test_input_and_output_on_different_windows_drives(cli, video, monkeypatch):
    video("clip.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath(r"D:\clip.mp4", r"C:\o"))
        cli("detect clip.mp4 --detector background --out o")
    cli("camera --out o")  # which finds the video through the record
    assert len(Outputs(Path("o"), "clip").camera().cut) == 60
