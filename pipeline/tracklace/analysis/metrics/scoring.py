"""One sequence's tracks, scored against its labels."""

import pandas as pd

from tracklace.analysis.metrics.classes import by_class
from tracklace.analysis.metrics.clear import clear_counts
from tracklace.analysis.metrics.comparison import compare
from tracklace.analysis.metrics.evaluation import Evaluation, pool
from tracklace.analysis.metrics.hota import hota_counts
from tracklace.analysis.metrics.identity import identity_matches
from tracklace.settings.evaluate import EvaluateSettings

_DEFAULTS = EvaluateSettings()


def evaluate(
    tracks: pd.DataFrame, labels: pd.DataFrame, settings: EvaluateSettings = _DEFAULTS
) -> Evaluation:
    """Score one sequence's tracks against its `schema.LABELS`, with the classes pooled.

    `tracks` needs frame, track_id and the box, and may have a label.
    """
    return pool(evaluate_classes(tracks, labels, settings).values())


def evaluate_classes(
    tracks: pd.DataFrame, labels: pd.DataFrame, settings: EvaluateSettings = _DEFAULTS
) -> dict[str, Evaluation]:
    """Score each class apart."""
    evaluations = {}
    for name, predicted, truth in by_class(tracks, labels, settings.classes):
        comparison = compare(predicted, truth, settings.ignored_height_pixels)
        clear, switches = clear_counts(comparison)
        totals = {"labels": len(comparison.object), "boxes": len(comparison.track)}
        counts = totals | clear | {"IDTP": identity_matches(comparison)}
        evaluations[name] = Evaluation(counts, hota_counts(comparison), switches)
    return evaluations
