"""Images that are not one file a frame: TIFF stacks, channels or masks among the frames, and gaps."""

import logging
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from tracklace.errors import InputError

logger = logging.getLogger(__name__)

MIN_COUNTING_SHARE = 0.8  # of the steps between names, which are by one if the names count the frames

# A number in a file's name, unless it is that of a channel, wavelength or depth: c1, ch00, w2, z003.
_MOMENT = re.compile(r"(?<![a-z])(?:c|ch|channel|w|z)\d+|(\d+)", re.IGNORECASE)


def refuse_stack(file: Path) -> None:
    """Raise `InputError` for a TIFF of many pages, of which the decoders would read only the first."""
    if file.suffix.lower() in (".tif", ".tiff"):
        import cv2

        if (pages := cv2.imcount(str(file))) > 2:  # two may be a picture and its thumbnail
            raise InputError(f"{file}: is a stack of {pages} images; save them as a folder, one file a frame")


def check_numbering(files: list[Path]) -> None:
    """Raise `InputError` if, by their names, successive files show one moment. Warn if some are missing."""
    moments = [[*filter(None, _MOMENT.findall(file.stem))] for file in files]
    repeats = [at for at, (earlier, later) in enumerate(pairwise(moments)) if earlier == later]
    if 0 < len(repeats) < len(files) - 1:  # if all repeat, the names count by something else
        first, second = files[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"{first}: has the same frame number as {second.name}; give each channel, and any masks, "
            "a folder of their own"
        )
    pairs = pairwise(moments)
    steps = np.array([int(b[-1]) - int(a[-1]) if a and b and a[:-1] == b[:-1] else 1 for a, b in pairs])
    if len(gaps := np.flatnonzero(steps > 1)) and np.mean(steps == 1) >= MIN_COUNTING_SHARE:
        logger.warning(
            "%s: by their numbers, images are missing after this one, and %d in all. The rest are read as "
            "consecutive frames, so times and speeds are wrong across each gap",
            files[gaps[0]],
            (steps[gaps] - 1).sum(),
        )
