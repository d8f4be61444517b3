"""How the whole `tracklace track` process grows with length and crowding, and shrinks with workers."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import distributed
import pandas as pd
from workloads import Cost, measure, write_sequence

OBJECTS, CROWD_OBJECTS, BATCH_SEQUENCES = 50, 1000, 40


def length(folder: Path, detections: int) -> None:
    """One sequence, and one of a tenth of its length."""
    costs = []
    for count in (detections // 10, detections):
        costs.append(track(write_sequence(folder / str(count), count, OBJECTS), folder / f"out-{count}"))
        print(f"{count:>12,} detections {costs[-1]}", flush=True)
    print(f"ten times the length takes {costs[1].seconds / costs[0].seconds:.1f} times as long")


def crowd(folder: Path, detections: int) -> None:
    """A tenth of the detections, with a thousand objects in every frame."""
    sequence = write_sequence(folder / "crowd", detections // 10, CROWD_OBJECTS)
    print(f"{detections // 10:>12,} detections, {CROWD_OBJECTS:,} a frame {track(sequence, folder / 'out')}")


def workers(folder: Path, detections: int) -> None:
    """The detections shared among many sequences, with `--workers`."""
    batch = write_batch(folder, detections)
    compare(folder, [track(batch, folder / f"out-{n}", "--workers", n, threads=1) for n in (1, 2)])


def cluster(folder: Path, detections: int) -> None:
    """The same on `dask scheduler` and `dask worker` processes, which are started afresh but not timed."""
    batch, costs = write_batch(folder, detections), []
    for count in (1, 2):
        with dask_processes(count, folder) as address:
            costs.append(track(batch, folder / f"out-{count}", "--scheduler", address, threads=1))
    compare(folder, costs)


@contextmanager
def dask_processes(count: int, folder: Path) -> Iterator[str]:
    """The address of a scheduler on loopback, with this many single-threaded workers."""
    dask, contact = Path(sys.executable).with_name("dask"), folder / f"scheduler-{count}.json"
    shared = ["--scheduler-file", contact, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--memory-limit", "0"]] * count]
    started = [
        subprocess.Popen([dask, *words, *shared, "--no-dashboard"], stderr=subprocess.DEVNULL)
        for words in commands
    ]
    try:
        with distributed.Client(scheduler_file=contact) as client:
            client.wait_for_workers(count, timeout=60)
            address = client.scheduler.address
        yield address
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()


def write_batch(folder: Path, detections: int) -> Path:
    for seed in range(BATCH_SEQUENCES):
        write_sequence(folder / "batch" / f"{seed:02}", detections // BATCH_SEQUENCES, OBJECTS, seed)
    return folder / "batch"


def compare(folder: Path, costs: list[Cost]) -> None:
    for path in (folder / "out-1" / "tracks").iterdir():
        other = pd.read_parquet(folder / "out-2" / "tracks" / path.name)
        pd.testing.assert_frame_equal(pd.read_parquet(path), other, check_exact=True)
    one, two = (cost.seconds for cost in costs)
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast, with identical tracks")


def track(inputs: Path, out: Path, *options: object, threads: int | None = None) -> Cost:
    return measure("tracklace", "track", inputs, "--out", out, *options, threads=threads)


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (length, crowd, workers, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--detections", type=int, default=10_000_000, help="the size (default: 10 million)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        track(write_sequence(folder / "warm-up", 10_000, OBJECTS), folder / "warm-up-out")  # compiles
        benchmarks[arguments.benchmark](folder, arguments.detections)


if __name__ == "__main__":
    main()
