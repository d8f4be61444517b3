"""What box recovery gains and costs, from output folders that were tracked without it.

python benchmarks/recovery.py DATA/val/video OUT [OUT ...]

Each sequence is tracked as it is, then with its boxes jittered by 1% of their size, as HOTA is chaotic.
The detector looks again only where one made the boxes. Seconds are the CPU time of the search, with decoding.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import tracklace
from tracklace.analysis import metrics
from tracklace.formats.in_memory import labels_from_table
from tracklace.outputs import Outputs
from tracklace.recovery.looking import crop_detector
from tracklace.recovery.merging import with_recovered
from tracklace.recovery.search import join_searches, search
from tracklace.storage.tables import read_notes
from tracklace.tracking import track_scene
from tracklace.vision.video import chunks

JITTER = 0.01


def runs(outputs, sequence, count):
    """For each run: the evaluations without and with recovery, the boxes recovered, and the seconds."""
    notes, given = read_notes(outputs.path("tracks")), outputs.scene()
    settings = tracklace.Settings.parse({"detect": notes["settings"]["detect"]})
    labels = labels_from_table(tracklace.read(sequence / "gt/gt.txt"))
    pixels = next(path for path in (sequence / "video.mp4", sequence / "img1") if path.exists())
    detector = None if "detections" in notes["lineage"] else crop_detector(settings.detect, "auto")
    for seed in range(count):
        noise = np.random.default_rng(seed).normal(0, JITTER * bool(seed), given.boxes.shape)
        scene = replace(given, boxes=np.float32(given.boxes + noise * np.tile(given.boxes[:, 2:], 2)))
        tracks = track_scene(scene := scene.ordered(), settings)
        start = time.process_time()
        found = join_searches(
            search(pixels, scene, tracks, chunk, detector) for chunk in chunks(scene.frames)
        )
        seconds, recovered = time.process_time() - start, with_recovered(tracks, found, scene.frames)
        yield metrics.evaluate(tracks, labels), metrics.evaluate(recovered, labels), len(found), seconds


def line(name, sequences):
    """The row of one or more sequences, pooled within each run."""
    rows = []
    for run in zip(*sequences, strict=True):
        without, with_it, boxes, seconds = zip(*run, strict=True)
        before, after = (metrics.pool(each).scores()["HOTA"] for each in (without, with_it))
        rows.append([before, after - before, sum(boxes), sum(seconds)])
    (hota, gain, boxes, seconds), gains = np.mean(rows, axis=0), np.array(rows)[:, 1]
    spread = f"{gains.min():+.2f} to {gains.max():+.2f}"
    return f"| {name} | {hota:.1f} | {gain:+.2f} | {spread} | {boxes:.0f} | {seconds:.1f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a set of sequence folders, each with pixels and labels")
    parser.add_argument("outs", type=Path, nargs="+", metavar="OUT")
    parser.add_argument("--runs", type=int, default=4)
    arguments, every = parser.parse_args(), []
    print("| Sequence | HOTA without | Gain | Range | Boxes | Seconds |\n|---|---|---|---|---|---|")
    for file in (file for out in arguments.outs for file in sorted(out.glob("tracks/*.parquet"))):
        outputs = Outputs(file.parents[1], file.stem)
        every.append(list(runs(outputs, arguments.folder / file.stem, arguments.runs)))
        print(line(file.stem, every[-1:]), flush=True)
    print(line("Pooled", every))


if __name__ == "__main__":
    main()
