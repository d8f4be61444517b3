"""Finding the sequences among the files and folders that the user names."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats.dispatch import parts_of
from tracklace.formats.files import is_dangling, refuse_dangling, system_errors
from tracklace.formats.kinds import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    entries,
    holds_boxes,
    holds_yolo_labels,
    is_box_file,
    role_of,
    sequence_name,
)
from tracklace.formats.output_folders import MARK, is_result
from tracklace.formats.parts import Part
from tracklace.formats.sequence_folders import is_companion, pixels_beside, sequence_folder, with_companions
from tracklace.formats.sequence_info import SequenceInfo, read_sequence_info
from tracklace.sources import Source

log = logging.getLogger(__name__)

# Nobody takes these for inputs, so they are skipped without a word.
_SIDECARS = (
    *IMAGE_SUFFIXES,
    "",
    ".txt",
    ".md",
    ".dvc",
    ".npy",
    ".ini",
    ".db",
    ".yaml",
    ".yml",
    ".names",
    ".zip",
    ".log",
)
_MAX_PREFIXES = 3  # folder names put before a name that two inputs share

Found = tuple[Path, Source]  # a sequence, and the file or folder that it is named after


def discover(inputs: Sequence[Path]) -> list[Source]:
    """Every sequence in the inputs, sorted by name. The order of the inputs makes no difference.

    Raises `InputError` for an input that is missing or holds nothing. A sequence that cannot be read is
    returned with a `fault`.
    """
    found: dict[tuple[str, ...], Found] = {}
    for given in inputs:
        with system_errors(given):
            refuse_dangling(given)
            if not given.exists():
                raise InputError(f"{given}: no such file or folder; check the path")
        path = given.resolve() if given.name in ("", "..") else given
        within = _sequences(path)
        if not within and (path / MARK).exists():
            raise InputError(f"{given}: is an output folder, and holds only results; name the inputs")
        if not within:
            raise InputError(
                f"{given}: holds no video, images or detections; put some there, or check the path"
            )
        found |= {_duplicate_key(*each): each for each in within}
    sequences = [
        part for each in _pair_videos_with_boxes(list(found.values())) for part in _split_by_video(*each)
    ]
    return sorted(_uniquely_named(sequences), key=lambda source: source.name)


def discover_labels(inputs: Sequence[Path]) -> list[Source]:
    """The labelled sequences in the inputs. If there are none, the lone files of boxes are the labels."""
    sources = discover(inputs)
    if labelled := [source for source in sources if source.labels or source.fault]:
        return labelled
    lone = [source for source in sources if source.detections and source.detections.parent.name != "det"]
    if len(lone) == 1 and (path := lone[0].detections) and (around := _folder_around(path)):
        lone = [replace(around, pixels=lone[0].pixels)]
    return [replace(source, labels=source.detections, detections=None) for source in lone]


def discover_around(path: Path) -> Source:
    """One file of boxes or YOLO folder as a source's `detections`, with what its sequence folder states."""
    if path.is_dir() and not holds_yolo_labels(entries(path)):
        raise InputError(f"{path}: is a folder, and holds no YOLO labels; name one file of boxes")
    return _folder_around(path) or Source(sequence_name(path), detections=path)


def _folder_around(path: Path) -> Source | None:
    """The sequence folder that holds these boxes. A `gt/` of files named after their sequences is in none."""
    folder = path if path.is_dir() else path.parent
    stated = folder.parent / "seqinfo.ini"
    if folder.name not in ("det", "gt") or not (path.stem.startswith(folder.name) or stated.is_file()):
        return None
    info = read_sequence_info(stated) if stated.is_file() else SequenceInfo()
    return Source(folder.parent.name, detections=path, fps=info.fps, size=info.size, length=info.length)


def _sequences(path: Path, ancestors: tuple[Path, ...] = (), out: Path | None = None) -> list[Found]:
    """The sequences in a file or a folder; one with a fault if it cannot be read.

    `ancestors` are the real paths of the folders above it, and `out` is an output folder among them.
    """
    name = path.name
    try:
        with system_errors(path):
            refuse_dangling(path)
            if role_of(path) or not path.is_dir():
                name = sequence_name(path)
                return [(path, with_companions(path, _of_file(path, name)))]
            if path.resolve() in ancestors:  # a loop of links
                return []
            out = path if (path / MARK).exists() else out
            paths = [each for each in entries(path) if not (out and is_result(each, out))]
            if source := sequence_folder(path, paths):
                return [(path, with_companions(path, source))]
            ancestors = (*ancestors, path.resolve())
            return [found for each in _inputs_among(paths) for found in _sequences(each, ancestors, out)]
    except InputError as error:
        return [(path, Source(name, fault=str(error)))]


def _inputs_among(paths: list[Path]) -> list[Path]:
    inputs, skipped = [], []
    for path in paths:
        suffix = path.suffix.lower()
        if suffix in VIDEO_SUFFIXES or path.is_dir() or holds_boxes(path) or is_dangling(path):
            inputs += [] if is_companion(path) else [path]
        elif suffix not in _SIDECARS:
            skipped.append(path.name)
    if skipped:
        listed = ", ".join(skipped[:3]) + (f" and {len(skipped) - 3} more" if skipped[3:] else "")
        log.warning("%s: skipped %s, as neither video nor boxes in a known format", paths[0].parent, listed)
    return inputs


def _of_file(path: Path, name: str) -> Source:
    if role := role_of(path):
        return Source(name, pixels_beside(path), detections=path if role == ".det" else None)
    return Source(name, detections=path) if is_box_file(path) else Source(name, pixels=path)


def _duplicate_key(path: Path, source: Source) -> tuple[str, ...]:
    """A key that is equal when a sequence is given twice, or through two of its files."""
    files = [file for file in (source.pixels, source.detections, source.labels) if file] or [path]
    return source.name, *(str(file.parent.resolve() / file.name) for file in files)


def _pair_videos_with_boxes(found: list[Found]) -> Iterator[Found]:
    """Make one sequence of `clip.mp4` and `clip.csv` from one folder."""
    by_name: dict[tuple[str, str], list[Found]] = defaultdict(list)
    for path, source in found:
        by_name[str(path.parent.resolve()), source.name].append((path, source))
    for group in by_name.values():
        videos = [(path, source) for path, source in group if source.pixels and not source.detections]
        boxes = [source.detections for _, source in group if source.detections and not source.pixels]
        if len(group) == 2 and videos and boxes:
            yield videos[0][0], replace(videos[0][1], detections=boxes[0])
        else:
            yield from group


def _split_by_video(path: Path, source: Source) -> list[Found]:
    """One sequence for each video or camera in its file of boxes, unless the sequence is one of them."""
    file = None if source.pixels else source.detections or source.labels
    parts = (parts_of(file) if file else None) or []
    if len(parts) <= 1 or (file != path and any(part.key == source.name for _, part in parts)):
        return [(path, source)]
    labels = _labels_of_parts(source, [part for _, part in parts])
    return [
        (path, replace(source, name=name, part=part.key, labels=each))
        for (name, part), each in zip(parts, labels, strict=True)
    ]


def _labels_of_parts(source: Source, parts: list[Part]) -> list[Path | None]:
    """The source's labels for each part of its detections that they name, and None for the others."""
    if not (source.labels and source.detections) or (labelled := parts_of(source.labels)) is None:
        return [source.labels] * len(parts)
    labels = [source.labels if any(part.meets(other) for _, other in labelled) else None for part in parts]
    if not any(labels):
        log.warning(
            "%s: is not used, as it names none of %s; say which it labels in a video or camera column",
            source.labels,
            ", ".join(part.key for part in parts[:5]),
        )
    return labels


def _uniquely_named(found: list[Found]) -> list[Source]:
    """Make equal names unique with their folders, else their suffixes, else a digest of their paths."""
    named: dict[str, Source] = {}  # by folded name, since some file systems ignore case
    waiting = [(source, _candidate_names(path, source)) for path, source in found]
    while proposals := [(source, names, next(names)) for source, names in waiting]:
        claims = Counter(name.casefold() for _, _, name in proposals)
        waiting = []
        for source, names, name in proposals:
            if claims[name.casefold()] > 1 or name.casefold() in named:
                waiting.append((source, names))
                continue
            if name != source.name:
                log.warning("%s: another input has this name, so one is called %s", source.name, name)
            named[name.casefold()] = replace(source, name=name)
    return list(named.values())


def _candidate_names(path: Path, source: Source) -> Iterator[str]:
    yield (name := source.name)
    folder = path.parent.resolve()
    parents = [parent.name for parent in (folder, *folder.parents) if parent.name]
    for depth in range(1, _MAX_PREFIXES + 1):
        yield "-".join([*reversed(parents[:depth]), name])
    yield f"{name}-{path.suffix[1:] or 'folder'}"
    digest = hashlib.sha256(
        f"{folder}/{path.name}/{source.part or name}".encode(errors="replace")
    ).hexdigest()
    yield from (f"{name}-{digest[:length]}" for length in range(8, len(digest)))
