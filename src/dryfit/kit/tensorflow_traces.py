"""`tf.vectorized_map` without the cost of vectorising again on every eager call.

A `tf.function` per Python function would be stale once a value that it closes over changes. So
there are two caches, and neither can be: one by everything that a simple function can see, and
one by the graph that any function traces.
"""

from __future__ import annotations

import dis
import functools
import threading
from collections.abc import Callable, Hashable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import keras
import tensorflow as tf

Function = Callable[[Any], Any]

# Entries keep their tensors alive, so that ids in keys stay unique. That is why there are few.
_CACHE_SIZE = 32
_cache: dict[Hashable, tuple[Function, Any]] = {}
_lock = threading.Lock()

_DATA_DEPENDENT_OPS = ("Where", "Unique", "DynamicPartition", "ListDiff", "NonMaxSuppression")
_LIBRARIES = ("keras", "math", "tensorflow")
_PURE_BUILTINS = {"abs", "enumerate", "float", "int", "len", "max", "min", "range", "sum", "zip"}


class _MutableError(Exception):
    """A function can see something that may change without notice."""


@tf.autograph.experimental.do_not_convert
def vectorized_map(fn: Function, rows: Any, source: Function) -> Any:
    """`fn` on each row. `source` is the user's function, which `fn` wraps."""
    pixel = tf.TensorSpec(rows.shape[1:], rows.dtype)
    # Under a strategy, what a variable stands for depends on the replica.
    if not tf.executing_eagerly() or tf.distribute.has_strategy():
        # Vectorised in place, a traced function would hide its variables from a gradient tape.
        return _vectorised(_trace(fn, pixel), pixel)(rows)

    def by_graph() -> Function:
        traced = _trace(fn, pixel)
        captured = [outside for outside, _ in traced.graph.captures]
        graph = traced.graph.as_graph_def().SerializeToString(deterministic=True)
        key = (graph, repr(traced.structured_outputs), *map(id, captured))
        return _cached(key, captured, lambda: _vectorised(traced, pixel))

    seen: list[Any] = []
    try:
        key = (pixel, _fingerprint(source, seen))
    except _MutableError:
        return by_graph()(rows)
    return _cached(key, seen, by_graph)(rows)


def _trace(fn: Function, pixel: Any) -> Any:
    traced = tf.function(fn, autograph=False).get_concrete_function(pixel)
    for operation in traced.graph.get_operations():
        # These would be run in a loop that fails only when two pixels disagree.
        if operation.type.startswith(_DATA_DEPENDENT_OPS):
            if not all(output.shape.is_fully_defined() for output in operation.outputs):
                raise ValueError(f"{operation.type} has a data-dependent shape")
    return traced


def _vectorised(traced: Any, pixel: Any) -> Any:
    function = tf.function(lambda rows: tf.vectorized_map(traced, rows), autograph=False)
    return function.get_concrete_function(tf.TensorSpec([None, *pixel.shape], pixel.dtype))


def _cached(key: Hashable, keep_alive: Any, make: Callable[[], Function]) -> Function:
    entry = _cache.get(key) or (make(), keep_alive)
    with _lock:
        _cache.pop(key, None)
        _cache[key] = entry
        if len(_cache) > _CACHE_SIZE:
            del _cache[next(iter(_cache))]
    return entry[0]


def _fingerprint(value: Any, seen: list[Any]) -> Hashable:
    """Equal for two values only if they trace alike. Adds what it identifies by id to `seen`."""
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is tuple:
        return tuple(_fingerprint(item, seen) for item in value)
    if isinstance(value, keras.Variable):
        value = value.value
    if isinstance(value, tf.Variable | tf.Tensor) or _is_library(value):
        seen.append(value)
        return id(value)
    if not isinstance(value, FunctionType) or vars(value) or any(value is old for old in seen):
        raise _MutableError
    seen.append(value)
    try:
        visible = [cell.cell_contents for cell in value.__closure__ or ()]
    except ValueError:
        raise _MutableError from None
    for name in _global_names(value.__code__):
        if name in value.__globals__:
            visible.append(value.__globals__[name])
        elif name not in _PURE_BUILTINS:
            raise _MutableError
    defaults = (value.__defaults__, tuple((value.__kwdefaults__ or {}).items()))
    return value.__code__, _fingerprint((defaults, *visible), seen)


def _is_library(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    # A closure made by a library, such as tf.custom_gradient's, may hold the user's code.
    if isinstance(value, FunctionType) and not value.__closure__:
        return value.__globals__.get("__name__", "").partition(".")[0] in _LIBRARIES
    return False


@functools.lru_cache(maxsize=256)
def _global_names(code: CodeType) -> tuple[str, ...]:
    names: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            raise _MutableError
        if instruction.opname == "LOAD_GLOBAL":
            names.append(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            names.extend(_global_names(instruction.argval))
    return tuple(names)
