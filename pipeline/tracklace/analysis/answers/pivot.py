"""Counts as people read them, with a column for each class."""

import numpy as np
import pandas as pd

from tracklace.schema import DEFAULT_LABEL


def by_class(table: pd.DataFrame, count: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The distinct rows of a table without its `label` and `count`, in order; and their counts by class.

    The two are apart because a class may have any name, even that of a column.
    """
    keys = table.drop(columns=["label", count])
    row = keys.groupby(list(keys.columns), dropna=False, sort=False).ngroup().to_numpy(np.int64)
    column, classes = pd.factorize(table["label"].astype("str"), sort=True)
    counts = np.zeros((row.max(initial=-1) + 1, len(classes)), np.int64)
    np.add.at(counts, (row, column), table[count].to_numpy(np.int64))
    is_shown = (classes != DEFAULT_LABEL) | counts.any(axis=0)  # it stands in for a sequence without tracks
    distinct = keys.iloc[np.unique(row, return_index=True)[1]].reset_index(drop=True)
    return distinct, pd.DataFrame(counts[:, is_shown], columns=classes[is_shown])
