"""YAML as settings are written in it."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from tracklace.errors import InputError


class _KeysAsText(SafeConstructor):
    """Keys are names, and a sequence called 0001 or 2024-01-05 is no number or date."""

    def flatten_mapping(self, node: Any) -> None:
        super().flatten_mapping(node)
        for key, _ in node.value:
            key.tag = "tag:yaml.org,2002:str"


# Dates stay text too: some versions of the parser turn one into UTC and drop its offset.
_KeysAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def parse_yaml(text: bytes, origin: str) -> Any:
    """The value that the text spells. Raises `InputError`, naming `origin` and the line."""
    yaml = YAML(typ="safe", pure=True)  # the parser that DVC uses, so that both read the same values
    yaml.Constructor = _KeysAsText
    try:
        return yaml.load(io.BytesIO(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{place}: not valid YAML ({getattr(error, 'problem', error)}); mend it") from error
