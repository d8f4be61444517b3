"""Leave each domain out of training in turn, and print what that costs its own validation sets.

usage: domains.py DATA WORK [--boxes 8000000] [--only fish]

Each model follows the shipped recipe, on fewer boxes. Those already in WORK are not trained again.
"Seen" is the mean over the models that left out another domain.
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
    "pedestrians": ("mot", "video"),
    "dance and sport": ("dance", "sports", "football"),
    "vehicles": ("kitti", "dashcam", "drone", "traffic", "street"),
    "fish": ("fish", "zebrafish"),
}


def train_without(domain, data, boxes, out):
    sets = [path for path in sorted(data.iterdir()) if not path.name.startswith(DOMAINS[domain])]
    shards = mix_in_shards(load_sets(sets, Settings()), SEED, boxes)
    checkpoints.save(train_model(shards, seed=SEED), out, "mpn")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="holds `train` and `val`")
    parser.add_argument("work", type=Path)
    parser.add_argument("--boxes", type=int, default=8_000_000)
    parser.add_argument("--only", nargs="+", choices=DOMAINS, help="train these, and score nothing")
    arguments = parser.parse_args()
    files = {domain: arguments.work.absolute() / f"without {domain}.safetensors" for domain in DOMAINS}
    for domain in arguments.only or DOMAINS:
        if not files[domain].exists():
            train_without(domain, arguments.data / "train", arguments.boxes, files[domain])
    if arguments.only:
        return
    print("| Domain | Set | Seen | Left out |\n|---|---|---|---|")
    for domain, names in DOMAINS.items():
        for path in sorted((arguments.data / "val").iterdir()):
            if path.name.startswith(names):
                sequences = load_sets([path], Settings())
                hota = {
                    each: measure(sequences, Settings.parse({"classify": {"model": str(file)}}))["HOTA"]
                    for each, file in files.items()
                }
                left_out = hota.pop(domain)
                print(f"| {domain} | `{path.name}` | {np.mean([*hota.values()]):.1f} | {left_out:.1f} |")


if __name__ == "__main__":
    main()
