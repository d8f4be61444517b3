"""Track ids as files give them: numbers, names such as "bee-7", or a mark for none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Ints
from tracklace.formats.records import Numbers

# How R, Python, SQL, spreadsheets and people write a missing value, in lower case.
_NO_ID = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-")


def numbered_ids(codes: Ints, distinct: Sequence[Any]) -> Numbers | None:
    """`distinct[code]` as a number for each code, and NaN for -1 or a missing id. None if no row has one.

    If any id is a name, all are numbered from 1, but for negative ones, which stand for no track.
    """
    names = pd.Series([*distinct, None] if codes.min(initial=0) < 0 else distinct, dtype=object)
    is_missing = (names.isna() | names.astype(str).str.strip().str.lower().isin(_NO_ID)).to_numpy(bool)
    if len(codes) and is_missing.all():
        return None
    ids = pd.to_numeric(names.mask(is_missing), errors="coerce").to_numpy()
    if pd.isna(ids[~is_missing]).any():
        ids = np.where(is_missing | (ids < 0), ids, np.arange(1, len(ids) + 1))
    numbers: Numbers = ids[codes]
    return numbers


def object_ids(table: pd.DataFrame, judged: Ints | Flags) -> "pd.Series[int]":
    """A number for each row's object: its track id, unless each class has its own ids.

    An id that is twice on a frame among the `judged` rows shows that. Otherwise the class is no part of an
    identity, since a tracker may change its mind about it.
    """
    has_classes = "label" in table and table["label"].nunique() > 1
    if has_classes and table[["frame", "track_id"]].iloc[judged].duplicated().any():
        return table.groupby(["track_id", "label"], observed=True, dropna=False).ngroup() + 1
    return table["track_id"]
