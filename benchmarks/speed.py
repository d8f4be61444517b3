"""Time warm `tracklace.track()` beside a peer: boxes in memory to tracks in memory, in one run.

usage: speed.py SET_DIR... --peer-command "PYTHON peers.py boxmot-cpp:ocsort"

The peer command is given a set and a results folder, and prints JSON with its "seconds".
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tracklace
from tracklace import formats
from tracklace.formats.discovery import discover
from tracklace.schema import BOX


def calls(set_dir):
    """For each sequence, a plain table, the keywords that describe it, and its warps if it has any."""
    for source in discover([set_dir]):
        frames, table = formats.load_detections(source, tracklace.Settings().detect)
        warps = formats.load_warps(source.warps, frames).warp if source.warps else None
        yield table[["frame", *BOX, "score"]].astype(float), {"fps": source.fps, "size": source.size}, warps


def our_seconds(sequences, with_camera):
    start = time.perf_counter()
    for table, keywords, warps in sequences:
        tracklace.track(table, camera=warps if with_camera else None, **keywords)
    return time.perf_counter() - start


def peer_seconds(command, set_dir):
    with tempfile.TemporaryDirectory() as results:
        done = subprocess.run([*shlex.split(command), set_dir, results], check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--peer-command", required=True)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Set | Boxes | Peer | With `camera=` | Without |\n|---|---|---|---|---|")
    for set_dir in arguments.sets:
        sequences = list(calls(set_dir))
        our_seconds(sequences, True), our_seconds(sequences, False)  # warm up
        runs = [
            (
                peer_seconds(arguments.peer_command, set_dir),
                our_seconds(sequences, True),
                our_seconds(sequences, False),
            )
            for _ in range(arguments.repeats)
        ]
        peer, *ours = map(statistics.median, zip(*runs, strict=True))
        cells = " | ".join(f"{seconds:.3f} s ({peer / seconds:.1f}x)" for seconds in ours)
        print(f"| {set_dir.name} | {sum(len(table) for table, *_ in sequences):,} | {peer:.3f} s | {cells} |")


if __name__ == "__main__":
    main()
