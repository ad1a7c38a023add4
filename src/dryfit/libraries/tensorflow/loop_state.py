"""The shapes of the variables that a graph loop carries from trip to trip."""

from __future__ import annotations

from collections.abc import Iterator

from dryfit.interpreter import Machine
from dryfit.libraries.common.streams import as_stream
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Pattern, Undecided, show, warn
from dryfit.sizes import DATA, DYNAMIC, Origin, Size, differ, origin_of, origins_of, symbol
from dryfit.values import DictValue, Instance, ListValue, ShapeTuple, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_pattern, static_size
from dryfit.values.joins import join
from dryfit.values.structures import leaves, map_leaves, tensors_in


def _patterns(cx: Machine, state: Value, invariants: Value) -> Iterator[Pattern | None]:
    """The declared shape of each leaf of the state; `None` where it is open or not known."""
    if isinstance(state, (tuple, ListValue, DictValue)) and not isinstance(state, ShapeTuple):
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
    yield as_pattern(invariants) if isinstance(invariants, (tuple, ListValue)) else None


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


def _hidden(cx: Machine) -> set[Origin]:
    """Where the sizes come from that dryfit knows, but a trace sees as `None`."""
    found: set[Origin] = cx.state("traces").setdefault("hidden", set())
    return found


@function("tf.internal.hide_values")
def hide_values(cx: Machine, arguments: Value) -> None:
    """A trace does not know the values of its arguments."""
    for tensor in tensors_in([arguments]):
        _hidden(cx).update(origins_of(tensor.values or ()))


@function("tf.internal.hide_sizes")
def hide_sizes(cx: Machine, stream: Value, static: Value) -> None:
    """A trace knows of a dataset's elements only what is `static`."""
    patterns = [tensor.shape for tensor in tensors_in([static])]
    for part in as_stream(stream).stretches:
        # An object among them holds a value for each replica.
        parts = [
            leaf.cells.get("values") if isinstance(leaf, Instance) else leaf
            for leaf in leaves(part.element)
        ]
        tensors = tensors_in(parts)
        for index, tensor in enumerate(tensors):
            sizes = tensor.shape or ()
            pattern = patterns[index] if len(patterns) == len(tensors) else None
            if pattern is not None and len(pattern) == len(sizes):
                pairs = zip(sizes, pattern, strict=True)
                sizes = tuple([size for size, seen in pairs if static_size(seen) is None])
            _hidden(cx).update(origins_of(sizes))


def _as_traced(cx: Machine, shape: Pattern) -> Pattern:
    hidden = _hidden(cx)

    def is_hidden(size: Size | None) -> bool:
        origin = origin_of(size)
        return origin is not None and not hidden.isdisjoint(origin.ancestry(100))

    return tuple([None if is_hidden(size) else size for size in shape]) if hidden else shape


@function("tf.internal.require_steady")
def require_steady(
    cx: Machine,
    before: Value,
    after: Value,
    option: str | None = None,
    name: str = "a loop variable",
) -> None:
    """Demand that one trip leaves the static shapes of the state as they were."""
    if len(leaves(before)) != len(leaves(after)):
        return
    for old, new in zip(leaves(before), leaves(after), strict=True):
        if not isinstance(old, Tensor) or not isinstance(new, Tensor):
            continue
        if old.shape is None or new.shape is None:
            continue
        entering = _as_traced(cx, old.shape)
        sizes = _clash(entering, new.shape)
        pairs = list(zip(entering, new.shape, strict=False))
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
