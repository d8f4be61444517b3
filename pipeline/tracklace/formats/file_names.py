"""Frame numbers from the names of images and label files."""

import re
from collections.abc import Collection
from itertools import chain, count
from pathlib import Path

import numpy as np

from tracklace.arrays import Ints
from tracklace.errors import InputError
from tracklace.formats.kinds import image_files, natural_order

_NUMBER = re.compile(r"(?<!\d)(\d{1,15})\D*$")
_ROBOFLOW_TAIL = re.compile(r"_[a-z]+\.rf\.[0-9a-f]+$")
_MAX_MEAN_STEP = 100  # numbers further apart than this are clock times or serial numbers


def split_number(stem: str) -> tuple[str, str]:
    """A name's last number and what precedes it; the number is empty if there is none."""
    stem = _ROBOFLOW_TAIL.sub("", stem)
    match = _NUMBER.search(stem)
    return (stem[: match.start()], match[1]) if match else (stem, "")


def safe_name(text: str) -> str:
    """A video's name as a file can have it."""
    return re.sub(r'^\.|[\\/:*?"<>|\x00-\x1f]', "_", text)[:120]


def free_name(text: str, taken: Collection[str]) -> str:
    """The `safe_name` of a file's next video, with a number if an earlier one has `taken` it."""
    name = safe_name(text)
    numbered = (f"{name}-{number}" for number in count(len(taken)))
    return next(each for each in chain([name], numbered) if each not in taken)


def rows_among_images(stems: list[str], pixels: Path | None) -> Ints | None:
    """The frame of each name in an image folder that has them all, else None."""
    if pixels is None or not pixels.is_dir():
        return None
    row_of = {image.stem: row for row, image in enumerate(image_files(pixels))}
    return np.array([row_of[stem] for stem in stems], np.int64) if row_of.keys() >= set(stems) else None


def frames_of_names(stems: list[str], pixels: Path | None, listing: str, highest_start: int = 1) -> Ints:
    """The frame of each listed image, from 0: by the image folder, else by number, else in natural order.

    Numbers count from 0 if there is a 0, and else from `highest_start`.
    """
    if len(set(stems)) < len(stems):
        raise InputError(
            f"{listing}: two images have one name, as in different videos; give each a video_id and frame_id"
        )
    if (rows := rows_among_images(stems, pixels)) is not None:
        return rows
    prefixes, digits = zip(*map(split_number, stems), strict=True)
    if len(set(prefixes)) == 1 and all(digits):
        number = np.array(digits, np.int64)
        if number.max() <= _MAX_MEAN_STEP * len(stems):
            frame: Ints = number - min(number.min(), highest_start)
            return frame
    return np.argsort(natural_order(stems))
