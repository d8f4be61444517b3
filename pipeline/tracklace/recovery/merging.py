"""Putting recovered boxes into the tracks, which may have been corrected since the search."""

import numpy as np
import pandas as pd

from tracklace.frames import Frames
from tracklace.geometry.boxes import SAME_OBJECT_IOU, iou_matrix
from tracklace.geometry.polygons import Polygon, outside
from tracklace.refinement.extrapolation import without_extrapolated
from tracklace.scene import boxes_of
from tracklace.schema import BOX


def with_recovered(
    tracks: pd.DataFrame, found: pd.DataFrame | None, frames: Frames, arena: Polygon | None = None
) -> pd.DataFrame:
    """The tracks with the boxes that `search` has `found` within the `arena`, in place of any filled ones.

    A box joins whichever track now holds its anchor, if no other detection of that track lies between.
    The filled boxes in the rest of a gap move with it, less and less; those beyond its track's ends go.
    """
    if found is None or found.empty or tracks.empty:
        return tracks
    found = found[~outside(boxes_of(found), arena) & found["detection_id"].isin(tracks["detection_id"])]
    tracks = _giving_way(tracks, found)
    tracks = tracks.sort_values(["track_id", "frame"], ignore_index=True)
    track_start = tracks["track_id"].to_numpy() * len(frames)
    key, boxes = track_start + frames.index(tracks["frame"]), boxes_of(tracks)
    detected = np.flatnonzero(tracks["detection_id"].notna())
    place = pd.Index(tracks["detection_id"][detected]).get_indexer(pd.Index(found["detection_id"]))
    new_key = track_start[detected[place]] + frames.index(found["frame"])
    before, after = (np.searchsorted(key[detected], new_key, side) for side in ("left", "right"))
    fits = np.flatnonzero((place >= 0) & (before == after) & ((place == before - 1) | (place == after)))
    fits = fits[np.unique(new_key[fits], return_index=True)[1]]  # two ends that were joined may overlap
    found, new_key, anchor = found.iloc[fits], new_key[fits], detected[place[fits]]

    is_replaced, shift = np.isin(key, new_key), np.zeros_like(boxes)
    shift[is_replaced] = boxes_of(found)[np.isin(new_key, key)] - boxes[is_replaced]
    known = np.union1d(detected, np.flatnonzero(is_replaced))
    moved = boxes + np.column_stack([np.interp(key, key[known], side[known]) for side in shift.T])
    moved[:, 2:] = np.maximum(moved[:, 2:], boxes[:, 2:] / 2)
    tracks[BOX] = moved.astype(np.float32)

    added = tracks.iloc[anchor].assign(
        **{column: found[column].to_numpy() for column in ("frame", *BOX)},
        time=frames.time[new_key % len(frames)] if frames.is_timed else np.nan,
        score=np.nan,
        detection_id=pd.NA,
        source="recovered",
        link_probability=np.nan,
    )
    merged = pd.concat([tracks[~is_replaced], added.astype(tracks.dtypes)])
    return merged.sort_values(["frame", "track_id"], ignore_index=True)


def _giving_way(tracks: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Without the extrapolated ends of the tracks that gain boxes, and of those that would repeat one."""
    is_outer = ~tracks.index.isin(without_extrapolated(tracks).index)
    outer, boxes = tracks[is_outer], boxes_of(found)
    yielding = set(tracks["track_id"][tracks["detection_id"].isin(found["detection_id"])])
    rows_in = found.groupby("frame").indices
    for frame, ends in outer[outer["frame"].isin(rows_in)].groupby("frame"):
        overlap = iou_matrix(boxes_of(ends), boxes[rows_in[frame]]).max(axis=1)
        yielding.update(ends["track_id"][overlap > SAME_OBJECT_IOU])
    return tracks[~(is_outer & tracks["track_id"].isin(yielding))]
