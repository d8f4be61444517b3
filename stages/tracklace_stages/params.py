"""Settings as users give them: in `params.yaml`, and as `--set SECTION.KEY=VALUE`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tracklace.errors import InputError
from tracklace.models.shipped import weights_path
from tracklace.settings import Settings
from tracklace.settings.classify import MATCHERS
from tracklace.settings.detect import BACKGROUND
from tracklace.settings.embed import HISTOGRAMS, NO_BACKBONE
from tracklace.storage.locations import is_local, locate
from tracklace.vision.detector_names import detector_files, located

Assignment = tuple[str, Any]  # "section.key" and its value

CORRECTIONS = "solve.corrections"
DETECTOR = "detect", "detector"
MATCHER = "classify", "matcher"

# The settings that may name a file or folder, each with the words that it reads as something else.
FILE_SETTINGS = {
    DETECTOR: (BACKGROUND,),
    ("embed", "backbone"): (HISTOGRAMS, NO_BACKBONE),
    MATCHER: MATCHERS,
    ("classify", "model"): ("default", "simulated"),
    ("solve", "corrections"): (),
}


@dataclass(frozen=True)
class Changes:
    """The settings that one command names, with absolute paths."""

    in_file: tuple[Assignment, ...] = ()
    on_command_line: tuple[Assignment, ...] = ()
    is_afresh: bool = False  # whether the other settings are the defaults, and not the remembered ones

    @classmethod
    def read(cls, params: Path | None, overrides: Iterable[Assignment], is_afresh: bool) -> Self:
        """Raises `InputError` for a bad value or a missing file now, rather than after hours of detection."""
        in_file = _read_params(params) if params else []
        changes = cls(tuple(map(_located, in_file)), tuple(map(_located, overrides)), is_afresh)
        settings = changes.applied()
        if settings.classify.model != "default":
            weights_path(settings.classify.matcher, settings.classify.model)
        if (corrections := settings.solve.corrections) and not Path(corrections).is_file():
            raise InputError(f"{corrections}: no such file on this machine; check {CORRECTIONS}")
        return changes

    def applied(self, start: Mapping[str, Any] | None = None) -> Settings:
        """The settings `start`, given as a nested dict, after these changes."""
        values = dict(start or {})
        for name, value in (*self.in_file, *self.on_command_line):
            *sections, key = name.split(".")
            inner = values
            for section in sections:
                inner[section] = dict(inner[section]) if isinstance(inner.get(section), dict) else {}
                inner = inner[section]
            inner[key] = value
        return Settings.parse(values)


def load_settings(params: Path | None, overrides: Iterable[Assignment]) -> Settings:
    """The file's settings, changed by the overrides. Raises as `Changes.read` does."""
    return Changes.read(params, overrides, is_afresh=True).applied()


def parse_assignment(text: str) -> Assignment:
    """`SECTION.KEY=VALUE`, where the value is written as in `params.yaml`."""
    name, equals, value = text.partition("=")
    if not equals or "." not in name:
        sections = ", ".join(Settings.model_fields)
        raise InputError(f"--set {text}: write SECTION.KEY=VALUE; the sections are {sections}")
    is_file = tuple(name.strip().split(".")) in FILE_SETTINGS.keys() - {MATCHER} and value not in ("", "null")
    return name.strip(), value if is_file else _parse_yaml(value.encode(), f"--set {name}")


def named_files(section: str, key: str, value: str | None) -> list[Path]:
    """The files and folders that one of the `FILE_SETTINGS` points to, once it has been read."""
    if (section, key) in (DETECTOR, MATCHER):
        return detector_files(value or "")
    return [Path(value)] if value and Path(value).is_absolute() else []


def _read_params(path: Path) -> list[Assignment]:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check --params")
    values = _parse_yaml(path.read_bytes(), str(path))
    try:
        stated = Settings.parse(values).model_dump(exclude_unset=True)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [(f"{section}.{key}", value) for section, keys in stated.items() for key, value in keys.items()]


def _parse_yaml(text: bytes, origin: str) -> Any:
    from tracklace_stages.yaml_text import parse_yaml  # workers, and most runs, read no YAML

    return parse_yaml(text, origin)


def _located(assignment: Assignment) -> Assignment:
    """The assignment, with an absolute path if it names a file, a folder or a module that is there."""
    name, value = assignment
    section, _, key = name.partition(".")
    words = FILE_SETTINGS.get((section, key))
    if words is None or not value or value in words:
        return assignment
    if is_local(path := locate(value)) and path.exists():
        value = str(path)
    return name, located(value) if (section, key) in (DETECTOR, MATCHER) else value
