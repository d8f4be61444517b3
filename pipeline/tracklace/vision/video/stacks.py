"""TIFF files of many pages, of which the decoders would read only the first."""

from pathlib import Path

from tracklace.errors import InputError


def refuse_stack(file: Path) -> None:
    """Raise `InputError` if the file is such a stack."""
    if file.suffix.lower() in (".tif", ".tiff"):
        import cv2

        if (pages := cv2.imcount(str(file))) > 2:  # two may be a picture and its thumbnail
            raise InputError(f"{file}: is a stack of {pages} images; save them as a folder, one file a frame")
