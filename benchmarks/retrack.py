"""Print the HOTA of another tracker's results, and of tracking its boxes again without and with its ids.

usage: retrack.py DATA/val RESULTS

RESULTS has a folder of MOTChallenge files for each set, as peers.py writes them.
"""

import sys
from pathlib import Path

import numpy as np

import tracklace
from tracklace.analysis import metrics
from tracklace.scene import Scene
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets

PLAIN, INFORMED = (tracklace.Settings.parse({"classify": {"id_column": name}}) for name in (None, "track_id"))


def evaluations(sequence, file):
    given = tracklace.read(file).rename(columns={"track_id": "input_track_id"})
    given = given[(given["width"] > 0) & (given["height"] > 0)].reset_index(names="detection_id")
    scene = Scene.assemble("", sequence.scene.frames, given, sequence.scene.camera)
    runs = (
        given.rename(columns={"input_track_id": "track_id"}),
        *(track_scene(scene, s) for s in (PLAIN, INFORMED)),
    )
    return [metrics.evaluate(tracks, sequence.labels) for tracks in runs]


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    data, results, rows = *map(Path, sys.argv[1:]), []
    print("| Set | As given | Tracked again | With its ids |\n|---|---|---|---|")
    for folder in sorted(results.iterdir()):
        sequences = load_sets([data / folder.name], PLAIN)
        runs = [evaluations(each, folder / f"{Path(each.scene.name).name}.txt") for each in sequences]
        rows.append([metrics.pool(list(column)).scores()["HOTA"] for column in zip(*runs, strict=True)])
        print(f"| {folder.name} |", *(f"{hota:.1f} |" for hota in rows[-1]), flush=True)
    print("| Mean |", *(f"{hota:.1f} |" for hota in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
