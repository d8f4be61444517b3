"""Print what each hand rule around the default model's networks is worth, by switching it off.

usage: rules.py DATA/val [--only NAME ...]

Each rule is switched off by a neutral value of its constant, in a copy of the library, with no retraining.
"""

import argparse
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import easy
import numpy as np

import tracklace
from tracklace.analysis import metrics
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets

EASY_SCENES = 150
RULES = {
    "Scale": ("detections/scale.py", "MIN_STEPS", "17"),
    "Scale lent to short chains": ("detections/scale.py", "CHAINED_SHARE", "1e9"),
    "Matching time": ("detections/scale.py", "SAMPLE_RATES", "(1e-9, 1e9)"),
    "Drift": ("detections/drift.py", "UNISON_SHARE", "1e9"),
    "A weak box does not follow a strong one": ("detections/triage.py", "MISMATCH_PENALTY", "0"),
    "A lone box is worth its confidence at most": ("detections/triage.py", "CORROBORATING", "0"),
    "A sure box in the clear stays": ("detections/triage.py", "CLEAR_IOU", "0"),
    "Safe links": ("detections/links.py", "MIN_OVERLAP", "2"),
    "The hard gate": ("matchers/mpn/gating.py", "GATE_SIZES", "1e6"),
    "Merging overlapping tracklets": ("matchers/mpn/gating.py", "MERGE_LIKELIHOOD", "0"),
    "Splitting at skips": ("matchers/mpn/splitting.py", "SKIP_SCORE", "0"),
    "Splitting at loose ends": ("matchers/mpn/splitting.py", "LOOSE_END_SCORE", "0"),
    "All splitting": ("matchers/mpn/splitting.py", "MIN_SPLIT_SCORE", "1e6"),
    "A short track must be surer": ("matchers/mpn/rounds.py", "SHORT_TRACK_MARGIN", "0"),
    "Objects at rest": ("matchers/rests.py", "SAME_PLACE", "2"),
    "Joint blobs": ("solver/blobs.py", "COVERED_SHARE", "2"),
    "Smoothing capped by jitter": ("refinement/limits.py", "JITTERS", "1e9"),
}


def measure(sets):
    """The HOTA of each set, and the failures on plain scenes."""
    settings = tracklace.Settings()
    runs = [
        [metrics.evaluate(track_scene(each.scene, settings), each.labels) for each in one] for one in sets
    ]
    return [metrics.pool(run).scores()["HOTA"] for run in runs], len(
        easy.failures(tracklace.track, 0, EASY_SCENES)
    )


def measure_without(rule, folder):
    file, constant, neutral = rule
    library = shutil.copytree(Path(tracklace.__file__).parent, folder / "tracklace")
    text, found = re.subn(rf"(?m)^{constant} = .*", f"{constant} = {neutral}", (library / file).read_text())
    assert found == 1, rule
    (library / file).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(folder)}
    output = subprocess.check_output([sys.executable, __file__, folder / "sets.pickle"], env=environment)
    shutil.rmtree(library)
    return json.loads(output)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds sets, each a folder of sequences")
    parser.add_argument("--only", nargs="+", choices=RULES, default=list(RULES), metavar="NAME")
    arguments = parser.parse_args()
    if arguments.folder.is_file():  # the call from `measure_without`
        print(json.dumps(measure(pickle.loads(arguments.folder.read_bytes()))))
        return
    paths = sorted(path for path in arguments.folder.iterdir() if path.is_dir())
    sets = [load_sets([path], tracklace.Settings()) for path in paths]
    usual, failures = measure(sets)
    print(
        f"| Without | Mean HOTA | Largest change | Of {EASY_SCENES} plain scenes, wrong |\n|---|---|---|---|"
    )
    print(f"| Nothing | {np.mean(usual):.2f} | | {failures} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sets.pickle").write_bytes(pickle.dumps(sets))
        for name in arguments.only:
            hota, failures = measure_without(RULES[name], Path(folder))
            change = np.subtract(hota, usual)
            most = np.abs(change).argmax()
            largest = f"{change[most]:+.1f} on `{paths[most].name}`" if change.round(1).any() else ""
            print(f"| {name} | {change.mean():+.2f} | {largest} | {failures} |", flush=True)


if __name__ == "__main__":
    main()
