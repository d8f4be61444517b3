"""The CLEAR MOT counts (Bernardin and Stiefelhagen, 2008)."""

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.assignment import max_weight_matching
from tracklace.analysis.metrics.comparison import Comparison
from tracklace.analysis.metrics.overlaps import MIN_MATCH
from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.compiler import kernel

SWITCH_COLUMNS = ["frame", "label_id", "from_track", "to_track"]

_CONTINUITY_BONUS = 1000.0  # CLEAR keeps the previous frame's match, even against a higher IoU
_MOSTLY_TRACKED, _MOSTLY_LOST = 0.8, 0.2  # shares of an object's life


def clear_counts(comparison: Comparison) -> tuple[dict[str, float], pd.DataFrame]:
    """TP, IDSW, Frag, MT, PT, ML and the matches' total overlap; and a table of the identity switches."""
    label_frame, objects, track = comparison.label_frame, comparison.object, comparison.track
    close = comparison.similarity >= MIN_MATCH
    row, column, similarity = (
        comparison.label_row[close],
        comparison.box_row[close],
        comparison.similarity[close],
    )
    # As in TrackEval, a frame without labels or without boxes breaks no match.
    frames = np.intersect1d(pd.unique(label_frame), pd.unique(comparison.box_frame), assume_unique=True)
    frame_start = np.append(np.searchsorted(label_frame[row], frames), len(row))
    matched, earlier, resumes = _match_frame_by_frame(frame_start, row, column, similarity, objects, track)

    switched = matched & (earlier >= 0) & (track[earlier] != track[column])
    label = row[switched]
    before, after = (comparison.track_ids[track[box[switched]]] for box in (earlier, column))
    values = (label_frame[label], comparison.object_ids[objects[label]], before, after)

    life = np.bincount(objects)
    tracked = np.bincount(objects[row[matched]], minlength=len(life)) / life
    mostly_tracked, mostly_lost = int((tracked > _MOSTLY_TRACKED).sum()), int((tracked < _MOSTLY_LOST).sum())
    counts = {
        "TP": int(matched.sum()),
        "overlap": float(similarity[matched].sum()),
        "IDSW": len(label),
        "Frag": int(resumes.sum()),
        "MT": mostly_tracked,
        "PT": len(life) - mostly_tracked - mostly_lost,
        "ML": mostly_lost,
    }
    return counts, pd.DataFrame(dict(zip(SWITCH_COLUMNS, values, strict=True)))


@kernel
def _match_frame_by_frame(
    frame_start: Ints, row: Ints, column: Ints, similarity: Floats, identity: Ints, track: Ints
) -> tuple[Flags, Ints, Flags]:
    """For each overlap: whether it is a match, its object's last matched box, and whether it ends a gap."""
    matched, resumes = np.zeros(len(row), np.bool_), np.zeros(len(row), np.bool_)
    earlier, weight = np.full(len(row), -1), similarity.copy()
    last_box, last_frame = np.full(len(identity), -1), np.full(len(identity), -2)
    for frame in range(len(frame_start) - 1):
        start, stop = frame_start[frame], frame_start[frame + 1]
        for edge in range(start, stop):
            seen = identity[row[edge]]
            if last_frame[seen] == frame - 1 and track[last_box[seen]] == track[column[edge]]:
                weight[edge] += _CONTINUITY_BONUS
        taken = max_weight_matching(row[start:stop], column[start:stop], weight[start:stop])
        for edge in range(start, stop):
            if taken[edge - start]:
                seen = identity[row[edge]]
                matched[edge], earlier[edge] = True, last_box[seen]
                resumes[edge] = 0 <= last_frame[seen] < frame - 1
                last_box[seen], last_frame[seen] = column[edge], frame
    return matched, earlier, resumes
