"""Track a set of points, write results that score.py reads, and print the warm time.

python benchmarks/points.py TRACKER SET_DIR RESULTS_DIR

TRACKER is `tracklace`, or, in the peers' environment, `trackpy:RANGE:MEMORY` (pixels, frames). A tracker
sees only points.csv, the frame rate and the image size. Each result is drawn as a square of the labels'
size, so that IoU stands for nearness.
"""

import configparser
import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd


def link(tracker: str, points: pd.DataFrame, fps: float, size: tuple[int, int]) -> pd.DataFrame:
    if tracker == "tracklace":
        import tracklace

        return tracklace.track(points, fps=fps, size=size)
    import trackpy

    _, reach, memory = tracker.split(":")
    trackpy.quiet()
    linked = trackpy.link(points, float(reach), memory=int(memory), adaptive_stop=1, adaptive_step=0.9)
    return linked.assign(track_id=linked["particle"] + 1)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    results = Path(sys.argv[3])
    results.mkdir(parents=True, exist_ok=True)
    seconds = 0.0
    for path in sorted(Path(sys.argv[2]).glob("*/points.csv")):
        ini = configparser.ConfigParser()
        ini.read(path.with_name("seqinfo.ini"))
        facts = ini["Sequence"]
        size = int(facts["imWidth"]), int(facts["imHeight"])
        run = partial(link, sys.argv[1], pd.read_csv(path), float(facts["frameRate"]), size)
        tracks = run()  # which also compiles and loads what either tracker needs
        seconds += statistics.median(timeit.repeat(run, number=1, repeat=5))
        side = np.loadtxt(path.parent / "gt/gt.txt", delimiter=",", max_rows=1)[4]
        corner, rest = tracks[["x", "y"]] - side / 2, np.tile([side, side, 1], (len(tracks), 1))
        rows = np.c_[tracks["frame"] + 1, tracks["track_id"], corner, rest]
        np.savetxt(results / f"{path.parent.name}.txt", rows, fmt="%d,%d,%.2f,%.2f,%.2f,%.2f,%g,-1,-1,-1")
    print(f"{seconds:.3f} s")
