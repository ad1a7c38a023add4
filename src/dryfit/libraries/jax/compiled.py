"""JAX traces a function once for each signature of its arguments, and so does its model."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.models import Runner
from dryfit.libraries.jax.tracing import TRACES, as_array
from dryfit.libraries.jax.trees import map_tree
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Sym, simplify
from dryfit.values import Bound, DictValue, Instance, ListValue, Tensor, Value
from dryfit.values.containers import read

_DEEPEST = 30


def _signature(value: Value, seen: dict[int, Value], depth: int = _DEEPEST) -> object:
    """A key that is equal for values that no check can tell apart. `seen` keeps their ids in use."""
    if isinstance(value, Tensor) and value.shape is not None:
        sizes = [simplify(n) if isinstance(n, Sym) else n for n in (*value.shape, value.top)]
        return value.dtype, value.values, *sizes
    if isinstance(value, Sym):
        return simplify(value)
    if value is None or isinstance(value, int | float | str):
        return type(value) is bool, value
    if not depth:
        raise Undecided
    parts: Sequence[Value] | None = None
    if isinstance(value, tuple | ListValue):
        parts = value if isinstance(value, tuple) else value.items
    elif isinstance(value, Bound):
        parts = (value.function, value.receiver)
    elif isinstance(value, DictValue | Instance) and id(value) not in seen:
        seen[id(value)] = value
        parts = [(key, read(content)) for key, content in value.cells.items()]
        if isinstance(value, Instance):
            parts = [*parts, value.cls if value.cls.lookup("_joins_by_field") is True else value]
    if parts is None:
        seen[id(value)] = value
        return id(value)
    return type(value), *[_signature(part, seen, depth - 1) for part in parts]


def traced_once(run: Runner) -> Runner:
    """A call that met a fault is traced again, since a loop's summary may take the fault back."""
    results: dict[object, tuple[Value, object]] = {}

    def copied(cx: Machine, tree: Value) -> Value:
        return map_tree(
            cx, lambda leaf: as_array(cx, leaf) if isinstance(leaf, Tensor) else leaf, tree
        )

    def cached(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if TRACES:
            return run(cx, args, kwargs)
        seen: dict[int, Value] = {}
        try:
            key = cx.doubt(), bool(cx.handlers), _signature((*args, *kwargs.items()), seen)
        except Undecided:
            return run(cx, args, kwargs)
        if key in results:
            return copied(cx, results[key][0])
        faults = len(cx.faults)
        result = run(cx, args, kwargs)
        if len(cx.faults) == faults:
            results[key] = copied(cx, result), seen
        return result

    return cached
