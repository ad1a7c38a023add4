"""Gradients, Jacobians, and their products with vectors."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.models import transformed
from dryfit.libraries.jax.staging import released
from dryfit.libraries.jax.tracing import as_array, derived_array, marker, returned, trace_of
from dryfit.libraries.jax.trees import Path, Walk, map_tree, place_in
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, counted, require_same_shape, show
from dryfit.values import DictValue, ListValue, Native, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_items
from dryfit.values.scalars import Spread


def _variables(cx: Machine, tree: Value) -> Value:
    """The arguments to differentiate by, as arrays. One that is a tracer stays one."""
    return map_tree(cx, lambda leaf: leaf if trace_of(leaf) else as_array(cx, leaf), tree)


def _slopes(cx: Machine, tree: Value) -> Value:
    def slope(leaf: Value) -> Value:
        if isinstance(leaf, Tensor):
            return derived_array(cx, leaf.like(), leaf)
        return leaf if isinstance(leaf, Unknown) else Unknown()

    return map_tree(cx, slope, tree)


def _without_extras(result: Value, has_aux: bool, made: Value) -> Sequence[Value]:
    """What is differentiated, and what is only passed along."""
    if not has_aux:
        return result, None
    if isinstance(result, (tuple, ListValue)):
        if len(items := as_items(result)) == 2:
            return items
        given = counted(len(items), "value")
    elif isinstance(result, Tensor) and result.shape is not None:
        given = f"one array, {show(result.shape)}"
    else:
        return Unknown(), Unknown()
    message = f"with `has_aux`, the function must return two values, but it returns {given}"
    raise Mismatch("shape-unpack", message, made, returned(result))


class Derivative:
    """A function that is to be differentiated by some of its positional arguments."""

    def __init__(self, cx: Machine, fun: Value, argnums: Value, has_aux: bool) -> None:
        self.fun, self.has_aux = fun, has_aux
        self.numbers, self.several = as_axes(argnums), not isinstance(argnums, int)
        self.made = marker(cx, "the function is differentiated here")

    def evaluate(
        self, cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> tuple[Value, Value, Value]:
        """The function's value, what it passes along, and the arguments to differentiate by."""
        given = list(args)
        count = len(given) - (bool(given) and isinstance(given[-1], Spread))
        chosen: list[Value] = []
        for number in self.numbers:
            if 0 <= number < count or (count == len(given) and -count <= number < 0):
                given[number] = _variables(cx, given[number])
                # The function may change the containers that it is given.
                chosen.append(_slopes(cx, given[number]))
            elif count == len(given):
                passed = counted(count, "positional argument")
                message = f"`argnums` names argument {number}, but the function is given {passed}"
                raise Mismatch("index", message, number, self.made, raises="TypeError")
            else:
                chosen.append(Unknown())
        _IN_PROGRESS.append(self)
        try:
            result = cx.call(self.fun, given, kwargs)
        finally:
            _IN_PROGRESS.pop()
        value, extras = _without_extras(result, self.has_aux, self.made)
        return value, extras, tuple(chosen) if self.several else chosen[0]

    def scalar(self, cx: Machine, value: Value) -> Value:
        """The value of a function that has a gradient. A fault leaves the gradient's shapes known."""
        if isinstance(value, Tensor) and value.shape:
            message = f"a gradient needs a function that returns a scalar, not {show(value.shape)}"
            single = all(size == 1 for size in value.shape)
            advice = "drop the axis with `.squeeze()`" if single else _REDUCE
        elif isinstance(value, (tuple, ListValue, DictValue)):
            message = "a gradient needs a function that returns a scalar, not several values"
            advice = "pass `has_aux=True`, and return the scalar and one value with all the rest"
        else:
            return derived_array(cx, Tensor((), getattr(value, "dtype", None)), value)
        last = value.dims[-1:] if isinstance(value, Tensor) else ()
        mismatch = Mismatch(
            "rank", message, returned(value), *last, value, self.made, advice=advice
        )
        cx.fail(mismatch, (), "jax.Array")
        return Unknown()


_IN_PROGRESS: list[Derivative] = []


@function("jax.internal.differentiating")
def differentiating() -> bool:
    return bool(_IN_PROGRESS)


_REDUCE = "reduce it with `.sum()` or `.mean()`, map the gradient with `vmap`, or use `jacobian`"


def _register_gradient(name: str, with_value: bool) -> None:
    @function(f"jax.{name}")
    def differentiate(
        cx: Machine,
        fun: Value,
        argnums: Value = 0,
        has_aux: bool = False,
        holomorphic: Value = False,
        allow_int: Value = False,
    ) -> Value:
        derivative = Derivative(cx, fun, argnums, has_aux)

        def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
            value, extras, slopes = derivative.evaluate(cx, args, kwargs)
            value = derivative.scalar(cx, value)
            if with_value:
                return (value, extras) if has_aux else value, slopes
            return (slopes, extras) if has_aux else slopes

        return transformed(name, run)


_register_gradient("grad", with_value=False)
_register_gradient("value_and_grad", with_value=True)


@function("jax.{jacfwd,jacrev,jacobian}")
def jacobian(
    cx: Machine,
    fun: Value,
    argnums: Value = 0,
    has_aux: bool = False,
    holomorphic: Value = False,
    allow_int: Value = False,
) -> Value:
    derivative = Derivative(cx, fun, argnums, has_aux)

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        value, extras, inputs = derivative.evaluate(cx, args, kwargs)

        def block(output: Value, source: Value) -> Value:
            if not isinstance(output, Tensor) or not isinstance(source, Tensor):
                return Unknown()
            known = output.shape is not None and source.shape is not None
            shape = output.dims + source.dims if known else None
            return derived_array(cx, Tensor(shape, output.dtype), output, source)

        def row(output: Value) -> Value:
            if not isinstance(output, Tensor):
                return Unknown()
            return map_tree(cx, lambda source: block(output, source), inputs)

        result = map_tree(cx, row, released(cx, value))
        return (result, extras) if has_aux else result

    return transformed("jacobian", run)


@function("jax.hessian")
def hessian(cx: Machine, fun: Value, argnums: Value = 0, has_aux: bool = False) -> Value:
    return jacobian(cx, jacobian(cx, fun, argnums, has_aux), argnums, has_aux)


def _require_alike(cx: Machine, values: Value, changes: Value, what: str) -> None:
    def compare(path: Path, value: Value, change: Value) -> None:
        walk.require_leaf(path, value, change)
        if isinstance(value, Tensor) and isinstance(change, Tensor):
            if value.shape is not None and change.shape is not None:
                part = f" at `{place_in(path)}`" if path else ""
                require_same_shape(change.shape, value.shape, what=f"the shapes of {what}{part}")

    walk = Walk(cx, compare, what=what)
    walk.over(released(cx, values), released(cx, changes))


def _linear(inputs: Value, outputs: Value, what: str, spread: bool) -> Native:
    """A function from changes like `inputs` to changes like `outputs`."""

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if args and not isinstance(args[-1], Spread):
            _require_alike(cx, inputs, tuple(args) if spread else args[0], what)
        return _slopes(cx, released(cx, outputs))

    return transformed("linear", run)


def _at(cx: Machine, fun: Value, primals: Sequence[Value], has_aux: bool) -> Sequence[Value]:
    result = cx.call(fun, [_variables(cx, primal) for primal in primals])
    value, extras = _without_extras(result, has_aux, None)
    return (released(cx, value), extras) if has_aux else (released(cx, value),)


@function("jax.jvp")
def forward_product(
    cx: Machine, fun: Value, primals: Value, tangents: Value, has_aux: bool = False
) -> Value:
    _require_alike(cx, primals, tangents, "the tangents and the arguments")
    value, *extras = _at(cx, fun, as_items(primals), has_aux)
    return value, _slopes(cx, value), *extras


@function("jax.vjp")
def backward_product(cx: Machine, fun: Value, *primals: Value, has_aux: bool = False) -> Value:
    value, *extras = _at(cx, fun, primals, has_aux)
    return value, _linear(value, primals, "the cotangent and the result", spread=False), *extras


@function("jax.linearize")
def linearize(cx: Machine, fun: Value, *primals: Value, has_aux: bool = False) -> Value:
    value, *extras = _at(cx, fun, primals, has_aux)
    return value, _linear(primals, value, "the tangents and the arguments", spread=True), *extras


@function("jax.lax.{stop_gradient,optimization_barrier}")
def stop_gradient(cx: Machine, x: Value) -> Value:
    return map_tree(cx, lambda leaf: leaf if isinstance(leaf, Tensor) else as_array(cx, leaf), x)
