"""Variables: making one, reading it and assigning to it."""

from __future__ import annotations

import ast

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow import builds_graph
from dryfit.libraries.tensorflow.arguments import converted, is_left_open
from dryfit.libraries.tensorflow.selection import tensor_scatter
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_match,
    require_sizes,
    show,
    unknown_size,
)
from dryfit.sizes import DYNAMIC, Origin, Place, Size, below, differ, origin_of, product, symbol
from dryfit.sizes.origins import NOTE
from dryfit.values import Function, ListValue, Tensor, Value
from dryfit.values.conversions import PLAIN, as_pattern, as_shape, static_size
from dryfit.values.scalars import text_from
from dryfit.values.structures import leaves, tensors_in

_NARROWED = {"int64": "int32", "float64": "float32"}
# Ops through which no gradient flows. Each name is a part of theirs.
_NO_GRADIENT = (
    "stop_gradient",
    "arg",
    "shape",
    "size",
    "equal",
    "one_hot",
    "_like",
    "cast",
    "py_f",
)
_LONGEST_HISTORY = 100_000


def _variable(shape: Shape | None, dtype: str | None, name: Value, trainable: Value) -> Tensor:
    return Tensor(shape, dtype, kind="tf.Variable", extras={"name": name, "trainable": trainable})


def _title(variable: Tensor) -> str:
    name = (variable.extras or {}).get("name")
    named = isinstance(name, str) and not name.startswith("Variable")
    return f"the variable {str(name).removesuffix(':0')}" if named else "a variable"


@function("tf.internal.variable_of_shape")
def variable_of_shape(
    cx: Machine, shape: Value, dtype: DType, name: Value, trainable: Value
) -> Tensor:
    for size in leaves(shape) if builds_graph(cx) else ():
        if isinstance(size, Tensor) and size.node is not None:
            message = "a variable's shape needs numbers, but holds a tensor that only a run decides"
            advice = "take the size from the static shape, as `x.get_shape()[1]`"
            raise Mismatch("invalid-size", message, size, advice=advice, raises="TypeError")
    try:
        return _variable(require_sizes(as_shape(shape)), dtype, name, trainable)
    except Undecided:
        return _variable(None, dtype, name, trainable)


@function("tf.internal.variable_from")
def variable_from(initial: Value, dtype: DType, name: Value, trainable: Value) -> Tensor:
    try:
        tensor = converted(initial)
    except Undecided:
        tensor = Tensor(None)
    found = _NARROWED.get(tensor.dtype or "") if tensor.kind == PLAIN else None
    shape = tensor.shape and tuple(
        unknown_size() if static_size(size) is None else size for size in tensor.shape
    )
    return _variable(shape, dtype or found or tensor.dtype, name, trainable)


@function("tf.internal.require_known_sizes")
def require_known_sizes(initial: Value) -> None:
    """Refuse an initial value that has one of a placeholder's open sizes."""
    if not isinstance(initial, Tensor) or initial.shape is None:
        return
    for size in initial.shape:
        if is_left_open(initial, size):
            message = (
                f"a variable needs a known shape, but its initial value is {show(initial.shape)}"
            )
            advice = "a variable cannot depend on the batch: give it fixed sizes, or use a tensor"
            raise Mismatch("invalid-size", message, size, initial, advice=advice)


@function("tf.internal.loosen")
def loosen(variable: Tensor, shape: Value = None) -> None:
    """Let a variable take any value that fits `shape`."""
    try:
        sizes = [symbol("None", DYNAMIC) if s is None else s for s in as_pattern(shape)]
        variable.assign("shape", tuple(sizes))
    except Undecided:
        variable.assign("shape", None)


@function("tf.internal.require_shareable")
def require_shareable(variable: Tensor, shape: Shape) -> None:
    found, title = variable.dims, _title(variable)

    def fault(*sizes: Size) -> Mismatch:
        message = f"{title} is shared with the shape {show(found)}, but {show(shape)} is requested"
        advice = "give both uses inputs of the same size, or give this one a scope of its own"
        return Mismatch("variable-sharing", message, *sizes, variable, advice=advice)

    require_match(shape, found, fault)


@function("tf.internal.is_constant_value")
def is_constant_value(value: Value) -> bool:
    """Whether it is certainly a tensor, an array, a list or a number, and so cannot be called."""
    return isinstance(value, (Tensor, ListValue, tuple, int, float))


@function("tf.internal.is_graph_value")
def is_graph_value(value: Value) -> bool:
    return isinstance(value, Tensor) and value.kind in ("tf.Tensor", "tf.Variable")


@function("tf.internal.is_users_function")
def is_users_function(value: Value) -> bool:
    return isinstance(value, Function) and not value.module.library


@function("tf.internal.keyword_pointer")
def keyword_pointer(cx: Machine, keyword: str) -> Value:
    """A culprit that stands where the user's call passes this keyword, if it does."""
    here = cx.here
    for passed in here.node.keywords if isinstance(here.node, ast.Call) else ():
        if passed.arg == keyword:
            place = Place(here.path, passed.value, here.caller)
            return text_from(keyword, Origin(NOTE, place, (), f"`{keyword}` is passed here"))
    return None


@function("tf.internal.require_fillable")
def require_fillable(shape: Shape, value: Tensor, exactly: bool) -> None:
    """Demand that a constant initializer's values fit. Unless `exactly`, too few are padded."""
    room, count = product(shape), product(value.dims)
    if below(room, count) or (exactly and differ(count, room) and differ(count, 1)):
        message = (
            f"the initializer holds {count} values, of shape {show(value.dims)}, but a variable of "
            f"shape {show(shape)} takes {room}"
        )
        raise Mismatch("checkpoint-shape", message, count, room, raises="TypeError")


@function("tf.internal.depends_on")
def depends_on(loss: Value, variables: Value) -> Value:
    """The variables from which a gradient certainly reaches the loss."""
    reached: set[Origin] = set()
    pending = [tensor.origin for tensor in tensors_in([loss]) if tensor.origin]
    while pending and len(reached) < _LONGEST_HISTORY:
        origin = pending.pop()
        last_word = origin.text.rpartition(".")[2].replace("reshape", "")
        if origin not in reached and not any(part in last_word for part in _NO_GRADIENT):
            reached.add(origin)
            pending += origin.parents
    return ListValue([item for item in leaves(variables) if origin_of(item) in reached])


def _require_assignable(variable: Tensor, value: Tensor) -> Tensor:
    if variable.shape is None or value.shape is None:
        return variable.like()
    wanted, given = variable.shape, value.shape

    def fault(*sizes: Size) -> Mismatch:
        message = f"{_title(variable)} of shape {show(wanted)} is assigned {show(given)}"
        return Mismatch("checkpoint-shape", message, *sizes, variable, value)

    return Tensor(require_match(given, wanted, fault), variable.dtype)


@op(
    "tf1.{assign_add,assign_sub}",
    "tf.Variable.{assign,assign_add,assign_sub}",
    renamed={"delta": "value"},
)
def update(
    ref: Tensor,
    value: Tensor,
    use_locking: Value = None,
    name: Value = None,
    read_value: Value = True,
) -> Tensor:
    return _require_assignable(ref, value)


@op("tf1.assign")
def assign(
    ref: Tensor, value: Tensor, validate_shape: bool | None = None, use_locking: Value = None
) -> Tensor:
    if validate_shape is not False:
        return _require_assignable(ref, value)
    loosen(ref)
    return value.like(ref.dtype)


@function("tf.Variable.load")
def load(variable: Tensor, value: Tensor, session: Value = None) -> None:
    _require_assignable(variable, value)


@op("tf.Variable.{read_value,value,initialized_value}")
def read_value(variable: Tensor) -> Tensor:
    return variable.like()


@op("tf1.{scatter_update,scatter_add,scatter_sub}")
def scatter(ref: Tensor, indices: Tensor, updates: Tensor, use_locking: Value = None) -> Tensor:
    if updates.shape and indices.shape is not None and ref.shape:
        wanted = (*indices.shape, *ref.shape[1:])

        def fault(*sizes: Size) -> Mismatch:
            message = f"the updates must be {show(wanted)}, but are {show(updates.shape)}"
            return Mismatch("shape-mismatch", message, *sizes)

        require_match(updates.shape, wanted, fault)
    return ref.like()


@op("tf.Variable.scatter_nd_{update,add,sub}", "tf1.scatter_nd_{update,add,sub}")
def scatter_parts(ref: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return tensor_scatter(ref, indices, updates)
