"""`jit` and its like: calling a function on tracers, so that it is compiled for their shapes."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.compiled import traced_once
from dryfit.libraries.jax.models import transformed
from dryfit.libraries.jax.placement import check_placement
from dryfit.libraries.jax.tracing import Trace, as_tracer, marker, staging, tracing
from dryfit.libraries.jax.trees import map_tree
from dryfit.libraries.numpy.arguments import new_array
from dryfit.libraries.registry import function, kind
from dryfit.shapes.checks import Undecided
from dryfit.values import MISSING, Bound, Function, ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_dtype, as_items, as_str

OUTLINE = "jax.ShapeDtypeStruct"

kind(OUTLINE, "jax.Array")


def tracers(cx: Machine, tree: Value, trace: Trace | None) -> Value:
    return map_tree(cx, lambda leaf: as_tracer(cx, leaf, trace), tree)


@function("jax.internal.arrays_like")
def released(cx: Machine, tree: Value) -> Value:
    """New arrays of the same shapes, as a transformed function hands them to its caller."""
    return tracers(cx, tree, staging())


def _parameters(fun: Value) -> list[str] | None:
    """The names by which a function's positional arguments can be given too."""
    if isinstance(fun, Bound):
        names = _parameters(fun.function)
        return names and names[1:]
    if not isinstance(fun, Function) or fun.module.library or fun.node.args.vararg:
        return None
    spec: ast.arguments = fun.node.args
    return [parameter.arg for parameter in spec.posonlyargs + spec.args]


class Statics:
    """Which arguments reach a function as they are. If that cannot be told, any may."""

    def __init__(self, fun: Value, numbers: Value, names: Value = None) -> None:
        self.parameters = _parameters(fun)
        try:
            self.numbers = () if numbers is None else as_axes(numbers)
            given = () if names is None else (names,) if isinstance(names, str) else as_items(names)
            self.names = [as_str(name) for name in given]
            self.known = True
        except Undecided:
            self.known = False

    def holds(self, key: int | str, count: int) -> bool:
        if not self.known:
            return True
        numbers = [number % max(count, 1) if number < 0 else number for number in self.numbers]
        if key in numbers or key in self.names:
            return True
        if self.parameters is None:
            return bool(self.names if isinstance(key, int) else numbers)
        if isinstance(key, int):
            return any(name in self.names for name in self.parameters[key : key + 1])
        return key in self.parameters and self.parameters.index(key) in numbers


def _staged(cx: Machine, name: str, fun: Value, statics: Statics, shardings: Value = None) -> Value:
    if isinstance(fun, Unknown):
        return Unknown()
    made = marker(cx, f"`{name}` replaces the function's arguments and arrays with tracers")

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        count = len(args)
        if shardings is not None:
            dynamic = tuple([arg for i, arg in enumerate(args) if not statics.holds(i, count)])
            if statics.known:
                listed = (
                    tuple(as_items(shardings)) if isinstance(shardings, ListValue) else shardings
                )
                check_placement(cx, dynamic, listed)
        with tracing(cx, name, made) as trace:

            def given(key: int | str, value: Value) -> Value:
                kept = statics.holds(key, count) or isinstance(value, Unknown)
                return value if kept else tracers(cx, value, trace)

            keywords = {word: given(word, value) for word, value in kwargs.items()}
            result = cx.call(fun, [given(*pair) for pair in enumerate(args)], keywords)
        return released(cx, result)

    return transformed(name, traced_once(run, statics.holds))


@function("jax.jit")
def jit(cx: Machine, fun: Value = MISSING, **options: Value) -> Value:
    if fun is MISSING:
        return transformed("jit", lambda cx, args, _: jit(cx, args[0], **options))
    numbers = options.get("**") or options.get("static_argnums")
    statics = Statics(fun, numbers, options.get("static_argnames"))
    return _staged(cx, "jit", fun, statics, options.get("in_shardings"))


@function("jax.{checkpoint,remat}")
def checkpoint(cx: Machine, fun: Value, *, static_argnums: Value = None, **options: Value) -> Value:
    return _staged(
        cx, "checkpoint", fun, Statics(fun, static_argnums, options.get("static_argnames"))
    )


@function("jax.named_call", "jax.ad_checkpoint.checkpoint_name")
def named_call(fun: Value, name: Value = None) -> Value:
    return fun


@function("jax.make_jaxpr")
def make_jaxpr(cx: Machine, fun: Value, static_argnums: Value = None) -> Value:
    traced = _staged(cx, "make_jaxpr", fun, Statics(fun, static_argnums))

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        cx.call(traced, args, kwargs)
        return Unknown(data=True)

    return transformed("make_jaxpr", run)


def _outline(leaf: Value) -> Value:
    if isinstance(leaf, Tensor):
        leaf.kind, leaf.extras, leaf.values, leaf.top = OUTLINE, None, None, None
    return leaf


@function("jax.eval_shape")
def eval_shape(cx: Machine, fun: Value, /, *args: Value, **kwargs: Value) -> Value:
    result = cx.call(_staged(cx, "eval_shape", fun, Statics(fun, None)), args, kwargs)
    return map_tree(cx, _outline, result)


@function("jax.{ShapeDtypeStruct,core.ShapedArray}")
def shape_and_type(shape: Value, dtype: Value, **options: Value) -> Value:
    return _outline(new_array(shape, as_dtype(dtype)))


@function("jax.typeof")
def type_of(x: Tensor) -> Value:
    return _outline(x.like())


@function("jax.{pure_callback,experimental.io_callback}")
def callback(
    cx: Machine, callback: Value, result_shape_dtypes: Value, *args: Value, **options: Value
) -> Value:
    return released(cx, result_shape_dtypes)
