"""Pooling, and the other operations on sliding windows that have no weights."""

from __future__ import annotations

from dryfit.libraries.registry import alias, op
from dryfit.libraries.torch.nn_arguments import (
    last_axes,
    paddings,
    per_axis,
    require_layout,
    with_last_axes,
)
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    unknown_size,
)
from dryfit.shapes.windows import axis_names, padded_slide
from dryfit.sizes import Size, below, product
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_shape, as_size, is_sequence


def _spatial(input: Tensor, count: int, name: str) -> Shape:
    if input.shape is not None:
        require_layout(input.shape, count, name)
    return last_axes(input, count)


def _positions(
    sizes: Shape, kernel: Value, stride: Value, padding: Value, dilation: Value, ceil: Value = False
) -> Shape:
    count = len(sizes)
    pads, windows = paddings(padding, count), per_axis(kernel, count)
    absent = stride is None or (is_sequence(stride) and not as_items(stride))
    strides = windows if absent else per_axis(stride, count)
    if pads is None or isinstance(ceil, Unknown):
        return tuple([unknown_size(1) for _ in sizes])
    dilations, rounding = per_axis(dilation, count), [bool(ceil)] * count
    return tuple(
        map(padded_slide, sizes, windows, strides, pads, dilations, axis_names(count), rounding)
    )


def _pooled(input: Tensor, count: int, name: str, kernel: Value, *rest: Value) -> Tensor:
    """`rest` is the stride, the padding, the dilation and whether to round up."""
    sizes = _spatial(input, count, name)
    for pad, window in zip(paddings(rest[1], count) or (), per_axis(kernel, count), strict=False):
        if below(window // 2, pad):
            message = f"a pool of {window} can be padded by at most {window // 2}, not {pad}"
            raise Mismatch("window-size", message, pad, window)
    return with_last_axes(input, count, _positions(sizes, kernel, *rest))


def _with_indices(result: Tensor, wanted: Value) -> Value:
    if isinstance(wanted, Unknown):
        raise Undecided
    return (result, result.like("int64")) if wanted else result


def _adapted(input: Tensor, count: int, name: str, output_size: Value) -> Tensor:
    if isinstance(output_size, Unknown):
        wanted: tuple[Value, ...] = per_axis(output_size, count)
    else:
        wanted = (
            tuple(as_items(output_size)) if is_sequence(output_size) else (output_size,) * count
        )
    if len(wanted) != count:
        raise Mismatch(
            "rank", f"{name} needs {count} output sizes, not {show(wanted)}", *wanted[:1]
        )
    if "avg" in name and count > 1 and wanted == (1,) * count:
        sizes = last_axes(input, count)  # this case is a plain mean, which takes any rank
    else:
        sizes = _spatial(input, count, name)
    made = [size if new is None else as_size(new) for size, new in zip(sizes, wanted, strict=True)]
    return with_last_axes(input, count, made)


def _define_pools(count: int) -> None:
    @op(f"torch.nn.functional.max_pool{count}d")
    def max_pool(
        input: Tensor,
        kernel_size: Value,
        stride: Value = None,
        padding: Value = 0,
        dilation: Value = 1,
        ceil_mode: Value = False,
        return_indices: Value = False,
    ) -> Value:
        window = (kernel_size, stride, padding, dilation, ceil_mode)
        return _with_indices(_pooled(input, count, f"max_pool{count}d", *window), return_indices)

    @op(f"torch.nn.functional.avg_pool{count}d")
    def avg_pool(
        input: Tensor,
        kernel_size: Value,
        stride: Value = None,
        padding: Value = 0,
        ceil_mode: Value = False,
        count_include_pad: Value = True,
        divisor_override: Value = None,
    ) -> Tensor:
        return _pooled(
            input, count, f"avg_pool{count}d", kernel_size, stride, padding, 1, ceil_mode
        )

    @op(f"torch.nn.functional.lp_pool{count}d")
    def lp_pool(
        input: Tensor,
        norm_type: Value,
        kernel_size: Value,
        stride: Value = None,
        ceil_mode: Value = False,
    ) -> Tensor:
        return _pooled(input, count, f"lp_pool{count}d", kernel_size, stride, 0, 1, ceil_mode)

    @op(f"torch.nn.functional.adaptive_avg_pool{count}d")
    def adaptive_avg_pool(input: Tensor, output_size: Value) -> Tensor:
        return _adapted(input, count, f"adaptive_avg_pool{count}d", output_size)

    @op(f"torch.nn.functional.adaptive_max_pool{count}d")
    def adaptive_max_pool(
        input: Tensor, output_size: Value, return_indices: Value = False
    ) -> Value:
        result = _adapted(input, count, f"adaptive_max_pool{count}d", output_size)
        return _with_indices(result, return_indices)

    @op(f"torch.nn.functional.max_unpool{count}d")
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Value,
        stride: Value = None,
        padding: Value = 0,
        output_size: Value = None,
    ) -> Tensor:
        sizes = _spatial(input, count, f"max_unpool{count}d")
        if input.shape is not None and indices.shape is not None:
            require_same_shape(
                input.shape, indices.shape, what="the shapes of the input and indices"
            )
        if isinstance(output_size, Unknown) or (pads := paddings(padding, count)) is None:
            return with_last_axes(input, count, [unknown_size(1) for _ in sizes])
        windows = per_axis(kernel_size, count)
        strides = windows if stride is None else per_axis(stride, count)
        axes = zip(sizes, windows, strides, pads, strict=True)
        made = tuple([(size - 1) * step + window - 2 * pad for size, window, step, pad in axes])
        if output_size is not None:
            made = _near(made, as_shape(output_size)[-count:], strides)
        return with_last_axes(input, count, made)


def _near(usual: Shape, wanted: Shape, strides: Shape) -> Shape:
    if len(wanted) != len(usual):
        raise Undecided
    for size, target, stride in zip(usual, wanted, strides, strict=True):
        if below(target, size - stride + 1) or below(size + stride - 1, target):
            message = f"unpooling gives {show(usual)}, which is too far from {show(wanted)}"
            raise Mismatch("transposed-conv-size", message, target, size)
    return wanted


for _count in (1, 2, 3):
    _define_pools(_count)
alias("torch.{max_pool1d,max_pool2d,max_pool3d,avg_pool1d}", "torch.nn.functional.*")


@op("torch.nn.functional.unfold")
def unfold(
    input: Tensor, kernel_size: Value, dilation: Value = 1, padding: Value = 0, stride: Value = 1
) -> Tensor:
    shape = input.with_rank(4)
    require_layout(shape, 2, "unfold")
    blocks = product(_positions(shape[-2:], kernel_size, stride, padding, dilation))
    return Tensor((*shape[:-3], shape[-3] * product(per_axis(kernel_size, 2)), blocks), input.dtype)


@op("torch.nn.functional.fold")
def fold(
    input: Tensor,
    output_size: Value,
    kernel_size: Value,
    dilation: Value = 1,
    padding: Value = 0,
    stride: Value = 1,
) -> Tensor:
    shape, sizes = input.with_rank(3), per_axis(output_size, 2)
    require_rank(shape, 2, 3, "fold")
    area = product(per_axis(kernel_size, 2))

    def uneven(*_: Size) -> Mismatch:
        message = (
            f"the {shape[-2]} rows of {show(shape)} are no multiple of the kernel's area, {area}"
        )
        return Mismatch("reshape-size", message, area, shape[-2])

    def miscounted(needed: Size, given: Size) -> Mismatch:
        message = f"an output of {show(sizes)} has {needed} blocks, but {show(shape)} holds {given}"
        return Mismatch("reshape-size", message, needed, given)

    require_equal(shape[-2] % area, 0, uneven)
    blocks = product(_positions(sizes, kernel_size, stride, padding, dilation))
    require_equal(blocks, shape[-1], miscounted)
    return Tensor((*shape[:-2], shape[-2] // area, *sizes), input.dtype)
