"""Giving up on code that branches on and on, yet meets no tensor, no layer and no new call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

# Steps between two reviews.
_PATIENCE = 500


class Stalled(BaseException):
    """Nothing was gained since the last review. The heap is left in the middle of a branch."""


def review(cx: Machine) -> None:
    gains = len(cx.tally.reached) + cx.built + cx.stamped
    if gains == cx.gains and cx.open_branches + cx.open_loops:
        raise Stalled
    cx.gains, cx.next_review = gains, cx.steps + _PATIENCE


@contextmanager
def reviewed(cx: Machine) -> Iterator[None]:
    cx.gains = -1
    review(cx)
    try:
        yield
    finally:
        cx.next_review = inf
