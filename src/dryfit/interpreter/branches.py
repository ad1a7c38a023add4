"""Undecided branches: run one arm, undo it, run the other, and merge what they wrote."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from dryfit.findings.faults import CERTAIN, MUTED, POSSIBLE
from dryfit.interpreter.signals import Dead, Exit, Guard, Signal, Stop, Thrown
from dryfit.values import HEAP, Cells, Value
from dryfit.values.conditions import Test, decided
from dryfit.values.heap import SCOPE
from dryfit.values.joins import Choice, join, join_all, join_cells

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

Arm = Callable[[], Value]


def branch(cx: Machine, test: Test | bool, yes: Arm, no: Arm, doubt: int | None = None) -> Value:
    """The value of `yes() if test else no()`."""
    test = decided(test)
    if isinstance(test, bool):
        return yes() if test else no()
    if doubt is None:
        doubt = CERTAIN if test.data else MUTED if cx.frame.library else POSSIBLE
    mark = HEAP.mark()
    states, values = [], []
    stops: list[Stop] = []
    frame, here = cx.frame, cx.here
    for answer, arm in ((True, yes), (False, no)):
        if not answer:
            HEAP.undo(mark)
            cx.frame, cx.here = frame, here
        cx.guards.append(Guard(doubt))
        cx.open_branches += 1
        try:
            test.assume(answer)
            values.append(arm())
            states.append(HEAP.snapshot(mark))
        except Exit as leaving:
            park(cx, leaving)
            stops.insert(0, Dead())
        except Stop as stop:
            if isinstance(stop, Thrown) and not frame.library:
                for attempt in [a for a in cx.attempts if a.catches & stop.names][-1:]:
                    attempt.thrown.append((stop, HEAP.snapshot(attempt.mark)))
            stops.insert(0 if isinstance(stop, Dead) else len(stops), stop)
        finally:
            cx.open_branches -= 1
            cx.guards.pop()
    cx.frame = frame
    if not states:
        raise stops[0]

    def keyed(cells: Cells, key: object, found: list[Value]) -> Value:
        if cells.role == SCOPE and len(found) == 2:
            choice = Choice(test, *found)
            cx.has_alternatives = cx.has_alternatives or choice.is_lossy
            return choice
        return join_cells(cells, key, found)

    HEAP.merge(mark, states, keyed)
    return values[0] if len(values) == 1 else join(values[0], values[1])


def park(cx: Machine, leaving: Exit, doubt: int = CERTAIN) -> None:
    """Set the current path aside until the guard that it leaves, or one with cleanup, ends."""
    for guard in reversed(cx.guards):
        if guard is leaving.target or guard.cleans_up:
            guard.parked.append((leaving, HEAP.snapshot(guard.mark), doubt))
            guard.doubt = max(guard.doubt, doubt)
            return
        doubt = max(doubt, guard.doubt)


def within(cx: Machine, guard: Guard, body: Arm) -> Value:
    """Run code that exits may leave, and merge all the paths that end it."""
    cx.guards.append(guard)
    values = []
    try:
        try:
            values.append(body())
        except Exit as leaving:
            if leaving.target is guard:
                values.append(leaving.value)
            elif guard.parked:
                park(cx, leaving)
            else:
                raise
        except Stop:
            if not guard.parked:
                raise
    finally:
        cx.guards.pop()
    if not guard.parked:
        return values[0]
    states = [state for _, state, _ in guard.parked]
    if values:
        states.append(HEAP.snapshot(guard.mark))
    HEAP.merge(guard.mark, states, join_cells)
    return join_all([*[leaving.value for leaving, _, _ in guard.parked], *values])


def with_cleanup(cx: Machine, body: Arm, cleanup: Callable[[Signal | None], bool]) -> None:
    """Run `cleanup` on every path out of `body`. It returns whether it swallows the signal."""
    guard = Guard(cleans_up=True)
    frame = cx.frame
    cx.guards.append(guard)
    signal: Signal | None = None
    try:
        body()
    except Signal as caught:
        signal = caught
    finally:
        cx.guards.pop()
    cx.frame = frame
    if guard.parked:
        live = HEAP.snapshot(guard.mark)
        for leaving, state, doubt in guard.parked:
            HEAP.merge(guard.mark, [state], join_cells)
            cleanup(None)
            park(cx, leaving, doubt)
        HEAP.merge(guard.mark, [live], join_cells)
    if isinstance(signal, Dead):
        raise signal
    if not cleanup(signal) and signal is not None:
        raise signal


def doubting(cx: Machine, doubt: int, body: Arm) -> Value:
    """Run code whose faults are no more certain than `doubt`."""
    cx.guards.append(Guard(doubt))
    try:
        return body()
    finally:
        cx.guards.pop()
