"""Signs that a low score comes from the inputs, and not from the tracker."""

import logging
from collections import Counter
from collections.abc import Callable

import pandas as pd

from tracklace.analysis.metrics.evaluation import Evaluation
from tracklace.scene import boxes_of

log = logging.getLogger(__name__)

_CHANCE_SHARE = 0.05  # of the boxes; even a poor tracker matches more
_LEAST_FRAMES = 10  # on fewer, like ranges and unrepeated ids may be a coincidence


def note_if_nothing_counts(pooled: Evaluation) -> None:
    """Warn of all the sequences together, since any one of them may well lack a class."""
    if not pooled.counts.get("labels"):
        log.warning(
            "no label counts; check evaluate.classes, and that field 7 of MOTChallenge labels is not 0"
        )


def mix_up(
    tracks: pd.DataFrame,
    labels: pd.DataFrame,
    evaluation: Evaluation,
    score: Callable[[pd.DataFrame], Evaluation],
) -> str | None:
    """What seems to be wrong, and what to check; None if nothing does. `score` evaluates other tracks."""
    count = Counter(evaluation.counts)
    if not (len(tracks) and count["labels"]):
        return None
    first, last = labels["frame"].min(), labels["frame"].max()
    is_long = last - first >= _LEAST_FRAMES
    lag = tracks["frame"].min() - first
    may_lag = is_long and abs(lag) == 1 and tracks["frame"].max() - last == lag
    moved = score(tracks.assign(frame=tracks["frame"] - lag)) if may_lag else None
    if moved and moved.scores()["HOTA"] > evaluation.scores()["HOTA"]:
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
