"""Which tracks are scored against which labels."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.benchmarks import Benchmark
from tracklace.arrays import Flags
from tracklace.formats.class_names import canonical
from tracklace.formats.records import IGNORE_REGION
from tracklace.schema import DEFAULT_LABEL

log = logging.getLogger(__name__)

_ALL = "all"
_PLACEHOLDERS = {DEFAULT_LABEL, "pedestrian"}  # MOT text calls its one class 1, whatever it shows

Groups = Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]  # a class, its tracks and its labels


@dataclass(frozen=True)
class _Classed:
    """A table, and the class of each row."""

    table: pd.DataFrame
    classes: "pd.Categorical[str]"

    @classmethod
    def of(cls, table: pd.DataFrame, benchmark: Benchmark) -> Self:
        if "label" not in table:
            return cls(table, pd.Categorical([DEFAULT_LABEL]).take(np.zeros(len(table), np.int8)))
        codes, names = pd.factorize(table["label"], use_na_sentinel=False)
        return cls(table, pd.Categorical([benchmark.class_of(str(name)) for name in names]).take(codes))

    def among(self, *names: str) -> Flags:
        return self.classes.isin(names)

    def present(self, rows: Flags | slice = slice(None)) -> set[str]:
        return set(self.classes.categories[np.flatnonzero(np.bincount(self.classes.codes[rows]))])

    def rows(self, kept: Flags) -> pd.DataFrame:
        return self.table if kept.all() else self.table[kept]

    def counting(self, counts: Flags, distractor: Flags) -> Self:
        return replace(self, table=self.table.assign(counts=counts, distractor=distractor & ~counts))

    def flags(self, column: str) -> Flags:
        return self.table[column].to_numpy(bool)


def by_class(
    tracks: pd.DataFrame,
    labels: pd.DataFrame,
    wanted: tuple[str, ...] | None,
    benchmark: Benchmark,
    absent: tuple[str, ...] = (),
    prefix: str = "",
) -> Groups:
    """Each class with its tracks and its labels; or everything as one, where the names cannot be compared.

    Tracks of a class that nobody labelled are left out, unless it is known to be `absent`.
    Messages start with `prefix`.
    """
    predicted, truth = _Classed.of(tracks, benchmark), _Classed.of(labels, benchmark)
    chosen, tracked = set(map(benchmark.class_of, wanted or ())), predicted.present()
    if all(map(str.isdigit, tracked)) and not tracked & (chosen | truth.present()):  # numbers with no key
        if chosen and len(tracked) > 1:
            names = " or ".join(sorted(chosen))
            log.warning("%sthe tracks' classes are numbers, so all are taken for %s", prefix, names)
        predicted = _Classed.of(tracks.drop(columns="label", errors="ignore"), benchmark)
    counted = truth.present(truth.flags("counts"))
    if not benchmark.is_strict or (DEFAULT_LABEL in predicted.present() - counted and len(chosen) != 1):
        return _by_shared_names(predicted, truth, chosen, prefix)
    scored = chosen or set(benchmark.classes) or counted
    if not benchmark.scores_absent_classes:
        scored &= counted
    scored = scored if chosen else scored | set(map(canonical, absent))
    _note_left_out(predicted.present() - {DEFAULT_LABEL}, scored, truth.present(), prefix)
    return _strictly(predicted, truth, scored, benchmark)


def of_scored_classes(
    boxes: pd.DataFrame, labels: pd.DataFrame, wanted: tuple[str, ...] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The boxes that `by_class` compares with labels, and the labels, of which only those `wanted` count."""
    compared, counts = np.zeros(len(boxes), bool), np.zeros(len(labels), bool)
    for _, predicted, truth in by_class(boxes, labels, wanted, Benchmark()):
        compared |= boxes.index.isin(predicted.index)
        counts |= labels.index.isin(truth.index[truth["counts"]])
    return boxes[compared], labels.assign(counts=counts, distractor=labels["distractor"] & ~counts)


def _strictly(predicted: _Classed, truth: _Classed, scored: set[str], benchmark: Benchmark) -> Groups:
    for name in sorted(scored):
        lookalikes = [each for each, excused in benchmark.lookalikes.items() if excused == name]
        counts = truth.among(name) & (truth.flags("counts") | (name in benchmark.lookalikes))
        labels = truth.counting(counts, ~counts).rows(
            truth.among(name, canonical(IGNORE_REGION), *lookalikes)
        )
        yield name, predicted.rows(predicted.among(name, DEFAULT_LABEL)), labels


def _by_shared_names(predicted: _Classed, truth: _Classed, chosen: set[str], prefix: str) -> Groups:
    """Labels of a class that never counts, such as distractors, go with every class."""
    counts = truth.flags("counts")
    counted, is_comparable = truth.present(counts), False
    if chosen:
        kept = predicted.among(*chosen, DEFAULT_LABEL)
        predicted = _Classed(predicted.rows(kept), predicted.classes[kept])
        names = set(truth.table["label"][counts].unique())
        if chosen & truth.present() or len(names) > 1 or not names <= _PLACEHOLDERS:
            # Asking for a class that never counts, such as MOT17's cars, makes it count.
            counts = (counts & truth.among(*chosen)) | truth.among(*chosen - counted)
            truth, counted, is_comparable = truth.counting(counts, truth.flags("distractor")), chosen, True

    tracked = predicted.present()
    if not (is_comparable or counted & tracked) or DEFAULT_LABEL in tracked - counted:
        yield next(iter(counted)) if len(counted) == 1 else _ALL, predicted.table, truth.table
        return
    _note_left_out(tracked, counted, truth.present(), prefix)
    for name in sorted(counted):
        yield name, predicted.rows(predicted.among(name)), truth.rows(~truth.among(*counted - {name}))


def _note_left_out(tracked: set[str], scored: set[str], labelled: set[str], prefix: str) -> None:
    left_out, missed = (
        ", ".join(sorted(names)) for names in (tracked - scored, (scored & labelled) - tracked)
    )
    if missed and tracked - scored - labelled:
        problem = f"no track is of {missed}, and those of {left_out} are not scored"
        log.warning("%s%s; name like classes alike", prefix, problem)
    elif left_out:
        log.info("%sthe labels do not count %s, so those tracks are not scored", prefix, left_out)
