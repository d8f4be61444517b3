"""How the whole `tracklace track` process grows with length and crowding, and shrinks with workers."""

import argparse
import tempfile
from pathlib import Path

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
    """The detections shared among many sequences."""
    for seed in range(BATCH_SEQUENCES):
        write_sequence(folder / "batch" / f"{seed:02}", detections // BATCH_SEQUENCES, OBJECTS, seed)
    costs = []
    for count in (1, 2):
        costs.append(track(folder / "batch", folder / f"out-{count}", "--workers", count, threads=1))
        print(f"{count} single-threaded worker(s) {costs[-1]}", flush=True)
    for path in (folder / "out-1" / "tracks").iterdir():
        other = pd.read_parquet(folder / "out-2" / "tracks" / path.name)
        pd.testing.assert_frame_equal(pd.read_parquet(path), other, check_exact=True)
    print(f"two are {costs[0].seconds / costs[1].seconds:.2f} times as fast as one, with identical tracks")


def track(inputs: Path, out: Path, *options: object, threads: int | None = None) -> Cost:
    return measure("tracklace", "track", inputs, "--out", out, *options, threads=threads)


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (length, crowd, workers)}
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
