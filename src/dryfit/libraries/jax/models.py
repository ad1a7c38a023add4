"""How JAX's operations are registered: their results get JAX's dtypes, and may be tracers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from dryfit.interpreter import Machine
from dryfit.libraries.catalog import load_package
from dryfit.libraries.jax.tracing import (
    ARRAY,
    TRACES,
    Trace,
    mark,
    narrow,
    require_static,
    staging,
    trace_of,
)
from dryfit.libraries.registry import ALIASES, MODELS, Model, constant, expand
from dryfit.libraries.signatures import Adapter
from dryfit.values import Native, Tensor, Value
from dryfit.values.structures import tensors_in

Runner: TypeAlias = Callable[[Machine, Sequence[Value], dict[str, Value]], Value]

# Keywords that say where or how exactly something is computed.
_PLACEMENT = frozenset({
    "device", "out_sharding", "sharding", "precision", "promote_integers", "accuracy",
    "preferred_element_type", "unique_indices", "indices_are_sorted", "allow_negative_indices",
})  # fmt: skip
# Given constants, some releases answer with a constant even under `jit`.
_CONVERSIONS = ("array", "asarray", "astype", "int8", "int16", "int32", "int64", "uint32", "int_")

load_package("numpy")


def _trace_for(name: str, operands: Sequence[Value]) -> Trace | None:
    word = name.rpartition(".")[2]
    given = None
    if not word.endswith("_like"):
        given = next(filter(None, map(trace_of, tensors_in(operands))), None)
    return given or (None if word in _CONVERSIONS else staging())


def _finishing(name: str, run: Runner) -> Runner:
    def finished(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        kept = {word: value for word, value in kwargs.items() if word not in _PLACEMENT}
        result = run(cx, args, kept)
        trace = _trace_for(name, (*args, *kept.values())) if TRACES else None
        for array in (result,) if isinstance(result, Tensor) else tensors_in([result]):
            if array.origin is None:
                typed = kwargs.get("preferred_element_type") is not None
                array.dtype = None if typed else narrow(cx, array.dtype)
                for size in array.shape or () if TRACES else ():
                    require_static(size)
                mark(cx, array, trace)
        return result

    return finished


def operation(name: str, model: Callable[..., Value]) -> Native:
    """An operation that a library function returns, and that has no name to be looked up by."""
    return Native(name, _finishing(name, Adapter(model, {}).run), True, makes=ARRAY)


def array_op(
    *names: str, renamed: Mapping[str, str] | None = None, attribute: bool = False
) -> Callable[[Model], Model]:
    """As the registry's `op`."""

    def decorate(model: Model) -> Model:
        run = Adapter(model, renamed or {}).run
        for name in expand(names):
            constant(name, Native(name, _finishing(name, run), True, attribute, ARRAY))
        return model

    return decorate


def borrow(names: str, target: str, ignoring: Sequence[str] = ()) -> None:
    """As the registry's `alias`, for a model of NumPy's. `ignoring` are keywords that only JAX has."""
    for name in expand([names]):
        source = target.replace("*", name.rpartition(".")[2])
        model = MODELS[ALIASES.get(source, source)]
        if isinstance(model, Native):
            run = _without(ignoring, model.run) if ignoring else model.run
            run = _finishing(name, run) if model.operation else run
            model = Native(name, run, model.operation, model.attribute, ARRAY)
        constant(name, model)


def _without(keywords: Sequence[str], run: Runner) -> Runner:
    return lambda cx, args, kwargs: run(
        cx, args, {word: value for word, value in kwargs.items() if word not in keywords}
    )


def transformed(name: str, run: Runner) -> Native:
    """The function that a transformation returns."""
    return Native(f"jax.transformed.{name}", run, makes=ARRAY)
