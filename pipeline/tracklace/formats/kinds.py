"""Telling inputs from stray files, by their names and first lines."""

import re
from collections import Counter
from pathlib import Path

from natsort import index_natsorted, ns

from tracklace.errors import InputError
from tracklace.formats.columns import has_geometry
from tracklace.formats.files import HEAD_BYTES, PARQUET_SUFFIXES, read_text, system_errors
from tracklace.formats.sniffing import MIN_FIELDS, sniff

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv", ".y4m"),
)
JSON_SUFFIXES = (".json", ".jsonl")
BOX_SUFFIXES = (".txt", ".csv", ".tsv", *PARQUET_SUFFIXES, *JSON_SUFFIXES, ".xml")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")

_ROLES = (".det", ".gt", ".gmc")
_SYSTEM_PREFIXES = (".", "~$", "__MACOSX", "__pycache__", "@eaDir")
_MARKS = {
    ".json": r'"(images|annotations|bbox|categories|licenses|videos|box|detection_id|frame\w*)"\s*:',
    ".jsonl": r'(?i)"(b?box|x_?(1|min)?|left|cx)"\s*:',
    ".xml": r"<annotations\b",
}
_YOLO_LINE = re.compile(r"\s*\d+(\.0+)?([ \t]+-?[01]([.,]\d+)?(e-\d+)?){4}(\s|$)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+(\.\d+)?")
_DECIMAL = re.compile(r"(?<!\d)(?<!\d\.)(\d+)(?:\.(\d+))?(?!\.?\d)")  # 7 or 7.25, but no part of 1.2.10
_FILES_TO_SAMPLE = 20  # some frames' label files are empty


def entries(folder: Path) -> list[Path]:
    """The folder's contents in natural order, without hidden and system files."""
    with system_errors(folder):
        visible = [path for path in folder.iterdir() if not path.name.startswith(_SYSTEM_PREFIXES)]
    return [visible[at] for at in natural_order([path.name for path in visible])]


def natural_order(names: list[str]) -> list[int]:
    """The indices that sort the names by their numbers' values: 2 before 10, and 0.25 before 0.5.

    A dot parts two whole numbers if a name such as 1.10 shows so. natsort's own floats misread `img.10`.
    """
    fractions = {fraction for name in names for _, fraction in _DECIMAL.findall(name) if fraction}
    if fractions and not any(each.endswith("0") for each in fractions - {"0"}):
        places = max(map(len, fractions))
        names = [_DECIMAL.sub(lambda at: at[1] + (at[2] or "").ljust(places, "0"), name) for name in names]
    return index_natsorted(names, alg=ns.IGNORECASE)


def with_suffix(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Those of the paths that have one of the suffixes, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes]


def numbered(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """The paths with one of the suffixes and a number in their name, as frames have."""
    return [path for path in with_suffix(paths, suffixes) if any(map(str.isdigit, path.stem))]


def role_of(path: Path) -> str:
    """`.det` for `clip.det.csv` and for the folder `clip.det`; likewise `.gt` and `.gmc`; else nothing."""
    name = path.stem if path.suffix.lower() in BOX_SUFFIXES else path.name
    return next((role for role in _ROLES if name.endswith(role)), "")


def sequence_name(path: Path) -> str:
    """`clip`, for `clip.mp4`, `clip.det.csv` and the folder `clip.det`."""
    return path.stem.removesuffix(role_of(path))


def image_files(folder: Path) -> list[Path]:
    """The frames in an image folder, in order."""
    return frames_among(entries(folder))


def frames_among(paths: list[Path]) -> list[Path]:
    """The images among a folder's contents, without strays such as `cover.jpg` or `7 (copy).jpg`."""
    images = numbered(paths, IMAGE_SUFFIXES) or with_suffix(paths, IMAGE_SUFFIXES)
    patterns = [_DIGITS.sub("0", image.stem).casefold() for image in images]
    uses = Counter(patterns)
    if max(uses.values(), default=0) <= max(1, len(images) / 2):  # no usual name to stray from
        return images
    return [image for image, pattern in zip(images, patterns, strict=True) if uses[pattern] > 1]


def holds_yolo_labels(paths: list[Path]) -> bool:
    """Whether these contents of a folder are YOLO label files."""
    texts = [path for path in numbered(paths, (".txt",)) if not role_of(path)]
    sample = texts[:: 1 + len(texts) // _FILES_TO_SAMPLE]
    return any(_YOLO_LINE.match(read_text(path, HEAD_BYTES)) for path in sample if path.is_file())


def holds_boxes(path: Path) -> bool:
    """Whether a file looks like boxes. An empty or broken one counts, so that its fault is reported."""
    suffix = path.suffix.lower()
    if suffix not in BOX_SUFFIXES or suffix in PARQUET_SUFFIXES:
        return suffix in PARQUET_SUFFIXES
    try:
        if not (head := read_text(path, HEAD_BYTES)).strip():
            return True
        if suffix in _MARKS:
            return re.search(_MARKS[suffix], head) is not None
        layout = sniff(path)
        return layout is not None and (
            len(layout.fields) >= MIN_FIELDS or not layout.skipped_lines or has_geometry(layout.fields)
        )
    except InputError:
        return True


def is_box_file(path: Path) -> bool:
    """Whether a file that the user named holds boxes. Any other is left to the video decoder."""
    suffix = path.suffix.lower()
    if suffix in (*BOX_SUFFIXES, *WORKBOOK_SUFFIXES, *VIDEO_SUFFIXES):
        return suffix not in VIDEO_SUFFIXES
    return "\0" not in read_text(path, HEAD_BYTES)
