"""Finding the sequences among the files and folders that the user names."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats import coco
from tracklace.formats.files import system_errors
from tracklace.formats.kinds import VIDEO_SUFFIXES, entries, holds_boxes, is_box_file, role_of, sequence_name
from tracklace.formats.sequence_folders import is_companion, pixels_beside, sequence_folder, with_companions
from tracklace.sources import Source

log = logging.getLogger(__name__)

_MAX_DEPTH = 6  # of folders within folders; it also ends a loop of links
_OUTPUT_MARK = ".tracklace"  # an output folder holds this, and tables that are no input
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
            if not given.exists():
                raise InputError(f"{given}: no such file or folder; check the path")
        path = given.resolve() if given.name in ("", "..") else given
        within = _sequences(path, depth=0)
        if not within and (path / _OUTPUT_MARK).exists():
            raise InputError(
                f"{given}: is an output folder, whose results would pass for inputs; "
                "name the inputs inside it, and give --out a folder of its own"
            )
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
    return [replace(source, labels=source.detections, detections=None) for source in lone]


def _sequences(path: Path, depth: int) -> list[Found]:
    """The sequences in a file or a folder; one with a fault if it cannot be read."""
    name = path.name
    try:
        with system_errors(path):
            if role_of(path) or not path.is_dir():
                name = sequence_name(path)
                return [(path, with_companions(path, _of_file(path, name)))]
            if depth > _MAX_DEPTH or (depth and (path / _OUTPUT_MARK).exists()):
                return []
            paths = entries(path)
            if source := sequence_folder(path, paths):
                return [(path, with_companions(path, source))]
            if (path / _OUTPUT_MARK).exists():
                return []
            return [found for each in paths if _is_input(each) for found in _sequences(each, depth + 1)]
    except InputError as error:
        return [(path, Source(name, fault=str(error)))]


def _is_input(path: Path) -> bool:
    readable = path.suffix.lower() in VIDEO_SUFFIXES or path.is_dir() or holds_boxes(path)
    return readable and not is_companion(path)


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
    """One sequence for each video of a COCO file."""
    is_coco = path == source.detections and path.suffix.lower() == ".json"
    videos = coco.video_names(path) if is_coco else []
    if len(videos) <= 1:
        return [(path, source)]
    return [(path, replace(source, name=name, part=name)) for name in videos]


def _uniquely_named(found: list[Found]) -> list[Source]:
    """Make equal names unique with their folders, else their suffixes, else a digest of their paths."""
    named: dict[str, Source] = {}  # by folded name, since some file systems ignore case
    waiting = [(source, _candidate_names(path, source.name)) for path, source in found]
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


def _candidate_names(path: Path, name: str) -> Iterator[str]:
    yield name
    folder = path.parent.resolve()
    parents = [parent.name for parent in (folder, *folder.parents) if parent.name]
    for depth in range(1, _MAX_PREFIXES + 1):
        yield "-".join([*reversed(parents[:depth]), name])
    yield f"{name}-{path.suffix[1:] or 'folder'}"
    digest = hashlib.sha256(f"{folder}/{path.name}/{name}".encode(errors="replace")).hexdigest()
    yield from (f"{name}-{digest[:length]}" for length in range(8, len(digest)))
