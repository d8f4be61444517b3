"""One sequence in one run: all that a worker needs in order to do a stage's work on it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from tracklace.errors import InputError
from tracklace.formats.drawing import Drawing
from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace.settings import Settings
from tracklace.settings.report import ReportSettings
from tracklace.sources import Source
from tracklace.storage.cache import Cache, digest
from tracklace.storage.locations import forget_listings, local_copy
from tracklace.storage.user_code import FunctionName
from tracklace_stages.params import FILE_SETTINGS, named_files

STAGES = (*dict.fromkeys(WRITTEN_BY.values()), "report")
STATE = ".tracklace"  # inside the output folder: all that is not a result
LOCK = f"{STATE}/lock"  # held by whatever writes in the folder
METRICS, PLOT, PAGE = "metrics.json", "plots/scores.json", "report/index.html"  # of the whole folder
WORKBOOK = "report/answers.xlsx"
SUMMARIES = (METRICS, PLOT, PAGE, WORKBOOK)
GONE = "file:gone"
UNTRACKED = "untracked_sure"  # in the metadata of tracks: how many sure detections they leave out
COUNTING = "counting"  # in the metadata of answers, and the record of a video: `Job.counting`

_CLASS_NAME_FILES = ("labels.txt", "classes.txt", "obj.names")

Lineage = dict[str, str]  # the key of each stage, and the digest of each input, that led to a table


@dataclass(frozen=True)
class Job:
    """Paths are absolute, since a worker has a working directory of its own."""

    source: Source
    out: Path
    settings: Settings
    device: str = "auto"

    @property
    def outputs(self) -> Outputs:
        """The sequence's tables."""
        return Outputs(self.out, self.source.name)

    @property
    def cache(self) -> Cache:
        """The output folder's cache."""
        return cache_of(self.out)

    @property
    def corrections(self) -> Path:
        """Where the folder keeps the sequence's corrections."""
        return self.outputs.corrections

    @property
    def counting(self) -> str:
        """A digest of the settings that decide the counts and the clock which a video shows."""
        report, name = self.report_settings(), self.source.name
        shapes = report.shapes_for(name).model_dump(include={"lines", "zones", "anchor", "frame_range"})
        stated = [shapes, report.start_times.get(name), report.time_zone]
        return sha256(json.dumps(stated, default=str, sort_keys=True).encode()).hexdigest()

    def corrections_digest(self) -> str | None:
        """The digest of the sequence's corrections and its drawn arena, if it has either."""
        rows = self.cache.content_digest(self.corrections) if self.corrections.exists() else None
        return digest([rows, arena]) if (arena := self.drawing().arena) else rows

    @property
    def drawing_file(self) -> Path:
        """Where the folder keeps what was drawn on the sequence's picture."""
        return self.corrections.with_suffix(".json")

    def drawing(self) -> Drawing:
        """What was drawn in the review app."""
        return Drawing.read(self.drawing_file)

    def report_settings(self) -> ReportSettings:
        """The `report` settings, with the drawn shapes among the sequence's."""
        return self.drawing().merged_into(self.settings.report, self.source.name)

    def portable_settings(self, sections: Iterable[str]) -> dict[str, Any]:
        """These sections as a dict, with each file named by its content and not its place, or as `GONE`."""
        settings = self.settings.model_dump(mode="json", include=set(sections))
        for section, key in (place for place in FILE_SETTINGS if place[0] in settings):
            value = settings[section][key]
            try:
                contents = list(map(self.cache.content_digest, named_files(section, key, value)))
            except InputError:
                settings[section][key] = GONE
                continue
            if contents:
                function = FunctionName.parse(value)
                settings[section][key] = ":".join(
                    ["file", *contents, *([function.function] if function else [])]
                )
        return settings

    def lineage(self, tables: Iterable[str], files: Iterable[str] = ()) -> Lineage:
        """Where these tables and fields of the source come from. Raises `InputError` if they disagree."""
        return dict(self.origins(tables, files)["lineage"])

    def origins(self, tables: Iterable[str], files: Iterable[str] = ()) -> dict[str, Any]:
        """That `lineage`, and the `settings` that the tables record."""
        paths = {field: path for field in files if (path := getattr(self.source, field))}
        forget_listings(self.out, *paths.values())
        paths |= {
            f"{field}/{file.name}": file for field in paths for file in _name_files(field, paths[field])
        }
        digests = {origin: (path, self.cache.content_digest(path)) for origin, path in paths.items()}
        return self.outputs.origins(tables, digests)

    @contextmanager
    def local_source(self, files: Iterable[str]) -> Iterator[Source]:
        """The source, with these fields copied to this machine if they are URLs."""
        with ExitStack() as copies:
            paths = {field: path for field in files if (path := getattr(self.source, field))}
            local: dict[str, Any] = {
                field: copies.enter_context(local_copy(path, *_name_files(field, path)))
                for field, path in paths.items()
            }
            yield replace(self.source, **local)


def cache_of(out: Path) -> Cache:
    """An output folder's cache."""
    return Cache(out / STATE / "cache")


def _name_files(field: str, path: Path) -> list[Path]:
    """The files next to a file or folder of boxes that its reader may take the classes' names from."""
    names = _CLASS_NAME_FILES if field in ("detections", "labels") else ()
    return [file for name in names if (file := path.with_name(name)).is_file()]
