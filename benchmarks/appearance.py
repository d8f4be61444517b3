"""How well each backbone tells a returning object from a stranger, and what that is worth in HOTA.

python benchmarks/appearance.py DATA/val/video histograms timm/resnet18.a1_in1k none random
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.analysis.metrics import evaluate, pool
from tracklace.appearance.model import Appearance
from tracklace.detections.links import safe_links
from tracklace.detections.scale import scaled
from tracklace.frames import Embeddings
from tracklace.paths import predecessors
from tracklace.settings import Settings
from tracklace.tracking import track_scene
from tracklace.training.labelled import LabelledScene
from tracklace.training.sets import load_sets

GAP_SECONDS = (0.5, 10)
MIN_CLEAR_VIEWS = 2


def embedded(folder: Path, backbone: str) -> list[LabelledScene]:
    """The set's sequences; the backbone `random` gives every box a vector of noise."""
    settings = Settings.parse({"embed": {"backbone": "none" if backbone == "random" else backbone}})
    sequences, rng = load_sets([folder], settings), np.random.default_rng(0)
    for number, each in enumerate(sequences if backbone == "random" else []):
        noise = Embeddings(each.scene.detection_id, rng.standard_normal((len(each.scene), 128), np.float32))
        sequences[number] = replace(each, scene=replace(each.scene, embeddings=noise))
    return sequences


def separation(labelled: LabelledScene) -> dict[str, float]:
    """Area under the ROC curve, and the log-likelihood-ratio cost, over pairs of safe tracklets."""
    scene, identity = scaled(labelled.scene), labelled.identity
    successor = safe_links(scene)
    appearance = Appearance.fit(scene, successor)
    if appearance is None:
        return {"AUC": np.nan, "cost": np.nan}
    tails, heads = (
        np.flatnonzero((step < 0) & (identity >= 0)) for step in (successor, predecessors(successor))
    )
    gap = scene.time[heads] - scene.time[tails][:, None]
    a, b = np.nonzero((gap >= GAP_SECONDS[0]) & (gap <= GAP_SECONDS[1]))
    ratio, _, evidence = appearance.compare(successor, tails[a], heads[b]).T
    judged, same = evidence >= np.log1p(MIN_CLEAR_VIEWS), identity[tails[a]] == identity[heads[b]]
    returns, strangers = ratio[judged & same], np.sort(ratio[judged & ~same])
    nats = (np.logaddexp(0, -returns).mean() + np.logaddexp(0, strangers).mean()) / 2
    return {"AUC": np.searchsorted(strangers, returns).mean() / len(strangers), "cost": nats / np.log(2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a set with pixels, detections and labels")
    parser.add_argument("backbones", nargs="+")
    arguments = parser.parse_args()
    rows = {}
    for backbone in arguments.backbones:
        sequences = embedded(arguments.folder, backbone)
        scored = [evaluate(track_scene(each.scene, Settings()), each.labels) for each in sequences]
        for each, evaluation in zip(sequences, scored, strict=True):
            rows[backbone, each.scene.name] = separation(each) | {"HOTA": evaluation.scores()["HOTA"]}
        rows[backbone, "all"] = {"HOTA": pool(scored).scores()["HOTA"]}
    print(pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows)).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
