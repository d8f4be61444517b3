"""Run a matcher over a long sequence in overlapping windows, so that memory is bounded and time is linear.

The windows' cores tile the sequence. A node comes from the window whose core holds it, and an edge from the
one whose core holds its source. Edges reach into the next core, so `solve` carries identities across.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.frames import Camera, Embeddings
from tracklace.graph import Graph
from tracklace.scene import ScaledScene
from tracklace.settings.graph import GraphSettings

WINDOW_BOXES = 500_000
CONTEXT_SECONDS = 2.0  # the far end of the longest edge needs some track behind it to be judged by

Work = Callable[[ScaledScene, Graph], Graph]


def in_windows(scene: ScaledScene, graph: Graph, work: Work, settings: GraphSettings) -> Graph:
    """What `work(scene, graph)` would give, computed a window at a time."""
    if len(scene) <= WINDOW_BOXES:
        return work(scene, graph)
    scene = replace(scene, label=class_groups(scene))  # or the windows could group the labels differently
    embedded = scene.rows_of(scene.embeddings.detection_id)
    reach_seconds = settings.gap(scene.pace)
    if len(embedded):
        reach_seconds = max(settings.lookalike_gap(scene.pace), settings.reidentify_seconds * scene.pace)
    windows = list(_windows(scene, reach_seconds + CONTEXT_SECONDS))
    vectors_in = _finder(embedded)
    edges_from = _finder(graph.source)
    parts = []
    for rows, core in tqdm(windows, desc=scene.name, unit="window", leave=False, disable=None):
        edges = edges_from(rows)
        part = _graph_part(graph, rows, edges[graph.target[edges] < rows.stop], -rows.start)
        part = work(_scene_part(scene, rows, vectors_in(rows)), part)
        own = range(core.start - rows.start, core.stop - rows.start)
        edges = np.flatnonzero((part.source >= own.start) & (part.source < own.stop))
        parts.append(_graph_part(part, own, edges, rows.start))
    return _joined(parts)


def _windows(scene: ScaledScene, margin_seconds: float) -> Iterator[tuple[range, range]]:
    """The rows of each window and of its core. Both hold whole frames."""
    time, frame_start, count = scene.frames.time, scene.frame_start, len(scene)

    def row_at(seconds: float) -> int:
        return int(frame_start[np.searchsorted(time, seconds)])

    def time_of(row: int) -> float:
        return float(time[scene.frame[row]])

    start = 0
    while start < count:
        first = row_at(time_of(start) - margin_seconds)
        stop = count
        if first + WINDOW_BOXES < count:
            # In a crowd whose margins alone fill a window, let it grow rather than do the work many times.
            shortest = row_at(time_of(start) + 2 * margin_seconds)
            stop = max(row_at(time_of(first + WINDOW_BOXES) - margin_seconds), shortest)
        yield range(first, row_at(time_of(stop - 1) + margin_seconds)), range(start, stop)
        start = stop


def _finder(row: Ints) -> Callable[[range], Ints]:
    """A function that lists the places where `row` lies in a range, without a pass over all of it."""
    order = np.argsort(row, kind="stable")
    ordered = row[order]
    return lambda rows: np.sort(
        order[slice(*ordered.searchsorted(np.array([rows.start, rows.stop], row.dtype)))]
    )


def _scene_part(scene: ScaledScene, rows: range, vectors: Ints) -> ScaledScene:
    part = scene.select(np.arange(rows.start, rows.stop))
    first = int(part.frame[0])
    span = slice(first, int(part.frame[-1]) + 1)
    frames, camera, embeddings = scene.frames, scene.camera, scene.embeddings
    return replace(
        part,
        frame=part.frame - first,
        frames=frames.part(span),
        camera=Camera(camera.warp[span], camera.cut[span]),
        embeddings=Embeddings(embeddings.detection_id[vectors], embeddings.vector[vectors]),
    )


def _graph_part(graph: Graph, nodes: range, edges: Ints, shift: int) -> Graph:
    return graph.part(np.arange(nodes.start, nodes.stop), edges, lambda ends: ends + shift)


def _joined(parts: list[Graph]) -> Graph:
    def joined(features: list[dict[str, Floats]]) -> dict[str, Floats]:
        return {name: np.concatenate([part.pop(name) for part in features]) for name in list(features[0])}

    return Graph(
        np.concatenate([part.node_probability for part in parts]),
        np.concatenate([part.source for part in parts]),
        np.concatenate([part.target for part in parts]),
        np.concatenate([part.edge_probability for part in parts]),
        np.concatenate([part.is_scored for part in parts]),
        joined([part.edge_features for part in parts]),
        joined([part.node_features for part in parts]),
    )
