"""Room on Python's own stack for an analysis, in which each interpreted call takes a dozen frames."""

from __future__ import annotations

import sys
from collections.abc import Callable

_RECURSION_LIMIT = 12_000


def _under_a_large_frame(action: Callable[[], None]) -> None:
    action()


# CPython keeps frames in 16 KiB chunks, and asks the system for one each time that a call crosses the
# end of the last. A frame of 1 MiB makes it take one chunk of 2 MiB, whose rest holds the later frames.
_under_a_large_frame.__code__ = _under_a_large_frame.__code__.replace(co_stacksize=1 << 17)


def with_deep_stack(action: Callable[[], None]) -> None:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        _under_a_large_frame(action)
    finally:
        sys.setrecursionlimit(limit)
