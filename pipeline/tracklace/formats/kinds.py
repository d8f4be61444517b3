"""Telling inputs from stray files, by their names and first lines."""

import re
from pathlib import Path

from natsort import natsorted, ns

from tracklace.errors import InputError
from tracklace.formats.delimited import sniff
from tracklace.formats.files import HEAD_BYTES, PARQUET_SUFFIXES, read_text, unreadable

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv", ".y4m"),
)
BOX_SUFFIXES = (".txt", ".csv", ".tsv", *PARQUET_SUFFIXES, ".json", ".xml")

_SYSTEM_PREFIXES = (".", "~$", "__MACOSX", "__pycache__", "@eaDir")
_MARKS = {".json": r'"(images|annotations|bbox|categories|licenses|videos)"\s*:', ".xml": r"<annotations\b"}
_YOLO_LINE = re.compile(r"\s*\d+(\.0+)?([ \t]+-?[01]([.,]\d+)?(e-\d+)?){4}(\s|$)", re.IGNORECASE)
_FILES_TO_SAMPLE = 20  # some frames' label files are empty


def entries(folder: Path) -> list[Path]:
    """The folder's contents in natural order, without hidden and system files."""
    try:
        visible = [path for path in folder.iterdir() if not path.name.startswith(_SYSTEM_PREFIXES)]
    except OSError as error:
        raise unreadable(folder, error) from None
    return natsorted(visible, key=lambda path: path.name, alg=ns.IGNORECASE)


def with_suffix(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Those of the paths that have one of the suffixes, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes]


def numbered(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Those that also have a number in their name, as frames do."""
    return [path for path in with_suffix(paths, suffixes) if any(map(str.isdigit, path.stem))]


def image_files(folder: Path) -> list[Path]:
    """The frames in an image folder, in order. Beside numbered images, an unnumbered one is a stray."""
    paths = entries(folder)
    return numbered(paths, IMAGE_SUFFIXES) or with_suffix(paths, IMAGE_SUFFIXES)


def holds_yolo_labels(paths: list[Path]) -> bool:
    """Whether these contents of a folder are YOLO label files."""
    texts = numbered(paths, (".txt",))
    sample = texts[:: 1 + len(texts) // _FILES_TO_SAMPLE]
    return any(_YOLO_LINE.match(read_text(path, HEAD_BYTES)) for path in sample if path.is_file())


def holds_boxes(path: Path) -> bool:
    """Whether a file is meant as boxes. One that is empty or broken is, so that it fails aloud."""
    suffix = path.suffix.lower()
    if suffix not in BOX_SUFFIXES or suffix in PARQUET_SUFFIXES:
        return suffix in PARQUET_SUFFIXES
    try:
        head = read_text(path, HEAD_BYTES)
        if suffix in _MARKS:
            return re.search(_MARKS[suffix], head) is not None
        return (
            not head.strip() or re.match(r"\s*\d+\s*[,;]\s*-?\d", head) is not None or sniff(path) is not None
        )
    except InputError:
        return True


def is_box_file(path: Path) -> bool:
    """Whether a file that the user named is boxes. If not, it is left to the video decoder, which knows many."""
    suffix = path.suffix.lower()
    return suffix in BOX_SUFFIXES or (suffix not in VIDEO_SUFFIXES and sniff(path) is not None)
