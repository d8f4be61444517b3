"""Links so plain that no network needs to look at them."""

import numpy as np

from tracklace.arrays import Ints
from tracklace.detections.classes import families
from tracklace.detections.overlaps import partners
from tracklace.scene import Scene

MIN_OVERLAP = 0.57
MIN_LEAD = 0.34  # over any rival at either end
MIN_LINKED_SHARE = 0.2  # below this, objects outrun their boxes between frames and overlaps are chance


def safe_links(scene: Scene, family: Ints | None = None) -> Ints:
    """(n,) int32 row of each box's unrivalled match in the next sampled frame, or -1."""
    family = families(scene) if family is None else family
    ahead, behind = partners(scene, family, np.zeros(len(scene), np.float32), 0)
    rival = np.maximum(ahead.runner_up, behind.runner_up[ahead.row])
    safe = (ahead.overlap > MIN_OVERLAP) & (ahead.overlap - rival > MIN_LEAD)
    safe &= np.count_nonzero(safe) >= MIN_LINKED_SHARE * len(scene)
    return np.where(safe, ahead.row, np.int32(-1))
