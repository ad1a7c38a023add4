"""Tracers: the arrays inside a transformed function, whose values cannot decide a shape."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import DATA, Origin, Size, Sym, origin_of, origins_of, symbol
from dryfit.sizes.origins import NOTE, OPERATION
from dryfit.sizes.polynomial import symbols
from dryfit.values import Tensor, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.scalars import text_from

ARRAY = "jax.Array"
_MARK = "<trace>"
_NARROW = {"float64": "float32", "int64": "int32", "uint64": "uint32", "complex128": "complex64"}
STATIC_ADVICE = (
    "compute sizes from `.shape` with Python or NumPy, or name the argument in `static_argnums`"
)


class Trace:
    """One call of a transformed function.

    If it is `staged`, as under `jit`, every operation gives a tracer; else only those on tracers do.
    `axes` holds the lengths of the axes that it names for collective operations.
    """

    def __init__(self, name: str, made: Value, staged: bool) -> None:
        self.name, self.made, self.staged = name, made, staged
        self.axes: dict[Value, Size] = {}
        # How many elements it goes through, if it maps or scans.
        self.length: Size | None = None
        self.numbers: set[object] = set()


# The calls in progress, outermost first.
TRACES: list[Trace] = []


def setting(cx: Machine, name: str) -> Value:
    """What the program gave to `jax.config.update`, or `None`."""
    return read(cx.state("jax.config").get(name))


def narrow(cx: Machine, dtype: str | None) -> str | None:
    """JAX has no 64-bit types, unless they are switched on."""
    if dtype not in _NARROW:
        return dtype
    wide = setting(cx, "jax_enable_x64")
    return dtype if wide is True else None if wide else _NARROW[dtype]


def marker(cx: Machine, text: str) -> Value:
    """A culprit that shows the current line with this sentence."""
    return text_from(text, Origin(NOTE, cx.here, (), text))


def returned(result: Value) -> Value:
    """A culprit that shows where the array that a function returned was computed."""
    origin = origin_of(result)
    if not isinstance(result, Tensor) or origin is None:
        return None
    text = f"the function's result, {show(result.shape)}, is computed here"
    return text_from(text, Origin(NOTE, origin.place, (), text))


@contextmanager
def tracing(cx: Machine, name: str, made: Value = None, staged: bool = True) -> Iterator[Trace]:
    trace = Trace(name, made, staged)
    TRACES.append(trace)
    built = cx.built
    try:
        yield trace
    finally:
        TRACES.pop()
        cx.built = built  # a loop around a step is no loop that builds layers


def trace_of(value: Value) -> Trace | None:
    """The trace in progress that an array belongs to."""
    found = value.extras.get(_MARK) if isinstance(value, Tensor) and value.extras else None
    return found if isinstance(found, Trace) and found in TRACES else None


def staging() -> Trace | None:
    return next((trace for trace in reversed(TRACES) if trace.staged), None)


def mark(cx: Machine, array: Tensor, trace: Trace | None) -> Tensor:
    """Make a new array a tracer. An integer gets a symbol that is recognised if it becomes a size."""
    if trace is None or setting(cx, "jax_disable_jit") or setting(cx, "<eager>"):
        return array
    array.extras = {**(array.extras or {}), _MARK: trace}
    array.values = None
    if array.shape == () and is_integer(array.dtype):
        array.values = (symbol("traced", DATA),)
        trace.numbers.update(symbols(array.values[0]))
    return array


def derived_array(cx: Machine, array: Tensor, *sources: Value) -> Tensor:
    """Give a new array its kind and origin, keeping the origins of its sizes."""
    array.kind, array.dtype = ARRAY, narrow(cx, array.dtype)
    array.origin = Origin(OPERATION, cx.here, origins_of(sources), "", array.shape)
    return array


def as_array(cx: Machine, leaf: Value) -> Value:
    """A leaf as the new array that JAX makes of it. What is no array or number stays as it is."""
    if not isinstance(leaf, (Tensor, int, float, Sym)) and getattr(leaf, "kind", "") != "float":
        return leaf
    source = as_tensor(leaf)
    array = source.like()
    array.top = source.top if source.shape else None
    if source.origin is None or source.kind != ARRAY:
        return derived_array(cx, array, leaf)
    array.kind, array.origin = ARRAY, source.origin
    return array


def as_tracer(cx: Machine, leaf: Value, trace: Trace | None) -> Value:
    """A flag stays as it is: to test a traced one is no fault of shape, and both arms would run."""
    if isinstance(leaf, bool):
        return leaf
    array = as_array(cx, leaf)
    return mark(cx, array, trace) if isinstance(array, Tensor) else array


def require_static(size: Size) -> None:
    """Demand that a size was not computed from a tracer."""
    for trace in TRACES if isinstance(size, Sym) else ():
        if not trace.numbers.isdisjoint(symbols(size)):
            message = f"a size is computed from a value that is not known under `{trace.name}`"
            raise Mismatch(
                "invalid-size", message, size, trace.made, advice=STATIC_ADVICE, raises="IndexError"
            )


def require_concrete(array: Tensor, what: str, advice: str, rule: str = "invalid-size") -> None:
    """Demand that an array whose values decide a shape is no tracer."""
    if (trace := trace_of(array)) is not None:
        message = f"{what} depends on values that are not known under `{trace.name}`"
        raise Mismatch(rule, message, array, trace.made, advice=advice, raises="IndexError")
