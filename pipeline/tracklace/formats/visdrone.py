"""VisDrone's labels: MOTChallenge's first seven fields, then its own class, truncation and occlusion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tracklace.formats.records import IGNORE_REGION, Records, categorical
from tracklace.formats.scope import Scope

BENCHMARK = "visdrone"
CLASSES = (
    IGNORE_REGION,
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
    IGNORE_REGION,  # "others", which the toolkit takes for regions too
)


def recognises(flag: "pd.Series[float]", number: "pd.Series[float]", levels: pd.DataFrame) -> bool:
    """Whether fields 7 to 10 are VisDrone's. With only pedestrians, MOTChallenge's rules say the same."""
    return bool(
        levels.isin([0, 1, 2]).all(axis=None)
        and number.isin(range(len(CLASSES))).all()
        and (number != 1).any()
        and (flag[number == 0] == 0).all()
    )


def with_classes(records: Records, number: "pd.Series[float]") -> Records:
    """The labels with their classes' names. The toolkit scores nothing after the last labelled frame."""
    label = categorical(np.asarray(number, np.int64), CLASSES).remove_unused_categories()
    return replace(records, label=label, scope=Scope(BENCHMARK, runs=((0, int(records.frame.max()), 1),)))
