"""Tracks as CVAT for video 1.1."""

from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.formats.cvat.keyframes import same_as_next
from tracklace.formats.records import categorical
from tracklace.formats.writing import corners, video_frame, write_lines
from tracklace.frames import Frames
from tracklace.scene import label_codes


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write each box as a keyframe, and end each visible run with an outside box."""
    last_frame = frames.first - frames.origin + len(frames) - 1
    track, frame = tracks["track_id"].to_numpy(), video_frame(tracks, frames)
    order = np.argsort(track, kind="stable")
    goes_on = same_as_next(track[order]) & same_as_next(frame[order] - np.arange(len(order)))
    rows = np.repeat(order, 1 + (~goes_on & (frame[order] < last_frame)))
    outside = np.roll(same_as_next(rows), 1)
    closes = ~same_as_next(track[rows])
    opens = np.roll(closes, 1)

    codes, labels = label_codes(tracks)
    openings = [
        f'<track id="{track[row]}" label="{escape(labels[codes[row]])}" source="auto">\n'
        for row in rows[opens]
    ]
    columns = {side: values[rows] for side, values in corners(tracks).items()} | {
        "opening": categorical(np.cumsum(opens) * opens, ["", *openings]),
        "frame": frame[rows] + outside,
        "outside": outside.astype(np.int8),
        "occluded": (tracks["source"] == "hidden").to_numpy(np.int8)[rows]
        if "source" in tracks
        else 0 * rows,
        "closing": categorical(closes, ["", "</track>\n"]),
    }
    line = (
        '$opening  <box frame="$frame" keyframe="1" outside="$outside" occluded="$occluded" '
        'xtl="$left" ytl="$top" xbr="$right" ybr="$bottom" z_order="0"/>\n$closing'
    )
    with path.open("wb") as file:
        file.write(_head(name, last_frame, labels, frames.size).encode())
        write_lines(file, line, columns)
        file.write(b"</annotations>\n")


def _head(name: str, last_frame: int, labels: tuple[str, ...], size: tuple[int, int] | None) -> str:
    listed = "".join(f"<label><name>{escape(label)}</name></label>" for label in labels)
    image = (
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>" if size else ""
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><task><name>{escape(name)}</name><size>{last_frame + 1}</size><mode>interpolation</mode>"
        f"<start_frame>0</start_frame><stop_frame>{last_frame}</stop_frame>"
        f"<labels>{listed}</labels>{image}</task></meta>\n"
    )
