"""Print what `tracklace train --detector` gains on the last fifth of a video, which it does not see.

python benchmarks/detector_tuning.py DATA/val/football/SNMOT-116 WORK --classes person --zoom 0.7
python benchmarks/detector_tuning.py DATA/clips/fourteen-fish.mp4 WORK

A video without labels is model-labelled: its labels are the `background` detector's tracks. `WORK` keeps the
detections of each detector, so that a second run repeats only the training and what follows from it.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import cv2
import pandas as pd
from workloads import looped, measure

from tracklace.schema import BOX
from tracklace.settings.detect import DEFAULT_DETECTOR
from tracklace.vision.video import probe, read_frames

HELD_OUT_SHARE = 0.2
COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "FP", "FN")


def labelled(source, work, seconds):
    """The video, and its labels as the rows of a MOTChallenge file."""
    if source.is_dir():
        return source / "video.mp4", pd.read_csv(source / "gt" / "gt.txt", header=None)
    if seconds:
        source = looped(source, work / "start.mp4", seconds)
    measure("tracklace", "track", source, "--detector", "background", "--out", work / "background")
    tracks = pd.read_parquet(work / "background" / "tracks")[["frame", "track_id", *BOX]]
    rows = tracks.assign(frame=tracks["frame"] + 1, counts=1, kind=-1, visibility=1)
    return source, rows.set_axis(range(rows.shape[1]), axis=1)


def split(video, labels, seen, unseen):
    """Two sequence folders: the video with the labels of its start, and the rest as lossless pictures."""
    frames = probe(video)
    count = len(frames) - int(HELD_OUT_SHARE * len(frames))
    later = labels[labels[0] > count].copy()
    later[0] -= count
    for folder, rows in ((seen, labels[labels[0] <= count]), (unseen, later)):
        (folder / "gt").mkdir(parents=True)
        rows.to_csv(folder / "gt" / "gt.txt", header=False, index=False)
        (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={frames.fps:g}\n")
    (seen / "video.mp4").symlink_to(video.resolve())
    (unseen / "img1").mkdir()
    for index, image in read_frames(video, frames, range(count, len(frames))):
        cv2.imwrite(str(unseen / "img1" / f"{index - count + 1:06d}.png"), image[..., ::-1])


def print_row(title, sequence, out, *options):
    measure("tracklace", "track", sequence, "--out", out, *options)
    scoring = [Path(sys.executable).with_name("tracklace"), "evaluate", out, sequence, "--json"]
    scores = json.loads(subprocess.run(scoring, capture_output=True, check=True).stdout)
    cells = [f"{scores[key]:.{0 if key in ('FP', 'FN') else 1}f}" for key in COLUMNS]
    print(f"| {title} | " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path, help="a sequence folder with video.mp4 and labels, or a video")
    parser.add_argument("work", type=Path)
    parser.add_argument("--classes", help="of the stock detector (default: all)")
    parser.add_argument("--zoom", type=float, default=1.0, help="of the tuned detector")
    parser.add_argument("--seconds", type=float, help="use only the start of a video without labels")
    parser.add_argument("--steps")
    arguments = parser.parse_args()
    seen, unseen, tuned = (arguments.work / name for name in ("seen", "unseen", "detector"))
    if not seen.exists():
        arguments.work.mkdir(parents=True, exist_ok=True)
        split(*labelled(arguments.source, arguments.work, arguments.seconds), seen, unseen)
    options = [
        "--set",
        f"detect.zoom={arguments.zoom}",
        *["--steps", arguments.steps] * bool(arguments.steps),
    ]
    print(
        "Training:",
        measure("tracklace", "train", seen, "--detector", DEFAULT_DETECTOR, "--out", tuned, *options),
    )
    print("| Detector | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    rows = {
        "Tuned": [],
        "Tuned, without its appearance head": ["--set", "embed.backbone=histograms"],
    }
    for title, options in rows.items():
        print_row(title, unseen, arguments.work / "tuned", "--detector", tuned, *options)
    for zoom in sorted({arguments.zoom, 1.0}):
        options = [
            *["--classes", arguments.classes] * bool(arguments.classes),
            "--set",
            f"detect.zoom={zoom}",
        ]
        print_row(f"Stock, at zoom {zoom:g}", unseen, arguments.work / f"stock-{zoom}", *options)


if __name__ == "__main__":
    main()
