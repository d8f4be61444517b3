"""One sequence's tracks, scored against its labels."""

import logging

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.benchmarks import BENCHMARKS, Benchmark
from tracklace.analysis.metrics.classes import by_class
from tracklace.analysis.metrics.clear import clear_counts
from tracklace.analysis.metrics.comparison import compare
from tracklace.analysis.metrics.distances import MATCH_DISTANCE, match_distances
from tracklace.analysis.metrics.evaluation import Evaluation, pool
from tracklace.analysis.metrics.hota import hota_counts
from tracklace.analysis.metrics.identity import identity_matches
from tracklace.analysis.metrics.mix_ups import mix_up
from tracklace.analysis.metrics.overlaps import Boxes
from tracklace.analysis.metrics.regions import half_masked
from tracklace.arrays import Flags
from tracklace.errors import InputError
from tracklace.formats.class_names import canonical
from tracklace.formats.records import IGNORE_REGION
from tracklace.formats.scope import Scope, labelled_frames
from tracklace.schema import has_points
from tracklace.settings.evaluate import EvaluateSettings

log = logging.getLogger(__name__)

_DEFAULTS = EvaluateSettings()


def evaluate(
    tracks: pd.DataFrame, labels: pd.DataFrame, settings: EvaluateSettings = _DEFAULTS, name: str = ""
) -> Evaluation:
    """Score one sequence's tracks against its `schema.LABELS`, with the classes pooled.

    `tracks` needs frame, track_id and the box or point, and may have a label. Raises `InputError` if they
    lie outside the labels' sequence. Warnings start with the sequence's `name`.
    """
    prefix = f"{name}: " if name else ""

    def score(tracks: pd.DataFrame) -> Evaluation:
        return pool(evaluate_classes(tracks, labels, settings, prefix).values())

    evaluation = score(tracks)
    if doubt := mix_up(tracks, labels, evaluation, score):
        log.warning("%s%s", prefix, doubt)
    return evaluation


def evaluate_classes(
    tracks: pd.DataFrame, labels: pd.DataFrame, settings: EvaluateSettings = _DEFAULTS, prefix: str = ""
) -> dict[str, Evaluation]:
    """Score each class apart. Messages start with `prefix`."""
    scope = Scope.of(labels)
    benchmark = BENCHMARKS[scope.benchmark]
    tracks, labels = _on_labelled_frames(tracks, labels, scope)
    if benchmark.masks_regions:
        regions = Boxes.of(labels[labels["label"] == IGNORE_REGION])
        tracks, labels = (_unmasked(table, regions) for table in (tracks, labels))
    if has_points(tracks) or has_points(labels):
        labels = labels.assign(**{MATCH_DISTANCE: match_distances(labels, settings.match_distance_pixels)})
    evaluations, absent = {}, scope.absent_classes
    for name, predicted, truth in by_class(tracks, labels, settings.classes, benchmark, absent, prefix):
        comparison = compare(predicted, truth, _excused(name, predicted, truth, scope, benchmark, settings))
        clear, switches = clear_counts(comparison)
        totals = {"labels": len(comparison.object), "boxes": len(comparison.track)}
        counts = totals | clear | {"IDTP": identity_matches(comparison)}
        evaluations[name] = Evaluation(counts, hota_counts(comparison), switches)
    return evaluations


def _on_labelled_frames(
    tracks: pd.DataFrame, labels: pd.DataFrame, scope: Scope
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables without the frames that nobody labelled."""
    if scope.bounds and not tracks["frame"].between(*scope.bounds).all():
        raise InputError(
            f"tracks: lie on frames {tracks['frame'].min()} to {tracks['frame'].max()}, but the sequence has "
            f"frames {scope.bounds[0]} to {scope.bounds[1]}; check their numbering and their sequence"
        )
    if (labelled := labelled_frames(labels)) is None:
        return tracks, labels
    return tracks[tracks["frame"].isin(labelled)], labels[labels["frame"].isin(labelled)]


def _unmasked(table: pd.DataFrame, regions: Boxes) -> pd.DataFrame:
    boxes = Boxes.of(table)
    return table.iloc[np.sort(boxes.row[~half_masked(regions, boxes)])]


def _excused(
    name: str,
    tracks: pd.DataFrame,
    labels: pd.DataFrame,
    scope: Scope,
    benchmark: Benchmark,
    settings: EvaluateSettings,
) -> Flags:
    """(tracks,) the boxes of one class that are no error if they match nothing."""
    excused = np.full(len(tracks), name in map(canonical, scope.incomplete_classes))
    if benchmark.is_federated and name not in map(canonical, scope.absent_classes):
        excused |= ~tracks["frame"].isin(labels["frame"]).to_numpy()
    height = max(settings.ignored_height_pixels, benchmark.ignored_height_pixels)
    if height and not has_points(tracks):
        excused |= tracks["height"].to_numpy() <= height
    return excused
