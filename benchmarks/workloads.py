"""Generated inputs of any size, and the time and memory of a process. The other scripts share them."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

FPS = 25
LIFE_FRAMES = 250
BOX_PIXELS = np.array([40, 100])
PIXELS_PER_OBJECT = 30_000  # of ground; about one box in three overlaps another
MISS_RATE = 0.05
FRAMES_AT_ONCE = 2000


@dataclass(frozen=True)
class Cost:
    """What one command took. The peak is its largest process's, and is never below this script's own."""

    seconds: float
    cpu_seconds: float
    peak_gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s {self.cpu_seconds:8.2f} s of CPU {self.peak_gigabytes:6.2f} GB"


def measure(*words: object, folder: Path | None = None, threads: int | None = None) -> Cost:
    """Run a program from this Python's environment, and exit if it fails."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"}
    if threads:
        environment |= dict.fromkeys(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(threads)
        )
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), cwd=folder, env=environment, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, words))} failed:\n{log.read()}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)


def looped(video: Path, path: Path, seconds: float) -> Path:
    """Write a video of this length from the packets of another, repeated as often as it takes."""
    import av

    with av.open(path, "w") as out:
        stream, start = None, 0
        while True:
            with av.open(video) as source:
                filmed = source.streams.video[0]
                stream = stream or out.add_stream_from_template(filmed)
                for packet in filter(lambda each: each.size, source.demux(filmed)):
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    if packet.dts * filmed.time_base >= seconds:
                        return path
                    out.mux(packet)
                start += filmed.duration


def write_sequence(folder: Path, detections: int, objects: int, seed: int = 0, labels: bool = False) -> Path:
    """A MOTChallenge folder with about this many detections, of `objects` walkers that come and go."""
    rng = np.random.default_rng(seed)
    frames = round(detections / objects / (1 - MISS_RATE))
    side = int(np.sqrt(objects * PIXELS_PER_OBJECT))
    age_at_start = rng.integers(LIFE_FRAMES, size=objects)
    lives = (frames // LIFE_FRAMES + 2) * objects
    centre, velocity = rng.uniform(0, side, (lives, 2)), rng.normal(0, 1, (lives, 2))

    files = {name: folder / name / f"{name}.txt" for name in ("det", "gt")[: 1 + labels]}
    for path in files.values():
        path.parent.mkdir(parents=True)
    for start in range(0, frames, FRAMES_AT_ONCE):
        frame, slot = np.divmod(
            np.arange(start * objects, min(start + FRAMES_AT_ONCE, frames) * objects), objects
        )
        life, age = np.divmod(frame + age_at_start[slot], LIFE_FRAMES)
        walker = life * objects + slot
        corner = centre[walker] + velocity[walker] * (age[:, None] - LIFE_FRAMES / 2)
        boxes = np.hstack([corner, np.broadcast_to(BOX_PIXELS, corner.shape)])
        seen = rng.random(len(frame)) > MISS_RATE
        score = rng.uniform(0.6, 1, len(frame))
        _append(
            files["det"], frame[seen], -1, (boxes + rng.normal(0, 1, boxes.shape))[seen], score=score[seen]
        )
        if labels:
            _append(files["gt"], frame, walker + 1, boxes, counts=1, kind=1, visibility=1)
    info = f"[Sequence]\nframeRate={FPS}\nseqLength={frames}\nimWidth={side}\nimHeight={side}\n"
    (folder / "seqinfo.ini").write_text(info)
    return folder


def _append(path: Path, frame: np.ndarray, identity: object, boxes: np.ndarray, **rest: object) -> None:
    rows = pd.DataFrame(
        {"frame": frame + 1, "id": identity, **dict(zip("xywh", boxes.T, strict=True)), **rest}
    )
    with path.open("ab") as file:
        csv.write_csv(pa.Table.from_pandas(rows.round(2)), file, csv.WriteOptions(include_header=False))
