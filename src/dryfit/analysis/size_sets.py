"""Finding the set of sizes that pass a test, with few trials, and saying it in words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

Test = Callable[[int], bool]

# A set that reaches this far is taken to have no end.
_FAR = 4096
# Sizes so small that broadcasting may let them through by accident.
_TINY = 16
_CONFIRMING = 16
_MOST_PERIODS = 6
_MOST_OTHERS = 6
_SPOT_CHECKS = 5


class SizeSet(NamedTuple):
    """The sizes from `least` to `most` that leave one of the `remainders`, and a few `others`."""

    least: int
    most: int | None
    period: int = 1
    remainders: tuple[int, ...] = (0,)
    others: tuple[int, ...] = ()

    def has(self, size: int) -> bool:
        within = self.least <= size and (self.most is None or size <= self.most)
        return (within and size % self.period in self.remainders) or size in self.others

    def nearest(self, size: int) -> tuple[int, int]:
        """The member at or below a size and the one at or above it. At an end, they are the same."""
        start = min(max(size, self.least), self.most or max(size, self.least))
        around = range(start - self.period, start + self.period + 1)
        members = [member for member in (*self.others, *around) if self.has(member)]
        below = max([member for member in members if member <= size], default=min(members))
        return below, min([member for member in members if member >= size], default=max(members))

    @property
    def text(self) -> str:
        return self._pattern() + (f"; also {_runs(self.others)}" if self.others else "")

    def _pattern(self) -> str:
        least, most, period = self.least, self.most, self.period
        if least == most:
            return f"exactly {least}"
        if period == 1 and most is None:
            return "any size" if least == 1 else f"at least {least}"
        if period == 1:
            return f"at most {most}" if least == 1 else f"{least} to {most}"
        first = [size for size in range(least, least + period) if self.has(size)]
        if most is not None and most < least + period:
            return _runs(first)
        end = "" if most is None else f", at most {most}"
        if self.remainders == (0,):
            return f"multiples of {period}" + f", at least {least}" * (least > period) + end
        return f"{_runs(first)}, plus any multiple of {period}{end}"


def _runs(sizes: Sequence[int]) -> str:
    """Such as "1, 4 to 7 or 9"."""
    words = []
    for _, run in groupby(enumerate(sizes), lambda pair: pair[1] - pair[0]):
        found = [str(size) for _, size in run]
        words += [f"{found[0]} to {found[-1]}"] if len(found) > 2 else found
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _last_passing(passes: Test, limit: int) -> int:
    """The end of the passing counts that begin at 0, by doubling and then halving."""
    good, bad = 0, limit + 1
    while good + 1 < bad:
        count = min(2 * good + 1, limit) if bad > limit else (good + bad) // 2
        good, bad = (count, bad) if passes(count) else (good, count)
    return good


def _edge(works: Test, anchor: int, step: int, limit: int) -> int:
    """The last size that works, going from the anchor in the direction of `step`."""
    count = _last_passing(lambda k: works(anchor + k * step), (limit - anchor) // step)
    edge, direction = anchor + count * step, 1 if step > 0 else -1
    if step > 0 and edge + step > limit:
        return limit
    for _ in range(_MOST_PERIODS):
        beyond = range(edge + direction, max(edge + step + direction, 0), direction)
        passing = [size for size in beyond if works(size)]
        if not passing:
            break
        edge = passing[-1]
    return edge


def _fitted(tried: dict[int, bool], tail: range, most: int | None, period: int) -> SizeSet:
    """The pattern that the sizes in `tail` show, taken as far down as the trials bear it out."""
    remainders = tuple(sorted({size % period for size in tail if tried[size]}))
    below = sorted(size for size in tried if size < tail.stop)
    wrong = max([s for s in below if tried[s] != (s % period in remainders)], default=0)
    least = min([size for size in below if size > wrong and tried[size]], default=tail.stop)
    others = tuple([size for size in below if size < least and tried[size]])
    return SizeSet(least, most, period, remainders, others)


def _spots(found: SizeSet, start: int, end: int) -> Iterable[int]:
    """Sizes spread beyond those that were all tried, each with a member next to it."""
    for index in range(1, _SPOT_CHECKS + 1):
        size = round(start * (end / start) ** (index / (_SPOT_CHECKS + 1))) + index
        yield from (min(size, end), found.nearest(size)[0])


def find_sizes(test: Test, anchor: int, period: int) -> SizeSet | None:
    """The set around an anchor that passes, if every trial agrees with one pattern.

    `period` is the step after which the test is expected to repeat itself.
    """
    tried: dict[int, bool] = {}

    def works(size: int) -> bool:
        if size not in tried:
            tried[size] = test(size)
        return tried[size]

    far = max(_FAR, 4 * anchor)
    low, high = _edge(works, anchor, -period, 1), _edge(works, anchor, period, far)
    most = None if high == far else high
    strays = [size for size in range(1, min(low, _TINY)) if works(size)]
    if strays and any(map(works, range(_TINY, min(low, _TINY + 2 * _CONFIRMING + period)))):
        return None  # there is a gap that the period does not explain
    divisors = [step for step in range(1, period + 1) if period % step == 0]
    span = period + min(max(period, 4), _CONFIRMING)
    start = low
    for _ in range(_MOST_PERIODS):
        top = min(start + span, high)
        for size in range(low, top + 1):
            works(size)
        tail = range(max(low, top - period + 1), top + 1)
        found = min([_fitted(tried, tail, most, step) for step in divisors], key=_cost)
        if found.least <= start or top == high:
            break
        start = found.least
    else:
        return None
    if not found.remainders or found.least > top or len(found.others) > _MOST_OTHERS:
        return None
    for size in _spots(found, top, high) if top < high else ():
        works(size)
    return found if all(found.has(size) == passed for size, passed in tried.items()) else None


def _cost(found: SizeSet) -> tuple[int, int]:
    return len(found.others), found.period
