"""MOTChallenge's `seqinfo.ini`."""

import configparser
import math
from dataclasses import dataclass
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.files import read_text


@dataclass(frozen=True)
class SequenceInfo:
    """The frame rate, image size, length and image folder in a `seqinfo.ini`."""

    fps: float | None = None
    size: tuple[int, int] | None = None
    length: int | None = None
    image_folder: str = "img1"


def read_sequence_info(path: Path) -> SequenceInfo:
    """Read the file. Raises `InputError` for a value that is not a positive number."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_file(["[Sequence]", *map(str.strip, read_text(path).splitlines())])
    except configparser.ParsingError as error:
        raise InputError(
            f"{path}, line {error.errors[0][0] - 1}: is not of the form key=value; correct it"
        ) from None
    stated = {key: value.strip("\"'") for section in parser.values() for key, value in section.items()}

    def number(key: str) -> float:
        """The key's value, or 0 if it is not stated."""
        if not (text := stated.get(key.lower())):
            return 0
        try:
            value = float(text.replace(",", ".") if key == "frameRate" else text)
        except ValueError:
            value = math.nan
        if not 0 < value < math.inf or (key != "frameRate" and value % 1):
            raise InputError(f"{path}: {key} is {text!r}; write a plain positive number")
        return value

    width, height = int(number("imWidth")), int(number("imHeight"))
    size = (width, height) if width and height else None
    image_folder = Path(stated.get("imdir", "")).name or SequenceInfo.image_folder
    return SequenceInfo(number("frameRate") or None, size, int(number("seqLength")) or None, image_folder)
