"""Refusing the settings that a call would ignore."""

from collections.abc import Container, Iterator

from tracklace.errors import InputError
from tracklace.settings.params import Settings


def refuse(settings: Settings, names: Container[str], reason: str) -> None:
    """Raise `InputError` if one of these settings, such as `detect.zoom` or all of `embed`, was changed."""
    for section, name in _changed(settings):
        if section in names or name in names:
            raise InputError(f"{name}: cannot apply, as {reason}; leave it out")


def refuse_unused(settings: Settings, call: str, used: Container[str]) -> None:
    """Refuse every change but to the `used` settings. A whole params.yaml passes, as it serves every call."""
    if len(settings.model_fields_set) < len(Settings.model_fields):
        unused = [name for section, name in _changed(settings) if section not in used and name not in used]
        refuse(settings, unused, f"{call} does not use it")


def _changed(settings: Settings) -> Iterator[tuple[str, str]]:
    """The section and the full name of each setting that is not at its default."""
    for section in sorted(settings.model_fields_set):
        given, default = getattr(settings, section), Settings.model_fields[section].default
        for key in sorted(given.model_fields_set):
            if getattr(given, key) != getattr(default, key):
                yield section, f"{section}.{key}"
