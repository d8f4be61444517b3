"""Which earlier sequence an input is. Its corrections, drawing and settings go by that name."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, product
from pathlib import Path
from typing import NamedTuple

from tracklace.errors import InputError
from tracklace.outputs import Outputs
from tracklace.sources import Source
from tracklace.storage.cache import files_in
from tracklace.storage.tables import stored_lineage, write_text
from tracklace_stages.rerun.job import STATE, Job, cache_of
from tracklace_stages.rerun.records import origin_of

logger = logging.getLogger(__name__)

_SPARE = re.compile(r"-\d+$")  # what a name gains where it is taken

Keys = Callable[[Source], Iterable[Hashable]]
Retired = dict[Source, list[str]]  # the sequences that have left the folder, and the digests of their inputs


class Known(NamedTuple):
    """An input as the folder holds it, or once held it."""

    name: str
    is_renamed: bool  # whether only its content gave it away


class _Sign(NamedTuple):
    """An input is one of the `records` if they share a key."""

    of_input: Keys
    of_record: Keys
    records: Iterable[Source]


def recognised(sources: list[Source], held: list[Source], retired: Retired, out: Path) -> dict[Source, Known]:
    """Each source that the folder holds or once held. Surer signs of that come first."""

    def content(source: Source) -> list[Hashable]:
        return [(cache_of(out).content_digest(origin_of(source)), source.part)]

    def old_content(record: Source) -> list[Hashable]:
        return [(digest, record.part) for digest in retired.get(record) or _digests(out, record.name)]

    in_place = _Sign(_file_and_name, _file_and_name, held)
    same_file = _Sign(
        lambda new: product(_files(new), [new.part]), lambda old: [(origin_of(old), old.part)], held
    )
    moved = _Sign(
        lambda new: product(content(new), [new.name.casefold()]),
        lambda old: product(old_content(old), [old.name.casefold(), _SPARE.sub("", old.name.casefold())]),
        [*held, *retired],
    )
    renamed = _Sign(content, old_content, chain(filter(_is_gone, held), retired))
    converted = _Sign(_folder_and_name, _folder_and_name, filter(_is_gone, held))
    unreadable = _Sign(_name, _name, held)  # of such an input, only the name is known

    known: dict[Source, Known] = {}
    for sign in (in_place, same_file, moved, renamed, converted, unreadable):
        waiting = [each for each in sources if each not in known and bool(each.fault) == (sign is unreadable)]
        matches = _matches(sign, waiting, used={each.name for each in known.values()})
        known |= {source: Known(name, sign is renamed) for source, name in matches}
    return known


def _matches(sign: _Sign, sources: list[Source], used: set[str]) -> Iterator[tuple[Source, str]]:
    """Pair sources with records' names that are not `used`. Keys may be costly, so both must be there."""
    holders = defaultdict(list)
    for record in sign.records if sources else ():
        for key in sign.of_record(record) if record.name not in used else ():
            holders[key].append(record.name)
    for source in sources if holders else ():
        if free := [name for key in sign.of_input(source) for name in holders[key] if name not in used]:
            used.add(free[0])
            yield source, free[0]


def named(sources: list[Source], known: dict[Source, Known], held: list[str], out: Path) -> dict[Source, str]:
    """Each source's `known` name; for a new or renamed one, a name that is not `held`."""
    in_use = [*held, *(each.name for each in known.values())]
    taken = {name.casefold() for name in in_use}  # as some file systems do
    asked = {source.name.casefold() for source in sources}

    def name_for(source: Source) -> str:
        name, old = source.name, known.get(source)
        if old and (not old.is_renamed or name.casefold() in taken or users_files(out, name)):
            name = old.name
        elif name.casefold() in taken:
            spares = (f"{source.name}-{number}" for number in count(2))
            name = next(each for each in spares if each.casefold() not in taken | asked)
        taken.add(name.casefold())
        if name != source.name and not source.fault:
            why = "knows it by that name" if old else f"holds another input as {source.name}"
            logger.warning("%s is called %s, as %s %s", origin_of(source), name, out, why)
        return name

    return {source: name_for(source) for source in sources}


def users_files(out: Path, name: str) -> list[Path]:
    """The sequence's corrections and drawing, where it has them."""
    rows = Outputs(out, name).corrections
    return [file for file in (rows, rows.with_suffix(".json")) if file.exists()]


def note_retirement(job: Job) -> None:
    """Before its tables leave: record what the input held, so that it is known if it returns."""
    if not (path := retirement_path(job.out, job.source.name)).exists():
        write_text(json.dumps({"part": job.source.part, "digests": _digests(job.out, job.source.name)}), path)


def retirement_path(out: Path, name: str) -> Path:
    """Where `note_retirement` writes."""
    return out / STATE / "retired" / f"{name}.json"


def read_retired(out: Path) -> Retired:
    """What `note_retirement` has recorded."""
    folder = out / STATE / "retired"
    notes = {path.stem: json.loads(path.read_bytes()) for path in files_in(folder) if folder.exists()}
    return {Source(name, part=note["part"]): note["digests"] for name, note in notes.items()}


def _digests(out: Path, name: str) -> list[str]:
    """Of the files that the sequence's tables were made from."""
    with suppress(InputError):  # a stranger's table fails its own sequence, and no other
        lineage = stored_lineage(Outputs(out, name).path("frames"))
        return [lineage[field] for field in ("detections", "pixels") if field in lineage]
    return []


def _files(source: Source) -> list[Path]:
    return [file for file in (source.detections, source.pixels) if file] or [origin_of(source)]


def _file_and_name(source: Source) -> Iterable[Hashable]:
    return product(_files(source), [source.name])


def _folder_and_name(source: Source) -> Iterable[Hashable]:
    return [(origin_of(source).parent, source.name)]


def _name(source: Source) -> Iterable[Hashable]:
    return [source.name.casefold()]


def _is_gone(record: Source) -> bool:
    return not origin_of(record).exists()
