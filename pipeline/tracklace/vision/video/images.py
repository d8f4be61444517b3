"""A folder of images, read as a video."""

import os
from collections.abc import Generator
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Image, Ints
from tracklace.errors import InputError
from tracklace.formats.files import system_errors
from tracklace.formats.kinds import IMAGE_SUFFIXES, image_files
from tracklace.frames import Frames
from tracklace.vision.video.depth import black_and_white, in_eight_bits, sample_indices
from tracklace.vision.video.stacks import check_numbering, refuse_stack


def probe_images(folder: Path, fps: float | None) -> Frames:
    """Evenly spaced frames with the size of the first image."""
    files = _frame_files(folder)
    refuse_stack(files[0])
    height, width = _read(files, 0).shape[:2]
    return Frames.regular(len(files), fps, size=(width, height))


def decode_images(
    folder: Path, wanted: Ints, size: tuple[int, int]
) -> Generator[tuple[int, Image], None, None]:
    """The images at the frame indices `wanted`, scaled to `size`."""
    files = _frame_files(folder)
    height, width = _read(files, 0).shape[:2]
    levels = None
    for index in wanted.tolist():
        image = _read(files, index)
        if image.dtype != np.uint8:
            samples = (_read(files, each) for each in sample_indices(len(files)))
            levels = levels or black_and_white(samples)
            image = in_eight_bits(image, *levels)
        if image.shape[:2] != (height, width):
            raise InputError(
                f"{files[index]}: is {image.shape[1]}x{image.shape[0]} but {files[0].name} "
                f"is {width}x{height}; move images that are not frames out of the folder"
            )
        if size != (width, height):
            filtering = cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR
            image = cv2.resize(image, size, interpolation=filtering)
        yield index, cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB)


def _frame_files(folder: Path) -> list[Path]:
    """The folder's frames. They are sorted once for each listing, as every chunk asks for them."""
    with system_errors(folder):
        return _sorted_frames(folder, tuple(os.listdir(folder)))  # noqa: PTH208, as paths are slower


@lru_cache(maxsize=4)
def _sorted_frames(folder: Path, _listing: tuple[str, ...]) -> list[Path]:
    if not (files := image_files(folder)):
        raise InputError(f"{folder}: holds no images; frames must be one of {', '.join(IMAGE_SUFFIXES)}")
    check_numbering(files)
    return files


def _read(files: list[Path], index: int) -> NDArray[Any]:
    """One image at its own depth, grey or BGR, turned as its EXIF tag says."""
    encoded = np.frombuffer(files[index].read_bytes(), np.uint8)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # OpenCV cannot colour a grey TIFF of 32 bits
    image = cv2.imdecode(encoded, flags) if len(encoded) else None
    if image is None:
        raise InputError(
            f"{files[index]}: image {index + 1} of {len(files)} does not decode; replace or remove it"
        )
    return np.asarray(image)
