"""What the layers of Linen and NNX compute. Channels come last, after any number of batch axes."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.libraries.jax.indexing import take
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.networks import warn_of_labels
from dryfit.libraries.jax.windows import Padding, read_padding, slid, spread_all
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import Axes
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.sizes import Size, Sym, differ, product, same
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_items, as_shape, as_size, as_sizes
from dryfit.values.tensors import OpenAxes


def _last(array: Tensor, count: int, what: str = "the input") -> Shape:
    """The last sizes, even if the rank is unknown."""
    if array.shape is None:
        return tuple([array.axes.axis(axis) for axis in range(-count, 0)])
    require_rank(array.shape, count, None, what)
    return array.shape[len(array.shape) - count :]


def _with_last(array: Tensor, count: int, sizes: Sequence[Size], dtype: str | None) -> Tensor:
    """An array like this one, with other sizes in place of the last few."""
    if array.shape is not None:
        return Tensor((*array.shape[: len(array.shape) - count], *sizes), dtype)
    before = {
        axis + count - len(sizes): size for axis, size in array.axes.sizes.items() if axis < -count
    }
    return Tensor(None, dtype, axes=OpenAxes(before | dict(enumerate(sizes, -len(sizes)))))


@function("flax.internal.sizes_at")
def sizes_at(array: Tensor, axes: Axes) -> Value:
    """The sizes along some axes, which count in the array's order."""
    if array.shape is None:
        return tuple([array.axes.axis(axis) for axis in sorted(axes)])
    return tuple([array.shape[i] for i in sorted({normal_axis(a, array.shape) for a in axes})])


@function("flax.internal.as_tuple")
def as_tuple(sizes: Value) -> Value:
    return as_shape(sizes)


@array_op("flax.internal.project")
def project(inputs: Tensor, kernel: Tensor, axes: Axes = (-1,)) -> Tensor:
    """Contract some axes of the input with the kernel's first ones."""
    given = as_shape(sizes_at(inputs, axes))

    def fault(taken: Size, found: Size) -> Mismatch:
        subject = "its input" if inputs.shape is None else show(inputs.shape)
        message = f"the layer takes {counted(taken, 'feature')}, but {subject} has {found}"
        advice = f"in_features must be {found}"
        if inputs.shape and len(inputs.shape) > 2 and same(product(inputs.shape[1:]), taken):
            advice = f"flatten the input first, with reshape(len(x), -1); or {advice}"
        return Mismatch("layer-input", message, taken, found, advice=advice)

    for taken, found in zip(kernel.dims, given, strict=False):
        require_equal(taken, found, fault)
    made = kernel.dims[len(given) :]
    if inputs.shape is not None:
        gone = {normal_axis(axis, inputs.shape) for axis in axes}
        kept = [size for axis, size in enumerate(inputs.shape) if axis not in gone]
        return Tensor((*kept, *made), kernel.dtype)
    if sorted(axes) != list(range(-len(axes), 0)):
        raise Undecided
    return _with_last(inputs, len(axes), made, kernel.dtype)


@function("flax.internal.per_group")
def per_group(channels: Size, groups: Size, what: str = "channels") -> Size:
    if same(groups, 0):
        raise Undecided
    if differ(channels % groups, 0):
        message = f"{channels} {what} cannot be divided into {groups} equal parts"
        raise Mismatch("split-size", message, channels, groups)
    return channels if groups == 1 else channels // groups


def _steps(value: Value, count: int) -> Shape | None:
    if value is None:
        return None
    return as_shape(value) if isinstance(value, tuple) else as_sizes(value, count)


def _padding(padding: Value, count: int) -> Padding:
    if isinstance(padding, str):
        return padding.lower().removesuffix("_lower")
    sides = [padding] * count if isinstance(padding, (int, Sym)) else as_items(padding)
    pairs = [side if isinstance(side, tuple) else (as_size(side),) * 2 for side in sides]
    return read_padding(tuple(pairs), count)


def _spatial(inputs: Tensor, window: Shape, taken: Size, rule: str) -> Shape:
    what = f"an input to a window of {show(window)}, with its channels,"
    *sizes, channels = _last(inputs, len(window) + 1, what)

    def fault(*_: Size) -> Mismatch:
        subject = "its input" if inputs.shape is None else show(inputs.shape)
        message = f"the convolution takes {counted(taken, 'channel')}, but {subject} has {channels}"
        advice = f"in_features must be {channels}"
        if len(inputs.shape or ()) == len(window) + 2 and same(sizes[0], taken):
            advice = "move the channels to the last axis"
        return Mismatch(rule, message, taken, channels, advice=advice)

    require_equal(taken, channels, fault)
    return tuple(sizes)


@array_op("flax.internal.convolve")
def convolve(
    inputs: Tensor,
    kernel: Tensor,
    strides: Value,
    padding: Value,
    input_dilation: Value = None,
    kernel_dilation: Value = None,
    groups: Size = 1,
) -> Tensor:
    window, (taken, made) = kernel.dims[:-2], kernel.dims[-2:]
    count = len(window)
    sizes = _spatial(inputs, window, taken if groups == 1 else taken * groups, "conv-channels")
    per_group(made, groups, "filters")
    added = _padding(padding, count)
    if added in ("circular", "reflect", "causal"):
        added = "same"
    settings = [_steps(value, count) for value in (strides, input_dilation, kernel_dilation)]
    result = slid(sizes, window, settings[0], added, settings[1], settings[2])
    return _with_last(inputs, count + 1, (*result, made), kernel.dtype)


@array_op("flax.internal.convolve_transposed")
def convolve_transposed(
    inputs: Tensor, kernel: Tensor, strides: Value, padding: Value, dilation: Value, swapped: bool
) -> Tensor:
    window, (taken, made) = kernel.dims[:-2], kernel.dims[-2:][:: -1 if swapped else 1]
    count = len(window)
    sizes = _spatial(inputs, window, taken, "transposed-conv-channels")
    added = _padding(padding, count)
    steps, gaps = _steps(strides, count), _steps(dilation, count)
    result = spread_all(sizes, window, steps, "same" if added == "circular" else added, gaps)
    return _with_last(inputs, count + 1, (*result, made), kernel.dtype)


@array_op("flax.{linen,nnx}.{max_pool,avg_pool}", "flax.nnx.min_pool")
def pool(
    inputs: Tensor,
    window_shape: Shape,
    strides: Shape | None = None,
    padding: Value = "VALID",
    count_include_pad: Value = True,
) -> Tensor:
    count = len(window_shape)
    what = f"an input to a window of {show(window_shape)}, with its channels,"
    *sizes, channels = _last(inputs, count + 1, what)
    result = slid(tuple(sizes), window_shape, strides or None, read_padding(padding, count))
    return _with_last(inputs, count + 1, (*result, channels), inputs.dtype)


@array_op("flax.internal.normalized")
def normalized(x: Tensor, scale: Tensor | None = None, axes: Axes = (-1,)) -> Tensor:
    """The scale is reshaped to the features, so only its number of values counts."""
    if scale is not None and scale.shape is not None:

        def fault(taken: Size, found: Size) -> Mismatch:
            subject = "its input" if x.shape is None else show(x.shape)
            message = f"the layer normalises {counted(taken, 'feature')}, but {subject} has {found}"
            return Mismatch(
                "layer-input", message, taken, found, advice=f"num_features must be {found}"
            )

        sizes = as_shape(sizes_at(x, axes))
        counts = [part[0] if len(part) == 1 else product(part) for part in (scale.shape, sizes)]
        require_equal(counts[0], counts[1], fault)
    return x.like(None if x.dtype is None or "float" in x.dtype else "float32")


@array_op("flax.internal.look_up")
def look_up(table: Tensor, inputs: Tensor) -> Tensor:
    rows, width = table.with_rank(2)[0], table.with_rank(2)[-1]
    if inputs.top is not None and differ(rows, 1):
        take(table, inputs, axis=0)
    return _with_last(inputs, 0, (width,), table.dtype)


@array_op("flax.{linen,nnx}.make_attention_mask")
def attention_mask(
    query_input: Tensor,
    key_input: Tensor,
    pairwise_fn: Value = None,
    extra_batch_dims: int = 0,
    dtype: Value = None,
) -> Tensor:
    (asking,), (offered,) = _last(query_input, 1), _last(key_input, 1)
    batch = broadcast(query_input.dims[:-1], key_input.dims[:-1])
    return Tensor((*[1] * extra_batch_dims, *batch, 1, asking, offered))


@array_op("flax.{linen,nnx}.make_causal_mask")
def causal_mask(x: Tensor, extra_batch_dims: int = 0, dtype: Value = None) -> Tensor:
    return attention_mask(x, x, None, extra_batch_dims)


@array_op("flax.{linen,nnx}.combine_masks")
def combine_masks(*masks: Tensor | None, dtype: Value = None) -> Value:
    shapes = [mask.dims for mask in masks if mask is not None]
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            message = (
                f"the masks {show(shapes[0])} and {show(shape)} differ in their number of axes"
            )
            raise Mismatch("rank", message)
    return Tensor(broadcast(*shapes)) if shapes else None


@array_op("flax.linen.dot_product_attention_weights")
def attention_weights(
    query: Tensor,
    key: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *settings: Value,
    **options: Value,
) -> Tensor:
    (asking, heads, width), (offered, their_heads, their_width) = _last(query, 3), _last(key, 3)
    require_same_shape(
        (*query.dims[:-3], heads, width),
        (*key.dims[:-3], their_heads, their_width),
        what="the batch, heads and width of the queries and the keys",
    )
    shape = scores = (*query.dims[:-3], heads, asking, offered)
    for name, array in (("bias", bias), ("mask", mask)):
        if array is None or array.shape is None:
            continue
        try:
            shape = broadcast(shape, array.shape)
        except Mismatch as clash:
            message = f"the {name} {show(array.shape)} does not fit the scores {show(scores)}"
            raise Mismatch(
                "broadcast",
                message,
                array,
                *clash.culprits,
                notes=["the scores are (batch, heads, queries, keys)"],
                advice="build a mask with `make_attention_mask`, or add its axes with `None`",
            ) from None
    return Tensor(shape, query.dtype)


@array_op("flax.{linen,nnx}.dot_product_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *settings: Value,
    **options: Value,
) -> Tensor:
    width = _last(value, 3)[-1]
    if query.shape is None or key.shape is None or value.shape is None:
        return _with_last(query, 1, (width,), query.dtype)
    what = "the batch, length and heads of the keys and the values"
    require_same_shape(key.shape[:-1], value.shape[:-1], what=what)
    own_heads, heads = _last(key, 3)[1], _last(query, 3)[1]
    if own_heads != 0 and same(heads % own_heads, 0):
        key = _with_last(key, 2, (heads, key.shape[-1]), None)  # NNX shares keys among heads
    *batch, heads, asking, _ = attention_weights(query, key, bias, mask).dims
    return Tensor((*batch, asking, heads, width), query.dtype)


@array_op("flax.training.common_utils.onehot")
def one_hot(labels: Tensor, num_classes: Size, on_value: Value = 1, off_value: Value = 0) -> Tensor:
    warn_of_labels(labels, num_classes, "those become rows of zeros")
    return _with_last(labels, 0, (num_classes,), "float32")
