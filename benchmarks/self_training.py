"""Print what `tracklace train SET --from default` gains on each set when the labels are hidden from it.

usage: self_training.py DATA/val [--sets bees dance] [--seeds 0 1 2]

Training sees a folder of links to all of a set's files but `gt/`. The labels then score both models.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from tracklace import Settings
from tracklace.analysis import metrics
from tracklace.tracking import track_scene
from tracklace.training.fit import train
from tracklace.training.sets import load_sets


def without_labels(set_dir, copy):
    for file in set_dir.glob("*/*"):
        if file.name != "gt":
            link = copy / file.relative_to(set_dir)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file.resolve())
    return copy


def hota(sequences, model):
    settings = Settings.parse({"classify": {"model": str(model)}})
    evaluations = [metrics.evaluate(track_scene(each.scene, settings), each.labels) for each in sequences]
    return metrics.pool(evaluations).scores()["HOTA"]


def measure(set_dir, seeds):
    """HOTA before, HOTA after for each seed, and the CPU seconds of the last training."""
    sequences, after = load_sets([set_dir], Settings()), []
    before = hota(sequences, "default")
    with tempfile.TemporaryDirectory() as scratch:
        footage = without_labels(set_dir, Path(scratch, set_dir.name))
        for seed in seeds:
            model, start = Path(scratch, f"{seed}.safetensors"), time.process_time()
            train([footage], model, settings=Settings(), start="default", seed=seed)
            seconds = time.process_time() - start
            after.append(hota(sequences, model))
    return before, np.array(after), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds sets, each a folder of sequences")
    parser.add_argument("--sets", nargs="+", help="all of them by default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments = parser.parse_args()
    print("| Set | HOTA before | Gain, for each seed | CPU seconds |\n|---|---|---|---|")
    gains = []
    for name in arguments.sets or sorted(path.name for path in arguments.folder.iterdir() if path.is_dir()):
        before, after, seconds = measure(arguments.folder / name, arguments.seeds)
        gains.append(after - before)
        print(f"| `{name}` | {before:.1f} | {listed(gains[-1])} | {seconds:.0f} |", flush=True)
    print(f"| Mean | | {listed(np.mean(gains, axis=0))} | |")


def listed(gains):
    return ", ".join(f"{gain:+.1f}" for gain in gains)


if __name__ == "__main__":
    main()
