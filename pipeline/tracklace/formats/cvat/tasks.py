"""The videos that a CVAT file describes: one task or job, or each task of a project."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from tracklace.formats.file_names import free_name
from tracklace.formats.scope import Run


@dataclass(frozen=True)
class Task:
    """What the file's `meta` says of one video."""

    id: int
    labelled: Run | None  # its frames that were shown for labelling
    size: tuple[int, int] | None
    offset: int = 0  # a project numbers its tasks' frames on from one to the next


def read_tasks(meta: Element) -> dict[str, Task]:
    """Each task, under a name that is unique and safe for a file."""
    tasks: dict[str, Task] = {}
    offset, subset = 0, None
    for element in meta.findall("project/tasks/task") or [meta]:
        if subset != (subset := element.findtext("subset")):
            offset = 0
        start, stop, width, height = (
            _number(element, key)
            for key in ("start_frame", "stop_frame", "original_size/width", "original_size/height")
        )
        filtered = re.search(r"step\s*=\s*([1-9]\d*)", element.findtext(".//frame_filter", ""))
        step = int(filtered[1]) if filtered else 1
        labelled = (start, stop, step) if stop else None
        name = free_name(element.findtext("name") or f"task-{_number(element, 'id')}", tasks)
        size = (width, height) if width and height else None
        tasks[name] = Task(_number(element, "id"), labelled, size, offset)
        offset += start + step * len(range(start, stop + 1, step))
    return tasks


def _number(element: Element, key: str) -> int:
    text = element.findtext(f".//{key}", "").strip()
    return int(text) if text.isdecimal() else 0
