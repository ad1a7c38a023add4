"""Loops: unroll the short ones; otherwise run the first trip, a symbolic middle and the last."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from dryfit.findings.faults import CERTAIN, POSSIBLE
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.signals import Endless
from dryfit.sizes import (
    MERGED,
    OPAQUE,
    TRIP,
    Size,
    Sym,
    assume_at_most,
    assume_equal,
    at_most,
    kinds,
    settled,
    simplify,
    symbol,
    upper,
)
from dryfit.sizes.polynomial import lone_symbol, substitute
from dryfit.values import HEAP, MISSING, Cells, ListValue, Tensor, Value
from dryfit.values.conditions import NotNegative, Test, compare_sizes
from dryfit.values.containers import Deferred, is_open_mark, read
from dryfit.values.heap import CONTENTS, FACTS, SCOPE, Address, Mark
from dryfit.values.joins import is_size
from dryfit.values.trends import Contents, Trend, covers, guess

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

UNROLLED_TRIPS = 64
_BUILDING_TRIPS = 256
# Steps that are worth spending on unrolling: always, and where a summary would lose a size.
_CHEAP = 600
_AFFORDABLE = 6000
_WEAKENINGS = 3
_FEW = 8

Trip = Callable[[Size], None]
Trends = dict[Address, tuple[Cells, object, Trend]]


class Loop(NamedTuple):
    """`length` is `None` for a `while` loop, whose `test` can be tried on a guessed state."""

    length: Size | None
    trip: Trip
    varies: bool = True
    test: Callable[[], Test | bool] | None = None


class _Watched(Deferred):
    """A guessed variable. If a trip never reads it, a wrong guess does no harm."""

    __slots__ = ("used", "value")

    def __init__(self, value: Value) -> None:
        self.value = value
        self.used = False

    def resolve(self) -> Value:
        self.used = True
        return self.value


def repeat(cx: Machine, loop: Loop) -> None:
    """Run `loop.trip(index)` for every index below the length."""
    length = None if loop.length is None else settled(loop.length)
    if length is not None and at_most(length, 0):
        return
    loop = loop._replace(length=length)
    if isinstance(length, Sym) and MERGED in kinds(length) and upper(length) <= _FEW:
        # Items that only some branches added.
        for index in range(int(upper(length))):
            present = compare_sizes("<", index, length)
            cx.branch(present, partial(loop.trip, index), lambda: None)
        return
    if isinstance(length, Sym) and kinds(length) == {MERGED} and upper(length) < inf:
        # Some of the paths that were joined may really have left it empty.
        cx.branch(compare_sizes("<", 0, length), partial(_unroll, cx, loop), lambda: None, CERTAIN)
        return
    is_open = isinstance(length, Sym)
    if isinstance(length, Sym):
        assume_at_most(1, length)
    cx.open_loops += is_open
    try:
        _unroll(cx, loop)
    finally:
        cx.open_loops -= is_open


def _unroll(cx: Machine, loop: Loop) -> None:
    length = loop.length
    # A count that comes from configuration may be 1, so that later trips are only possible.
    configured = isinstance(length, Sym) and OPAQUE in kinds(length)
    done, budget, patient = 0, _CHEAP, not isinstance(length, Sym)
    while True:
        mark, steps, built, parked = HEAP.mark(), cx.steps, cx.built, _parked(cx)
        loop.trip(done)
        done += 1
        if length == done:
            return
        cost = cx.steps - steps
        if isinstance(length, int):
            left = length - done
            cheap = length <= UNROLLED_TRIPS and cost * left <= budget
            if left <= 2 or cheap or (cx.built > built and length <= _BUILDING_TRIPS):
                continue
        elif length is None and parked == _parked(cx):
            cheap = done < UNROLLED_TRIPS and cost * done <= budget
            if cheap or (cx.built > built and done < _BUILDING_TRIPS):
                continue
        summary = _Summary(cx, loop, mark, done, patient)
        if doubting(cx, POSSIBLE if configured else CERTAIN, summary.run):
            return
        budget, patient = _AFFORDABLE, False


def _parked(cx: Machine) -> list[int]:
    return [len(guard.parked) for guard in cx.guards]


class _Summary:
    """The trips after the first `done`. What the last of those wrote, since `mark`, is the guess."""

    def __init__(self, cx: Machine, loop: Loop, mark: Mark, done: int, patient: bool) -> None:
        self.cx, self.loop, self.done, self.patient = cx, loop, done, patient
        # What that trip made, such as an inner list, does not go on changing as it did then.
        self.trends: Trends = {
            address: (
                cells,
                key,
                guess(cells, cells[key] if cells.born >= mark.clock else old, cells[key]),
            )
            for address, (cells, key, old) in HEAP.before(mark).items()
            if cells.role != FACTS and key in cells and not is_open_mark(key)
        }
        self.unread: dict[Address, tuple[Cells, object, Value]] = {}
        self.index_mattered = True

    def run(self) -> bool:
        """Finish the loop; or, if `patient`, decline where another real trip may give a better guess."""
        cx, loop = self.cx, self.loop
        length = self._solved_length() if loop.length is None else loop.length
        if loop.length is None and isinstance(length, int) and length <= self.done + 2:
            return False
        last = None if length is None else length - (2 if loop.varies else 1)
        index = symbol("i", TRIP, self.done, last)
        faults, parked = len(cx.faults), _parked(cx)
        for attempt in range(_WEAKENINGS + 2):
            wrong = self._middle(index)
            loses_keys = self.patient and self._loses_keys()
            if not wrong and not loses_keys:
                break
            del cx.faults[faults:]
            for guard, count in zip(cx.guards, parked, strict=True):
                del guard.parked[count:]
            if loses_keys or (self.patient and any(_holds_sizes(v) for *_, v in wrong.values())):
                return False
            for address, (cells, key, trend, actual) in wrong.items():
                weaker = trend.weakened(actual) if attempt < _WEAKENINGS - 1 else trend.abandoned()
                self.trends[address] = (cells, key, weaker)
        if length is None:
            self._enter(index - self.done)
            raise Endless
        # After a `break` that depends on the trip, the last one may never come.
        finishes = loop.varies and parked == _parked(cx)
        if finishes and not self.index_mattered and loop.length is not None:
            # Nothing depended on which trip it was, so the middle stands for the last one too.
            assume_equal(index, length - 1)
            self.unread = {
                address: (cells, key, simplify(value) if is_size(value) else value)
                for address, (cells, key, value) in self.unread.items()
            }
            finishes = False
        self._enter(length - self.done - finishes)
        if finishes:
            loop.trip(length - 1)
        return True

    def _loses_keys(self) -> bool:
        """Whether a loop that could be unrolled fills a dictionary under keys that it computes."""
        short = isinstance(self.loop.length, int) and self.loop.length <= UNROLLED_TRIPS
        return short and any(is_open_mark(key) for _, key, _ in self.unread.values())

    def _enter(self, trips: Size) -> None:
        for cells, key, trend in self.trends.values():
            cells.put(key, trend.at(trips))
        for cells, key, value in self.unread.values():
            cells.put(key, value)

    def _solved_length(self) -> Size | None:
        """The trips of a `while` loop whose test compares a counter with a limit."""
        if self.loop.test is None:
            return None
        index = symbol("i", TRIP, self.done)
        mark, faults = HEAP.mark(), len(self.cx.faults)
        self._enter(index - self.done)
        test = self.loop.test()
        HEAP.undo(mark)
        del self.cx.faults[faults:]
        if not isinstance(test, NotNegative):
            return None
        counter = lone_symbol(index)
        start = substitute(test.size, lambda found: 0 if found is counter else None)
        step = (start - test.size) // index
        if isinstance(step, int) and step > 0 and start - step * index == test.size:
            return start // step + 1
        return None

    def _middle(self, index: Size) -> dict[Address, tuple[Cells, object, Trend, Value]]:
        """Run one trip that stands for all, undo it, and return the guesses that it refuted."""
        trips = index - self.done
        outer = HEAP.mark()
        watched: dict[Address, _Watched] = {}
        # The guessed lists as they were: the trip may add to one, and then put another in its place.
        lists: dict[Address, ListValue] = {}
        for address, (cells, key, trend) in self.trends.items():
            value = trend.at(trips)
            if isinstance(value, ListValue):
                lists[address] = ListValue(value.contents, value.kind)
            if cells.role == SCOPE:
                value = watched[address] = _Watched(value)
            cells.put(key, value)
        mark = HEAP.mark()
        self.loop.trip(index)
        counter = lone_symbol(index)
        self.index_mattered = counter is None or counter.consulted
        written = HEAP.before(mark)
        used = {address for address, watch in watched.items() if watch.used}
        wrong, self.unread = {}, {}
        touched: dict[Address, tuple[Cells, object, object]] = {**written, **self.trends}
        for address, (cells, key, old) in touched.items():
            if cells.role == FACTS or cells.born >= outer.clock:
                continue
            actual = read(cells.get(key, MISSING))
            if address in watched and address not in used:
                # What only the first trips wrote stays as they left it.
                kept = actual if address in written else self.trends[address][2].at(0)
                self.unread[address] = (cells, key, kept)
            elif not isinstance(old, Trend) and (old is MISSING or is_open_mark(key)):
                self.unread[address] = (cells, key, actual)
            else:
                steady = Contents if cells.role == CONTENTS else Trend
                trend = old if isinstance(old, Trend) else steady(read(old))
                as_before = address in lists and covers(lists[address], actual)
                if not as_before and not trend.holds(trips, actual):
                    wrong[address] = (cells, key, trend, actual)
        HEAP.undo(outer)
        return wrong


def _holds_sizes(value: Value) -> bool:
    return is_size(value) or isinstance(value, (Tensor, tuple, str))
