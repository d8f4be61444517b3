"""Signs that a low score comes from the inputs, and not from the tracker."""

from collections import Counter

import pandas as pd

from tracklace.analysis.metrics.evaluation import Evaluation
from tracklace.scene import boxes_of

_CHANCE_SHARE = 0.05  # of the boxes; even a poor tracker matches more
_LEAST_FRAMES = 10  # on fewer, like ranges and unrepeated ids may be a coincidence


def mix_up(tracks: pd.DataFrame, labels: pd.DataFrame, evaluation: Evaluation) -> str | None:
    """What seems to be wrong, and what to check; None if nothing does."""
    if not (len(tracks) and len(labels)):
        return None
    count = Counter(evaluation.counts)
    if not count["labels"]:
        return "no label counts; check evaluate.classes, and that field 7 of MOTChallenge labels is not 0"
    first, last = labels["frame"].min(), labels["frame"].max()
    is_long = last - first >= _LEAST_FRAMES
    if is_long and tracks["frame"].min() - first == tracks["frame"].max() - last in (-1, 1):
        problem, advice = "the tracks seem to be one frame off", "--first-frame"
    elif count["TP"] < _CHANCE_SHARE * min(count["labels"], count["boxes"]):
        problem, advice = "hardly any track lies on a label", "their pixels, box layouts and frame numbers"
    elif is_long and count["labels"] >= _LEAST_FRAMES and labels["track_id"].is_unique:
        return "no two labels share an id; check that it names the object, and not the row"
    else:
        return None
    return f"{problem}: the tracks {_extent(tracks)}, and the labels {_extent(labels)}; check {advice}"


def _extent(table: pd.DataFrame) -> str:
    boxes = boxes_of(table)
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    return f"reach ({right:.0f}, {bottom:.0f}) on frames {table['frame'].min()} to {table['frame'].max()}"
