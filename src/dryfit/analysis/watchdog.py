"""The last resort against work that the step budget does not see, such as a walk over a huge nest."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# In seconds of processor time. An ordinary step takes less than a ten-thousandth of a tick.
_TICK = 2.0
_MOST_TICKS = 30


class Stuck(BaseException):
    """The analysis makes no progress. It is no `Exception`, so that models cannot catch it."""


@contextmanager
def watched(steps: Callable[[], int]) -> Iterator[None]:
    """It needs a Unix process's main thread, and does nothing elsewhere."""
    counts: list[int] = []

    def tick(*_: object) -> None:
        counts.append(steps())
        if counts[-2:] == counts[-1:] * 2:
            raise Stuck("one operation took too long")
        if len(counts) >= _MOST_TICKS:
            raise Stuck(f"stopped after {_TICK * _MOST_TICKS:.0f} seconds")

    try:
        handler = signal.signal(signal.SIGVTALRM, tick)
    except (AttributeError, ValueError):
        yield
        return
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
