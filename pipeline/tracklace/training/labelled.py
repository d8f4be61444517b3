"""A scene together with the truth about it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot

import numpy as np
import pandas as pd

from tracklace.analysis.metrics.distances import MATCH_DISTANCE, match_distances, similarity_at
from tracklace.analysis.metrics.overlaps import Boxes
from tracklace.analysis.metrics.regions import mostly_in_one
from tracklace.arrays import Flags, Floats, Ints
from tracklace.formats.records import IGNORE_REGION
from tracklace.frames import Embeddings
from tracklace.geometry.boxes import Box, box_at, iou
from tracklace.kernels.compiler import inlined, kernel
from tracklace.paths import successors
from tracklace.scene import Scene
from tracklace.schema import BOX

FALSE_BOX = -1  # belongs to no object, or repeats a better box of one
UNJUDGED = -2  # on a distractor, in a region to ignore or outside the labelled frames: not right or wrong
# A column that only model-labelled tracks have: whether the object may go on under another track id.
OPEN_ENDED = "open_ended"

MATCH_IOU = 0.5  # as in the CLEAR and identity metrics
SCORE_WEIGHT = 1.0  # of the score's rank: a strong box beats a weak duplicate that fits a little better
CONTINUITY_WEIGHT = 0.3  # a box over two objects stays with its owner until the other fits clearly better
CONTINUITY_SECONDS = 0.3  # bridges a few missed frames
LEAST_UNLABELLED_SECONDS = 1.0  # a shorter run without labels is an occlusion
UNLABELLED_SURE_SHARE = 0.25  # of a run's frames; false boxes are seldom as sure as the median true one


@dataclass(frozen=True)
class LabelledScene:
    """What a model learns from."""

    scene: Scene
    labels: pd.DataFrame  # `schema.LABELS`, with track ids from 0
    identity: Ints  # (n,) each detection's track id, `FALSE_BOX` or `UNJUDGED`; one box per id and frame

    def links(self, source: Ints, target: Ints) -> Flags:
        """For each pair of rows, whether the second is the next detection of the first's object."""
        return np.asarray(successors(self.identity.clip(min=-1))[source] == target)

    def only(self, kept: Flags) -> "LabelledScene":
        """With these boxes alone, and all the labels."""
        return LabelledScene(only(self.scene, kept), self.labels, self.identity[kept])

    @property
    def is_model_labelled(self) -> bool:
        """Whether the labels are a tracker's own tracks."""
        return OPEN_ENDED in self.labels

    @cached_property
    def open_spans(self) -> Floats:
        """(2, tracks + 1) first and last frame of each `OPEN_ENDED` track; else NaN, as for `FALSE_BOX`."""
        spans = np.full((2, self.labels["track_id"].nunique() + 1), np.nan)
        ends = self.labels[self.labels[OPEN_ENDED]].groupby("track_id")["frame"].agg(["min", "max"])
        spans[:, ends.index] = ends.T
        return spans


def only(scene: Scene, kept: Flags) -> Scene:
    """The scene with these boxes and their vectors alone."""
    scene = scene.select(np.flatnonzero(kept))
    has_box = np.isin(scene.embeddings.detection_id, scene.detection_id)
    embeddings = Embeddings(scene.embeddings.detection_id[has_box], scene.embeddings.vector[has_box])
    return replace(scene, embeddings=embeddings)


def label_scene(scene: Scene, labels: pd.DataFrame) -> LabelledScene:
    """Give each detection the identity of the label that it shows, if any.

    The result's labels are ordered by frame and renumbered from 0; those outside the scene's frames are gone.
    """
    first = scene.frames.first
    inside = labels["frame"].between(first, first + len(scene.frames) - 1)
    labels = labels[inside].sort_values("frame", kind="stable", ignore_index=True)
    labels["track_id"] = pd.factorize(labels["track_id"])[0]
    judged = labels[labels["counts"] | labels["distractor"]]
    is_by_distance = scene.is_points or MATCH_DISTANCE in labels
    identity = _assign(
        scene.boxes,
        pd.Series(scene.score).rank(pct=True).fillna(0).to_numpy(np.float32, copy=True),
        scene.frame_start,
        label_boxes(judged),
        match_distances(judged, None) if is_by_distance else np.zeros(len(judged)),
        judged["track_id"].to_numpy(np.int64, copy=True),
        judged["distractor"].to_numpy(bool, copy=True),
        np.searchsorted(judged["frame"].to_numpy() - first, np.arange(len(scene.frames) + 1)),
        scene.frames.time,
    )
    if labels["distractor"].any() and (is_region := labels["label"] == IGNORE_REGION).any():
        found = Boxes(np.arange(len(scene)), scene.frame + np.int64(first), identity, scene.boxes)
        identity[(identity == FALSE_BOX) & mostly_in_one(Boxes.of(labels[is_region]), found)] = UNJUDGED
    span = labelled_span(labels, first)
    identity[(scene.frame < span.start) | (scene.frame >= span.stop)] = UNJUDGED
    return LabelledScene(scene, labels, identity)


def labelled_span(labels: pd.DataFrame, first: int) -> range:
    """The frame rows from the first label to the last. People often label only a part of a video."""
    return (
        range(labels["frame"].min() - first, labels["frame"].max() - first + 1) if len(labels) else range(0)
    )


def unlabelled_gaps(sequence: LabelledScene) -> Flags:
    """(frames,) long runs without labels in which the detector goes on finding objects.

    Few formats can say that a stretch was passed over, and not empty. Its boxes would pass for false ones.
    """
    scene, is_true = sequence.scene, sequence.identity >= 0
    frames, is_gap = scene.frames, np.zeros(len(scene.frames), bool)
    if not is_true.any():
        return is_gap
    is_sure = scene.confidence >= np.median(scene.confidence[is_true])
    has_sure = np.bincount(scene.frame[is_sure], minlength=len(frames)) > 0
    labelled = np.unique(frames.index(sequence.labels["frame"]))
    for at in np.flatnonzero(np.diff(frames.time[labelled]) > LEAST_UNLABELLED_SECONDS):
        gap = slice(labelled[at] + 1, labelled[at + 1])
        is_gap[gap] = has_sure[gap].sum() > UNLABELLED_SURE_SHARE * frames.sampled[gap].sum()
    return is_gap


def label_boxes(labels: pd.DataFrame) -> Floats:
    """The (n, 4) float32 boxes of a table."""
    return np.stack([labels[side].to_numpy(np.float32) for side in BOX], axis=1)


@kernel
def _assign(
    boxes: Floats,
    score_rank: Floats,
    box_start: Ints,
    truth: Floats,
    match_distance: Floats,
    track: Ints,
    distractor: Flags,
    truth_start: Ints,
    time: Floats,
) -> Ints:
    """Match greedily in each frame, by overlap, score and agreement with the track's previous box."""
    identity = np.full(len(boxes), FALSE_BOX, np.int64)
    tracks = track.max() + 1 if len(track) else 0
    matched_at = np.full(tracks, -np.inf)
    offset = np.zeros((tracks, 4), np.float32)  # of each track's last box from its label
    claimed = np.zeros(len(boxes), np.bool_)
    previous_time = time[0] if len(time) else 0.0  # of the last frame that had boxes
    for frame in range(len(time)):
        if box_start[frame] == box_start[frame + 1]:
            continue
        recent = min(previous_time, time[frame] - CONTINUITY_SECONDS)
        pairs = []
        for label in range(truth_start[frame], truth_start[frame + 1]):
            target, drift = box_at(truth, label), box_at(offset, track[label])
            # Where the detector would put it, if it erred as it last did.
            expected = target[0] + drift[0], target[1] + drift[1], target[2] + drift[2], target[3] + drift[3]
            for row in range(box_start[frame], box_start[frame + 1]):
                box = box_at(boxes, row)
                overlap = _similarity(target, box, match_distance[label])
                if overlap >= MATCH_IOU:
                    merit = overlap + SCORE_WEIGHT * score_rank[row]
                    if matched_at[track[label]] >= recent:
                        merit += CONTINUITY_WEIGHT * _similarity(expected, box, match_distance[label])
                    pairs.append((-merit, label, row))
        pairs.sort()
        for _, label, row in pairs:
            if claimed[row]:
                continue
            if matched_at[track[label]] < time[frame]:
                claimed[row] = True
                identity[row] = UNJUDGED if distractor[label] else track[label]
                matched_at[track[label]] = time[frame]
                for side in range(4):
                    offset[track[label], side] = boxes[row, side] - truth[label, side]
            elif distractor[label]:
                identity[row] = UNJUDGED
        previous_time = time[frame]
    return identity


@inlined
def _similarity(a: Box, b: Box, match_distance: float) -> float:
    """As in scoring: by the distance of the centres if there is a `match_distance` above 0, else the IoU."""
    if match_distance > 0:
        distance = hypot(a[0] - b[0] + (a[2] - b[2]) / 2, a[1] - b[1] + (a[3] - b[3]) / 2)
        return max(similarity_at(distance, match_distance), 0.0)
    return iou(a, b) if min(a[2], a[3]) > 0 else 0.0
