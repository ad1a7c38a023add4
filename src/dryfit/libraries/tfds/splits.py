"""The number of examples that a split such as "train[:80%]+test" names."""

from __future__ import annotations

import re

from dryfit.libraries.registry import constant, function
from dryfit.values import DictValue

_PART = re.compile(r"(\w+)(?:\[(-?\d+%?)?:(-?\d+%?)?\])?")

constant("tfds.Split.TRAIN", "train")
constant("tfds.Split.TEST", "test")
constant("tfds.Split.VALIDATION", "validation")


def _bound(text: str | None, total: int) -> int | None:
    if text is None:
        return None
    return round(int(text[:-1]) * total / 100) if text.endswith("%") else int(text)


@function("tfds.internal.split_size")
def split_size(split: str, sizes: DictValue) -> int | None:
    count = 0
    for part in split.replace(" ", "").split("+"):
        match = _PART.fullmatch(part)
        if match is None or not isinstance(total := sizes.get(match[1]), int):
            return None
        count += len(range(total)[_bound(match[2], total) : _bound(match[3], total)])
    return count
