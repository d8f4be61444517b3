"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Floats
from tracklace.formats.records import Place

NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)

# A comma that cannot be a thousands separator: 0,123 or 1234,567 or 1,5, but not 1,234.
_DECIMAL_COMMA = rb"(?:(?<!\d)0|\d{4}),\d|\d,(?:\d\d?(?!\d)|\d{4})|\.\d{3},\d"


def has_decimal_commas(body: bytes, delimiter: str) -> bool:
    """Whether the numbers in delimited text have decimal commas."""
    if (b'"' if delimiter == "," else b",") not in body:
        return False
    edge = b'"' if delimiter == "," else rb'["\s;|]'
    numbers = re.finditer(rb"(?:^|%s)([-+]?[\d.\xc2\xa0]+,[\deE+-]+)(?=%s|$)" % (edge, edge), body)
    return any(re.search(_DECIMAL_COMMA, number[1]) for number in numbers)


def parse_numbers(texts: "pd.Series[Any]", name: str, place: Place, decimal_comma: bool = False) -> Floats:
    """The texts as numbers, with NaN for an empty one. Raises `InputError` for any other that is no number.

    Thousands separators are understood only where the column also shows its decimal mark.
    """
    mark, group = (",", ".") if decimal_comma else (".", ",")
    plain = texts.str.strip().reset_index(drop=True).replace("", None)
    if (odd := _is_odd(plain, group)).any():
        separator = f"[ {group}]" if plain.str.contains(mark, regex=False).any() else " "
        grouped = re.compile(rf"-?[1-9]\d{{0,2}}({separator}\d{{3}})+([{mark}]\d+)?")
        tidied = []
        for row, text in zip(np.flatnonzero(odd), plain[odd], strict=True):
            number = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
            tidied.append(re.sub(separator, "", number) if grouped.fullmatch(number) else number)
            if group in tidied[-1] or not (tidied[-1].isascii() and NUMBER.fullmatch(tidied[-1])):
                raise place.error(int(row), f"{name} is {text!r}; write a plain number, such as 1234{mark}5")
        plain[odd] = np.array(tidied, object)
    numbers: Floats = plain.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return numbers


def _is_odd(texts: "pd.Series[Any]", group: str) -> "pd.Series[bool]":
    number = texts.str.fullmatch(NUMBER.pattern, case=False)
    return texts.notna() & (~number | ~texts.str.isascii() | texts.str.contains(group, regex=False))
