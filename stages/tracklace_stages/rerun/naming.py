"""Which earlier sequence an input is. Corrections, drawings and settings go by name, so it keeps its name."""

import json
import logging
import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from tracklace.errors import InputError
from tracklace.outputs import Outputs
from tracklace.sources import Source
from tracklace.storage.cache import files_in
from tracklace.storage.tables import stored_lineage, write_text
from tracklace_stages.rerun.job import STATE, Job, cache_of
from tracklace_stages.rerun.records import origin_of

logger = logging.getLogger(__name__)

Keys = Callable[[Source], Iterable[Hashable]]


def recognised(sources: list[Source], earlier: dict[str, Source], out: Path) -> dict[Source, str]:
    """The name of each source that the folder holds or once held. Surer signs of that come first."""
    names: dict[Source, str] = {}
    sound = [source for source in sources if not source.fault]

    def match(candidates: list[Source], new: Keys, old: Keys, records: Iterable[Source]) -> None:
        waiting, used = [source for source in candidates if source not in names], set(names.values())
        holders: dict[Hashable, list[str]] = {}
        for record in (record for record in records if waiting and record.name not in used):
            for key in old(record):
                holders.setdefault(key, []).append(record.name)
        for source in waiting if holders else []:
            found = (name for key in new(source) for name in holders.get(key, []))
            if name := next((name for name in found if name not in used), None):
                names[source] = name
                used.add(name)

    def by_file_and_name(source: Source) -> list[Hashable]:
        return [(file, source.name) for file in _files(source)]

    def by_content(source: Source) -> list[Hashable]:
        content = cache_of(out).content_digest(origin_of(source)), source.part
        return [(content, source.name.casefold()), (content, None)]

    def by_old_content(record: Source) -> list[Hashable]:
        """Another copy of a file that is still there is that sequence only under its name."""
        name = record.name.casefold()
        aliases = [
            name,
            re.sub(r"-\d+$", "", name),
            *([None] if record in retired or _is_gone(record) else []),
        ]
        digests = retired.get(record) or _digests(out, record.name)
        return [((digest, record.part), alias) for digest in digests for alias in aliases]

    def by_folder_and_name(source: Source) -> list[Hashable]:
        return [(origin_of(source).parent, source.name)]

    records, retired = list(earlier.values()), _retired(out)
    match(sound, by_file_and_name, by_file_and_name, records)
    match(sound, lambda s: [(f, s.part) for f in _files(s)], lambda r: [(origin_of(r), r.part)], records)
    match(sound, by_content, by_old_content, [*records, *retired])
    match(sound, by_folder_and_name, by_folder_and_name, filter(_is_gone, records))  # in a new format
    faulty = [source for source in sources if source.fault]  # only their names are known
    match(faulty, lambda s: [s.name.casefold()], lambda r: [r.name.casefold()], records)
    return names


def renamed(sources: list[Source], known: dict[Source, str], held: Iterable[str], out: Path) -> list[Source]:
    """The sources under their `known` names, and the others under names that bring nothing with them."""
    corrected = [record.name for record in _retired(out) if users_files(out, record.name)]
    taken = {name.casefold() for name in chain(held, known.values(), corrected)}  # as some file systems do
    asked = {source.name.casefold() for source in sources}

    def name_for(source: Source) -> str:
        if not (name := known.get(source)):
            name, spares = source.name, (f"{source.name}-{number}" for number in count(2))
            if name.casefold() in taken:
                name = next(each for each in spares if each.casefold() not in taken | asked)
            taken.add(name.casefold())
        if name != source.name and not source.fault:
            why = "knows it by that name" if source in known else f"holds another input as {source.name}"
            logger.warning("%s is called %s, as %s %s", origin_of(source), name, out, why)
        return name

    return [replace(source, name=name_for(source)) for source in sources]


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


def _retired(out: Path) -> dict[Source, list[str]]:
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


def _is_gone(record: Source) -> bool:
    return not origin_of(record).exists()
