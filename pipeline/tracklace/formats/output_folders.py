"""Telling tracklace's own results from the inputs that lie among them."""

from pathlib import Path

from tracklace.formats.exporting import EXPORT_FORMATS, suffix_of
from tracklace.outputs import WRITTEN_BY

MARK = ".tracklace"  # an output folder holds this

_SUFFIXES = {table.partition("/")[0]: ".parquet" for table in WRITTEN_BY}  # by folder
_SUFFIXES |= {format: suffix_of(format) for format in EXPORT_FORMATS}
_WHOLLY_OURS = ("report", "plots", "corrections", "removed", "metrics.json")


def is_result(path: Path, out: Path) -> bool:
    """Whether a path inside the output folder `out` is one that tracklace writes."""
    place = path.parts[len(out.parts)]
    if place == "videos":  # a usual name for a folder of inputs too
        return (out / MARK / "exports" / f"{path.stem}.json").exists() and path.suffix == ".mp4"
    return place in _WHOLLY_OURS or path.suffix == _SUFFIXES.get(place)
