"""A scene together with the truth about it."""

from dataclasses import dataclass

import pandas as pd

from tracklace.arrays import Ints
from tracklace.scene import Scene

FALSE_BOX = -1  # belongs to no object, or repeats a better box of one
UNJUDGED = -2  # lies on a distractor, so it is neither right nor wrong


@dataclass(frozen=True)
class LabelledScene:
    """What a model learns from."""

    scene: Scene
    labels: pd.DataFrame  # `schema.LABELS`, with track ids from 0
    identity: Ints  # (n,) each detection's track id, `FALSE_BOX` or `UNJUDGED`; one box per id and frame
