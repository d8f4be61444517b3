"""The public call `render`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tracklace.analysis.answers import answer
from tracklace.analysis.render import render as render_movie
from tracklace.errors import InputError
from tracklace.frames import Camera
from tracklace.interchange import Location, tracks_on_frames
from tracklace.scene import Scene
from tracklace.settings import Settings
from tracklace.settings.applying import refuse_unused
from tracklace.storage.locations import local_copy, reach
from tracklace.vision.whole_video import WholeVideo


def render(
    tracks: pd.DataFrame,
    video: Location,
    path: Location,
    *,
    first_frame: int = 0,
    settings: Settings | Mapping[str, Any] | None = None,
) -> None:
    """Draw tracks over their video, as an MP4 that plays in a browser.

    Args:
        tracks: `frame`, `track_id` and a box or point, from any tracker.
        video: The video or image folder.
        path: The file to write.
        first_frame: The number that `tracks` gives to the video's first frame.
        settings: `Settings`, or a dict laid out as params.yaml is. The lines and zones of `report` are drawn
            with their running counts. They follow the camera, unless `camera.motion` is fixed.

    Raises:
        InputError: `tracks` lacks a column or lies outside the video, the video does not decode, or the
            counts are refused.
    """
    settings = Settings.parse(settings)
    refuse_unused(settings, "tracklace.render", ["camera.motion", "report"])
    source, target = reach(str(video)), reach(str(path))
    if target == source:
        raise InputError(f"{target}: is the video itself; give another file to write")
    with local_copy(source) as pixels:
        table, frames = tracks_on_frames(tracks, pixels, first_frame)
        defaults: dict[str, Any] = {
            "source": "detected",
            "detection_id": np.arange(len(table)),
            "link_probability": np.nan,
        }
        table = table.assign(**{name: values for name, values in defaults.items() if name not in table})
        camera, answers = Camera.still(len(frames)), None
        if (shapes := settings.report.shapes_for(source.stem)).has_counts:
            scene = Scene.assemble(source.stem, frames, table.assign(detection_id=table.index, score=np.nan))
            camera = WholeVideo(pixels, settings.camera).completed(scene).camera
            answers = answer(source.stem, table, frames, camera, shapes, survey=settings.report)
        render_movie(target, table, frames, camera, pixels, answers=answers)
