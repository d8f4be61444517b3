"""JSON that lists one object for each box, as supervision and Ultralytics write it."""

import json
import re
from pathlib import Path

import pandas as pd

from tracklace.formats.extras import from_json
from tracklace.formats.files import HEAD_BYTES, broken_json, read_text, unrecognised

_LIST = re.compile(r"\s*\[[\s\[\],]*\{")
_COCO_RESULT = re.compile(r'"bbox"\s*:')


def recognises(path: Path) -> bool:
    """Whether the file is a list of objects, and not COCO's list of results."""
    head = read_text(path, HEAD_BYTES)
    return bool(_LIST.match(head) and not _COCO_RESULT.search(head))


def read_rows(path: Path) -> pd.DataFrame:
    """The objects as a table. In a list of lists, each inner list is a frame, from 0."""
    try:
        rows = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise broken_json(path, error.lineno, error.msg) from None
    except RecursionError:
        raise unrecognised(path) from None
    try:
        if isinstance(rows[0], list):
            rows = [{"frame": frame} | row for frame, listed in enumerate(rows) for row in listed]
        names = dict.fromkeys(name for row in rows for name in row)
        return pd.DataFrame({name: from_json([row.get(name) for row in rows]) for name in names})
    except (AttributeError, TypeError):
        raise unrecognised(path) from None
