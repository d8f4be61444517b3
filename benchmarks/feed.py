"""What pixels cost apart from the detector, and what an unchanging view costs.

python benchmarks/feed.py stand-in DATA/val/video/MOT17-09/video.mp4
python benchmarks/feed.py still DATA/val/video/TUD-Stadtmitte/video.mp4

`stand-in` loops the video for 30 s at 25 fps, and tracks it with a detector that takes no time: ten
boxes that wander, and are missed a tenth of the time.
`still` runs the default detector on the video, and on a copy that first shows its first frame, with fresh
noise, for nine times as long. Times are of whole `tracklace track` processes, after one to warm up.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path

import av
import cv2
import numpy as np

TRACKLACE = Path(sys.executable).with_name("tracklace")
FPS, SECONDS, NOISE_LEVELS = 25, 30, 4
STAND_IN = """
import numpy as np

random = np.random.default_rng(0)
boxes = np.array([[100 + 170 * n, 300, 200 + 170 * n, 600] for n in range(10)], float)


def find(image):
    boxes[:] += random.normal(0, 3, (10, 1))
    return np.c_[boxes, random.uniform(0.5, 1, 10)][random.random(10) < 0.9]
"""


def images_of(video: Path) -> Iterator[np.ndarray]:
    with av.open(video) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


def noisy(image: np.ndarray) -> np.ndarray:
    noise = cv2.randn(np.zeros(image.shape, np.int16), (0,) * 3, (NOISE_LEVELS,) * 3)
    return cv2.add(image, noise, dtype=cv2.CV_8U)


def encode(path: Path, images: Iterable[np.ndarray]) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast"})
        for number, image in enumerate(images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width, _ = image.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return path


def timed(video: Path, *options: str) -> str:
    with tempfile.TemporaryDirectory() as out:
        cpu, start = sum(os.times()[2:4]), time.perf_counter()
        subprocess.run([TRACKLACE, "track", video, "--out", out, *options], check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f} s, and {sum(os.times()[2:4]) - cpu:.1f} s of CPU time"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["stand-in", "still"])
    parser.add_argument("video", type=Path)
    arguments = parser.parse_args()
    video = arguments.video
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.case == "stand-in":
            (folder / "stand_in.py").write_text(STAND_IN)
            looped = islice(chain.from_iterable(map(images_of, repeat(video))), FPS * SECONDS)
            videos, options = [encode(folder / "looped.mp4", looped)], f"--detector={folder}/stand_in.py:find"
        else:
            still = repeat(next(images_of(video)), 9 * sum(1 for _ in images_of(video)))
            parts = {"last-tenth": images_of(video), "whole": chain(still, images_of(video))}
            videos = [encode(folder / f"{part}.mp4", map(noisy, images)) for part, images in parts.items()]
            options = "--classes=person"
        timed(videos[0], options)
        for each in videos:
            print(f"{each.stem}: {timed(each, options)}", flush=True)


if __name__ == "__main__":
    main()
