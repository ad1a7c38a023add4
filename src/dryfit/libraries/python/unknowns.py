"""What can still be said of an unknown value that is used as a tensor."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.registry import alias, attribute, function
from dryfit.shapes.checks import Undecided
from dryfit.values import External, OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import as_dtype
from dryfit.values.tensors import shape_value, tensor_behind

# Their tensors have methods that share NumPy's names but mean something else.
_UNLIKE_NUMPY = frozenset({"torch", "torchvision", "paddle", "mxnet"})

# Array scalars whose value is known are followed as plain numbers.
alias("{int,float}.astype", "np.astype")


@attribute("unknown.shape")
def unknown_shape(value: Unknown) -> Value:
    return shape_value(tensor_behind(value))


@function("unknown.get_shape")
def unknown_get_shape(value: Unknown) -> Value:
    return unknown_shape(value)


@function("shape.as_list")
def shape_as_list(shape: OpenShape) -> Value:
    return OpenShape(shape.axes)


def _in_front_of(tensor: Tensor, source: Unknown) -> Unknown:
    """A value that may as well be a list or a data frame, but has this shape if it is a tensor."""
    result = Unknown(data=source.data)
    result.memo[Tensor] = tensor
    return result


@function("unknown.__getitem__")
def unknown_item(value: Unknown, key: Value) -> Value:
    parts = key if isinstance(key, tuple) else (key,)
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
    names = [item.name for item in cx.frame.module.cells.values() if isinstance(item, External)]
    if any(name.partition(".")[0] in _UNLIKE_NUMPY for name in names):
        raise Undecided
    return cx.call(cx.world.member("np.ndarray", "reshape"), (value, *shape), options)


@function("unknown.set_shape")
def unknown_set_shape(cx: Machine, value: Unknown, shape: Value) -> Value:
    return cx.call(cx.world.member("tf.Tensor", "set_shape"), (tensor_behind(value), shape))
