"""JSON that lists one object for each box, as supervision and Ultralytics write it; and JSON Lines."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from tracklace.formats.columns import has_frame
from tracklace.formats.dialects import predictions_of
from tracklace.formats.extras import from_json
from tracklace.formats.files import HEAD_BYTES, broken_json, read_text, unrecognised

_LIST = re.compile(r"\s*\[[\s\[\],]*\{")
_LINES = re.compile(r"\s*[\[{].*[\]}]\s*\n\s*[\[{]")  # two values with no comma between
_NOT_SHARED = ("predictions", "image", "visualization", "time")  # Roboflow's `time` is how long it took


def recognises(path: Path) -> bool:
    """Whether the file is a list of objects, and not COCO's list of results."""
    head = read_text(path, HEAD_BYTES)
    return _is_lines(path, head) or (
        bool(_LIST.match(head)) and not ('"bbox"' in head and '"image_id"' in head)
    )


def read_rows(path: Path) -> pd.DataFrame:
    """The objects as a table. Where the items are lists, or hold `predictions`, each is a frame, from 0."""
    text = read_text(path)
    lines = text.split("\n") if _is_lines(path, text[:HEAD_BYTES]) else []
    try:
        rows = [json.loads(line) for line in lines if line.strip()] if lines else json.loads(text)
    except json.JSONDecodeError as error:
        raise broken_json(path, lines.index(error.doc) + 1 if lines else error.lineno, error.msg) from None
    except RecursionError:
        raise unrecognised(path) from None
    try:
        if rows and (isinstance(rows[0], list) or isinstance(rows[0].get("predictions"), list)):
            rows = [row for frame, item in enumerate(rows) for row in _rows_of_frame(frame, item)]
        names = dict.fromkeys(name for row in rows for name in row)
        return pd.DataFrame({name: from_json([row.get(name) for row in rows]) for name in names})
    except (AttributeError, KeyError, TypeError):
        raise unrecognised(path) from None


def _rows_of_frame(place: int, item: Any) -> list[dict[str, Any]]:
    if isinstance(item, list):
        return [{"frame": place} | row for row in item]
    shared = {key: value for key, value in item.items() if value is not None and key not in _NOT_SHARED}
    numbered = shared if has_frame(tuple(shared)) else {"frame": place} | shared
    return [numbered | row for row in predictions_of(item)]


def _is_lines(path: Path, head: str) -> bool:
    return path.suffix.lower() == ".jsonl" or bool(_LINES.match(head))
