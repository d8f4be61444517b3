"""Telling tracklace's own results from the inputs that lie among them."""

from pathlib import Path

MARK = ".tracklace"  # an output folder holds this

_TABLES = ("frames", "detections", "camera", "embeddings", "graph", "scored", "tracks", "switches")
_SUFFIXES = dict.fromkeys(_TABLES, ".parquet") | {
    "mot": ".txt",
    "kitti": ".txt",
    "coco": ".json",
    "cvat": ".xml",
    "csv": ".csv",
}
_WHOLLY_OURS = ("report", "plots", "corrections", "removed", "metrics.json")


def is_result(path: Path, out: Path) -> bool:
    """Whether a path inside the output folder `out` is one that tracklace writes."""
    place = path.parts[len(out.parts)]
    if place == "videos":  # a usual name for a folder of inputs too
        return (out / MARK / "exports" / f"{path.stem}.json").exists() and path.suffix == ".mp4"
    return place in _WHOLLY_OURS or path.suffix == _SUFFIXES.get(place)
