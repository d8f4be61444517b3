"""Lines, zones and their running counts, drawn from the answer tables so that the two agree."""

from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from tracklace.analysis.answers import Answers
from tracklace.analysis.answers.lines import directions
from tracklace.analysis.render.canvas import INK, WHITE, Canvas
from tracklace.arrays import Floats, Image, Ints
from tracklace.schema import DEFAULT_LABEL

_LIT = (255, 213, 74)
_LIT_SECONDS = 0.4  # of playing time; a shape and its counter light up for this long after a count
_MAX_CLASSES = 6  # named beside a total; more would run across the picture


class Counter(NamedTuple):
    """One direction of a line, or one zone."""

    title: str
    frames: Ints  # ascending: the number of the frame of each event
    frames_by_class: dict[str, Ints]  # the commonest class first

    @classmethod
    def of(cls, title: str, events: pd.DataFrame, frame: str) -> "Counter":
        """From rows of the crossings or the visits, whose column `frame` says when each is counted."""
        by_class = {str(label): np.sort(own) for label, own in events.groupby("label")[frame]}
        commonest = sorted(by_class.items(), key=lambda item: -len(item[1]))[:_MAX_CLASSES]
        return cls(title, np.sort(events[frame]), {} if [*by_class] == [DEFAULT_LABEL] else dict(commonest))

    def total(self, frame: int) -> int:
        """The count up to and including the frame with this number."""
        return int(self.frames.searchsorted(frame, "right"))

    def text(self, frame: int) -> str:
        """Such as `gate rightward: 5 (car 4, bus 1)`."""
        counts = [(name, int(own.searchsorted(frame, "right"))) for name, own in self.frames_by_class.items()]
        counts.append(("other", self.total(frame) - sum(count for _, count in counts)))
        classes = ", ".join(f"{name} {count}" for name, count in counts if count and self.frames_by_class)
        return f"{self.title}: {self.total(frame)}" + (f" ({classes})" if classes else "")


class _Shape(NamedTuple):
    name: str
    outline: Floats  # (points, 2) in the reference frame
    counters: list[Counter]


class Counters:
    """A count goes up on the frame that its row of the crossings, or of the visits, names."""

    def __init__(self, answers: Answers, canvas: Canvas, played_fps: float) -> None:
        self._answers, self._canvas = answers, canvas
        self._lit_frames = max(1, round(_LIT_SECONDS * played_fps))
        crossed, visited = answers.tables["crossings"], answers.tables["visits"]
        self.shapes: list[_Shape] = []
        for name, line in answers.shapes.lines.items():
            own = crossed[crossed["line"] == name]
            ways = [
                Counter.of(f"{name} {way}", own[own["direction"] == way], "frame") for way in directions(line)
            ]
            self.shapes.append(_Shape(name, np.array(line), ways))
        for name, zone in answers.shapes.zones.items():
            counter = Counter.of(f"{name} visits", visited[visited["zone"] == name], "first_frame")
            self.shapes.append(_Shape(name, np.array([*zone, zone[0]]), [counter]))

    def draw_shapes(self, image: Image, frame: int) -> None:
        """Draw the lines and zones where they lie on the frame with this index, if it is counted."""
        viewpoint, canvas = self._answers.viewpoint, self._canvas
        if frame not in viewpoint.span:
            return
        warp = np.eye(2, 3)
        if viewpoint.to_reference is not None:  # it ends with the last box
            warp = cv2.invertAffineTransform(
                viewpoint.to_reference.take(frame - viewpoint.span.start, 0, mode="clip")
            )
        for name, outline, counters in self.shapes:
            points = outline @ warp[:, :2].T + warp[:, 2]
            colour = _LIT if any(self._is_lit(counter, frame) for counter in counters) else WHITE
            canvas.stroke(image, points[None], INK, 4)  # so that it shows on pale ground too
            canvas.stroke(image, points[None], colour, 2)
            canvas.tag(image, name, canvas.place(points[0]).tolist(), colour)

    def draw_counts(self, image: Image, frame: int) -> None:
        """List the counts so far down the left edge, in further columns if they do not fit."""
        number, canvas = int(self._answers.paths.frames.number[frame]), self._canvas
        left = right = bottom = 0
        for counter in (counter for shape in self.shapes for counter in shape.counters):
            width, height = canvas.tag_size(text := counter.text(number))
            if bottom + 3 * height > image.shape[0]:  # which leaves room for the frame's number
                left, bottom = right + height, 0
            right, bottom = max(right, left + width), bottom + height + 1
            canvas.tag(image, text, [left, bottom], _LIT if self._is_lit(counter, frame) else WHITE)

    def _is_lit(self, counter: Counter, frame: int) -> bool:
        number = int(self._answers.paths.frames.number[frame])
        return counter.total(number) > counter.total(number - self._lit_frames)
