"""Track ids as files give them: numbers, names such as "bee-7", or a mark for none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Ints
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
