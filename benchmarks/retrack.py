"""Print the HOTA of another tracker's results, and of tracking its boxes again without and with its ids.

usage: retrack.py DATA/val RESULTS
       retrack.py DATA/val SHARE SET...

RESULTS has a folder of MOTChallenge files for each set, as peers.py writes them. With a SHARE, such as 0.1,
that many of the sets' own detections get their label's id as a tag instead.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import tracklace
from tracklace.analysis import metrics
from tracklace.scene import Scene
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets

PLAIN, INFORMED = (tracklace.Settings.parse({"classify": {"id_column": name}}) for name in (None, "track_id"))
TRUSTING = tracklace.Settings.parse({"classify": {"id_column": "track_id", "ids_are_tags": True}})


def with_tags(sequence, share):
    scene = sequence.scene
    tags = np.where(np.random.default_rng(0).random(len(scene)) < share, sequence.identity, -1)
    scene = replace(scene, extras={"detection_id": scene.detection_id, "track_id": tags})
    return [metrics.evaluate(track_scene(scene, s), sequence.labels) for s in (PLAIN, INFORMED, TRUSTING)]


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
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, source, sets, rows = Path(sys.argv[1]), sys.argv[2], sys.argv[3:], []
    columns = "No tags | Judged | Trusted" if sets else "As given | Tracked again | With its ids"
    print(f"| Set | {columns} |\n|---|---|---|---|")
    for name in sets or sorted(folder.name for folder in Path(source).iterdir()):
        runs = [
            with_tags(each, float(source))
            if sets
            else evaluations(each, Path(source, name, f"{Path(each.scene.name).name}.txt"))
            for each in load_sets([data / name], PLAIN)
        ]
        rows.append([metrics.pool(list(column)).scores()["HOTA"] for column in zip(*runs, strict=True)])
        print(f"| {name} |", *(f"{hota:.1f} |" for hota in rows[-1]), flush=True)
    print("| Mean |", *(f"{hota:.1f} |" for hota in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
