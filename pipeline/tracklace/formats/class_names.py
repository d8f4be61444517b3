"""Normalising class names, so that synonyms and different spellings compare equal."""

import re
import unicodedata

_SYNONYMS = {"pedestrian": "person", "people": "person", "motorbike": "motorcycle", "bike": "bicycle"}


def tidied(name: str) -> str:
    """The name as it is stored: in one Unicode form, with single spaces and no control characters."""
    return unicodedata.normalize("NFC", re.sub(r"[\s\x00-\x1f]+", " ", name).strip())


def folded(name: str) -> str:
    """The name without differences of case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def canonical(name: str) -> str:
    """The folded name, with a synonym such as `pedestrian` replaced by the usual one, `person`."""
    plain = re.sub(r"[\s_]+", " ", folded(name)).strip()
    return _SYNONYMS.get(plain, plain)
