"""Time warm `tracklace.track()` beside a peer: boxes in memory to tracks in memory, in one run.

python benchmarks/speed.py DATA/val/mot17-yolox DATA/val/dance --peers PEERS/bin/python
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tracklace
from tracklace import formats
from tracklace.formats.discovery import discover
from tracklace.schema import BOX

PEERS_SCRIPT = Path(__file__).with_name("peers.py")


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


def peer_seconds(python, peer, set_dir):
    with tempfile.TemporaryDirectory() as results:
        done = subprocess.run([python, PEERS_SCRIPT, peer, set_dir, results], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--peers", required=True, metavar="PYTHON", help="that of the peers' environment")
    parser.add_argument("--peer", default="boxmot-cpp:ocsort", help="as peers.py names it")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Set | Boxes | Peer | With `camera=` | Without |\n|---|---|---|---|---|")
    for set_dir in arguments.sets:
        sequences = list(calls(set_dir))
        our_seconds(sequences, True), our_seconds(sequences, False)  # warm up
        runs = [
            (
                peer_seconds(arguments.peers, arguments.peer, set_dir),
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
