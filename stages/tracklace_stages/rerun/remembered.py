"""The settings that each sequence of an output folder was made with."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracklace.errors import InputError
from tracklace.outputs import WRITTEN_BY, Outputs
from tracklace.storage.locations import stored_bytes
from tracklace.storage.tables import update_text
from tracklace_stages.params import FILE_SETTINGS, Changes
from tracklace_stages.rerun.job import STATE, Job
from tracklace_stages.rerun.records import located_from, seen_from

Values = dict[str, dict[str, Any]]  # settings by section and key


def remember(job: Job) -> None:
    """Record the settings for later commands to start from."""
    values = job.settings.model_dump(mode="json")
    paths = {(section, key): Path(values[section][key] or "") for section, key in FILE_SETTINGS}
    files = {
        section: {key: seen_from(job.out, path)}
        for (section, key), path in paths.items()
        if path.is_absolute()
    }
    update_text(json.dumps({"values": values, "files": files}, indent=2), _path(job.outputs))


def forget(outputs: Outputs) -> None:
    """Delete what `remember` recorded."""
    _path(outputs).unlink(missing_ok=True)


def remembered(outputs: Outputs) -> Values:
    """What `remember` recorded; without a record, what the tables say."""
    if (text := stored_bytes(_path(outputs))) is None:
        return noted(outputs, list(WRITTEN_BY))
    record = json.loads(text)
    values: Values = record["values"]
    for section, files in record["files"].items():
        values[section] |= {key: str(located_from(outputs.folder, text)) for key, text in files.items()}
    return values


def dropped(jobs: Iterable[Job], changes: Changes) -> list[str]:
    """The remembered settings that these jobs lose unasked: `section.key`, and the value if it is single."""
    named, lost = dict((*changes.in_file, *changes.on_command_line)), set()
    for job in jobs:
        now = job.settings.model_dump(mode="json")
        for section, values in remembered(job.outputs).items():
            for key, value in values.items():
                if (name := f"{section}.{key}") not in named and value != now.get(section, {}).get(
                    key, value
                ):
                    lost.add(name if isinstance(value, dict | list) else f"{name}={value}")
    return sorted(lost)


def noted(outputs: Outputs, tables: list[str]) -> Values:
    """The settings in these tables' metadata, as `Job.portable_settings` gave them. Later tables prevail."""
    values: Values = {}
    for table in tables:
        with suppress(InputError):  # one at a time, since any may be missing, or of another run
            values |= outputs.origins([table])["settings"]
    values.get("solve", {}).pop("corrections", None)  # they are an input, and have a file of their own
    return values


def _path(outputs: Outputs) -> Path:
    return outputs.folder / STATE / "settings" / f"{outputs.name}.json"
