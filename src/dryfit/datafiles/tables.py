"""Delimited text: its lines, its records, and what a column's fields have in common."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from dryfit.datafiles.reading import Malformed, opened

_MOST_BYTES = 4 << 20
# Of a longer file only the start is read, which tells its width.
_START_BYTES = 256 << 10
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_INTEGER = re.compile(r" *[+-]?[0-9]{1,18} *")
_FLOAT = re.compile(r" *[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)? *")
# The fields that pandas reads as missing, and those on which its versions or parsers differ.
_MISSING = frozenset({
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null",
})  # fmt: skip
_DOUBTFUL = frozenset({"none", "<na>", "inf", "-inf", "+inf", "infinity", "-infinity", "+infinity"})


class Lines(NamedTuple):
    """Lines with their endings. Unless it is `whole`, the file has more."""

    lines: list[str]
    whole: bool


class Contents(NamedTuple):
    """What is known of a column's values. `categories` counts the distinct ones that are present."""

    dtype: str | None = None
    categories: int | None = None
    top: int | None = None
    complete: bool = False
    counts_from_zero: bool = False


def read_lines(path: str, encoding: str = "utf-8") -> Lines:
    with opened(path) as file:
        data = file.read(_MOST_BYTES + 1)
        whole = len(data) <= _MOST_BYTES
        if not whole:
            data = data[: data.rfind(b"\n", 0, _START_BYTES) + 1]
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            raise Malformed(f"it is not text in {encoding}") from None
        if "\0" in text:
            raise Malformed("it is not text")
    return Lines(_LINE.findall(text), whole)


def records(lines: Iterable[str], **dialect: Any) -> list[list[str]]:
    try:
        return list(csv.reader(lines, **dialect))
    except (csv.Error, TypeError, ValueError) as error:
        raise Malformed(f"it is not well-formed CSV ({error})") from None


def contents_of(fields: Iterable[str]) -> Contents:
    """A column as pandas would type it."""
    distinct = set(fields)
    present = distinct - _MISSING
    complete = present == distinct
    lowered = {field.strip().lower() for field in present}
    if not present or lowered & _DOUBTFUL or lowered <= {"true", "false"}:
        return Contents()
    if complete and all(map(_INTEGER.fullmatch, present)):
        return contents_of_integers(map(int, present))
    if all(map(_FLOAT.fullmatch, present)):
        return Contents("float64", len(set(map(float, present))), None, complete)
    if all(_FLOAT.fullmatch(field) or field in ("", "nan") for field in lowered):
        return Contents()
    return Contents("object", len(present), None, complete)


def contents_of_integers(numbers: Iterable[int]) -> Contents:
    distinct = set(numbers)
    top = max(distinct)
    return Contents(
        "int64", len(distinct), top, True, min(distinct) == 0 == top + 1 - len(distinct)
    )
