import os
import socket
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from tracklace_stages.cli import main

Result = namedtuple("Result", "status out errors")

SCRIPTS = Path(sys.executable).parent


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Away from the checkout's params.yaml, and from any cluster that the developer has set."""
    monkeypatch.chdir(tmp_path)
    for name in ("WORKERS", "SCHEDULER", "DEVICE"):
        monkeypatch.delenv(f"TRACKLACE_{name}", raising=False)
    monkeypatch.setenv("PATH", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / ".dvc-site"))


@pytest.fixture
def cli(capsys):
    """Run a command line in this process. `errors` are the lines of stderr, without the note on compiling."""

    def run(line, *more, status=0):
        capsys.readouterr()
        code = main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert code == status, err
        return Result(code, out, [line for line in err.splitlines() if "Compiling" not in line])

    return run


@pytest.fixture
def shell():
    """Run a program in a process of its own; gives stdout and stderr together."""

    def run(*words, ok=True, **options):
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
        assert (done.returncode == 0) == ok, done.stdout
        return done.stdout

    return run


@pytest.fixture
def start():
    """Start a process that lasts no longer than the test."""
    started = []

    def run(*words, **options):
        started.append(subprocess.Popen(list(map(str, words)), **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def doubt_every_link(monkeypatch):
    """The page leaves out certain links, and plain scenes have no others."""
    monkeypatch.setattr("tracklace.analysis.report.pictures._CERTAIN", np.inf)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


def _walkers(seed, frames=40, count=3):
    rng = np.random.default_rng(seed)
    frame, walker = np.divmod(np.arange(frames * count), count)
    left = 50 + 3 * frame + rng.normal(0, 0.5, len(frame))
    boxes = {"frame": frame, "left": left.round(2), "top": 30 + 150 * walker, "width": 40, "height": 100}
    return pd.DataFrame(boxes | {"score": rng.uniform(0.8, 1, len(frame)).round(2)}), walker


@pytest.fixture
def table():
    """Write a CSV of three objects that walk side by side."""

    def write(path, seed=0):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        _walkers(seed)[0].to_csv(path, index=False)
        return Path(path)

    return write


@pytest.fixture
def sequence():
    """Write the same scene as a MOTChallenge folder with labels."""

    def write(folder, seed=0):
        boxes, walker = _walkers(seed)
        boxes["frame"] += 1
        boxes.insert(1, "id", -1)
        labels = boxes.assign(id=walker + 1, score=1, kind=1, visibility=1)
        for name, rows in (("det", boxes), ("gt", labels)):
            Path(folder, name).mkdir(parents=True, exist_ok=True)
            rows.to_csv(Path(folder, name, f"{name}.txt"), index=False, header=False)
        info = "[Sequence]\nframeRate=25\nseqLength=40\nimWidth=640\nimHeight=480\n"
        Path(folder, "seqinfo.ini").write_text(info)
        return Path(folder)

    return write


@pytest.fixture
def video():
    """Write a slow, small video of a block that paces to and fro; each 120 frames make one chunk."""

    def write(path, seed=0, frames=60):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        backdrop = (
            np.random.default_rng(seed).integers(60, 100, (12, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        )
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate=4, width=160, height=96, options={"g": "20"})
            for frame in range(frames):
                image, left = backdrop.copy(), 4 + abs(frame * 4 % 240 - 120)
                image[30:66, left : left + 20] = (240, 200, 30)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            container.mux(stream.encode())
        return Path(path)

    return write


@pytest.fixture
def stamps():
    """What tells each of a folder's files from a rewritten one."""

    def take(folder, pattern="**/*.parquet"):
        files = (file for file in Path(folder).glob(pattern) if file.is_file())
        return {
            file.relative_to(folder).as_posix(): (file.stat().st_ino, file.stat().st_mtime_ns)
            for file in files
        }

    return take


@pytest.fixture
def rewritten(stamps):
    """The stage tables that an action writes in a folder, as (top folder, sequence)."""

    def find(folder, action):
        before = stamps(folder)
        action()
        changed = [Path(name) for name, stamp in stamps(folder).items() if before.get(name) != stamp]
        return {
            (p.parts[0], p.stem) for p in changed if p.parts[0] not in (".tracklace", "report", "switches")
        }

    return find


@pytest.fixture
def same_tracks():
    def check(first, second):
        tracks = pd.read_parquet(Path(first, "tracks"))
        assert len(tracks)
        pd.testing.assert_frame_equal(tracks, pd.read_parquet(Path(second, "tracks")), check_exact=True)

    return check
