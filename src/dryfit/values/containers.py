"""Lists, dictionaries and sets, whose contents may be known only in summary."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from dryfit.sizes import LENGTH, TRIP, Origin, Size, Sym, symbol
from dryfit.values.heap import CONTENTS, ENTRIES, MISSING, Cells
from dryfit.values.scalars import Unknown, Value

# A longer list is kept as a summary.
MOST_ITEMS = 2048


class Deferred:
    """A cell's content that is worked out when it is read. It never leaves its cell."""

    __slots__ = ()

    def resolve(self) -> Value:
        raise NotImplementedError


def read(content: Value) -> Value:
    return content.resolve() if isinstance(content, Deferred) else content


class Run(NamedTuple):
    """`length` consecutive items that are all like `item`, or that `at` gives by position."""

    length: Size
    item: Value = None
    at: Callable[[Size], Value] | None = None

    def get(self, position: Size) -> Value:
        return self.item if self.at is None else self.at(position)

    def sample(self) -> Value:
        """An item that stands for any of them."""
        return self.item if self.at is None else self.at(symbol("i", TRIP, 0, self.length - 1))


class Runs(tuple[Run, ...]):
    """The contents of a list that is known only in summary."""


def unknown_runs(item: Value = MISSING) -> Runs:
    return Runs([Run(symbol("len", LENGTH), Unknown() if item is MISSING else item)])


def runs_of(contents: Sequence[Value]) -> Runs:
    return contents if isinstance(contents, Runs) else Runs([Run(1, item) for item in contents])


def total_length(runs: Iterable[Run]) -> Size:
    return sum(run.length for run in runs)


class ListValue:
    """A list, or with another `kind` a range, an iterator or a tuple of unknown length.

    A join `stands_for` one of several lists, and a loop's summary lets one be `many`. A change to either
    is a change to some list, so it only takes knowledge away.
    """

    __slots__ = ("cells", "cursor", "kind", "many", "origin", "stands_for")

    def __init__(self, contents: Iterable[Value] = (), kind: str = "list") -> None:
        self.cells = Cells(CONTENTS)
        self.cells["items"] = contents if isinstance(contents, Runs) else tuple(contents)
        self.kind = kind
        self.origin: Origin | None = None
        self.stands_for: Sequence[ListValue] = ()
        self.many = False
        self.cursor: Cells | None = None
        if kind == "iterator":
            self.cursor = Cells()
            self.cursor["taken"] = 0

    @property
    def taken(self) -> Size:
        """How many items `next` has taken from an iterator."""
        taken = 0 if self.cursor is None else read(self.cursor["taken"])
        return taken if isinstance(taken, (int, Sym)) else symbol("taken", TRIP)

    @property
    def contents(self) -> tuple[Value, ...]:
        """The items, or `Runs`."""
        contents: tuple[Value, ...] = self.cells["items"]
        return contents

    @property
    def items(self) -> tuple[Value, ...] | None:
        """Every item, or `None` if there are too many or their number is unknown."""
        contents = self.contents
        return expand(contents) if isinstance(contents, Runs) else contents

    @property
    def runs(self) -> Runs:
        return runs_of(self.contents)

    @property
    def length(self) -> Size:
        contents = self.contents
        return total_length(contents) if isinstance(contents, Runs) else len(contents)

    def replace(self, contents: Iterable[Value]) -> None:
        contents = unknown_runs() if self.many else contents
        self.cells.put("items", contents if isinstance(contents, Runs) else tuple(contents))
        for original in originals(self) if self.stands_for else ():
            original.cells.put("items", unknown_runs())

    def extend(self, more: Sequence[Value]) -> None:
        """Add items, or `Runs`."""
        self.replace(chain(self.contents, more))

    def forget(self) -> None:
        self.replace(unknown_runs())

    def __repr__(self) -> str:
        return f"{self.kind}{list(self.contents)}"


def chain(left: Sequence[Value], right: Sequence[Value]) -> tuple[Value, ...]:
    if len(left) + len(right) > 4 * MOST_ITEMS:
        return Runs([Run(total_length(runs_of(left)) + total_length(runs_of(right)), Unknown())])
    if isinstance(left, Runs) or isinstance(right, Runs):
        return Runs(runs_of(left) + runs_of(right))
    return (*left, *right)


def expand(runs: Sequence[Run], most: int = MOST_ITEMS) -> tuple[Value, ...] | None:
    lengths = [run.length for run in runs if not isinstance(run.length, Sym)]
    if len(lengths) < len(runs) or sum(lengths) > most:
        return None
    return tuple([run.get(i) for run, n in zip(runs, lengths, strict=True) for i in range(n)])


_OPEN = object()
# The open mark of a dictionary in which every key that is not known has an integer, as in a vocabulary.
NUMBERED = "numbered"
# The key of `Unknown.memo` that holds the frozen set of keys of which that value is one.
ONE_OF = "<one of>"


class SomeSizes(ListValue):
    """A slice of a shape whose rank is unknown, which may as well be a tuple."""

    __slots__ = ()


class DictValue:
    """A dictionary or a set. If it is `open`, it may hold keys besides those that are known."""

    __slots__ = ("cells", "factory", "kind", "many", "stands_for")

    def __init__(
        self, entries: Iterable[tuple[Value, Value]] = (), kind: str = "dict", open: bool = False
    ) -> None:
        self.cells = Cells(ENTRIES)
        self.cells.update(entries)
        self.kind = kind
        self.factory: Value = None  # a defaultdict's
        self.stands_for: Sequence[DictValue] = ()
        self.many = False
        if open:
            self.cells[_OPEN] = True

    @property
    def open(self) -> bool:
        return _OPEN in self.cells

    def entries(self) -> list[tuple[Value, Value]]:
        """The keys that are known, with their values."""
        return [(key, read(value)) for key, value in self.cells.items() if key is not _OPEN]

    def get(self, key: Value) -> Value:
        """The value under a known key, or `MISSING`."""
        return read(self.cells.get(key, MISSING))

    def __repr__(self) -> str:
        return f"{self.kind}{dict(self.entries())}"


_Container = TypeVar("_Container", ListValue, DictValue)


def originals(joined: _Container) -> list[_Container]:
    """The containers that a joined one `stands_for`. A change to it changes one of them."""
    found, pending = {}, list(joined.stands_for)
    while pending:
        if id(container := pending.pop()) not in found:
            found[id(container)] = container
            pending += container.stands_for
    return list(found.values())


def mark_open(cells: Cells, keys: Value = True) -> None:
    """Say that there may be more keys: any at all, or only those of a frozen set."""
    known = cells.get(_OPEN, MISSING)
    if (wider := widest([known, keys])) != known:
        cells.put(_OPEN, wider)


def widest(marks: Iterable[Value]) -> Value:
    """The open mark that allows what any of these does."""
    given = [mark for mark in marks if mark is not MISSING]
    if NUMBERED in given and all(mark in (NUMBERED, frozenset()) for mark in given):
        return NUMBERED
    bounded = [mark for mark in given if isinstance(mark, frozenset)]
    return frozenset().union(*bounded) if len(bounded) == len(given) else True


def possible_keys(cells: Cells) -> Value:
    """The keys that may be there besides the known ones: a frozen set, or else any."""
    return cells.get(_OPEN, frozenset())


def is_open_mark(key: object) -> bool:
    return key is _OPEN


def is_open(cells: Cells) -> bool:
    """Whether a dictionary, an object or a module may hold names besides those that are known."""
    return _OPEN in cells


def is_known_key(key: Value) -> bool:
    """Whether it is certain which other keys this one equals."""
    if isinstance(key, tuple):
        return all(map(is_known_key, key))
    return not isinstance(key, (Sym, slice)) and type(key) is not Unknown and not _is_vague(key)


def _is_vague(key: Value) -> bool:
    return isinstance(key, Unknown) and bool(key.kind)
