"""Leave each domain out of training in turn, and print what that costs its own validation sets.

usage: domains.py DATA WORK [--boxes 8000000]

Each model follows the shipped recipe, on fewer boxes. Those already in WORK are not trained again.
"Seen" is the mean and range over the models that left out another domain.
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import measure

from tracklace import Settings
from tracklace.models import checkpoints
from tracklace.training.fit import mix_in_shards
from tracklace.training.recipes.mpn import train_model
from tracklace.training.sets import load_sets

SEED = 1
# How the names of a domain's sets begin, in `train` and in `val`.
DOMAINS = {
    "Pedestrians": ("mot", "video"),
    "Dance and sport": ("dance", "sports", "football"),
    "Vehicles": ("kitti", "dashcam", "drone", "traffic", "street"),
    "Fish": ("fish", "zebrafish"),
}


def train_without(domain, data, boxes, out):
    sets = [path for path in sorted(data.iterdir()) if not path.name.startswith(DOMAINS[domain])]
    shards = mix_in_shards(load_sets(sets, Settings()), SEED, boxes)
    checkpoints.save(train_model(shards, seed=SEED), out, "mpn")


def print_row(domain, path, files):
    sequences = load_sets([path], Settings())
    hota = {
        each: measure(sequences, Settings.parse({"classify": {"model": str(file)}}))["HOTA"]
        for each, file in files.items()
    }
    left_out, seen = hota.pop(domain), list(hota.values())
    spread = f"{np.mean(seen):.1f} ({min(seen):.1f} to {max(seen):.1f})"
    print(f"| {domain} | `{path.name}` | {spread} | {left_out:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="holds `train` and `val`")
    parser.add_argument("work", type=Path)
    parser.add_argument("--boxes", type=int, default=8_000_000)
    arguments = parser.parse_args()
    files = {domain: arguments.work.absolute() / f"without {domain}.safetensors" for domain in DOMAINS}
    for domain, file in files.items():
        if not file.exists():
            train_without(domain, arguments.data / "train", arguments.boxes, file)
    print("| Domain | Set | Seen | Left out |\n|---|---|---|---|")
    for domain, names in DOMAINS.items():
        for path in sorted((arguments.data / "val").iterdir()):
            if path.name.startswith(names):
                print_row(domain, path, files)


if __name__ == "__main__":
    main()
