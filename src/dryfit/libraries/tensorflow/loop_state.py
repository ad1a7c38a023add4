"""The shapes of the variables that a graph loop carries from trip to trip."""

from __future__ import annotations

from collections.abc import Iterator

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Pattern, Undecided, show, warn
from dryfit.sizes import DATA, DYNAMIC, Size, differ, symbol
from dryfit.values import DictValue, Instance, ListValue, ShapeTuple, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_pattern, static_size
from dryfit.values.joins import join
from dryfit.values.structures import leaves, map_leaves


def _patterns(cx: Machine, state: Value, invariants: Value) -> Iterator[Pattern | None]:
    """The declared shape of each leaf of the state; `None` where it is open or not known."""
    if isinstance(state, tuple | ListValue | DictValue) and not isinstance(state, ShapeTuple):
        if isinstance(state, DictValue):
            if not isinstance(invariants, DictValue):
                raise Undecided
            pairs = [(item, invariants.get(key)) for key, item in state.entries()]
        elif len(as_items(state)) == len(as_items(invariants)):
            pairs = list(zip(as_items(state), as_items(invariants), strict=True))
        else:
            raise Undecided
        for item, invariant in pairs:
            yield from _patterns(cx, item, invariant)
        return
    if isinstance(invariants, Instance):
        invariants = cx.get_attribute(invariants, "shape")
    yield as_pattern(invariants) if isinstance(invariants, tuple | ListValue) else None


@function("tf.internal.on_any_trip")
def on_any_trip(cx: Machine, state: Value, invariants: Value = None, kind: str = DATA) -> Value:
    """The state without its values, and with symbols of this kind where sizes may change."""
    try:
        patterns = [] if invariants is None else list(_patterns(cx, state, invariants))
    except Undecided:
        patterns = [None] * len(leaves(state))

    def loosened(leaf: Value) -> Value:
        pattern = patterns.pop(0) if patterns else None
        if not isinstance(leaf, Tensor):
            return leaf
        shape = leaf.shape if invariants is None else None
        if pattern is not None:
            _require_invariant(leaf, pattern)
            shape = tuple([symbol("None", kind) if size is None else size for size in pattern])
        result = Tensor(shape, leaf.dtype, kind="tf.Tensor")
        result.origin = leaf.origin
        return result

    return map_leaves(loosened, state)


def _require_invariant(start: Tensor, pattern: Pattern) -> None:
    if start.shape is not None and (sizes := _clash(start.shape, pattern)) is not None:
        message = (
            f"a loop variable starts as {show(start.shape)}, "
            f"which its shape invariant {show(pattern)} does not allow"
        )
        raise Mismatch("loop-shape", message, *sizes, start)


def _clash(left: Pattern, right: Pattern) -> list[Size] | None:
    """Two sizes that certainly differ; none if the ranks do; `None` if the shapes may agree."""
    if len(left) != len(right):
        return []
    for a, b in zip(left, right, strict=True):
        if isinstance(a, int) and isinstance(b, int) and differ(a, b):
            return [a, b]
    return None


@function("tf.internal.require_steady")
def require_steady(
    before: Value, after: Value, option: str | None = None, name: str = "a loop variable"
) -> None:
    """Demand that one trip leaves the static shapes of the state as they were."""
    if len(leaves(before)) != len(leaves(after)):
        return
    for old, new in zip(leaves(before), leaves(after), strict=True):
        if not isinstance(old, Tensor) or not isinstance(new, Tensor):
            continue
        if old.shape is None or new.shape is None:
            continue
        sizes = _clash(old.shape, new.shape)
        pairs = list(zip(old.shape, new.shape, strict=False))
        if sizes is None and not any(
            isinstance(a, int) and static_size(b) is None for a, b in pairs
        ):
            continue
        advice = "give the initial value the shape that the function returns"
        if option and len(old.shape) == len(new.shape):
            loose = show([a if a == b else None for a, b in pairs])
            advice = f"if it is meant to change, declare it as {loose} in `{option}`"
        message = f"{name} enters as {show(old.shape)}, but is {show(new.shape)} after one trip"
        mismatch = Mismatch("loop-shape", message, old, new, advice=advice)
        if sizes is not None:
            raise mismatch
        warn(mismatch)  # the framework may know a size that dryfit takes for None


@function("tf.internal.after_trips")
def after_trips(before: Value, after: Value) -> Value:
    """A state that stands for both. It is `before` itself if the trip changed no shape."""
    olds, news = leaves(before), leaves(after)
    if len(olds) != len(news):
        return map_leaves(lambda leaf: Unknown(), before)
    merged = [_merged(old, new) for old, new in zip(olds, news, strict=True)]
    if all(old is new for old, new in zip(olds, merged, strict=True)):
        return before
    return map_leaves(lambda _: merged.pop(0), before)


def _merged(old: Value, new: Value) -> Value:
    if isinstance(old, Tensor) and isinstance(new, Tensor):
        return old if old.shape == new.shape else join(old.copy(), new.copy(), widen=True)
    return old if old is new else Unknown()


@op("tf.internal.some_element")
def some_element(element: Tensor) -> Tensor:
    return element.like()


@op("tf.internal.some_rows")
def some_rows(element: Tensor, stacked: bool) -> Tensor:
    """An unknown number of elements, stacked or joined along their first axis."""
    rows = symbol("None", DYNAMIC) if element.node else symbol(kind=DATA)
    return Tensor((rows, *element.dims[0 if stacked else 1 :]), element.dtype)
