"""Boxes, ids, classes and trails, drawn on one frame at a time."""

import numpy as np

from tracklace.analysis.palette import PALETTE
from tracklace.analysis.render.canvas import Canvas
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Flags, Floats, Image, Ints
from tracklace.frames import Camera
from tracklace.geometry.warps import warp_box
from tracklace.kernels.compiler import kernel
from tracklace.schema import DEFAULT_LABEL, has_points

_TRAIL_SECONDS = 2.0
_TRAIL_POINTS = 16
_DASHES_PER_SIDE = 4
_MAX_TAGS_WITH_CLASS = 60  # in a thicker crowd, longer tags would hide the picture
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
_DIAMOND = np.array([[0, -1], [1, 0], [0, 1], [-1, 0], [0, -1]])  # the marker of a point
_MARKER_PENS = 6  # its radius, in line widths


class Overlay:
    """Solid boxes were detected, thin ones are between samples or recovered, and dashed ones are hidden."""

    def __init__(self, paths: Trajectories, camera: Camera, canvas: Canvas) -> None:
        self._paths, self._camera, self._canvas = paths, camera, canvas
        self._by_frame = np.argsort(paths.frame, kind="stable")
        self._frame_start = np.searchsorted(paths.frame[self._by_frame], np.arange(len(paths.frames) + 1))
        self._hidden = (paths.table["source"] == "hidden").to_numpy(bool)[paths.table_row]
        self._polygons = paths.table["polygon"].to_numpy() if "polygon" in paths.table else None
        self._labels = np.asarray(paths.label)

    def draw(self, image: Image, frame: int) -> None:
        """Draw the frame with this index on `image`."""
        paths, canvas = self._paths, self._canvas
        vertices = self._by_frame[self._frame_start[frame] : self._frame_start[frame + 1]]
        track = paths.track_of(vertices)
        colour = paths.track_id[track] % len(PALETTE)
        boxes = paths.boxes(vertices)
        corners = boxes[:, None, :2] + boxes[:, None, 2:] * _SQUARE
        if has_points(paths.table):
            corners += _DIAMOND * _MARKER_PENS * canvas.pen / canvas.scale
        trails = _trails(vertices, paths.point, paths.frame, paths.time, paths.continues, self._camera.warp)
        detected, hidden = paths.detected[vertices], self._hidden[vertices]
        between = ~detected & ~hidden

        self._lines(image, trails, colour, 2)
        outlined = self._outlines(image, vertices, colour)
        self._lines(image, corners[detected & ~outlined], colour[detected & ~outlined], 2)
        self._lines(image, corners[between], colour[between], 1)
        self._lines(image, _dashes(corners[hidden]), colour[hidden].repeat(4 * _DASHES_PER_SIDE), 1)

        with_class = list(paths.label.categories) != [DEFAULT_LABEL] and len(vertices) <= _MAX_TAGS_WITH_CLASS
        for each, corner, index in zip(track, canvas.place(corners[:, 0]).tolist(), colour, strict=True):
            text = f"{paths.track_id[each]} {self._labels[each]}" if with_class else str(paths.track_id[each])
            canvas.tag(image, text, corner, PALETTE[index])

    def _outlines(self, image: Image, vertices: Ints, colour: Ints) -> Flags:
        """Draw the polygons, oriented boxes among them, of those vertices that have one; and say which do."""
        if self._polygons is None:
            return np.zeros(len(vertices), bool)
        cells = self._polygons[self._paths.table_row[vertices]]
        outlined: Flags = np.array([np.ndim(cell) and np.size(cell) for cell in cells]) > 0
        for at in np.flatnonzero(outlined):
            points = np.reshape(cells[at], (-1, 2))
            self._lines(image, np.vstack([points, points[:1]])[None], colour[[at]], 2)
        return outlined

    def _lines(self, image: Image, lines: Floats, colour: Ints, pens: int) -> None:
        """Draw (n, points, 2) lines, with one call for each colour."""
        for index in np.unique(colour):
            self._canvas.stroke(image, lines[colour == index], PALETTE[index], pens)


def _dashes(outlines: Floats) -> Floats:
    """(n, 5, 2) closed outlines as (dashes, 2, 2) segments."""
    shares = np.linspace(0, 1, 2 * _DASHES_PER_SIDE)[:, None]
    dashes: Floats = outlines[:, :-1, None] + np.diff(outlines, axis=1)[:, :, None] * shares
    return dashes.reshape(-1, 2, 2)


@kernel
def _trails(
    vertices: Ints, point: Floats, frame: Ints, time: Floats, continues: Flags, warp: Floats
) -> Floats:
    """(vertices, points, 2) recent positions, warped with the camera so that they stay on the ground."""
    trails = np.empty((len(vertices), _TRAIL_POINTS, 2))
    for index, vertex in enumerate(vertices):
        oldest = vertex
        while continues[oldest] and time[vertex] - time[oldest] < _TRAIL_SECONDS:
            oldest -= 1
        for step in range(_TRAIL_POINTS):
            earlier = vertex - (vertex - oldest) * step // (_TRAIL_POINTS - 1)
            then = (point[earlier, 0], point[earlier, 1], 0.0, 0.0)
            trails[index, step, 0], trails[index, step, 1], _, _ = warp_box(
                then, warp, frame[earlier], frame[vertex]
            )
    return trails
