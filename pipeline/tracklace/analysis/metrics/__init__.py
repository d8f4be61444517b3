"""HOTA, the CLEAR figures and IDF1, by TrackEval's rules, on sparse overlaps."""

from tracklace.analysis.metrics.evaluation import Evaluation, pool
from tracklace.analysis.metrics.scoring import evaluate, evaluate_classes

__all__ = ["Evaluation", "evaluate", "evaluate_classes", "pool"]
