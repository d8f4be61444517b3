"""Features of single detections, which stay the same through all rounds."""

from typing import NamedTuple

import numpy as np

from tracklace.arrays import Flags, Floats, Ints
from tracklace.detections.overlaps import crowding
from tracklace.detections.perspective import relative_heights
from tracklace.geometry.box_index import BoxIndex, index_boxes
from tracklace.kernels.compiler import kernel
from tracklace.scene import ScaledScene

MAX_GRID_CELLS = 40  # along each side


class DetectionFeatures(NamedTuple):
    """One entry for each box that triage kept, as plain arrays that kernels can take whole."""

    boxes: Floats
    scale: Floats
    spacing: Floats
    frame: Ints
    time: Floats
    confidence: Floats
    real: Floats  # triage's probability
    overlap: Floats  # the highest IoU with another node
    hidden: Floats  # the share covered by a box nearer the camera
    normalised_size: Floats  # (n, 2) log height beyond what perspective explains, and log aspect ratio
    cell: Ints  # place on a grid of about one box per cell
    cell_boxes: Ints  # (cells,)
    nodes: BoxIndex
    frame_time: Floats  # (frames,)
    sample_index: Ints  # (frames,) how many frames up to this one were sampled
    warp: Floats
    image: Floats  # left, top, right, bottom
    scored: bool  # whether the scores rank the boxes
    points: bool
    weak: BoxIndex  # the boxes that were set aside
    weak_real: Floats


def detection_features(
    scene: ScaledScene, real: Floats, kept: Flags
) -> tuple[ScaledScene, DetectionFeatures]:
    """The scene of the `kept` boxes, of which there is at least one, and their features."""
    rows, weak_rows = np.flatnonzero(kept), np.flatnonzero(~kept)
    nodes = scene.select(rows)
    crowd = crowding(nodes, nodes.boxes[:, 1] + nodes.boxes[:, 3])
    image = nodes.image_bounds()
    cell = _cells(nodes.boxes, image)
    return nodes, DetectionFeatures(
        boxes=nodes.boxes,
        scale=nodes.scale,
        spacing=nodes.spacing,
        frame=nodes.frame,
        time=nodes.time,
        confidence=scene.confidence[rows],
        real=real[rows],
        overlap=np.maximum(crowd.iou_above, crowd.iou_below),
        hidden=crowd.covered,
        normalised_size=_normalised_sizes(nodes.boxes),
        cell=cell,
        cell_boxes=np.bincount(cell),
        nodes=nodes.index,
        frame_time=scene.frames.time,
        sample_index=scene.frames.sample_index,
        warp=scene.camera.warp,
        image=image,
        scored=scene.is_scored,
        points=scene.is_points,
        weak=index_boxes(scene.boxes.take(weak_rows, axis=0), scene.frame_start - nodes.frame_start),
        weak_real=real[weak_rows],
    )


def _normalised_sizes(boxes: Floats) -> Floats:
    """(n, 2) log height relative to a linear perspective fit on the bottom edge, and log aspect ratio."""
    heights = relative_heights(boxes, np.ones(len(boxes), np.float32))
    ratios: Floats = np.stack([heights, boxes[:, 2] / boxes[:, 3]], axis=1)
    return np.log(ratios).astype(np.float32, copy=False)


@kernel
def _cells(boxes: Floats, image: Floats) -> Ints:
    width, height = image[2] - image[0], image[3] - image[1]
    size = np.sqrt(boxes[:, 2].mean() * boxes[:, 3].mean())
    columns, rows = int(min(width / size + 1, MAX_GRID_CELLS)), int(min(height / size + 1, MAX_GRID_CELLS))
    cell = np.empty(len(boxes), np.int32)
    for k in range(len(boxes)):
        x = (boxes[k, 0] + boxes[k, 2] / 2 - image[0]) / width
        y = (boxes[k, 1] + boxes[k, 3] / 2 - image[1]) / height
        cell[k] = min(max(int(y * rows), 0), rows - 1) * columns + min(max(int(x * columns), 0), columns - 1)
    return cell
