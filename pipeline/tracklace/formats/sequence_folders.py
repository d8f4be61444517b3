"""Where a sequence's files lie: inside its folder, or beside its video."""

from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.files import is_dangling, refuse_dangling, system_errors
from tracklace.formats.kinds import (
    BOX_SUFFIXES,
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    entries,
    frames_among,
    holds_boxes,
    holds_yolo_labels,
    image_files,
    role_of,
    sequence_name,
    with_suffix,
)
from tracklace.formats.sequence_info import SequenceInfo, read_sequence_info
from tracklace.sources import Source

_MOT_PARTS = ("seqinfo.ini", "img1", "det", "gt")
_PROJECT_INPUTS = "data"  # a DVC project's folder of sequences, never a sequence itself
_THUMBNAILS_PER_SEQUENCE = 10  # up to this many pictures beside a video or a sequence folder are not frames


def sequence_folder(folder: Path, paths: list[Path]) -> Source | None:
    """The sequence that a folder with these contents is, or None if it is a folder of sequences."""
    named = {path.name.lower(): path for path in paths}
    videos = with_suffix(paths, VIDEO_SUFFIXES)
    if "seqinfo.ini" in named:
        return _mot_folder(folder, named, named.get("video.mp4") or (videos[0] if len(videos) == 1 else None))
    if len(videos) > 1:
        return None
    video = videos[0] if videos else None
    if named.keys() & _MOT_PARTS or (list(named) == ["video.mp4"] and folder.name != _PROJECT_INPUTS):
        return _mot_folder(folder, named, video)
    if (labels := named.get("labels")) and labels.is_dir() and holds_yolo_labels(entries(labels)):
        return Source(folder.name, pixels=video or named.get("images"), detections=labels)
    images = frames_among(paths)
    if holds_yolo_labels(paths):
        return Source(folder.name, pixels=video or (folder if images else None), detections=folder)
    if images and len(images) > sum(map(_evidence_of_sequences, paths)):
        return Source(folder.name, pixels=folder)
    return None


def is_companion(path: Path) -> bool:
    """Whether this is part of another entry's sequence, such as `clip.gt.txt` beside `clip.mp4`."""
    role, name = role_of(path), sequence_name(path)
    if role == ".gt" and (_files_named(path.parent, name) or _files_named(path.parent, f"{name}.det")):
        return True
    return role == ".gmc" or bool(role and pixels_beside(path))


def pixels_beside(path: Path) -> Path | None:
    """The video or the image folder that a file such as `clip.det.csv` is named after."""
    name = sequence_name(path)
    for suffix in (*VIDEO_SUFFIXES, *map(str.upper, VIDEO_SUFFIXES)):
        if video := _existing(path.parent / f"{name}{suffix}"):
            return video
    folder = path.parent / name
    return folder if folder.is_dir() and image_files(folder) else None


def with_companions(path: Path, source: Source) -> Source:
    """The source, completed by the files beside `path` that are named after it."""
    folder, name = path.parent, source.name
    with system_errors(path):
        return replace(
            source,
            detections=source.detections or _only(_files_named(folder, f"{name}.det")),
            labels=source.labels or _only(_files_named(folder, f"{name}.gt")),
            warps=source.warps or _existing(folder / f"{name}.gmc.txt"),
            embeddings=source.embeddings or _existing(folder / f"{name}.npy", folder / f"{name}.det.npy"),
        )


def _evidence_of_sequences(path: Path) -> int:
    """How strongly an entry suggests that its folder holds sequences and not frames, counted in images."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return 0
    if path.is_dir():
        return _THUMBNAILS_PER_SEQUENCE if any((path / part).exists() for part in _MOT_PARTS) else 1
    if suffix in VIDEO_SUFFIXES:
        return _THUMBNAILS_PER_SEQUENCE
    return int(holds_boxes(path) and path.is_file() and path.stat().st_size > 0)


def _mot_folder(folder: Path, named: dict[str, Path], video: Path | None) -> Source:
    refuse_dangling(*named.values())
    info = read_sequence_info(named["seqinfo.ini"]) if "seqinfo.ini" in named else SequenceInfo()
    images = named.get(info.image_folder.lower())
    has_images = (
        images and images.is_dir() and any(p.suffix.lower() in IMAGE_SUFFIXES for p in images.iterdir())
    )
    pixels, detections = images if has_images else video, _boxes_in(named.get("det"))
    if not (pixels or detections):  # with nothing else to track, a file of boxes can only be the detections
        detections = _only([path for name, path in named.items() if name != "gmc.txt" and holds_boxes(path)])
    return Source(
        folder.name,
        pixels=pixels,
        detections=detections,
        labels=_boxes_in(named.get("gt")),
        warps=named.get("gmc.txt"),
        embeddings=_existing(named["det"] / "det.npy") if "det" in named else None,
        fps=info.fps,
        size=info.size,
        length=info.length,
    )


def _boxes_in(folder: Path | None) -> Path | None:
    """`det/det.txt`, or another format's file in that folder, or the folder, if it holds YOLO labels."""
    if folder is None or not folder.is_dir():
        return None
    if usual := _existing(folder / f"{folder.name.lower()}.txt"):
        return usual
    paths = entries(folder)
    if holds_yolo_labels(paths):
        return folder
    return _only(_files_named(folder, folder.name) or [path for path in paths if holds_boxes(path)])


def _files_named(folder: Path, stem: str) -> list[Path]:
    """The files of boxes, or the YOLO folder, with this stem."""
    return [
        path
        for suffix in (*BOX_SUFFIXES, "")
        if (path := folder / f"{stem}{suffix}").exists() or is_dangling(path)
    ]


def _only(paths: list[Path]) -> Path | None:
    if len(paths) > 1:
        raise InputError(
            f"{paths[0]}: {paths[1].name} beside it serves the same purpose; "
            "keep one of them, or give each sequence its own folder"
        )
    return paths[0] if paths else None


def _existing(*paths: Path) -> Path | None:
    return next((path for path in paths if path.is_file() or is_dangling(path)), None)
