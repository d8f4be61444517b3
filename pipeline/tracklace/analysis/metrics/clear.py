"""The CLEAR MOT counts (Bernardin and Stiefelhagen, 2008)."""

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.assignment import heaviest_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import MATCH_IOU
from tracklace.arrays import Flags, Floats, Ints, kernel

SWITCH_COLUMNS = ["frame", "label_id", "from_track", "to_track"]

_CONTINUITY = 1000.0  # a match that held a frame ago outweighs any better overlap
_MOSTLY_TRACKED, _MOSTLY_LOST = 0.8, 0.2  # shares of an object's life


def clear_counts(comparison: Comparison) -> tuple[dict[str, float], pd.DataFrame]:
    """TP, IDSW, Frag, MT, PT, ML and the matches' total overlap; and a table of the identity switches."""
    truth, found = comparison.truth, comparison.found
    close = comparison.iou >= MATCH_IOU
    row, column, iou = comparison.truth_row[close], comparison.found_row[close], comparison.iou[close]
    # As in TrackEval, a frame without labels or without boxes breaks no match.
    frames = np.intersect1d(pd.unique(truth.frame), pd.unique(found.frame), assume_unique=True)
    frame_start = np.append(np.searchsorted(truth.frame[row], frames), len(row))
    matched, earlier, resumes = _follow(frame_start, row, column, iou, comparison.object, comparison.track)

    switched = matched & (earlier >= 0) & (comparison.track[earlier] != comparison.track[column])
    label, before, after = row[switched], earlier[switched], column[switched]
    values = (truth.frame[label], truth.track_id[label], found.track_id[before], found.track_id[after])

    life = np.bincount(comparison.object)
    tracked = np.bincount(comparison.object[row[matched]], minlength=len(life)) / life
    mostly_tracked, mostly_lost = int((tracked > _MOSTLY_TRACKED).sum()), int((tracked < _MOSTLY_LOST).sum())
    counts = {
        "TP": int(matched.sum()),
        "overlap": float(iou[matched].sum()),
        "IDSW": len(label),
        "Frag": int(resumes.sum()),
        "MT": mostly_tracked,
        "PT": len(life) - mostly_tracked - mostly_lost,
        "ML": mostly_lost,
    }
    return counts, pd.DataFrame(dict(zip(SWITCH_COLUMNS, values, strict=True)))


@kernel
def _follow(
    frame_start: Ints, row: Ints, column: Ints, iou: Floats, identity: Ints, track: Ints
) -> tuple[Flags, Ints, Flags]:
    """For each overlap: whether it is a match, its object's last matched box, and whether it ends a gap."""
    matched, resumes = np.zeros(len(row), np.bool_), np.zeros(len(row), np.bool_)
    earlier, weight = np.full(len(row), -1), iou.copy()
    last_box, last_frame = np.full(len(identity), -1), np.full(len(identity), -2)
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for edge in range(start, stop):
            seen = identity[row[edge]]
            if last_frame[seen] == frame - 1 and track[last_box[seen]] == track[column[edge]]:
                weight[edge] += _CONTINUITY
        taken = heaviest_matching(row[start:stop], column[start:stop], weight[start:stop])
        for edge in range(start, stop):
            if taken[edge - start]:
                seen = identity[row[edge]]
                matched[edge], earlier[edge] = True, last_box[seen]
                resumes[edge] = 0 <= last_frame[seen] < frame - 1
                last_box[seen], last_frame[seen] = column[edge], frame
    return matched, earlier, resumes
