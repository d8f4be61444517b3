"""One pass of decoding for all that needs a chunk's pixels: the detector, camera motion and appearance."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.vision.snapshots import SNAPSHOTS
from tracklace.vision.video.pictures import Picture, read_pictures

BACKLOG = 4  # pictures that may wait for the watchers

Show = Callable[[Picture, Floats | None], None]
_Result_co = TypeVar("_Result_co", covariant=True)


class Watcher(Protocol[_Result_co]):
    """Keeps what it needs of the pictures that pass. It decodes any that it lacks, so its result is the same
    whichever it was shown.
    """

    def expect(self, scene: Scene | None) -> Ints:
        """The frame indices that it needs: given the chunk's boxes, or beside a detector's samples."""

    def see(self, picture: Picture, boxes: Floats | None) -> None:
        """A picture, in order, with its (n, 4) boxes; None if the detector did not sample it."""

    def result(self, scene: Scene) -> _Result_co:
        """What it makes of the chunk whose boxes are `scene`."""


def boxes_in(scene: Scene, chunk: range) -> Scene:
    """The scene with only the boxes in the frames `chunk`."""
    return scene.select(np.arange(scene.frame_start[chunk.start], scene.frame_start[chunk.stop]))


def ids_of_rows(scene: Scene, rows: Mapping[range, Ints]) -> Ints:
    """The `detection_id` of each chunk's rows, which count among its `boxes_in`."""
    in_scene = np.concatenate([scene.frame_start[chunk.start] + rows[chunk] for chunk in rows])
    return scene.detection_id.take(in_scene)


def watch(path: Path, scene: Scene, watchers: Sequence[Watcher[Any]]) -> None:
    """Decode the frames that the watchers need of a chunk whose boxes are known."""
    wanted = [index for watcher in watchers for index in watcher.expect(scene)]
    with _showing(path, watchers) as show:
        for picture in read_pictures(path, scene.frames, wanted):
            show(picture, scene.boxes[slice(*scene.frame_start[picture.index : picture.index + 2])])


@contextmanager
def shared_pass(
    path: Path, frames: Frames, indices: Iterable[int], watchers: Sequence[Watcher[Any]]
) -> Iterator[tuple[Iterator[Picture], Show]]:
    """For a detector: the pictures at `indices`, and a function that shows one to the watchers."""
    own = set(indices)

    def pictures() -> Iterator[Picture]:
        for picture in read_pictures(path, frames, own.union(*(each.expect(None) for each in watchers))):
            if picture.index in own:
                yield picture
            else:
                show(picture, None)

    with _showing(path, watchers) as show:
        yield pictures(), show


@contextmanager
def _showing(path: Path, watchers: Sequence[Watcher[Any]]) -> Iterator[Show]:
    """A function that shows a picture to each watcher, in a thread of the watcher's own."""
    waiting: deque[Future[None]] = deque()
    with ExitStack() as stack:
        snapshot, *threads = (
            stack.enter_context(ThreadPoolExecutor(1, "watch")) for _ in range(1 + len(watchers))
        )

        def show(picture: Picture, boxes: Floats | None) -> None:
            waiting.append(snapshot.submit(SNAPSHOTS.take, path, picture))
            waiting.extend(
                thread.submit(each.see, picture, boxes)
                for each, thread in zip(watchers, threads, strict=True)
            )
            while len(waiting) > BACKLOG * (1 + len(threads)):
                waiting.popleft().result()

        yield show
        for seen in waiting:
            seen.result()
