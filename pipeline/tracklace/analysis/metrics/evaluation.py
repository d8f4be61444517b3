"""The counts from which the metrics are computed. Sequences and classes are pooled by adding them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.clear import SWITCH_COLUMNS
from tracklace.analysis.metrics.hota import THRESHOLDS
from tracklace.arrays import Floats


@dataclass(frozen=True)
class Evaluation:
    """The result of scoring tracks against labels."""

    counts: Mapping[str, float]
    hota: Floats  # (3, thresholds) matches, and the sums of their association scores and of their IoUs
    switches: pd.DataFrame  # frame, label_id, from_track, to_track

    def scores(self) -> dict[str, float]:
        """Each metric by name: the ratios in percent, unrounded, and then the counts."""
        count = Counter(self.counts)
        labels, boxes, hits = count["labels"], count["boxes"], count["TP"]
        matches, association, overlap = self.hota
        detection = matches / np.maximum(labels + boxes - matches, 1)
        association = association / np.maximum(matches, 1)
        ratios = {
            "HOTA": np.sqrt(detection * association).mean(),
            "DetA": detection.mean(),
            "AssA": association.mean(),
            "LocA": np.where(matches > 0, overlap / np.maximum(matches, 1), 1).mean(),
            "MOTA": (2 * hits - boxes - count["IDSW"]) / max(labels, 1),
            "MOTP": count["overlap"] / max(hits, 1),
            "IDF1": 2 * count["IDTP"] / max(labels + boxes, 1),
            "IDP": count["IDTP"] / max(boxes, 1),
            "IDR": count["IDTP"] / max(labels, 1),
            "Precision": hits / max(boxes, 1),
            "Recall": hits / max(labels, 1),
        }
        count["FP"], count["FN"] = boxes - hits, labels - hits
        percent = {name: 100 * float(ratio) for name, ratio in ratios.items()}
        return percent | {
            name: int(count[name]) for name in ("IDSW", "TP", "FP", "FN", "Frag", "MT", "PT", "ML")
        }


def pool(evaluations: Iterable[Evaluation]) -> Evaluation:
    """One evaluation of all their boxes together, which is not the mean of their scores."""
    counts: Counter[str] = Counter()
    hota = np.zeros((3, len(THRESHOLDS)))
    switches = [pd.DataFrame(np.zeros((0, len(SWITCH_COLUMNS)), np.int64), columns=SWITCH_COLUMNS)]
    for evaluation in evaluations:
        counts.update(evaluation.counts)
        hota += evaluation.hota
        switches.append(evaluation.switches)
    return Evaluation(dict(counts), hota, pd.concat(switches, ignore_index=True))
