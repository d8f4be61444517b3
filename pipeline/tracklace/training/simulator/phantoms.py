"""False boxes on the background: brief flashes, and look-alikes that stay put and flicker."""

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.frames import Camera
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import kernel
from tracklace.training.simulator.chance import drift
from tracklace.training.simulator.detectors import Detector

LIFE_SECONDS = (0.05, 0.3, 2.0, 10.0)
LIFE_CHANCES = (0.5, 0.3, 0.15, 0.05)  # most are brief, yet most of their boxes belong to lasting ones
CONVINCING_SHARE = 0.05  # posters, reflections and the like, which may score as well as an object
SHOWN_SHARE = 0.55  # of its life, for the average phantom


def phantoms(
    rng: Generator, detector: Detector, frame: Ints, boxes: Floats, time: Floats, camera: Camera
) -> tuple[Ints, Floats, Floats]:
    """The frame, box and evidence of each. They borrow their size and place from real `boxes`."""
    fps = (len(time) - 1) / (time[-1] - time[0]) if len(time) > 1 else 1.0
    mean_frames = 1 + min(np.dot(LIFE_SECONDS, LIFE_CHANCES) * fps, len(time) / 2)
    count = rng.poisson(detector.phantoms * len(frame) / SHOWN_SHARE / mean_frames)
    life = 1 + (rng.exponential(rng.choice(LIFE_SECONDS, count, p=LIFE_CHANCES)) * fps).astype(np.int64)
    model, neighbour = rng.choice(len(frame), (2, count))
    first = np.maximum(frame[model] - life // 2, 0)
    life = np.minimum(life, len(time) - first)
    size = boxes[model, 2:] * np.exp(rng.normal(-0.15, 0.25, (count, 1)) + rng.normal(0, 0.12, (count, 2)))
    scatter = size * rng.normal(0, (2, 0.4), (count, 2))
    corner = np.column_stack([boxes[neighbour, 0], boxes[model, 1]]) + scatter

    track = np.repeat(np.arange(count), life)
    shown_in = np.arange(len(track)) + np.repeat(first - np.cumsum(life) + life, life)
    placed = _with_background(np.hstack([corner, size], dtype=np.float32), first, life, camera.warp)
    noise = drift(rng, track, time[shown_in], 0.3, 5)
    noise += np.sqrt(detector.flicker) * rng.standard_normal(noise.shape, np.float32)
    placed += noise[:, :4] * np.tile(placed[:, 2:] * detector.jitter, 2)
    likeness = rng.exponential(np.where(rng.random(count) < CONVINCING_SHARE, 3.0, 0.7))
    strength = likeness[track] - 0.5 + 0.8 * noise[:, 4]
    return shown_in, placed, strength * detector.false_evidence


@kernel
def _with_background(boxes: Floats, first: Ints, life: Ints, warp: Floats) -> Floats:
    """Each box in each frame of its life, as the camera moves."""
    placed = np.empty((life.sum(), 4), np.float32)
    row = 0
    for index in range(len(boxes)):
        box = box_at(boxes, index)
        for frame in range(first[index], first[index] + life[index]):
            box = warp_box(box, warp, max(frame - 1, first[index]), frame)
            placed[row, 0], placed[row, 1], placed[row, 2], placed[row, 3] = box
            row += 1
    return placed
