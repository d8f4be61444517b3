"""`params.yaml` and the settings' page of the docs, written from the fields and their docstrings.

`python -m tracklace_stages.reference`, in the checkout, refreshes both.
"""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from tracklace.settings import Settings
from tracklace.storage.tables import write_text

# The demo needs no download.
DEMO_SETTINGS = Settings.parse({"detect": {"detector": "background"}})

_LINE_WIDTH = 100
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}

_PAGE_INTRODUCTION = """\
# Settings

The defaults are meant for any footage. Each stage has one section, and a setting can be given in three ways:

| Interface | Example |
|---|---|
| `params.yaml`, for `dvc repro`, the stage commands, and `track --params FILE` | `solve: {smooth: false}` |
| The command line, which overrides the file; values are YAML | `--set solve.smooth=false` |
| Python | `tracklace.track(detections, fps=30, settings={"solve": {"smooth": False}})` |

An output folder [remembers its settings](pipeline.md#where-settings-come-from).
`--fps`, `--first-frame`, `--classes` and `--detector` are short for the keys of `detect` with those names,
and `--matcher` and `--model` for those of `classify`. Workers and the device are [not settings](cluster.md).

`python -m tracklace_stages.reference` writes this page from the code.
"""


def params_text(settings: Settings) -> str:
    """A `params.yaml` with every key, each under a comment on what it does."""
    lines = ["# After a change here, `dvc repro` reruns the stages that it affects."]
    for section, entries in _sections(settings):
        lines += ["", f"{section}:" if entries else f"{section}: {{}}"]
        for key, field, value in entries:
            lines += textwrap.wrap(
                _meaning(field), _LINE_WIDTH, initial_indent="  # ", subsequent_indent="  # "
            )
            lines.append(f"  {key}: {_as_yaml(value)}")
    return "\n".join(lines) + "\n"


def page_text() -> str:
    """`docs/settings.md`."""
    lines = [_PAGE_INTRODUCTION]
    for section, entries in _sections(Settings()):
        if entries:
            lines += [f"## {section}", "", "| Key | Default | Effect |", "|---|---|---|"]
            lines += [
                f"| `{key}` | `{_as_yaml(value)}` | {_meaning(field)} |" for key, field, value in entries
            ]
            lines.append("")
    return "\n".join(lines)


def _sections(settings: Settings) -> Iterator[tuple[str, list[tuple[str, FieldInfo, Any]]]]:
    for name, section in settings:
        values = section.model_dump(mode="json")
        yield name, [(key, field, values[key]) for key, field in type(section).model_fields.items()]


def _meaning(field: FieldInfo) -> str:
    """The docstring, and the values allowed."""
    bounds = [(words, getattr(rule, key, None)) for rule in field.metadata for key, words in _BOUNDS.items()]
    allowed = [f"{words} {bound:,}" for words, bound in bounds if bound is not None]
    if get_origin(field.annotation) is Literal:
        allowed = [f"`{choice}`" for choice in get_args(field.annotation)]
    return " ".join(str(field.description).split()) + (f" ({', '.join(allowed)})" if allowed else "")


def _as_yaml(value: Any) -> str:
    return value if isinstance(value, str) and value[:1].isalpha() else json.dumps(value)


if __name__ == "__main__":
    write_text(params_text(DEMO_SETTINGS), Path("params.yaml"))
    write_text(page_text(), Path("docs/settings.md"))
