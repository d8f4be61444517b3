"""A simulated world, and the labels that somebody would draw on a film of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import centres
from tracklace.schema import BOX, DEFAULT_LABEL
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import drift, log_uniform
from tracklace.training.simulator.lens import Lens
from tracklace.training.simulator.occlusion import clip_boxes, in_sight

SMALLEST_SIDE_PIXELS = 4.0
LABEL_SLIP_SECONDS = 0.15  # errors in labels last about as long as the stretch between two key frames


@dataclass(frozen=True)
class World:
    """Bodies, the camera that films them, and the way in which the film is labelled."""

    bodies: Bodies
    lens: Lens
    outline: Floats
    clipped: bool  # whether labels stop at the image's edge
    least_visibility: float  # an object has no label while less of it is in sight
    memory_seconds: float = np.inf  # an object that was gone for longer returns under a new id
    label_slip: float = 0.015  # the most that labels are off, in box sizes
    jerky_share: float = 0.05  # the chance that labels keep their size for a while, then snap


def draw_labels(rng: Generator, world: World, time: Floats) -> pd.DataFrame:
    """A `schema.LABELS` table ordered by frame. Scenery is in it, as rows that do not count."""
    boxes, depth = world.lens.project(world.bodies, world.outline)
    inside = clip_boxes(boxes, world.lens.size)
    in_image = inside[:, 2:].prod(axis=1) / np.maximum(boxes[:, 2:].prod(axis=1), 1e-6)
    enough = (in_image > rng.uniform(0.1, 0.4)) | ~world.bodies.labelled
    rows = np.flatnonzero(enough & (inside[:, 2:].min(axis=1) >= SMALLEST_SIDE_PIXELS))
    frame_start = np.searchsorted(world.bodies.frame[rows], np.arange(len(time) + 1))
    unhidden = in_sight(inside[rows], depth[rows], frame_start)[0]
    shown = unhidden >= world.least_visibility
    rows, visibility = rows[shown], unhidden[shown] * in_image[rows[shown]]

    bodies, boxes = world.bodies.select(rows), (inside if world.clipped else boxes)[rows]
    slip = drift(rng, bodies.track, time[bodies.frame], LABEL_SLIP_SECONDS, 4)
    slip *= world.label_slip * log_uniform(rng, 0.08, 1.0)
    boxes += np.column_stack([slip[:, :2] - slip[:, 2:] / 2, slip[:, 2:]]) * np.tile(boxes[:, 2:], 2)
    if rng.random() < world.jerky_share:
        boxes = _jerky(rng, boxes, bodies.track, time[bodies.frame])
    if world.clipped:
        boxes = clip_boxes(boxes, world.lens.size)
    memory_seconds = max(world.memory_seconds, 1.5 * (time[1] - time[0]))
    return pd.DataFrame(
        {
            "frame": bodies.frame,
            "track_id": _renamed_after_absence(bodies.track, time[bodies.frame], memory_seconds),
            "label": DEFAULT_LABEL,
            **dict(zip(BOX, boxes.T, strict=True)),
            "counts": bodies.labelled,
            "distractor": False,
            "visibility": np.where(bodies.labelled, visibility, unhidden[shown]).astype(np.float32),
        }
    )


def _jerky(rng: Generator, boxes: Floats, track: Ints, time: Floats) -> Floats:
    """As drawn with a tool that drags a box along unchanged, until somebody draws it afresh."""
    order = np.argsort(track, kind="stable")
    size, centre = boxes[order, 2:], centres(boxes[order])
    travelled = np.abs(np.diff(centre, axis=0, prepend=0) / size).sum(axis=1)
    hazard = log_uniform(rng, 0.3, 4) * np.diff(time[order], prepend=0) + rng.uniform(0, 0.8) * travelled
    redrawn = (np.diff(track[order], prepend=-1) != 0) | (rng.random(len(order)) < hazard)
    drawing = np.flatnonzero(redrawn)[np.cumsum(redrawn) - 1]
    error = log_uniform(rng, 0.06, 0.28) * rng.standard_normal((len(order), 4))[drawing]
    size = size[drawing] * np.exp(error[:, 2:])
    jerky = np.empty_like(boxes)
    jerky[order] = np.column_stack([centre + size * (error[:, :2] - 1) / 2, size])
    return jerky


def _renamed_after_absence(track: Ints, time: Floats, seconds: float) -> Ints:
    order = np.argsort(track, kind="stable")
    fresh = (np.diff(track[order], prepend=-1) != 0) | (np.diff(time[order], prepend=0) > seconds)
    renamed = np.empty(len(track), np.int64)
    renamed[order] = np.cumsum(fresh) - 1
    return renamed
