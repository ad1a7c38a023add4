"""What can still be said of an unknown value that is used as a tensor."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.registry import alias, attribute, function
from dryfit.shapes.checks import Undecided, unknown_size
from dryfit.sizes import Sym
from dryfit.values import External, ListValue, OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import as_dtype
from dryfit.values.tensors import shape_value, tensor_behind

# Their tensors have methods that share NumPy's names but mean something else.
_UNLIKE_NUMPY = frozenset({"paddle", "mxnet"})

# Array scalars whose value is known are followed as plain numbers.
alias("{int,float}.astype", "np.astype")

# Methods of tensors, frames and containers that only read them. Any other may change a length.
_READERS = frozenset(
    """
    abs all any argmax argmin argsort astype bool byte chunk clamp clip clone contiguous copy count
    cpu cuda cumsum describe detach dim dot double eq eval exp expand expand_as fill flatten float
    gather get get_shape half head index info int isna isnull item items keys log long masked_fill
    matmul max mean median min mm ndimension new new_empty new_full new_ones new_tensor new_zeros
    nonzero norm numel numpy nunique permute pow ravel repeat reshape round size softmax split sqrt
    squeeze std sub sum swapaxes t tail to to_numpy tolist transpose type type_as unique unsqueeze
    value_counts values var view view_as
    """.split()  # noqa: SIM905
)


def _uses_torch(cx: Machine) -> bool:
    names = [item.name for item in cx.frame.module.cells.values() if isinstance(item, External)]
    return any(name.startswith("torch") for name in (*names, *cx.world.used))


@function("unknown.__method__")
def unknown_method(cx: Machine, value: Unknown, name: Value) -> Value:
    """What to call in place of a method that is not known, or `None`."""
    if value.kind or isinstance(value, OpenShape):
        return None
    method = None
    if _uses_torch(cx):
        method = cx.call(cx.world.member("torch.Tensor", "__method_of_unknown__"), (value, name))
    if method is None and name not in _READERS:
        _forget_lengths(value)
    return method


def _forget_lengths(value: Unknown) -> None:
    """Its own, and those of its parts, as in `len(buffer.items)` and `buffer.size`."""
    value.memo.pop(Tensor, None)
    for key, part in list(value.memo.items()):
        if isinstance(part, Unknown) and (Tensor in part.memo or Sym in part.memo):
            part.memo.pop(Tensor, None)  # a variable may hold the part itself
            del value.memo[key]


@attribute("unknown.shape")
def unknown_shape(cx: Machine, value: Unknown) -> Value:
    if _uses_torch(cx):
        return cx.call(cx.world.member("torch.Tensor", "shape"), (value,))
    if any(name.startswith(("jax", "flax")) for name in cx.world.used):
        return cx.call(cx.world.member("jax.Array", "shape"), (value,))
    return shape_value(tensor_behind(value))


@function("unknown.get_shape")
def unknown_get_shape(value: Unknown) -> Value:
    return shape_value(tensor_behind(value))


@function("shape.as_list")
def shape_as_list(shape: OpenShape) -> Value:
    return OpenShape(shape.axes)


def _in_front_of(tensor: Tensor, source: Unknown) -> Unknown:
    """A value that may as well be a list or a data frame, but has this shape if it is a tensor."""
    result = Unknown(data=source.data)
    result.memo[Tensor] = tensor
    return result


@attribute("unknown.iloc")
def unknown_positions(cx: Machine, value: Unknown) -> Value:
    return cx.call(cx.world.resolve("pandas._frames.UnseenIndexer"), (value,))


def _selects_columns(cx: Machine, value: Unknown, key: Value) -> bool:
    """Groups and rows take a list of names too, but what a fragment leaves out is its table."""
    names = key.items if isinstance(key, ListValue) else None
    if not names or not all(isinstance(name, str) for name in names):
        return False
    return any(value is found for found in cx.frame.module.undefined.values())


@function("unknown.__getitem__")
def unknown_item(cx: Machine, value: Unknown, key: Value) -> Value:
    if _selects_columns(cx, value, key):
        return cx.get_item(cx.call(cx.world.resolve("pandas._frames.unseen_frame"), (value,)), key)
    parts = key if isinstance(key, tuple) else (key,)
    if isinstance(key, slice):
        value.memo[slice] = True  # a list would allow this too
    if all(isinstance(part, slice) or part is None or part is ... for part in parts):
        try:
            return _in_front_of(subscript(tensor_behind(value), key), value)
        except Undecided:
            pass
    return Unknown(data=value.data)


@function("unknown.astype")
def unknown_astype(value: Unknown, dtype: Value, **options: Value) -> Value:
    result = tensor_behind(value).like()
    result.dtype = as_dtype(dtype)
    return _in_front_of(result, value)


@function("unknown.reshape")
def unknown_reshape(cx: Machine, value: Unknown, *shape: Value, **options: Value) -> Value:
    if (method := unknown_method(cx, value, "reshape")) is not None:
        return cx.call(method, shape, options)
    names = [item.name for item in cx.frame.module.cells.values() if isinstance(item, External)]
    if any(name.partition(".")[0] in _UNLIKE_NUMPY for name in names):
        raise Undecided
    return cx.call(cx.world.member("np.ndarray", "reshape"), (value, *shape), options)


@function("unknown.{ravel,flatten}")
def unknown_ravel(value: Unknown) -> Value:
    return _in_front_of(Tensor((unknown_size(),)), value)


@function("unknown.set_shape")
def unknown_set_shape(cx: Machine, value: Unknown, shape: Value) -> Value:
    return cx.call(cx.world.member("tf.Tensor", "set_shape"), (tensor_behind(value), shape))
