"""Compare the matchers, and rerun their papers' ablations.

Prints the Markdown tables of docs/matchers.md and benchmarks/results/ablations.md.

    python benchmarks/ablations.py DATA --table    # the shipped matchers only: no training
    python benchmarks/ablations.py DATA            # then train and score every variant

DATA holds train/, val/mot17-yolox and val/video, as MOTChallenge folders.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import torch

from tracklace import matchers
from tracklace.analysis import metrics
from tracklace.frames import Embeddings
from tracklace.graph import Graph
from tracklace.matchers.contract import matcher_named
from tracklace.matchers.hypergraph.network import HypergraphNetwork
from tracklace.matchers.mpn_dense.network import MessagePassingNetwork
from tracklace.matchers.sgt.network import SparseGraphNetwork
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.classify import MatcherName
from tracklace.solver import solve
from tracklace.training.dataset import mix_scenes
from tracklace.training.labelled import LabelledScene
from tracklace.training.recipes.contract import RECIPES
from tracklace.training.sets import load_sets
from tracklace.training.simulated_appearance import with_appearance

Classify = Callable[[Scene, Graph, Settings], Graph]

# Each variant is the network's keyword arguments; the first is the shipped design.
VARIANTS: dict[str, tuple[Any, dict[str, dict[str, Any]]]] = {
    "mpn-dense": (
        MessagePassingNetwork,
        {
            "time-aware, 4 steps": {},
            "plain update": {"time_aware": False},
            "0 steps": {"steps": 0},
            "2 steps": {"steps": 2},
            "8 steps": {"steps": 8},
        },
    ),
    "hypergraph": (
        HypergraphNetwork,
        {
            "order 3, aggregation": {},
            "order 2": {"order": 2},
            "order 1": {"order": 1},
            "no aggregation": {"aggregates": False},
        },
    ),
    "sgt": (
        SparseGraphNetwork,
        {
            "3 steps, node classifier": {},
            "1 step": {"steps": 1},
            "0 steps": {"steps": 0},
            "no node classifier": {"classifies_nodes": False},
        },
    ),
}


class Result(NamedTuple):
    """Of one matcher on one set."""

    scores: dict[str, float]
    satisfied: float  # percent of flow constraints, where the matcher reports them
    seconds: float  # of processor time


def measure(
    sequences: list[LabelledScene], settings: Settings, classify: Classify = matchers.classify
) -> Result:
    """Track every sequence, and pool the scores."""
    satisfied: list[float] = []
    evaluations, seconds = [], 0.0
    for sequence in sequences:
        scene, start = sequence.scene, time.process_time()
        graph = classify(scene, matchers.build_graph(scene, settings), settings)
        tracks = solve(scene, graph, settings)
        seconds += time.process_time() - start
        evaluations.append(metrics.evaluate(tracks, sequence.labels))
        satisfied.extend(graph.node_features.get("constraints_satisfied", ()))
    share = float(np.nanmean(satisfied)) if satisfied else np.nan
    return Result(metrics.pool(evaluations).scores(), 100 * share, seconds)


def settings_for(matcher: str, rounding: str = "flow") -> Settings:
    """The defaults, but for the matcher."""
    return Settings.parse({"classify": {"matcher": matcher, "rounding": rounding}})


def print_row(*cells: object) -> None:
    """One line of a Markdown table."""
    texts = (f"{cell:.1f}".replace("nan", "") if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*titles: str) -> None:
    """Open a table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def compare(mot17: list[LabelledScene], video: list[LabelledScene]) -> None:
    """The shipped matchers side by side, then `mpn-dense` under each rounding."""
    blind = [replace(each, scene=replace(each.scene, embeddings=Embeddings.none())) for each in video]
    print_header(
        "Matcher", "MOT17 HOTA", "IDF1", "Switches", "CPU seconds", "Video HOTA", "without appearance"
    )
    for name in get_args(MatcherName):
        # The videos go first, so that compiling and loading are not timed.
        on_video = [measure(each, settings_for(name)).scores["HOTA"] for each in (video, blind)]
        scores, _, seconds = measure(mot17, settings_for(name))
        print_row(f"`{name}`", scores["HOTA"], scores["IDF1"], scores["IDSW"], seconds, *on_video)

    print_header("Rounding", "MOT17 HOTA", "IDF1", "Switches", "Constraints before it, %")
    for rounding in ("greedy", "lp", "flow"):
        scores, satisfied, _ = measure(mot17, settings_for("mpn-dense", rounding))
        print_row(f"`{rounding}`", scores["HOTA"], scores["IDF1"], scores["IDSW"], f"{satisfied:.2f}")


def ablate(
    name: str, clips: list[LabelledScene], sets: list[list[LabelledScene]], steps: int, seed: int
) -> None:
    """Train one matcher's variants on the same batches, and score each."""
    matcher: Any = matcher_named(name)
    recipe, (make, variants) = RECIPES[name], VARIANTS[name]
    batches = recipe.batches(clips, seed)
    print_header(
        f"`{name}`",
        "Loss",
        "MOT17 HOTA",
        "MOTA",
        "IDF1",
        "Switches",
        "False boxes",
        "Constraints, %",
        "Video HOTA",
    )
    for title, design in variants.items():
        torch.manual_seed(seed)
        network = make(**design)
        loss = recipe.fit(network, batches, steps)
        mot17, video = (
            measure(each, settings_for(name), partial(matcher.classify, network=network)) for each in sets
        )
        figures = (mot17.scores[key] for key in ("HOTA", "MOTA", "IDF1", "IDSW", "FP"))
        print_row(
            title, f"{loss:.4f}", *figures, f"{mot17.satisfied:.2f}".replace("nan", ""), video.scores["HOTA"]
        )


def main() -> None:
    """Read the arguments, and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", action="store_true", help="only compare the shipped matchers")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, help="only ablate these matchers")
    parser.add_argument("--steps", type=int, default=600, help="of training, for each variant")
    parser.add_argument("--boxes", type=int, default=800_000, help="in the training mix")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    sets = [load_sets([arguments.data / "val" / name], Settings()) for name in ("mot17-yolox", "video")]
    if not arguments.only:
        compare(*sets)
    if not arguments.table:
        sequences = load_sets([arguments.data / "train"], Settings())
        clips = with_appearance(mix_scenes(sequences, arguments.seed, boxes=arguments.boxes), arguments.seed)
        for name in arguments.only or VARIANTS:
            ablate(name, clips, sets, arguments.steps, arguments.seed)


if __name__ == "__main__":
    main()
