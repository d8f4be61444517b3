"""Probing and reading a video or an image folder, through one interface."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from tracklace.arrays import Image, Ints
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.vision.video.stacks import refuse_stack

CHUNK_SECONDS = 30  # about a minute of detection on a CPU, which is all that a killed run loses
CHUNK_FRAMES = (100, 2000)  # bounds for very slow and very fast frame rates
READ_AHEAD = 8  # frames: a GPU batch, and 200 MB of 4K video

_Item = TypeVar("_Item")


def probe(path: Path, fps: float | None = None) -> Frames:
    """The times and upright size of all frames, found without decoding them where the file allows.

    `fps` overrules the file's own times. Raises `InputError` for a missing, unreadable or cut-off input.
    """
    if not path.exists():
        raise InputError(f"{path}: no such video or image folder; check the path")
    if path.is_dir():
        from tracklace.vision.video.images import probe_images

        return probe_images(path, fps)
    from tracklace.vision.video.index import probe_video

    refuse_stack(path)
    return probe_video(path, fps)


def chunks(frames: Frames) -> list[range]:
    """Frame indices in nearly equal runs, the unit of resuming and of parallel work."""
    count = max(1, round(len(frames) / np.clip(CHUNK_SECONDS * frames.fps, *CHUNK_FRAMES)))
    return [range(*ends) for ends in pairwise(len(frames) * part // count for part in range(count + 1))]


def decoding_order(path: Path, frames: Frames) -> Ints:
    """(frames,) each frame's place in the order of decoding."""
    if path.is_dir():
        return np.arange(len(frames))
    from tracklace.vision.video.index import video_index

    return video_index(path).packet


def read_frames(
    path: Path,
    frames: Frames,
    indices: Iterable[int],
    *,
    size: tuple[int, int] | None = None,
) -> Generator[tuple[int, Image], None, None]:
    """Each frame index once, in increasing order, with its upright RGB image.

    `size` is the (width, height) to scale to. A thread decodes a few frames ahead of the caller.
    Raises `InputError`, saying how far it got, at a frame that does not decode.
    """
    wanted = np.unique(np.fromiter(indices, np.int64))
    size = size or frames.size or probe(path).size
    assert size is not None
    if path.is_dir():
        from tracklace.vision.video.images import decode_images

        return _prefetched(decode_images(path, wanted, size))
    from tracklace.vision.video.decoding import decode_video

    return _prefetched(decode_video(path, wanted, size))


def _prefetched(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """The same items, made in another thread while the caller works on the earlier ones."""
    with closing(items), ThreadPoolExecutor(1, "decode") as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(READ_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
