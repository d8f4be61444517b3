"""The public call `evaluate`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tracklace.analysis import metrics
from tracklace.analysis.metrics.mix_ups import note_if_nothing_counts
from tracklace.formats.in_memory import results_and_labels_from_tables
from tracklace.settings import Settings
from tracklace.settings.applying import refuse_unused


def evaluate(
    tracks: pd.DataFrame, labels: pd.DataFrame, *, settings: Settings | Mapping[str, Any] | None = None
) -> dict[str, float]:
    """Score one sequence's tracks against its labels, by TrackEval's rules or their benchmark's.

    Args:
        tracks: `frame`, `track_id` and a box or point, from any tracker; optionally `label`.
        labels: The same columns, with frames numbered alike. Those from `read` bring their benchmark's rules.
            Either table may have times in place of frames, if the other has times too.
        settings: `Settings`, or a dict laid out as params.yaml is; its `evaluate` section applies.

    Returns:
        HOTA, MOTA, IDF1 and the other ratios in percent, and then counts such as IDSW.

    Raises:
        InputError: A table lacks a column, an id is on a frame twice, or tracks lie outside the sequence.
    """
    settings = Settings.parse(settings)
    refuse_unused(settings, "tracklace.evaluate", ["evaluate"])
    evaluation = metrics.evaluate(*results_and_labels_from_tables(tracks, labels), settings.evaluate)
    note_if_nothing_counts(evaluation)
    return evaluation.scores()
