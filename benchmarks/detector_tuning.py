"""Print what `tracklace train --detector` gains on the last fifth of a labelled video, which it does not see.

usage: detector_tuning.py DATA/val/football/SNMOT-116 WORK_DIR [--zoom 0.7] [--steps 400]

The stock detector runs with `--classes person`, at both zooms. `WORK_DIR` keeps the detections of
each detector, so that a second run repeats only the training and what follows from it.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import cv2
import pandas as pd
from workloads import measure

from tracklace.settings.detect import DEFAULT_DETECTOR
from tracklace.vision.video import probe, read_frames

HELD_OUT_SHARE = 0.2
COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "FP", "FN")


def split(sequence, seen, unseen):
    """Two sequence folders: the video with the labels of its start, and the rest as lossless pictures."""
    video = (sequence / "video.mp4").resolve()
    frames, labels = probe(video), pd.read_csv(sequence / "gt" / "gt.txt", header=None)
    count = len(frames) - int(HELD_OUT_SHARE * len(frames))
    later = labels[labels[0] > count].copy()
    later[0] -= count
    for folder, rows in ((seen, labels[labels[0] <= count]), (unseen, later)):
        (folder / "gt").mkdir(parents=True)
        rows.to_csv(folder / "gt" / "gt.txt", header=False, index=False)
        (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={frames.fps:g}\n")
    (seen / "video.mp4").symlink_to(video)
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
    parser.add_argument("sequence", type=Path, help="a sequence folder of people, with video.mp4 and labels")
    parser.add_argument("work", type=Path)
    parser.add_argument("--zoom", type=float, default=1.0, help="of the tuned detector")
    parser.add_argument("--steps", default=400)
    arguments = parser.parse_args()
    seen, unseen, tuned = (arguments.work / name for name in ("seen", "unseen", "detector"))
    if not seen.exists():
        split(arguments.sequence, seen, unseen)
    options = ["--set", f"detect.zoom={arguments.zoom}", "--steps", arguments.steps]
    print(
        "Training:",
        measure("tracklace", "train", seen, "--detector", DEFAULT_DETECTOR, "--out", tuned, *options),
    )
    print("| Detector | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    out = arguments.work / "tuned"
    print_row("Tuned", unseen, out, "--detector", tuned)
    print_row(
        "Tuned, without its appearance head",
        unseen,
        out,
        "--detector",
        tuned,
        "--set",
        "embed.backbone=histograms",
    )
    for zoom in sorted({arguments.zoom, 1.0}):
        options = ["--classes", "person", "--set", f"detect.zoom={zoom}"]
        print_row(f"Stock, at zoom {zoom:g}", unseen, arguments.work / f"stock-{zoom}", *options)


if __name__ == "__main__":
    main()
