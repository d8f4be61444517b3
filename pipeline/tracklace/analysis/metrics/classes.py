"""Which tracks are scored against which labels."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tracklace.arrays import Flags
from tracklace.formats.class_names import canonical
from tracklace.schema import DEFAULT_LABEL

log = logging.getLogger(__name__)

_ALL = "all"


def by_class(
    tracks: pd.DataFrame, labels: pd.DataFrame, wanted: tuple[str, ...] | None
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each class with its tracks and its labels; or everything as one, where the names cannot be compared.

    Tracks of a class that nobody labelled are left out. Labels of a class that never counts, such as
    distractors, go with every class.
    """
    predicted, truth = _classes(tracks), _classes(labels)
    counts = labels["counts"].to_numpy(bool)
    counted, tracked = _present(truth, counts), _present(predicted, np.ones(len(tracks), bool))
    if wanted:
        chosen = {canonical(name) for name in wanted}
        kept = predicted.isin([*chosen, DEFAULT_LABEL])
        tracks, predicted, tracked = tracks[kept], predicted[kept], _present(predicted, kept)
        # Labels of a single class stay as they are under another name: MOT text calls any class 1.
        if (labelled := chosen & set(truth.categories)) or len(counted) > 1:
            # Asking for a class that never counts, such as MOT17's cars, makes it count.
            counts = (counts & truth.isin([*labelled])) | truth.isin([*labelled - counted])
            labels = labels.assign(counts=counts, distractor=labels["distractor"] & ~counts)
            counted = labelled

    if not counted & tracked or DEFAULT_LABEL in tracked - counted:
        yield next(iter(counted)) if len(counted) == 1 else _ALL, tracks, labels
        return
    if left_out := tracked - counted:
        log.info("the labels have no %s, so those tracks are not scored", ", ".join(sorted(left_out)))
    shared = ~truth.isin([*counted])
    for name in sorted(counted):
        yield name, _rows(tracks, predicted == name), _rows(labels, shared | (truth == name))


def _classes(table: pd.DataFrame) -> "pd.Categorical[str]":
    if "label" not in table:
        return pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([DEFAULT_LABEL]))
    codes, names = pd.factorize(table["label"], use_na_sentinel=False)
    return pd.Categorical([canonical(str(name)) for name in names]).take(codes)


def _present(classes: "pd.Categorical[str]", among: Flags) -> set[str]:
    return set(classes.categories[np.flatnonzero(np.bincount(classes.codes[among]))])


def _rows(table: pd.DataFrame, kept: Flags) -> pd.DataFrame:
    return table if kept.all() else table[kept]
