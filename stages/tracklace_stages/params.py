"""Settings as users give them: in `params.yaml`, and as `--set SECTION.KEY=VALUE`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tracklace.errors import InputError
from tracklace.models.shipped import weights_path
from tracklace.settings import Settings
from tracklace.settings.detect import BACKGROUND
from tracklace.settings.embed import HISTOGRAMS, NO_BACKBONE
from tracklace.storage.locations import is_local, locate
from tracklace.vision.detector_names import detector_files, located

# The settings that may name a file or folder, each with the words that it reads as something else.
_FILE_SETTINGS = {
    ("detect", "detector"): (BACKGROUND,),
    ("embed", "backbone"): (HISTOGRAMS, NO_BACKBONE),
    ("classify", "model"): ("default", "simulated"),
    ("solve", "corrections"): (),
}


def load_settings(params: Path | None, overrides: Iterable[tuple[str, Any]]) -> Settings:
    """The file's settings, changed by each ("section.key", value). Raises `InputError` for a bad one."""
    values = _read_params(params) if params else {}
    for name, value in overrides:
        *sections, key = name.split(".")
        inner = values
        for section in sections:
            inner[section] = dict(inner[section]) if isinstance(inner.get(section), dict) else {}
            inner = inner[section]
        inner[key] = value
    return _with_absolute_paths(Settings.parse(values))


def parse_assignment(text: str) -> tuple[str, Any]:
    """`SECTION.KEY=VALUE`, where the value is written as in `params.yaml`."""
    name, equals, value = text.partition("=")
    if not equals or "." not in name:
        sections = ", ".join(Settings.model_fields)
        raise InputError(f"--set {text}: write SECTION.KEY=VALUE; the sections are {sections}")
    is_file = tuple(name.strip().split(".")) in _FILE_SETTINGS and value not in ("", "null")
    return name.strip(), value if is_file else _parse_yaml(value.encode(), f"--set {name}")


def named_files(values: Mapping[str, Any]) -> dict[tuple[str, str], list[Path]]:
    """The files and folders that loaded settings, dumped as a dict, point to."""
    named = {(section, key): values.get(section, {}).get(key) or "" for section, key in _FILE_SETTINGS}
    paths = {place: [Path(value)] * Path(value).is_absolute() for place, value in named.items()}
    paths["detect", "detector"] = detector_files(named["detect", "detector"])
    return {place: files for place, files in paths.items() if files}


def _read_params(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file; check --params")
    values = _parse_yaml(path.read_bytes(), str(path))
    try:
        Settings.parse(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return dict(values or {})


def _parse_yaml(text: bytes, origin: str) -> Any:
    from tracklace_stages.yaml_text import parse_yaml  # workers, and most runs, read no YAML

    return parse_yaml(text, origin)


def _with_absolute_paths(settings: Settings) -> Settings:
    """Also refuses a missing model or corrections file now, rather than after hours of detection."""
    values = settings.model_dump(exclude_unset=True)
    for (section, key), words in _FILE_SETTINGS.items():
        value = values.get(section, {}).get(key)
        if value and value not in words and is_local(path := locate(value)) and path.exists():
            values[section][key] = str(path)
    if settings.detect.detector:
        values["detect"]["detector"] = located(values["detect"]["detector"])
    settings = Settings.parse(values)
    if settings.classify.model != "default":
        weights_path(settings.classify.matcher, settings.classify.model)
    if (corrections := settings.solve.corrections) and not Path(corrections).is_file():
        raise InputError(f"{corrections}: no such file on this machine; check solve.corrections")
    return settings
