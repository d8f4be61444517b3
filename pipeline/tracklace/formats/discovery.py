"""Finding the sequences among the files and folders that the user names."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tracklace.errors import InputError
from tracklace.formats import coco
from tracklace.formats.kinds import VIDEO_SUFFIXES, entries, holds_boxes, is_box_file
from tracklace.formats.layouts import beside, is_companion, pixels_beside, sequence_folder, sequence_name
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
    found: dict[str, Found] = {}
    for given in inputs:
        if not given.exists():
            raise InputError(f"{given}: no such file or folder; check the path")
        path = given.resolve() if given.name in ("", "..") else given
        within = list(_in_folder(path, 0)) if path.is_dir() else [(path, _of_file(path))]
        if not within:
            raise InputError(
                f"{given}: holds no video, images or detections; put some there, or check the path"
            )
        found |= {_identity(*each): each for each in within}
    sequences = [part for each in _paired(list(found.values())) for part in _parts(*each)]
    return sorted(_uniquely_named(sequences), key=lambda source: source.name)


def discover_labels(inputs: Sequence[Path]) -> list[Source]:
    """The labelled sequences in the inputs. If there are none, the lone files of boxes are the labels."""
    sources = discover(inputs)
    if labelled := [source for source in sources if source.labels or source.fault]:
        return labelled
    lone = [source for source in sources if source.detections and source.detections.parent.name != "det"]
    return [replace(source, labels=source.detections, detections=None) for source in lone]


def _in_folder(folder: Path, depth: int) -> Iterator[Found]:
    try:
        paths = entries(folder)
        source = sequence_folder(folder, paths)
    except InputError as error:
        source = Source(folder.name, fault=str(error))
    if source is not None:
        yield folder, beside(folder, source)
        return
    for path in paths:
        if is_companion(path):
            continue
        if path.is_dir():
            if depth < _MAX_DEPTH and not _is_output(path):
                yield from _in_folder(path, depth + 1)
        elif path.suffix.lower() in VIDEO_SUFFIXES or holds_boxes(path):
            yield path, _of_file(path)
        else:
            log.debug("%s: ignored, as neither a video nor boxes", path)


def _is_output(folder: Path) -> bool:
    try:
        return (folder / _OUTPUT_MARK).exists()
    except OSError:  # listing the folder will say why
        return False


def _of_file(path: Path) -> Source:
    name = sequence_name(path)
    if not is_box_file(path):
        return beside(path, Source(name, pixels=path))
    if name == path.stem:
        return beside(path, Source(name, detections=path))
    return beside(path, Source(name, pixels=pixels_beside(path)))


def _identity(path: Path, source: Source) -> str:
    """The same for a sequence that is named twice, or through two of its files."""
    named_after = source.pixels or source.detections or source.labels or path
    return str(named_after.parent.resolve() / named_after.name)


def _paired(found: list[Found]) -> Iterator[Found]:
    """Make one sequence of `clip.mp4` and `clip.csv` from one folder."""
    namesakes: dict[tuple[str, str], list[Found]] = defaultdict(list)
    for path, source in found:
        namesakes[str(path.parent.resolve()), source.name].append((path, source))
    for group in namesakes.values():
        videos = [(path, source) for path, source in group if source.pixels and not source.detections]
        boxes = [source.detections for _, source in group if source.detections and not source.pixels]
        if len(group) == 2 and videos and boxes:
            yield videos[0][0], replace(videos[0][1], detections=boxes[0])
        else:
            yield from group


def _parts(path: Path, source: Source) -> list[Found]:
    """One sequence for each video of a COCO file."""
    is_coco = path == source.detections and path.suffix.lower() == ".json"
    videos = coco.video_names(path) if is_coco else []
    return (
        [(path, replace(source, name=name, part=name)) for name in videos]
        if len(videos) > 1
        else [(path, source)]
    )


def _uniquely_named(found: list[Found]) -> Iterator[Source]:
    """Set namesakes apart by their folders, else by their suffixes, else by a digest of their paths."""
    choices = [_names_for(path, source.name) for path, source in found]
    # Case does not set two files apart on every file system.
    claims = Counter(name for names in choices for name in {name.casefold() for name in names})
    own = Counter(source.name.casefold() for _, source in found)
    for (_, source), names in zip(found, choices, strict=True):
        if own[source.name.casefold()] == 1:
            yield source
        else:
            name = next(name for name in names[1:] if claims[name.casefold()] == 1)
            log.warning("%s: another input has this name, so one is called %s", source.name, name)
            yield replace(source, name=name)


def _names_for(path: Path, name: str) -> list[str]:
    folder = path.parent.resolve()
    parents = [parent.name for parent in (folder, *folder.parents) if parent.name][:_MAX_PREFIXES]
    prefixed = ["-".join([*reversed(parents[:count]), name]) for count in range(len(parents) + 1)]
    digest = hashlib.sha256(f"{folder}/{path.name}/{name}".encode(errors="replace")).hexdigest()[:12]
    return [*prefixed, f"{name}-{path.suffix[1:] or 'folder'}", f"{name}-{digest}"]
