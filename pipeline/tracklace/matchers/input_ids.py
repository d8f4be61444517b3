"""Ids that come with the detections: tags, which overrule the matcher, or a tracker's, which do not."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.errors import InputError
from tracklace.graph import Graph
from tracklace.paths import Paths, predecessors, successors
from tracklace.scene import ScaledScene
from tracklace.settings import Settings
from tracklace.settings.solve import SolveSettings
from tracklace.solver.flow import cheapest_paths
from tracklace.solver.motion_cost import longest_step, step_pixels

log = logging.getLogger(__name__)

TAG_PROBABILITY = 0.99  # of a box that has a tag, and of a link that tags vouch for
SURE = 0.1  # the doubt between two readings, under which a change of id contradicts the matcher
# For each id, the most that the matcher's own mistakes were found to give:
LOOSE_ENDS = 0.15  # first or last readings in mid-track, as when a tracker loses an object
LEAPS = 0.05  # moves into another track that no object is fast enough for
LEAST_DOUBT = 0.01  # where tags show that some link is wrong, even a sure one may be
MAJORITY = 0.8  # of a track's ids; with fewer alike, the track may be of two objects
SHARED = 0.02  # an id that is on two tracks at once in this share of its boxes names no one object


def with_input_ids(scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
    """The scored graph, rewired so that the boxes of each id in `classify.id_column` are one track.

    Tags count box by box, so they also split tracks and undo swaps. Other ids only join whole tracks, across
    gaps that the matcher does not consider. Raises `InputError` if there is no such column.
    """
    column, are_tags = settings.classify.id_column, settings.classify.ids_are_tags
    if not column or not len(scene):
        return graph
    paths = cheapest_paths(scene, graph, SolveSettings())
    track = np.where(paths.kept, paths.identities(), -1 - np.arange(len(scene)))  # an untracked box is alone
    boxes = pd.DataFrame({"id": _ids(scene, column), "frame": scene.frame, "time": scene.time})
    boxes = boxes.assign(track=track, doubt=np.nan_to_num(1 - paths.link_probability))
    if are_tags is None and not (are_tags := _are_tags(scene, paths, boxes)):
        log.warning(
            "%s: the ids in %s often contradict the motion, so they only join tracks across long gaps; "
            "if they are all right, set classify.ids_are_tags=true",
            scene.name,
            column,
        )
    boxes["id"] = _unshared(boxes) if are_tags else _voted(boxes[paths.kept], settings.graph.gap(scene.pace))
    return _rewired(graph, paths, *_spread(boxes), boxes["id"].notna().to_numpy() & bool(are_tags))


def _ids(scene: ScaledScene, column: str) -> Floats:
    """(n,) a number for each id within each class group; NaN where the id is empty or negative."""
    name = next((each for each in (column, f"input_{column}") if each in scene.extras), None)
    if name is None:
        others = ", ".join(each for each in scene.extras if each != "detection_id") or "none"
        raise InputError(
            f"classify.id_column: the detections have no {column}; their other columns are: {others}"
        )
    given = pd.Series(scene.extras[name]).set_axis(scene.extras["detection_id"]).reindex(scene.detection_id)
    given = given.mask(given.isin([""]) | (pd.to_numeric(given, errors="coerce").astype(float) < 0))
    number = given.groupby([pd.factorize(given)[0], class_groups(scene)]).ngroup()
    return np.where(given.notna(), number, np.nan)


def _are_tags(scene: ScaledScene, paths: Paths, boxes: pd.DataFrame) -> bool:
    """Whether the matcher's own mistakes can account for the changes of id across links it is sure of."""
    read = boxes.assign(doubt=boxes.groupby("track")["doubt"].cumsum())[paths.kept].dropna(subset="id")
    ahead, behind = (read.groupby("track")[["id", "doubt"]].diff(step) for step in (-1, 1))
    changes = ((side["id"].abs() > 0) & (side["doubt"].abs() < SURE) for side in (behind, ahead))
    entering, leaving = (read.index[each].to_numpy() for each in changes)
    following = successors(read["id"].reindex(boxes.index, fill_value=-1).to_numpy(np.int32))
    came_from, count = predecessors(following)[entering], read["id"].nunique()
    loose = np.count_nonzero(came_from < 0) + np.count_nonzero(following[leaving] < 0)
    is_move = (came_from >= 0) & (scene.frame[came_from] < scene.frame[entering])
    leaps = step_pixels(scene, came_from[is_move], entering[is_move]) > longest_step(scene, paths.successor)
    # Ids on every box are likelier a tracker's: no reader sees every tag, and false boxes have none.
    allowed = LOOSE_ENDS * count * (len(read) < np.count_nonzero(paths.kept))
    expected = behind["doubt"].clip(upper=1).sum()
    return bool(len(entering) <= expected + 1 and loose <= allowed + 1 and leaps.sum() <= LEAPS * count)


def _unshared(boxes: pd.DataFrame) -> "pd.Series[float]":
    """The ids, less those that several objects have, as players of two teams do."""
    is_twice = boxes[boxes["track"] >= 0].duplicated(["id", "frame"]).reindex(boxes.index, fill_value=False)
    return boxes["id"].mask(is_twice.groupby(boxes["id"]).transform("mean") > SHARED)


def _voted(boxes: pd.DataFrame, gap_seconds: float) -> "pd.Series[float]":
    """For each box, a number for the tracks that a `MAJORITY` of their ids join across longer gaps."""
    share = boxes.groupby("track")["id"].value_counts(normalize=True)
    boxes = boxes.assign(id=boxes["track"].map(share[share >= MAJORITY].reset_index(level="id")["id"]))
    tracks = boxes.groupby([_unshared(boxes), "track"])["time"].agg(["min", "max"]).sort_values(["id", "min"])
    is_return = tracks["min"] - tracks["max"].groupby("id").shift() > gap_seconds
    series = (~is_return).cumsum().droplevel("id")
    return boxes["track"].map(series[series.duplicated(keep=False)])


def _spread(boxes: pd.DataFrame) -> tuple[Ints, Flags]:
    """Each box's id or -1, once ids are carried along the tracks; and the boxes that lost theirs to another.

    Between two ids, a track changes hands at its longest and most doubtful link. Of several boxes that would
    have one id in a frame, the one nearest in time to a reading of it keeps it.
    """
    read = boxes[["id"]].assign(time=boxes["time"].where(boxes["id"].notna())).groupby(boxes["track"])
    before, after = read.ffill(), read.bfill()
    risk = (boxes["doubt"] + LEAST_DOUBT) * boxes.groupby("track")["time"].diff().fillna(0)
    switch = risk.groupby([boxes["track"], after["time"]]).transform("idxmax")
    carried = after["id"].where((switch <= boxes.index) | before["id"].isna(), before["id"])
    since, until = boxes["time"] - before["time"], after["time"] - boxes["time"]
    away = np.fmin(since.where(before["id"] == carried), until.where(after["id"] == carried))
    ranked = boxes.assign(id=carried, away=away, alone=boxes["track"] < 0).sort_values(["away", "alone"])
    lost = ranked.duplicated(["id", "frame"]).sort_index() & carried.notna()
    return carried.mask(lost).fillna(-1).to_numpy(np.int32), lost.to_numpy()


def _rewired(graph: Graph, paths: Paths, ids: Ints, lost: Flags, is_tagged: Flags) -> Graph:
    """With an edge from each box to the next of its id, and without the edges that would undo that."""
    joined, is_tagged = paths.regrouped(ids, np.zeros(len(ids), np.float32)), is_tagged & ~lost
    new_out = joined.kept & (joined.successor != paths.successor)
    new_in = joined.kept & (predecessors(joined.successor) != predecessors(paths.successor))
    before, after = ids[graph.source], ids[graph.target]
    agrees = (before == after) | (np.minimum(before, after) < 0)
    stays = agrees & ~new_out[graph.source] & ~new_in[graph.target]
    tails = np.flatnonzero(joined.successor >= 0).astype(np.int32)
    heads = joined.successor[tails]
    is_vouched = is_tagged[tails] & is_tagged[heads]
    raised = new_out[tails] | (is_vouched & (joined.link_probability[heads] < TAG_PROBABILITY))
    most = np.where(lost, 0.5, 1)  # at even odds, a box that lost its id is no track by itself
    real = np.clip(graph.node_probability, TAG_PROBABILITY * is_tagged, most, dtype=np.float32)
    rest = replace(graph.part(np.arange(len(ids)), stays, lambda ends: ends), node_probability=real)
    return rest.with_edges(tails[raised], heads[raised], TAG_PROBABILITY)
