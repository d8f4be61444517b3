"""The stages that read pixels, over all of a video's chunks in this process.

Each imports its decoder or network when it is called, so that tracking from boxes alone loads none.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tracklace.arrays import Image
from tracklace.camera.source import camera_motion
from tracklace.errors import InputError
from tracklace.execution.serial import side_by_side
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.scene import Scene
from tracklace.settings.camera import CameraSettings
from tracklace.settings.detect import DetectSettings
from tracklace.settings.embed import NO_BACKBONE, EmbedSettings
from tracklace.vision.detector_names import is_function
from tracklace.vision.video import chunks, probe

if TYPE_CHECKING:
    from tracklace.vision.watching import Watcher


def frames_of_video(path: Path, settings: DetectSettings) -> Frames:
    """The video's frames. Raises `InputError` if the settings state another size."""
    frames = probe(path, settings.fps)
    if settings.image_size not in (None, frames.size):
        raise InputError(
            f"{path}: has the size {frames.size}, not {settings.image_size}; give boxes in its pixels"
        )
    return frames


@dataclass
class WholeVideo:
    """Camera motion and appearance, each if its settings are given, in one pass of decoding.

    That is the detector's pass, if `detect` is called first.
    """

    path: Path
    camera: CameraSettings | None = None
    embed: EmbedSettings | None = None
    device: str = "auto"
    _results: dict[range, dict[str, Any]] = field(default_factory=dict)

    def detect(
        self, frames: Frames, settings: DetectSettings, function: Callable[[Image], Any] | None = None
    ) -> tuple[Frames, pd.DataFrame]:
        """The frames, of which the detector sampled some, and its `schema.DETECTIONS`."""
        from tracklace.vision.detect import DetectedChunk, detect_chunk, join_chunks, note_missed_motion

        def detect(chunk: range) -> DetectedChunk:
            watchers = self._watchers(frames, chunk)
            # A network's batches must not depend on the weak boxes that are dropped later.
            if self.embed and self.embed.is_network:
                del watchers["embed"]
            found = detect_chunk(
                self.path, frames, chunk, settings, self.device, function, [*watchers.values()]
            )
            scene = found.scene(self.path.name, frames, chunk)
            self._results[chunk] = {name: watcher.result(scene) for name, watcher in watchers.items()}
            return found

        in_order = function is not None or is_function(settings.detector)
        parts = list((map if in_order else side_by_side)(detect, chunks(frames)))
        if function is None and settings.is_default_detector:
            note_missed_motion(self.path.name, frames, parts)
        return join_chunks(frames, parts)

    def completed(self, scene: Scene) -> Scene:
        """The scene with its camera and its embeddings, where those are asked for."""
        from tracklace.vision.watching import boxes_in, ids_of_rows, watch

        def results_of(chunk: range) -> dict[str, Any]:
            done, boxes = self._results.get(chunk, {}), boxes_in(scene, chunk)
            watchers = {
                name: each for name, each in self._watchers(scene.frames, chunk).items() if name not in done
            }
            watch(self.path, boxes, [*watchers.values()])
            return done | {name: watcher.result(boxes) for name, watcher in watchers.items()}

        ranges = chunks(scene.frames)
        results = list(side_by_side(results_of, ranges))
        if "camera" in results[0]:
            warps, cuts = zip(*((each["camera"].warp, each["camera"].cut) for each in results), strict=True)
            scene = replace(scene, camera=Camera(np.concatenate(warps), np.concatenate(cuts)))
        elif self.camera:
            scene = replace(scene, camera=camera_motion(scene, self.camera))
        embedded = {
            chunk: each["embed"] for chunk, each in zip(ranges, results, strict=True) if "embed" in each
        }
        if vectors := [part.vector for part in embedded.values() if len(part.vector)]:
            ids = ids_of_rows(scene, {chunk: part.detection_id for chunk, part in embedded.items()})
            scene = replace(scene, embeddings=Embeddings(ids, np.concatenate(vectors)))
        return scene

    def _watchers(self, frames: Frames, chunk: range) -> dict[str, "Watcher[Any]"]:
        from tracklace.vision.camera import CameraWatcher
        from tracklace.vision.embed import AppearanceWatcher

        watchers: dict[str, Watcher[Any]] = {}
        if self.camera and self.camera.source(has_pixels=True, has_warps=False) == "pixels":
            watchers["camera"] = CameraWatcher(self.path, frames, chunk)
        if self.embed and self.embed.backbone != NO_BACKBONE:
            watchers["embed"] = AppearanceWatcher(self.path, self.embed, self.device)
        return watchers
