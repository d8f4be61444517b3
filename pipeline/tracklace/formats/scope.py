"""What a table of labels covers. It travels in the table's `attrs`, as plain values."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tracklace.arrays import Ints
from tracklace.formats.sampling import is_sparse

Run = tuple[int, int, int]  # the first frame, the last one, and the step

_KEY = "tracklace"


@dataclass(frozen=True)
class Scope:
    """The frames, picture and classes that were labelled, and the benchmark whose rules apply."""

    benchmark: str = ""
    runs: tuple[Run, ...] | None = None  # the labelled frames; None where the file does not say
    bounds: tuple[int, int] | None = None  # the sequence's first and last frame
    size: tuple[int, int] | None = None  # the image's width and height
    absent_classes: tuple[str, ...] = ()  # looked for, and not there
    incomplete_classes: tuple[str, ...] = ()  # labelled only in part

    @classmethod
    def of(cls, labels: pd.DataFrame) -> Self:
        """The scope that a reader attached; for any other table, one that states nothing."""
        return cls(**labels.attrs.get(_KEY, {}))

    def attach(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Give the labels this scope, and return them."""
        labels.attrs = {} if self == Scope() else {_KEY: asdict(self)}
        return labels

    def shifted(self, frames: int) -> Self:
        """The scope of labels whose frame numbers have grown by `frames`."""
        runs = self.runs and tuple((first + frames, last + frames, step) for first, last, step in self.runs)
        return replace(
            self, runs=runs, bounds=self.bounds and (self.bounds[0] + frames, self.bounds[1] + frames)
        )


def labelled_frames(labels: pd.DataFrame) -> Ints | None:
    """The frames that somebody labelled, as their file states or as its gaps show; None for all."""
    if (runs := Scope.of(labels).runs) is None:
        occupied = np.sort(labels["frame"].unique())
        return occupied if is_sparse(occupied) else None
    spans = [np.arange(first, last + 1, step) for first, last, step in runs]
    return np.concatenate([np.zeros(0, np.int64), *spans])


def as_runs(frames: Ints) -> tuple[Run, ...]:
    """Evenly spaced runs that hold these frames. pandas copies `attrs` often, so they must be short."""
    frames = np.unique(frames)
    if len(frames) < 2:
        return tuple((frame, frame, 1) for frame in frames.tolist())
    steps = np.diff(frames)
    first = np.flatnonzero(np.diff(steps, prepend=0))
    last = np.append(first[1:], len(steps))
    return tuple(zip(frames[first].tolist(), frames[last].tolist(), steps[first].tolist(), strict=True))
