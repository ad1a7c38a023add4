"""`scan`, `cond` and the loops. Each function is traced once, whether or not a run would call it."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.mapping import Elements
from dryfit.libraries.jax.placement import with_axis
from dryfit.libraries.jax.staging import released, tracers
from dryfit.libraries.jax.tracing import (
    as_tracer,
    derived_array,
    marker,
    returned,
    setting,
    tracing,
)
from dryfit.libraries.jax.tree_functions import joined_leaves
from dryfit.libraries.jax.trees import Path, Walk, is_opaque, map_prefix, map_tree, place_in
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, counted, require_equal, require_rank, show
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import DATA, Size, differ, symbol
from dryfit.values import (
    MISSING,
    Bound,
    Function,
    Instance,
    ListValue,
    Native,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.conversions import as_items
from dryfit.values.joins import join

_SAME_CARRY = "start with the shape that the body gives back, or keep the body from changing it"
_SAME_RESULTS = "make every branch return the same shapes, padding or broadcasting where needed"


def _agreed(
    cx: Machine, first: Value, second: Value, what: str, sentence: str, advice: str
) -> Value:
    """Demand two trees of the same shapes, and return what is known of them."""
    if setting(cx, "jax_disable_jit"):
        return join(first, second)

    def compare(path: Path, mine: Value, theirs: Value) -> Value:
        walk.require_leaf(path, mine, theirs)
        if not isinstance(mine, Tensor) or not isinstance(theirs, Tensor):
            # An object that is not taken apart may hold the same shapes, or may have been replaced.
            return theirs if is_opaque(mine) and not isinstance(theirs, Unknown) else mine
        if mine.shape is None or theirs.shape is None:
            return theirs if mine.shape is None else mine

        def fault(*sizes: Size) -> Mismatch:
            part = f"`{place_in(path)}` of " if path else ""
            message = part + sentence.format(show(mine.shape), show(theirs.shape))
            return Mismatch("loop-shape", message, *sizes, mine, theirs, advice=advice)

        if len(mine.shape) != len(theirs.shape):
            raise fault()
        shape = [require_equal(a, b, fault) for a, b in zip(mine.shape, theirs.shape, strict=True)]
        result = Tensor(shape, theirs.dtype, kind=theirs.kind)
        result.origin = theirs.origin
        return result

    walk = Walk(cx, compare, what=what, rule="loop-shape")
    return released(cx, walk.over(released(cx, first), released(cx, second)))


def _carried(cx: Machine, start: Value, end: Value) -> Value:
    """The carry after a loop. A fault in it leaves the loop's other results known."""
    sentence = "the carry enters the loop as {}, but the body gives back {}"
    try:
        return _agreed(
            cx, start, end, "the carry and what the body gives back", sentence, _SAME_CARRY
        )
    except Mismatch as mismatch:
        cx.fail(mismatch, (), "jax.Array")
        return map_tree(cx, lambda _: Unknown(), start)


def _require_scalar(test: Value, what: str) -> None:
    if isinstance(test, Tensor) and test.shape:
        advice = "reduce it with `any` or `all`, or choose element by element with `jnp.where`"
        message = f"{what} must be a scalar, but is {show(test.shape)}"
        raise Mismatch("rank", message, returned(test), test, advice=advice)


def _pair(result: Value) -> Sequence[Value]:
    if isinstance(result, (tuple, ListValue)):
        items = as_items(result)
        if len(items) == 2:
            return items
        given = counted(len(items), "value")
    elif isinstance(result, Tensor) and result.shape is not None:
        given = f"one array, {show(result.shape)}"
        if result.shape[:1] == (2,) or (result.shape and not isinstance(result.shape[0], int)):
            return Unknown(), Unknown()
    else:
        return Unknown(), Unknown()
    message = f"the body of `scan` must return a carry and an output, but returns {given}"
    raise Mismatch(
        "shape-unpack", message, result, advice="return `carry, None` if there is no output"
    )


@function("jax.lax.scan")
def scan(
    cx: Machine,
    f: Value,
    init: Value,
    xs: Value = None,
    length: Size | None = None,
    reverse: Value = False,
    unroll: Value = 1,
) -> Value:
    return scan_along(cx, f, init, xs, 0, 0, length)


@function("jax.internal.scan_along")
def scan_along(
    cx: Machine,
    f: Value,
    init: Value,
    xs: Value,
    in_axes: Value,
    out_axes: Value,
    length: Size | None = None,
) -> Value:
    """A scan with axes as `vmap` takes them."""
    with tracing(cx, "scan", marker(cx, "`scan` gives its body tracers")) as trace:
        advice = "put the axis to go along first, and close over what is the same at every step"
        elements = Elements(cx, trace, length, advice)

        def element(path: Path, axis: Value, leaf: Value) -> Value:
            return elements.of(leaf, axis, f"`xs{place_in(path)}`")

        step = map_prefix(cx, element, in_axes, xs, "the inputs and `in_axes`")
        trace.length = elements.length
        carry, outputs = _pair(cx.call(f, (tracers(cx, init, trace), step)))
    return _carried(cx, init, carry), elements.results(outputs, out_axes)


@function("jax.lax.while_loop")
def while_loop(cx: Machine, cond_fun: Value, body_fun: Value, init_val: Value) -> Value:
    with tracing(cx, "while_loop", marker(cx, "`while_loop` gives its body tracers")) as trace:
        test = cx.call(cond_fun, (tracers(cx, init_val, trace),))
        end = cx.call(body_fun, (tracers(cx, init_val, trace),))
    _require_scalar(test, "the loop's condition")
    return _carried(cx, init_val, end)


@function("jax.lax.fori_loop")
def fori_loop(
    cx: Machine,
    lower: Value,
    upper: Value,
    body_fun: Value,
    init_val: Value,
    *,
    unroll: Value = None,
) -> Value:
    for bound in (lower, upper):
        if isinstance(bound, Tensor) and bound.shape:
            message = f"a loop's bound must be a scalar, but is {show(bound.shape)}"
            raise Mismatch("rank", message, bound)
    with tracing(cx, "fori_loop", marker(cx, "`fori_loop` gives its body tracers")) as trace:
        index = as_tracer(cx, symbol(kind=DATA), trace)
        end = cx.call(body_fun, (index, tracers(cx, init_val, trace)))
    return _carried(cx, init_val, end)


def _chosen(cx: Machine, name: str, branches: Sequence[tuple[Value, Sequence[Value]]]) -> Value:
    results = []
    with tracing(cx, name, marker(cx, f"`{name}` gives its branches tracers")) as trace:
        for branch, operands in branches:
            results.append(cx.call(branch, [tracers(cx, operand, trace) for operand in operands]))
    sentence = f"the result of `{name}` is {{}} in one branch and {{}} in another"
    result = released(cx, results[0])
    for other in results[1:]:
        result = _agreed(cx, result, other, "the branches' results", sentence, _SAME_RESULTS)
    return result


def _is_function(value: Value) -> bool:
    if isinstance(value, Instance):
        return value.cls.lookup("__call__") is not MISSING
    return isinstance(value, (Function, Native, Bound))


@function("jax.lax.cond")
def cond(
    cx: Machine,
    pred: Value,
    true_fun: Value,
    false_fun: Value,
    *operands: Value,
    operand: Value = MISSING,
) -> Value:
    _require_scalar(pred, "the condition")
    if len(operands) == 2 and not _is_function(true_fun) and _is_function(operands[1]):
        # Old releases take an operand before each function.
        return _chosen(cx, "cond", [(false_fun, [true_fun]), (operands[1], operands[:1])])
    given = operands if operand is MISSING else (operand,)
    return _chosen(cx, "cond", [(true_fun, given), (false_fun, given)])


@function("jax.lax.switch")
def switch(
    cx: Machine, index: Value, branches: Value, *operands: Value, operand: Value = MISSING
) -> Value:
    _require_scalar(index, "the index of the branch")
    given = operands if operand is MISSING else (operand,)
    functions = [run.sample() for run in cx.runs(branches)]
    if not functions:
        raise Undecided
    return _chosen(cx, "switch", [(branch, given) for branch in functions])


@function("jax.experimental.ode.odeint")
def solution(
    cx: Machine, func: Value, y0: Value, t: Tensor, *args: Value, **limits: Value
) -> Value:
    """The state and its rate of change are flattened, so only their numbers of values must agree."""
    times = t.with_rank(1)
    require_rank(times, 1, what="the times")
    with tracing(cx, "odeint", marker(cx, "`odeint` gives its function tracers")) as trace:
        rate = cx.call(func, (tracers(cx, y0, trace), as_tracer(cx, 0.0, trace), *args))
    wanted, given = [joined_leaves(cx, tree).dims[0] for tree in (y0, rate)]
    if differ(wanted, given):
        message = f"the state holds {counted(wanted, 'value')}, but its rate of change {given}"
        raise Mismatch("loop-shape", message, given, wanted, returned(rate))
    return map_tree(cx, lambda leaf: with_axis(cx, leaf, times[0]), y0)


@function("jax.lax.associative_scan")
def associative_scan(
    cx: Machine, fn: Value, elems: Value, reverse: Value = False, axis: int = 0
) -> Value:
    """The function combines runs of elements, of many lengths."""
    length = symbol("pairs", DATA, 1)

    def some(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor) or leaf.shape is None:
            return Unknown()
        return derived_array(cx, Tensor(replaced(leaf.shape, axis, length), leaf.dtype), leaf)

    cx.call(fn, (map_tree(cx, some, elems), map_tree(cx, some, elems)))
    return released(cx, elems)
