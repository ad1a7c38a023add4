"""Making tensors: constants, conversions, ranges and random draws."""

from __future__ import annotations

import math
from contextlib import suppress

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow.arguments import (
    as_pairs,
    converted,
    dtype_or,
    own_dtype,
    require_scalar,
    require_vector,
    retyped,
    run_time_size,
    same_values,
    shaped,
)
from dryfit.libraries.tensorflow.arrays import stack
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    require_sizes,
    show,
)
from dryfit.sizes import DATA, Size, Sym, below, ceil_divide, differ, maximum, product, symbol
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_dtype, as_size, as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.tensors import MOST_VALUES, ending_in


@op("tf.convert_to_tensor", "tf.python.framework.ops.convert_to_tensor")
def convert_to_tensor(value: Value, dtype: Value = None, *hints: Value, **named: Value) -> Tensor:
    tensor = converted(value)
    if (
        isinstance(value, (tuple, ListValue))
        and tensor.dtype is None
        and len(tensor.shape or ()) == 1
    ):
        tensor = stack(value)  # sizes, of which some are not known
    result = same_values(tensor) if dtype is None else cast(tensor, as_dtype(dtype))
    shape = tensor.shape
    if shape is not None and shape[1:] == (2,) and is_integer(result.dtype):
        if not isinstance(value, Tensor) and below(shape[0], MOST_VALUES):
            with suppress(Undecided):
                result.extras = {"pairs": tuple(as_pairs(value))}
    return result


def _constant(value: Value, dtype: Value, shape: Value, may_be_short: bool) -> Tensor:
    if shape is None:
        return convert_to_tensor(value, dtype)
    try:
        tensor = converted(value)
    except Undecided:
        tensor = Tensor(None)
    result = shaped(shape, dtype_or(dtype, own_dtype(tensor)))
    if tensor.shape is not None and result.shape is not None:
        have, want = product(tensor.shape), product(result.shape)
        if differ(have, 1) and (below(want, have) or (below(have, want) and not may_be_short)):
            message = (
                f"{have} values do not fill the shape {show(result.shape)}, which holds {want}"
            )
            raise Mismatch("reshape-size", message, *result.shape, raises="TypeError")
    return result


@op("tf.constant")
def constant(value: Value, dtype: Value = None, shape: Value = None, name: Value = None) -> Tensor:
    return _constant(value, dtype, shape, may_be_short=False)


@op("tf1.constant")
def constant_version_1(
    value: Value,
    dtype: Value = None,
    shape: Value = None,
    name: Value = None,
    verify_shape: Value = False,
) -> Tensor:
    """The last value is repeated to fill the shape."""
    return _constant(value, dtype, shape, may_be_short=True)


@op("tf.{cast,saturate_cast}", renamed={"value": "x"})
def cast(x: Value, dtype: DType, name: Value = None) -> Tensor:
    tensor = converted(x)
    return retyped(tensor, None) if dtype is None else same_values(tensor, dtype)


def _register_cast(name: str, dtype: str) -> None:
    @op(f"tf1.to_{name}")
    def cast_to(x: Tensor, name: Value = None) -> Tensor:
        return cast(x, dtype)


for _name, _dtype in {
    "float": "float32", "double": "float64", "int32": "int32", "int64": "int64",
}.items():  # fmt: skip
    _register_cast(_name, _dtype)


@op("tf.{identity,stop_gradient}")
def identity(input: Value, name: Value = None) -> Tensor:
    return same_values(converted(input))


@op("tf.identity_n")
def identity_n(input: list[Tensor]) -> Value:
    return ListValue([same_values(tensor) for tensor in input])


@op("tf.{zeros,ones}")
def zeros(shape: Value, dtype: DType = "float32", name: Value = None) -> Tensor:
    return shaped(shape, dtype)


@op("tf.{zeros,ones}_like", renamed={"tensor": "input"})
def zeros_like(
    input: Tensor, dtype: Value = None, name: Value = None, optimize: Value = True
) -> Tensor:
    return retyped(input, dtype_or(dtype, own_dtype(input)))


@op("tf.fill")
def fill(dims: Value, value: Tensor, name: Value = None) -> Tensor:
    if value.shape and differ(product(value.shape), 1):
        require_rank(value.shape, 0, what="the value to fill in")
    return shaped(dims, own_dtype(value))


@op("tf.eye")
def eye(
    num_rows: Size,
    num_columns: Size | None = None,
    batch_shape: Shape | None = None,
    dtype: DType = "float32",
) -> Tensor:
    columns = num_rows if num_columns is None else num_columns
    return Tensor(require_sizes((*(batch_shape or ()), num_rows, columns)), dtype)


@op("tf.range")
def count_up(start: Value, limit: Value = None, delta: Value = 1, dtype: Value = None) -> Tensor:
    ends = (0, start, delta) if limit is None else (start, limit, delta)
    for end in ends:
        require_scalar(end, "an end of a range")
    dtypes = [as_tensor(end).dtype for end in ends]
    if any(map(is_float, dtypes)):
        numbers = [end for end in ends if isinstance(end, (int, float))]
        if len(numbers) < len(ends) or not numbers[2]:
            return Tensor((run_time_size(ends),), dtype_or(dtype, "float32"))
        steps = (numbers[1] - numbers[0]) / numbers[2]
        # Single precision may round a whole number of steps either way, unless they are exact.
        exact = all(float(number * 1024).is_integer() for number in numbers)
        doubtful = not exact and abs(steps - round(steps)) < 1e-3
        count = symbol(kind=DATA) if doubtful else max(math.ceil(steps), 0)
        return Tensor((count,), dtype_or(dtype, "float32"))
    first, last, step = [as_size(end) for end in ends]
    kind = dtype_or(dtype, "int32" if None not in dtypes else None)
    if not isinstance(step, int) or step == 0:
        return Tensor((run_time_size(ends),), kind)
    span = last - first if step > 0 else first - last
    length = ceil_divide(maximum(span, 0), abs(step))
    result = Tensor((length,), kind)
    if is_integer(kind) and isinstance(length, int) and 0 < length <= MOST_VALUES:
        result.values = tuple([first + index * step for index in range(length)])
    if is_integer(kind) and step == 1 and below(0, length):
        result.top = last - 1
    return result


@op("tf.{linspace,lin_space}")
def linspace(start: Tensor, stop: Tensor, num: Size, name: Value = None, axis: int = 0) -> Tensor:
    ends = broadcast_all((start, stop), None).dims
    place = normal_axis(axis, ends, extra=1)
    return Tensor((*ends[:place], num, *ends[place:]), "float32")


@op("tf.meshgrid")
def meshgrid(*args: Tensor, indexing: str = "xy") -> Value:
    sizes = [run_time_size(a) if a.shape is None else product(a.shape) for a in args]
    if indexing == "xy":
        sizes[:2] = sizes[1::-1]
    return ListValue([Tensor(sizes, own_dtype(tensor)) for tensor in args])


@op("tf.one_hot")
def one_hot(
    indices: Tensor,
    depth: Size,
    on_value: Value = None,
    off_value: Value = None,
    axis: int | None = None,
    dtype: Value = None,
) -> Tensor:
    given = off_value if on_value is None else on_value
    kind = dtype_or(dtype, "float32" if given is None else own_dtype(as_tensor(given)))
    if indices.shape is None and axis in (None, -1):
        return ending_in(depth, kind)
    place = normal_axis(-1 if axis is None else axis, indices.dims, extra=1)
    return Tensor((*indices.dims[:place], depth, *indices.dims[place:]), kind)


@op("tf.sequence_mask")
def sequence_mask(lengths: Tensor, maxlen: Size | None = None, dtype: DType = "bool") -> Tensor:
    width = run_time_size(lengths) if maxlen is None else maxlen
    return (
        ending_in(width, dtype) if lengths.shape is None else Tensor((*lengths.shape, width), dtype)
    )


def _drawn(shape: Value, dtype: DType, *parameters: Value) -> Tensor:
    """Draws are scaled and shifted by ordinary arithmetic, so their parameters broadcast."""
    require_vector(shape, "the shape")
    tensors = [as_tensor(value) for value in parameters if value is not None]
    # A parameter that is not known is taken for the number that it nearly always is.
    known = [tensor for tensor in tensors if tensor.shape is not None]
    return broadcast_all([shaped(shape, dtype), *known], dtype)


@op("tf.random.{normal,truncated_normal}", "tf1.{random_normal,truncated_normal}")
def random_normal(
    shape: Value,
    mean: Value = 0.0,
    stddev: Value = 1.0,
    dtype: DType = "float32",
    seed: Value = None,
) -> Tensor:
    return _drawn(shape, dtype, mean, stddev)


@op("tf.random.uniform", "tf1.random_uniform")
def random_uniform(
    shape: Value,
    minval: Value = 0,
    maxval: Value = None,
    dtype: DType = "float32",
    seed: Value = None,
) -> Tensor:
    result = _drawn(shape, dtype, minval, maxval)
    bounded = isinstance(minval, (int, Sym)) and isinstance(maxval, (int, Sym))
    if is_integer(dtype) and result.shape == () and bounded:
        result.values = (symbol(kind=DATA, low=as_size(minval), high=as_size(maxval) - 1),)
    return result


@op("tf.random.stateless_{normal,truncated_normal,uniform}")
def stateless(shape: Value, *rest: Value, dtype: Value = None, **named: Value) -> Tensor:
    return shaped(shape, dtype_or(rest[3] if len(rest) > 3 else dtype, "float32"))


@op("tf.random.gamma", "tf1.random_gamma")
def random_gamma(
    shape: Shape, alpha: Tensor, beta: Tensor | None = None, dtype: DType = "float32"
) -> Tensor:
    parameters = broadcast_all([alpha] if beta is None else [alpha, beta], dtype)
    return Tensor((*shape, *parameters.dims), dtype)


@op("tf.random.poisson")
def random_poisson(shape: Shape, lam: Tensor, dtype: DType = "float32") -> Tensor:
    return Tensor((*shape, *lam.dims), dtype)


@op("tf.random.{categorical,multinomial}", "tf1.multinomial")
def categorical(logits: Tensor, num_samples: Size, *rest: Value, **named: Value) -> Tensor:
    shape = logits.with_rank(2)
    require_rank(shape, 2, what="the logits")
    return Tensor((shape[0], num_samples), "int64")


@op("tf.random.shuffle", "tf1.random_shuffle")
def shuffle(value: Tensor, seed: Value = None) -> Tensor:
    result = value.like(own_dtype(value))
    result.top = value.top
    return result
