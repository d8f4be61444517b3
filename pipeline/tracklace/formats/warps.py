"""Camera motion in BoT-SORT's `gmc.txt`: a frame number from 0, then the 2x3 warp from the frame before."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from tracklace.errors import InputError
from tracklace.formats.delimited import read_columns
from tracklace.formats.sniffing import is_blank, sniff
from tracklace.frames import Camera, Frames, flattens

_ENTRIES = ("a11", "a12", "tx", "a21", "a22", "ty")


def load_warps(path: Path, frames: Frames) -> Camera:
    """The camera on these frames. It is still on a frame that the file leaves out."""
    camera = Camera.still(len(frames))
    if is_blank(path):
        return camera
    layout = sniff(path)
    if layout is None or len(layout.fields) <= len(_ENTRIES):
        raise InputError(f"{path}: is not camera motion; each line needs a frame number and a 2x3 warp")
    columns = {name: (at, pa.float64()) for at, name in enumerate(("frame", *_ENTRIES))}
    rows, place = read_columns(layout, columns)
    entries = [place.finite(rows[name].to_numpy(), name) for name in _ENTRIES]
    warp = np.stack(entries, axis=1).reshape(-1, 2, 3)
    if (flat := flattens(warp)).any():
        raise place.error(
            int(flat.argmax()), "this warp flattens or mirrors the image; write 1 0 0 0 1 0 for none"
        )
    row = place.whole(rows["frame"].to_numpy(), "frame") + frames.origin - frames.first
    inside = (row > 0) & (row < len(frames))
    camera.warp[row[inside]] = warp[inside]
    return camera
