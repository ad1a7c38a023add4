"""Einstein summation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    show,
    unknown_size,
)
from dryfit.sizes import Size, differ

# "." stands for the ellipsis.
_TERM = re.compile(r"[a-zA-Z]*\.?[a-zA-Z]*")


def einsum(equation: str, shapes: Sequence[Shape | None], stretches: bool = False) -> Shape:
    """The result's shape. An operand's is `None` where it is unknown.

    With `stretches`, a named axis of length 1 broadcasts, as it does in NumPy.
    """
    inputs, arrow, output = equation.replace(" ", "").replace("...", ".").partition("->")
    terms = inputs.split(",")
    if not all(_TERM.fullmatch(term) for term in (*terms, output)):
        raise Undecided
    if len(terms) != len(shapes):
        message = f"'{equation}' names {counted(len(terms), 'operand')}, but gets {len(shapes)}"
        raise Mismatch("rank", message, equation)
    if not arrow:
        once = sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
        output = "." + "".join(once)
    for letter in output.replace(".", ""):
        if letter not in inputs or output.count(letter) > 1:
            message = f"the output of '{equation}' repeats '{letter}', or no input has that axis"
            raise Mismatch("axis", message, equation)

    def fault(letter: str, first: Size, second: Size) -> Mismatch:
        operands = " and ".join(map(show, shapes))
        message = f"in '{equation}' of {operands}, '{letter}' is both {first} and {second}"
        return Mismatch("matmul-size", message, second, first)

    sizes: dict[str, Size] = {}
    batch: Shape = ()
    for term, shape in zip(terms, shapes, strict=True):
        if shape is None:
            if "." in term:
                raise Undecided
            continue
        named, rest = _named_axes(equation, term, shape)
        batch = broadcast(batch, rest)
        for letter, size in named:
            known = sizes.setdefault(letter, size)
            if stretches and not (differ(known, 1) and differ(size, 1)):
                sizes[letter] = broadcast((known,), (size,))[0]
            else:
                sizes[letter] = require_equal(known, size, partial(fault, letter))
    if batch and "." not in output:
        raise Undecided  # some libraries sum these axes and others refuse
    if stretches and None in shapes:
        sizes = {letter: size for letter, size in sizes.items() if differ(size, 1)}
    result: list[Size] = []
    for letter in output:
        result += batch if letter == "." else [sizes.get(letter, unknown_size())]
    return tuple(result)


def _named_axes(equation: str, term: str, shape: Shape) -> tuple[list[tuple[str, Size]], Shape]:
    """The letters of one operand with their sizes, and the axes under its ellipsis."""
    front, dots, back = term.partition(".")
    count = len(front) + len(back)
    if len(shape) < count or (len(shape) > count and not dots):
        message = (
            f"'{term.replace('.', '...')}' in '{equation}' names {counted(count, 'axis', 'axes')}, "
            f"but {show(shape)} has {len(shape)}"
        )
        raise Mismatch("rank", message, equation)
    end = len(shape) - len(back)
    named = zip(front + back, shape[: len(front)] + shape[end:], strict=True)
    return list(named), shape[len(front) : end]
