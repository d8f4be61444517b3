"""When two names mean one class."""

import re
import unicodedata

_SYNONYMS = {"pedestrian": "person", "people": "person", "motorbike": "motorcycle", "bike": "bicycle"}


def folded(name: str) -> str:
    """The same for spellings that differ only in case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def canonical(name: str) -> str:
    """The same for the names that different datasets and detectors give to a class."""
    plain = re.sub(r"[\s_]+", " ", folded(name)).strip()
    return _SYNONYMS.get(plain, plain)
