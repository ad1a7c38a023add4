"""Patterns that name axes, such as "b (h d) -> b h d", as einops writes them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TypeAlias

from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, require_equal, show
from dryfit.shapes.reshaping import inserted_axis
from dryfit.sizes import Size, origin_of, product, same, traced

# The names that make up one axis. `REST` alone stands for any number of axes.
Group: TypeAlias = tuple[str, ...]
REST: Group = ("…",)

_TOKEN = re.compile(r"\(([\w\s.]*)\)|(\w+|\.\.\.)|(\S)")


@cache
def parse_side(text: str) -> tuple[Group, ...]:
    groups = []
    for inner, word, stray in _TOKEN.findall(text):
        if stray:
            raise Undecided
        names = tuple([name for name in (inner or word).split() if name != "1"])
        groups.append(REST if word == "..." else names)
    return tuple(groups)


def parse(pattern: str) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    left, arrow, right = pattern.partition("->")
    if not arrow:
        raise Undecided
    return parse_side(left), parse_side(right)


def _names(side: Sequence[Group]) -> list[str]:
    return ["..." if group == REST else name for group in side for name in group]


def bind(
    pattern: str, side: Sequence[Group], shape: Shape, lengths: Mapping[str, Size]
) -> tuple[dict[str, Size], Shape]:
    """The length of each name on the input's side, and the axes under its ellipsis."""
    named = [group for group in side if group != REST]
    if len(shape) < len(named) or (len(shape) > len(named) and REST not in side):
        count = counted(len(named), "axis", "axes")
        message = f"'{pattern}' names {count}, but {show(shape)} has {len(shape)}"
        raise Mismatch("rank", message, pattern)
    start = side.index(REST) if REST in side else len(side)
    end = start + len(shape) - len(named)

    def fault(group: Group, size: Size, known: Size, need: str, *_: Size) -> Mismatch:
        word = group[0] if len(group) == 1 else f"({' '.join(group)})"
        message = f"in '{pattern}' of {show(shape)}, {word} is {size}, which is not {need}{known}"
        return Mismatch("reshape-size", message, known, size)

    found = dict(lengths)
    for group, size in zip(named, shape[:start] + shape[end:], strict=True):
        free = [name for name in group if name not in lengths and not name.isdigit()]
        known = product([_length(pattern, name, lengths) for name in group if name not in free])
        if len(free) > 1:
            message = f"'{pattern}' cannot split an axis into {' and '.join(free)} without a length"
            raise Mismatch("reshape-size", message, pattern)
        if same(known, 0):
            raise Undecided
        if free:
            require_equal(size % known, 0, partial(fault, group, size, known, "a multiple of "))
            found[free[0]] = size if known == 1 else size // known
        else:
            require_equal(size, known, partial(fault, group, size, known, ""))
    return found, shape[start:end]


def _length(pattern: str, name: str, lengths: Mapping[str, Size]) -> Size:
    return traced(int(name), origin_of(pattern)) if name.isdigit() else lengths[name]


def _require_names(pattern: str, lengths: Mapping[str, Size], drops: bool, adds: bool) -> None:
    left, right = map(_names, parse(pattern))
    for side in (left, right):
        for name in side:
            if side.count(name) > 1 and not name.isdigit():
                raise Mismatch("axis", f"'{pattern}' names {name} twice on one side", pattern)
    dropped = [name for name in left if name.isdigit() or name not in right]
    added = [name for name in right if name.isdigit() or name not in left]
    if lone := dropped * (not drops) + added * (not adds):
        raise Mismatch("axis", f"{lone[0]} is on only one side of '{pattern}'", pattern)
    for name in added:
        if name not in lengths and not name.isdigit():
            raise Mismatch("axis", f"'{pattern}' needs a length for its new axis {name}", pattern)
    for name in lengths:
        if name not in left + right:
            raise Mismatch("axis", f"'{pattern}' has no axis {name}", pattern, lengths[name])


def rearranged(
    pattern: str,
    shape: Shape,
    lengths: Mapping[str, Size],
    drops: bool = False,
    adds: bool = False,
) -> Shape:
    """The shape on the right. A reduction `drops` names, and a repetition `adds` them."""
    left, right = parse(pattern)
    if "..." in [name for group in left for name in group]:
        raise Undecided
    _require_names(pattern, lengths, drops, adds)
    found, rest = bind(pattern, left, shape, lengths)
    found["..."] = product(rest)
    result: list[Size] = []
    for group in right:
        sizes = [] if group == REST else [_length(pattern, name, found) for name in group]
        result += rest if group == REST else [product(sizes) if sizes else inserted_axis()]
    return tuple(result)
