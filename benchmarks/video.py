"""From pixels to tracks: `tracklace track` from an empty cache, timed beside the stock pipeline.

python benchmarks/video.py DATA/val/video --peers PEERS/bin/python

Both sides are timed as whole processes, start-up included. The stock pipeline is `stock_detector.py`, then
`peers.py`. Run `tracklace track` once beforehand, so that the weights are downloaded and the kernels
compiled. Without `--peers`, only tracklace runs.
"""

import argparse
import configparser
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import pandas as pd

TRACKLACE = Path(sys.executable).with_name("tracklace")
HERE = Path(__file__).parent
PEER = "boxmot:occluboost"
SCORES = ("HOTA", "MOTA", "IDF1")


def timed(*command: object) -> tuple[float, str]:
    """The seconds that a command takes, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def scores(tracks: Path, labels: Path) -> dict[str, float]:
    """Those of `tracklace evaluate`."""
    found = json.loads(timed(TRACKLACE, "evaluate", tracks, labels, "--json")[1])
    return {name: found[name] for name in SCORES}


def run_ours(sequence: Path, scratch: Path, options: list[str]) -> dict[str, float]:
    """Track a bare copy of the video, so that no supplied boxes or camera motion can help."""
    video = shutil.copy(sequence / "video.mp4", scratch / f"{sequence.name}.mp4")
    out = scratch / "ours" / sequence.name
    seconds, _ = timed(TRACKLACE, "track", video, "--out", out, "--export", "mot", *options)
    shutil.copytree(out / "mot", scratch / "results", dirs_exist_ok=True)
    sampled = pd.read_parquet(out / "frames" / f"{sequence.name}.parquet")["sampled"]
    return {"frames": len(sampled), "detected": sampled.sum(), **scores(out, sequence), "seconds": seconds}


def run_stock(sequence: Path, scratch: Path, length: int, arguments: argparse.Namespace) -> dict[str, float]:
    """Time the stock pipeline. If it sees only the first frames, its time per frame is extrapolated."""
    given, boxes, tracks = (scratch / "stock" / sequence.name / part for part in ("given", "boxes", "tracks"))
    seen = min(arguments.stock_frames or length, length)
    copy_start(sequence, given / sequence.name, seen)
    detector, printed = timed(arguments.peers, HERE / "stock_detector.py", given, boxes)
    peer, peer_printed = timed(arguments.peers, HERE / "peers.py", PEER, boxes, tracks, "--gsi")
    on_frames = sum(json.loads(text.splitlines()[-1])["seconds"] for text in (printed, peer_printed))
    return {"stock frames timed": seen, "stock seconds": detector + peer + on_frames * (length / seen - 1)}


def copy_start(sequence: Path, folder: Path, count: int) -> None:
    """A sequence folder with the first `count` frames, not encoded again."""
    folder.mkdir(parents=True)
    with av.open(sequence / "video.mp4") as source, av.open(folder / "video.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(video=0), count):
            packet.stream = stream
            target.mux(packet)
    info = configparser.ConfigParser()
    info.read(sequence / "seqinfo.ini")
    info["Sequence"]["seqLength"] = str(count)
    with (folder / "seqinfo.ini").open("w") as file:
        info.write(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a set of sequence folders, each with video.mp4 and labels")
    parser.add_argument("--videos", nargs="+", metavar="NAME", help="only these sequences")
    parser.add_argument("--peers", metavar="PYTHON", help="run the stock pipeline too, with this Python")
    parser.add_argument("--stock-frames", type=int, metavar="N", help="time it on the first N frames only")
    parser.add_argument("--options", default="--classes person", help="for `tracklace track`, in one string")
    arguments = parser.parse_args()
    names = arguments.videos or sorted(video.parent.name for video in arguments.folder.glob("*/video.mp4"))

    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in names:
            sequence = arguments.folder / name
            row = rows[name] = run_ours(sequence, scratch, shlex.split(arguments.options))
            if arguments.peers:
                row |= run_stock(sequence, scratch, int(row["frames"]), arguments)
                row["times as fast"] = row["stock seconds"] / row["seconds"]
            (scratch / "labels" / name / "gt").mkdir(parents=True)
            for file in ("gt/gt.txt", "seqinfo.ini"):
                shutil.copyfile(sequence / file, scratch / "labels" / name / file)
        rows["pooled"] = scores(scratch / "results", scratch / "labels")
    print(pd.DataFrame(rows).T.round(1).to_string(na_rep="", float_format="{:g}".format))
    if arguments.peers and arguments.stock_frames:
        print("Stock seconds are extrapolated from the frames timed; start-up is counted once.")


if __name__ == "__main__":
    main()
