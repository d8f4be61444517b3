"""What a head count gains, and what windows cost. Usage: python benchmarks/solver.py DATA/val/dance"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from tracklace.analysis.metrics import evaluate, pool
from tracklace.matchers import build_graph, classify, windows
from tracklace.settings import Settings
from tracklace.solver import solve
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets
from tracklace.training.simulator import simulate


def head_count_table(set_dir: Path) -> pd.DataFrame:
    """A labelled set's scores without a head count, and with each sequence's true one."""
    settings, runs = Settings(), []
    for sequence in load_sets([set_dir], settings):
        scene, labels = sequence.scene, sequence.labels
        graph = classify(scene, build_graph(scene, settings), settings)
        counted = Settings.parse(
            {"solve": {"head_count": labels.loc[labels["counts"], "track_id"].nunique()}}
        )
        runs.append([(solve(scene, graph, choice), labels) for choice in (settings, counted)])
    rows = [
        {
            "Identities": sum(tracks["track_id"].nunique() for tracks, _ in results),
            "Detections kept": sum(tracks["detection_id"].count() for tracks, _ in results),
            **pool([evaluate(*result) for result in results]).scores(),
        }
        for results in zip(*runs, strict=True)
    ]
    table = pd.DataFrame(rows, index=["none", "true"])
    return table[["Identities", "Detections kept", "HOTA", "IDF1", "IDSW"]]


def windows_table() -> pd.DataFrame:
    """The scores of an hour of simulated walkers, in one pass and in windows."""
    world = simulate(np.random.default_rng(0), "walkers", seconds=3600, objects=30, fps=15)
    rows = {}
    for limit in (len(world.scene), windows.WINDOW_BOXES):
        with patch.object(windows, "WINDOW_BOXES", limit):
            rows[f"{limit:,} boxes"] = evaluate(track_scene(world.scene, Settings()), world.labels).scores()
    return pd.DataFrame(rows).T[["HOTA", "IDF1"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_dir", type=Path, help="labelled sequences whose objects stay or come back")
    print("Head count", head_count_table(parser.parse_args().set_dir).round(1), sep="\n")
    print("Largest window", windows_table().round(2), sep="\n")
