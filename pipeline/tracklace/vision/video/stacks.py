"""Images that are not one file a frame: TIFF stacks, and channels or masks saved among the frames."""

import re
from itertools import pairwise
from pathlib import Path

from tracklace.errors import InputError

# A number in a file's name, unless it is that of a channel, wavelength or depth: c1, ch00, w2, z003.
_MOMENT = re.compile(r"(?<![a-z])(?:c|ch|channel|w|z)\d+|(\d+)", re.IGNORECASE)


def refuse_stack(file: Path) -> None:
    """Raise `InputError` for a TIFF of many pages, of which the decoders would read only the first."""
    if file.suffix.lower() in (".tif", ".tiff"):
        import cv2

        if (pages := cv2.imcount(str(file))) > 2:  # two may be a picture and its thumbnail
            raise InputError(f"{file}: is a stack of {pages} images; save them as a folder, one file a frame")


def refuse_interleaved(files: list[Path]) -> None:
    """Raise `InputError` if, by their names, successive files show the same moment."""
    moments = [[*filter(None, _MOMENT.findall(file.stem))] for file in files]
    repeats = [at for at, (earlier, later) in enumerate(pairwise(moments)) if earlier == later]
    if 0 < len(repeats) < len(files) - 1:  # if all repeat, the names count by something else
        first, second = files[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"{first}: has the same frame number as {second.name}; give each channel, and any masks, "
            "a folder of their own"
        )
