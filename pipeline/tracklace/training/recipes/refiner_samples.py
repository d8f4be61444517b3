"""The refiner's training samples: entries of finished tracks, with their true boxes."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tracklace.arrays import Floats, Ints
from tracklace.paths import Paths
from tracklace.refinement.extrapolation import FillBounds
from tracklace.refinement.features import describe_entries
from tracklace.refinement.table import longest_fill, timelines, track_by_track
from tracklace.scene import ScaledScene
from tracklace.settings.solve import SolveSettings
from tracklace.training.labelled import UNJUDGED, LabelledScene, label_boxes

ENTRIES_PER_SCENE = 1500
FILLED_SHARE = 3  # entries in gaps are rarer and harder, so they are drawn this much more often


def refiner_samples(
    labelled: LabelledScene, scene: ScaledScene, paths: Paths, reach_seconds: float, rng: np.random.Generator
) -> list[tuple[Floats, ...]]:
    """Features, proposals, the plain box, the true box, and whether that is there for this track to find."""
    identity = labelled.identity
    labels = labelled.labels[labelled.labels["counts"]].drop_duplicates(["frame", "track_id"])
    order, track_id = track_by_track(paths)
    if labels.empty or not len(order):
        return []
    frames = len(scene.frames)
    label_index = pd.Index(
        labels["track_id"].to_numpy() * frames + labels["frame"].to_numpy() - scene.frames.first
    )
    known = pd.Series(identity[order]).where(identity[order] >= 0).groupby(track_id[order])
    followed = np.full((2, len(scene)), -1)  # the object last seen on each track, and the next to be
    followed[:, order] = known.ffill().fillna(-1), known.bfill().fillna(-1)
    found = identity[order] * frames + scene.frame[order]
    on_samples = scene.frames.sampled[labels["frame"].to_numpy() - scene.frames.first]
    misses_nothing = np.count_nonzero(identity >= 0) >= np.count_nonzero(on_samples)
    samples, ends = [], FillBounds.of(paths, reach_seconds)
    for around, line in timelines(scene, paths, order, longest_fill(scene, SolveSettings()), ends):
        features, proposals = describe_entries(scene, around, line)
        in_gap = line.filled & (line.beyond == 0)
        chance = np.where(in_gap, FILLED_SHARE, 1) * (identity[line.row] != UNJUDGED)
        drawn = np.flatnonzero(rng.random(len(chance)) < chance * ENTRIES_PER_SCENE / max(chance.sum(), 1))
        row, plain = line.row[drawn], line.boxes[drawn]
        following = np.where(in_gap[drawn], paths.successor[row], row)
        keys = np.stack([followed[0, row], followed[1, following]]) * frames + line.frame[drawn]
        key, truth = _closer(keys, plain, label_index, label_boxes(labels))
        wanted = np.isin(key, label_index) & ~(np.isin(key, found) & (identity[row] != key // frames))
        wanted &= ~(line.filled[drawn] & np.isin(key, found))
        columns = features[drawn], proposals[drawn], plain, truth, wanted
        # Such a clip's gaps are in its labels too, and would teach that exact boxes leave none worth filling.
        telling = wanted | ~(in_gap[drawn] & misses_nothing)
        samples.append(tuple(column[telling].astype(np.float32) for column in columns))
    return samples


def _closer(keys: Ints, plain: Floats, label_index: pd.Index, boxes: Floats) -> tuple[Ints, Floats]:
    """Of two labels for each entry, the key and box of the one that it overlaps more."""
    place = np.stack([label_index.get_indexer(pd.Index(side)) for side in keys])
    overlap = paired_iou(torch.from_numpy(boxes[place]), torch.from_numpy(plain)).numpy()
    pick = np.where(place >= 0, overlap, -1).argmax(axis=0), np.arange(len(plain))
    return keys[pick], boxes[place[pick]]


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of boxes with their counterparts, with gradients."""
    corner = torch.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    shared = (corner - torch.maximum(first[..., :2], second[..., :2])).clamp(min=0).prod(dim=-1)
    return shared / (first[..., 2:].prod(dim=-1) + second[..., 2:].prod(dim=-1) - shared)
