"""The value that stands for several others, after branches or trips of a loop."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf
from operator import is_not
from typing import TypeGuard

from dryfit.sizes import (
    DYNAMIC,
    MERGED,
    Size,
    Sym,
    kinds,
    lower,
    origin_of,
    same,
    symbol,
    upper,
)
from dryfit.values.conditions import Test
from dryfit.values.containers import (
    Deferred,
    DictValue,
    ListValue,
    Run,
    Runs,
    is_open_mark,
    mark_open,
    possible_keys,
    read,
    runs_of,
    total_length,
    widest,
)
from dryfit.values.heap import CONTENTS, ENTRIES, MISSING, Cells
from dryfit.values.objects import Bound, Class, Function, Instance, Native, Record, record
from dryfit.values.scalars import Unknown, Value, unknown_number
from dryfit.values.tensors import EITHER, Node, ShapeTuple, Tensor, shape_tuple

_DEEPEST = 12
# How many tests one variable stays keyed by.
_MOST_TESTS = 4
_CANDIDATES = ("?", "candidates")
_MOST_CANDIDATES = 32


class Choice(Deferred):
    """A variable whose value depends on a test. A later test of the same thing picks one again.

    It `is_lossy` if the join has lost an object, or a tensor's rank, that an alternative has.
    """

    __slots__ = ("copied", "depth", "is_lossy", "joined", "no", "test", "yes")

    def __init__(self, test: Test, yes: Value, no: Value) -> None:
        sides = [
            s.resolve() if isinstance(s, Choice) and s.depth >= _MOST_TESTS else s
            for s in (yes, no)
        ]
        nested = [side for side in sides if isinstance(side, Choice)]
        self.test = test
        self.yes, self.no = sides
        self.depth: int = 1 + max([side.depth for side in nested], default=0)
        values = [read(yes), read(no)]
        self.joined: Value = join(values[0], values[1])
        has_more = any(map(_is_informative, values)) or any(side.is_lossy for side in nested)
        # A joined list is a copy, through which the originals cannot be changed.
        copied = isinstance(self.joined, (ListValue, DictValue, Instance))
        copied = copied and self.joined not in values
        self.is_lossy: bool = copied or (has_more and not _is_informative(self.joined))
        # What the copy and the originals held when it was made.
        self.copied = [_held(value) for value in (self.joined, *values)] if copied else None

    def resolve(self) -> Value:
        if self.copied is not None and _has_changed(self.joined, self.copied[0]):
            return self.joined
        answer = self.test.decide()
        chosen = MISSING if answer is None else read(self.yes if answer else self.no)
        if chosen is MISSING and self.copied is not None:
            values = [read(self.yes), read(self.no)]
            if any(map(_has_changed, values, self.copied[1:])):
                self.joined = join(values[0], values[1])
                self.copied = [_held(value) for value in (self.joined, *values)]
        return self.joined if chosen is MISSING else chosen


def _held(value: Value) -> list[Value]:
    return list(value.cells.values()) if isinstance(value, (ListValue, DictValue, Instance)) else []


def _has_changed(value: Value, held: list[Value]) -> bool:
    now = _held(value)
    return len(now) != len(held) or any(map(is_not, now, held))


def _is_informative(value: Value) -> bool:
    if isinstance(value, Tensor):
        return bool(value.shape)
    return isinstance(value, (Instance, Function, Class, Native))


def is_size(value: Value) -> TypeGuard[Size]:
    return isinstance(value, (int, Sym)) and not isinstance(value, bool)


def join_sizes(left: Size, right: Size, widen: bool = False) -> Size:
    """With `widen` the result has no upper bound, so that a loop's summary settles."""
    if same(left, right):
        return left
    if kinds(left) == kinds(right) == {DYNAMIC}:
        return symbol("None", DYNAMIC)
    low, high = min(lower(left), lower(right)), max(upper(left), upper(right))
    if widen:
        low, high = 0 if low >= 0 else -inf, inf
    bounds = [None if abs(end) == inf else int(end) for end in (low, high)]
    return symbol("?", MERGED, bounds[0], bounds[1], origin_of(left))


def join(left: Value, right: Value, widen: bool = False, depth: int = _DEEPEST) -> Value:
    if left is right or right is MISSING:
        return left
    if left is MISSING:
        return right
    if is_size(left) and is_size(right):
        return join_sizes(left, right, widen)
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        return _join_tensors(left, right, widen)
    if (
        isinstance(left, (str, float, bytes))
        and isinstance(right, (str, float, bytes))
        and left == right
    ):
        return left
    if depth and (joined := _join_nests(left, right, widen, depth - 1)) is not MISSING:
        return joined
    if isinstance(left, Bound) and isinstance(right, Bound):
        if left.function is right.function and left.receiver is right.receiver:
            return left
    found = {_scalar_kind(left), _scalar_kind(right)}
    if found <= {"float", "int"}:
        return unknown_number()
    result = Unknown(kind=found.pop() if len(found) == 1 else "")
    if either := (*_possible(left), *_possible(right)):
        result.memo[_CANDIDATES] = tuple(dict.fromkeys(either))[:_MOST_CANDIDATES]
    return result


def _possible(value: Value) -> Sequence[Value]:
    function = value.function if isinstance(value, Bound) else value
    if isinstance(function, (Function, Instance)):
        module = function.module if isinstance(function, Function) else function.cls.module
        return () if module.library else (value,)
    return candidates(value)


def candidates(value: Value) -> Sequence[Value]:
    """The user's functions and objects that a join may be. Calling or changing it acts on one of them."""
    found = value.memo.get(_CANDIDATES) if isinstance(value, Unknown) else None
    return found if isinstance(found, tuple) else ()


def join_all(values: Sequence[Value], widen: bool = False) -> Value:
    return reduce(lambda a, b: join(a, b, widen), values) if values else Unknown()


def _scalar_kind(value: Value) -> str:
    if isinstance(value, Unknown):
        return value.kind
    if isinstance(value, Sym) or (isinstance(value, Tensor) and value.shape == ()):
        return "int" if isinstance(value, Sym) else "float"
    return next((kind.__name__ for kind in (bool, int, float, str) if isinstance(value, kind)), "")


def _join_tensors(left: Tensor, right: Tensor, widen: bool) -> Tensor:
    def pairs(a: Sequence[Size] | None, b: Sequence[Size] | None) -> list[Size] | None:
        if a is None or b is None or len(a) != len(b):
            return None
        return [join_sizes(x, y, widen) for x, y in zip(a, b, strict=True)]

    result = Tensor(
        pairs(left.shape, right.shape),
        left.dtype if left.dtype == right.dtype else None,
        top=left.top if left.top == right.top else None,
        kind=right.kind if left.kind.startswith("np.") else left.kind,
    )
    if result.shape is not None and (values := pairs(left.values, right.values)) is not None:
        result.values = tuple(values)
    result.origin = left.origin
    if left.node is not None or right.node is not None:
        sources = [tensor for tensor in (left, right) if tensor.node is not None]
        result.node = Node(EITHER, (left, right), None, sources)
    return result


def _join_nests(left: Value, right: Value, widen: bool, depth: int) -> Value:
    if isinstance(left, tuple) and isinstance(right, tuple):
        contents = join_contents(left, right, widen, depth)
        if isinstance(contents, Runs):
            return ListValue(contents, "tuple")
        if isinstance(left, ShapeTuple):
            return shape_tuple(contents, left.tensor, left.kind)
        return record(left.cls, contents) if isinstance(left, Record) else contents
    if isinstance(left, ListValue) and isinstance(right, ListValue):
        either = ListValue(join_contents(left.contents, right.contents, widen, depth), left.kind)
        either.stands_for, either.many = (left, right), left.many or right.many
        return either
    if isinstance(left, DictValue) and isinstance(right, DictValue) and left.kind == right.kind:
        shared = [(key, item) for key, item in left.entries() if key in right.cells]
        entries = [(key, join(item, right.get(key), widen, depth)) for key, item in shared]
        both = DictValue(entries, left.kind)
        both.stands_for, both.many = (left, right), left.many or right.many
        lone = {key for side in (left, right) for key, _ in side.entries() if key not in both.cells}
        if lone or left.open or right.open:
            marks = [frozenset(lone), possible_keys(left.cells), possible_keys(right.cells)]
            mark_open(both.cells, widest(marks))
        return both
    if isinstance(left, Instance) and isinstance(right, Instance) and are_alike(left, right):
        joined = Instance(left.cls, left.origin)
        for name, content in left.cells.items():
            joined.cells[name] = join(read(content), read(right.cells[name]), widen, depth)
        return joined
    return MISSING


def are_alike(left: Instance, right: Instance) -> bool:
    """Whether two objects are records of one class, which are joined attribute by attribute."""
    return (
        left.cls is right.cls
        and left.cls.lookup("_joins_by_field") is True
        and left.cells.keys() == right.cells.keys()
    )


def shared_prefix(left: Sequence[Run], right: Sequence[Run]) -> int:
    """How many runs at the start of both are the very same."""
    count = 0
    for a, b in zip(left, right, strict=False):
        if a.item is not b.item or a.at is not b.at or a.length != b.length:
            break
        count += 1
    return count


def join_contents(
    left: tuple[Value, ...], right: tuple[Value, ...], widen: bool = False, depth: int = _DEEPEST
) -> tuple[Value, ...]:
    """The join of two lists' contents."""
    if not isinstance(left, Runs) and not isinstance(right, Runs) and len(left) == len(right):
        return tuple([join(a, b, widen, depth) for a, b in zip(left, right, strict=True)])
    first, second = runs_of(left), runs_of(right)
    start = shared_prefix(first, second)
    rest = first[start:] + second[start:]
    if not rest:
        return left
    length = join_sizes(total_length(first[start:]), total_length(second[start:]), widen)
    item = reduce(lambda a, b: join(a, b, widen, depth), [run.sample() for run in rest])
    return Runs((*first[:start], Run(length, item)))


def join_cells(cells: Cells, key: object, values: Sequence[Value], widen: bool = False) -> Value:
    """The content of a cell that several paths left with different values."""
    if cells.role == CONTENTS:
        lists = [value for value in values if isinstance(value, tuple)]
        return reduce(lambda a, b: join_contents(a, b, widen), lists)
    if is_open_mark(key):
        return widest([*values, possible_keys(cells)])
    if cells.role == ENTRIES and any(value is MISSING for value in values):
        mark_open(cells, frozenset([key]))
        return MISSING
    return join_all([read(value) for value in values], widen)
