"""Where a sequence's files lie: inside its folder, or beside its video."""

from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.kinds import (
    BOX_SUFFIXES,
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    entries,
    holds_boxes,
    holds_yolo_labels,
    numbered,
    with_suffix,
)
from tracklace.formats.sequence_info import SequenceInfo, read_sequence_info
from tracklace.sources import Source

_ROLES = (".det", ".gt", ".gmc")  # as in clip.det.csv
_MOT_PARTS = {"seqinfo.ini", "img1", "det", "gt"}
_PROJECT_INPUTS = "data"  # a DVC project's folder of sequences, never a sequence itself


def sequence_folder(folder: Path, paths: list[Path]) -> Source | None:
    """The sequence that a folder with these contents is, or None if it is a folder of sequences."""
    named = {path.name.lower(): path for path in paths}
    videos = with_suffix(paths, VIDEO_SUFFIXES)
    only_video = videos[0] if len(videos) == 1 else None
    if named.keys() & _MOT_PARTS or (
        len(paths) == 1 and "video.mp4" in named and folder.name != _PROJECT_INPUTS
    ):
        if len(videos) <= 1 or "seqinfo.ini" in named:
            return _mot_folder(folder, named, named.get("video.mp4") or only_video)
    labels = named.get("labels")
    if labels and len(videos) <= 1 and labels.is_dir() and holds_yolo_labels(entries(labels)):
        return Source(folder.name, pixels=only_video or named.get("images"), detections=labels)
    images = numbered(paths, IMAGE_SUFFIXES) or with_suffix(paths, IMAGE_SUFFIXES)
    if holds_yolo_labels(paths):
        return Source(sequence_name(folder), pixels=folder if images else only_video, detections=folder)
    # A few pictures among videos, tables or folders are thumbnails.
    others = len(videos) + len(with_suffix(paths, BOX_SUFFIXES)) + sum(not path.suffix for path in paths)
    return Source(folder.name, pixels=folder) if len(images) > others else None


def sequence_name(path: Path) -> str:
    """`clip`, for `clip.mp4`, `clip.det.csv` and the folder `clip.det`."""
    name = path.name if path.is_dir() else path.stem
    return next((name.removesuffix(role) for role in _ROLES if name.endswith(role)), name)


def is_companion(path: Path) -> bool:
    """Whether this is part of another entry's sequence, such as `clip.gt.txt` beside `clip.mp4`."""
    name = sequence_name(path)
    if name in (path.name, path.stem) and path.suffix not in _ROLES:
        return False
    if ".gmc" in path.suffixes or pixels_beside(path):
        return True
    return ".gt" in path.suffixes and bool(
        _boxes_at(path.parent, name, folder=False) or _boxes_at(path.parent, f"{name}.det")
    )


def pixels_beside(path: Path) -> Path | None:
    """The video or the image folder that a file such as `clip.det.csv` is named after."""
    name = sequence_name(path)
    suffixes = (*VIDEO_SUFFIXES, *map(str.upper, VIDEO_SUFFIXES), "")
    return next((pixels for suffix in suffixes if (pixels := path.with_name(name + suffix)).exists()), None)


def beside(path: Path, source: Source) -> Source:
    """The source, completed by the files beside `path` that are named after it."""
    folder, name = path.parent, source.name
    try:
        return replace(
            source,
            detections=source.detections or _boxes_at(folder, f"{name}.det"),
            labels=source.labels or _boxes_at(folder, f"{name}.gt"),
            warps=source.warps or _existing(folder / f"{name}.gmc.txt"),
            embeddings=source.embeddings
            or _existing(folder / f"{name}.npy")
            or _existing(folder / f"{name}.det.npy"),
        )
    except InputError as error:
        return replace(source, fault=str(error))


def _mot_folder(folder: Path, named: dict[str, Path], video: Path | None) -> Source:
    info = read_sequence_info(named["seqinfo.ini"]) if "seqinfo.ini" in named else SequenceInfo()
    images = named.get(info.image_folder.lower())
    has_images = images and images.is_dir() and with_suffix(entries(images), IMAGE_SUFFIXES)
    return Source(
        folder.name,
        pixels=images if has_images else video,
        detections=_boxes_in(named.get("det")),
        labels=_boxes_in(named.get("gt")),
        warps=named.get("gmc.txt"),
        embeddings=_existing(named["det"] / "det.npy") if "det" in named else None,
        fps=info.fps,
        size=info.size,
        length=info.length,
    )


def _boxes_in(folder: Path | None) -> Path | None:
    """`det/det.txt`, or another format's file in that folder, or the folder itself if it holds YOLO labels."""
    if folder is None or not folder.is_dir():
        return None
    if usual := _existing(folder / f"{folder.name.lower()}.txt"):
        return usual
    paths = entries(folder)
    if holds_yolo_labels(paths):
        return folder
    return _boxes_at(folder, folder.name) or _only([path for path in paths if holds_boxes(path)])


def _boxes_at(parent: Path, stem: str, folder: bool = True) -> Path | None:
    suffixes = (*BOX_SUFFIXES, "") if folder else BOX_SUFFIXES
    return _only([path for suffix in suffixes if (path := parent / f"{stem}{suffix}").exists()])


def _only(paths: list[Path]) -> Path | None:
    if len(paths) > 1:
        raise InputError(
            f"{paths[0]}: {paths[1].name} beside it would serve the same purpose; keep one of them"
        )
    return paths[0] if paths else None


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None
