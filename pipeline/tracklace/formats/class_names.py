"""Normalising class names, so that synonyms and different spellings compare equal."""

import re
import unicodedata

_SYNONYMS = {"pedestrian": "person", "people": "person", "motorbike": "motorcycle", "bike": "bicycle"}


def folded(name: str) -> str:
    """The name without differences of case or Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


def canonical(name: str) -> str:
    """The folded name, with a synonym such as `pedestrian` replaced by the usual one, `person`."""
    plain = re.sub(r"[\s_]+", " ", folded(name)).strip()
    return _SYNONYMS.get(plain, plain)
