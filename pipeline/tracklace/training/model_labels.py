"""A tracker's own tracks as labels, so that a model can learn from footage that nobody has labelled."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tracklace.arrays import Ints
from tracklace.frames import Frames
from tracklace.refinement.extrapolation import without_extrapolated
from tracklace.scene import Scene
from tracklace.schema import geometry
from tracklace.training.labelled import OPEN_ENDED

SURE_LINK_PROBABILITY = 0.9


def sure_tracks(tracks: pd.DataFrame, frames: Frames) -> pd.DataFrame:
    """`schema.TRACKS` as labels, cut at every doubtful link into pieces that are `OPEN_ENDED`."""
    tracks = tracks.sort_values(["track_id", "frame"], ignore_index=True)
    is_doubtful = tracks["link_probability"] < SURE_LINK_PROBABILITY
    pieces = tracks.assign(
        track_id=(is_doubtful | (tracks["track_id"].diff() != 0)).cumsum(),
        **{OPEN_ENDED: is_doubtful.groupby(tracks["track_id"]).transform("any")},
    )
    pieces = without_extrapolated(pieces)  # which takes out what was filled across a doubtful link too
    return pieces[["track_id", *geometry(pieces), OPEN_ENDED]].assign(
        frame=frames.first + frames.index(pieces["frame"]),  # training knows of no stretches left out
        label=pieces["label"].astype(str),
        counts=True,
        distractor=False,
        visibility=np.float32(np.nan),
    )


def vouched_for(tracks: pd.DataFrame, scene: Scene, groups: Iterable[Ints]) -> pd.DataFrame:
    """The tracks without doubt from the first to the last box of each group that the user has linked."""
    probability = tracks["link_probability"].copy()
    for group in groups:
        linked = tracks[tracks["detection_id"].isin(scene.detection_id[group])]
        between = tracks["frame"].between(linked["frame"].min(), linked["frame"].max(), inclusive="right")
        probability[between & tracks["track_id"].isin(linked["track_id"])] = 1
    return tracks.assign(link_probability=probability)
