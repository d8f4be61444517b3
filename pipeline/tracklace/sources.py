"""Where one sequence's files are."""

from dataclasses import dataclass
from pathlib import Path

from tracklace.errors import InputError


@dataclass(frozen=True)
class Source:
    """The files of one sequence, and what its folder states about it."""

    name: str  # unique in a run, and safe as a file name
    pixels: Path | None = None  # a video or an image folder
    detections: Path | None = None
    labels: Path | None = None  # read only to evaluate or to train
    warps: Path | None = None  # gmc.txt
    embeddings: Path | None = None  # the user's own vectors, one for each row of `detections`
    fps: float | None = None
    size: tuple[int, int] | None = None  # (width, height)
    length: int | None = None  # frames
    part: str | None = None  # which video, where one file holds several
    fault: str | None = None  # why the sequence cannot be used, so that it fails alone

    def check(self) -> None:
        """Raise `InputError` if the sequence was found but cannot be used."""
        if self.fault:
            raise InputError(self.fault)
