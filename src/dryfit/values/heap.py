"""All mutable state of the interpreted program, behind one undo log."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from dryfit.sizes import facts


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


MISSING = _Missing()

# What a table of cells holds. It decides how the writes of two branches are merged.
SCOPE = "scope"  # variables or attributes
ENTRIES = "entries"  # a dictionary's items
CONTENTS = "contents"  # a list's items, under one key
FACTS = "facts"  # kept only where all branches agree

_DEAD = 1 << 62


class Cells(dict[Any, Any]):
    """A table that is read like any dictionary, and written with `put` so that it can be undone."""

    __slots__ = ("born", "role")

    def __init__(self, role: str = SCOPE) -> None:
        self.role = role
        self.born = HEAP.birth

    def put(self, key: object, value: object) -> None:
        """Write a cell, or delete it with `MISSING`."""
        HEAP.log.append((self, key, self.get(key, MISSING)))
        if value is MISSING:
            self.pop(key, None)
        else:
            self[key] = value

    def retire(self) -> None:
        """Nothing can reach these cells any more, so they need not be undone or merged."""
        self.born = _DEAD


def ageless_cells(role: str) -> Cells:
    """Cells that are made on first use for an object that may be much older."""
    cells = Cells(role)
    cells.born = 0
    return cells


class FactCells(Cells):
    """The facts about sizes. Any change, an undo too, outdates the bounds derived from them."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(FACTS)
        self.born = 0
        facts.FACTS.attach(self, self.put)

    def __setitem__(self, key: object, value: object) -> None:
        facts.FACTS.derived.clear()
        super().__setitem__(key, value)

    def pop(self, *args: Any) -> Any:
        facts.FACTS.derived.clear()
        return super().pop(*args)


class Mark(NamedTuple):
    position: int
    clock: int


Address: TypeAlias = tuple[int, object]
Writes: TypeAlias = dict[Address, tuple[Cells, object, object]]


class Snapshot(NamedTuple):
    """The cells written since a mark, with the values that they had at one moment."""

    writes: Writes
    clock: int


class Heap:
    """The log of writes. There is one per process, so analyses run one at a time."""

    def __init__(self) -> None:
        self.log: list[tuple[Cells, object, object]] = []
        self.clock = self.birth = 1
        self._loading = 0

    def reset(self) -> None:
        self.log = []
        self.clock = self.birth = 1
        self._loading = 0

    def mark(self) -> Mark:
        self.clock += 1
        if not self._loading:
            self.birth = self.clock
        return Mark(len(self.log), self.clock)

    def undo(self, mark: Mark) -> None:
        """Restore what existed at the mark. Younger objects keep their state: a value may hold them."""
        young = []
        log = self.log
        while len(log) > mark.position:
            entry = cells, key, old = log.pop()
            if cells.born >= mark.clock:
                if cells.born != _DEAD:
                    young.append(entry)
            elif old is MISSING:
                cells.pop(key, None)
            else:
                cells[key] = old
        log.extend(reversed(young))

    def before(self, mark: Mark) -> Writes:
        """The cells written since the mark, with the values that they had then."""
        found: Writes = {}
        for entry in self.log[mark.position :]:
            if entry[0].born != _DEAD:
                found.setdefault((id(entry[0]), entry[1]), entry)
        return found

    def snapshot(self, mark: Mark) -> Snapshot:
        writes: Writes = {
            address: (cells, key, cells.get(key, MISSING))
            for address, (cells, key, _) in self.before(mark).items()
        }
        return Snapshot(writes, self.mark().clock)

    def merge(
        self,
        mark: Mark,
        states: Sequence[Snapshot],
        join: Callable[[Cells, object, list[object]], object],
    ) -> None:
        """Make the heap the join of several states that all grew from the mark."""
        base = self.before(mark)
        for state in states:
            for address, (cells, key, _) in state.writes.items():
                if address not in base:
                    base[address] = (cells, key, cells.get(key, MISSING))
        disputed = []
        for address, (cells, key, old) in base.items():
            values = [
                state.writes[address][2] if address in state.writes else old
                for state in states
                if cells.born < state.clock
            ]
            if not values:
                continue
            if any(value is not values[0] for value in values):
                if cells.role != FACTS:
                    disputed.append((cells, key, values))
                    continue
                values = [old]
            if cells.get(key, MISSING) is not values[0]:
                cells.put(key, values[0])
        # Joining compares sizes, so it waits until the facts of single branches are gone.
        disputed.sort(key=lambda dispute: dispute[0].role == SCOPE)
        for cells, key, values in disputed:
            cells.put(key, join(cells, key, values))

    @contextmanager
    def timeless(self) -> Iterator[None]:
        """Load a library's definitions as if before the program began, out of reach of any undo."""
        position = len(self.log)
        self._loading += 1
        self.birth = 0
        try:
            yield
        finally:
            self._loading -= 1
            self.birth = 0 if self._loading else self.clock
            del self.log[position:]


HEAP = Heap()
