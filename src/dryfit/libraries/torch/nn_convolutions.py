"""Convolutions and transposed convolutions, as functions and as layers."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.registry import alias, function, op
from dryfit.libraries.torch.nn_arguments import (
    assumed_batched,
    is_number,
    paddings,
    per_axis,
    require_layout,
    spread_over,
    weight_in,
    whole_size,
)
from dryfit.libraries.torch.nn_dense import require_multiple
from dryfit.libraries.torch.nn_modules import new_weight, weight_if
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    show,
    unknown_size,
)
from dryfit.shapes.windows import axis_names, padded_slide
from dryfit.sizes import Origin, Size, at_most, below, differ, origins_of, same, traced
from dryfit.sizes.origins import DERIVED
from dryfit.values import Instance, Tensor, Unknown, Value
from dryfit.values.conversions import as_int, as_shape, as_size

_LONGEST_STRIDE = 8


class _Settings(NamedTuple):
    """`name` is the layer's or the function's. Only a layer has `in_channels` to advise on."""

    name: str
    spatial: int
    stride: Value
    padding: Value
    dilation: Value
    groups: Value
    is_layer: bool = False


def _settings_of(cx: Machine, layer: Instance, stem: str) -> _Settings:
    count, *rest = (
        cx.get_attribute(layer, name)
        for name in ("_axes", "stride", "padding", "dilation", "groups")
    )
    stride, padding, dilation, groups = rest
    return _Settings(f"{stem}{count}d", as_int(count), stride, padding, dilation, groups, True)


def _operands(input: Tensor, weight: Tensor, how: _Settings) -> tuple[Shape, Shape]:
    shape = assumed_batched(input, how.spatial + 2, how.name, exact=1)
    require_layout(shape, how.spatial, how.name)
    kernel = weight.with_rank(how.spatial + 2)
    require_rank(kernel, how.spatial + 2, what=f"the kernel of {how.name}")
    return shape, kernel


def _require_channels(input: Tensor, shape: Shape, taken: Size, how: _Settings, rule: str) -> None:
    def fault(taken: Size, given: Size) -> Mismatch:
        message = f"the {how.name} takes {counted(taken, 'channel')}, but {show(shape)} has {given}"
        advice = (
            f"in_channels must be {given}"
            if how.is_layer
            else f"the kernel must take {given} channels"
        )
        notes, culprits = [], list[object]((taken, given))
        if len(shape) == how.spatial + 1:
            notes = [
                f"with {len(shape)} axes, the input is read as one sample: channels come first"
            ]
            if same(taken, 1):
                advice = f"add an axis for the channel, with unsqueeze(1); or {advice}"
            elif same(shape[1], taken) and how.spatial == 1:
                advice = f"add an axis for the length, with unsqueeze(-1); or {advice}"
        elif same(shape[-1], taken):
            culprits.append(input)
            order = show((0, how.spatial + 1, *range(1, how.spatial + 1)))
            advice = f"the channels seem to come last: move them with permute{order}; or {advice}"
        return Mismatch(rule, message, *culprits, advice=advice, notes=notes)

    require_equal(taken, shape[-how.spatial - 1], fault)


def _require_bias(bias: Value, channels: Size) -> None:
    if isinstance(bias, Tensor) and bias.shape is not None:
        require_rank(bias.shape, 1, what="the bias")
        message = f"the bias is {show(bias.shape)}, but the kernel makes {channels} channels"
        require_equal(
            bias.shape[0], channels, lambda a, b: Mismatch("conv-channels", message, a, b)
        )


def _convolve(input: Tensor, weight: Tensor, bias: Value, how: _Settings) -> Tensor:
    shape, kernel = _operands(input, weight, how)
    count, groups = how.spatial, as_size(how.groups)
    _require_channels(
        input, shape, kernel[1] if groups == 1 else kernel[1] * groups, how, "conv-channels"
    )
    _require_bias(bias, kernel[0])
    if groups != 0 and differ(kernel[0] % groups, 0):
        message = f"the kernel's {kernel[0]} filters cannot be split into {groups} groups"
        raise Mismatch("conv-channels", message, groups, kernel[0])
    sizes = shape[-count:]
    strides, dilations = per_axis(how.stride, count), per_axis(how.dilation, count)
    for size in (*strides, *kernel[2:]):
        if below(size, 1):
            raise Mismatch("invalid-size", f"a kernel or a stride cannot be {size}", size)
    if how.padding == "same":
        _require_unit_strides(strides)
    elif (pads := paddings(0 if how.padding == "valid" else how.padding, count)) is None:
        sizes = tuple([unknown_size(1) for _ in sizes])
    else:
        if (pad := next((pad for pad in pads if below(pad, 0)), None)) is not None:
            raise Mismatch("invalid-size", f"a convolution cannot be padded by {pad}", pad)
        axes = zip(sizes, kernel[2:], strides, pads, dilations, axis_names(count), strict=True)
        sizes = tuple([padded_slide(*axis) for axis in axes])
    return Tensor((*shape[: -count - 1], kernel[0], *sizes), input.dtype or weight.dtype)


def _require_unit_strides(strides: Shape) -> None:
    for stride in strides:
        if differ(stride, 1):
            message = f"padding='same' needs a stride of 1, not {stride}"
            advice = "give the padding as a number, such as kernel_size // 2"
            raise Mismatch("window-size", message, stride, advice=advice)


def _spread(size: Size, kernel: Size, stride: Size, pad: Size, dilation: Size) -> Size:
    result = (size - 1) * stride - 2 * pad + dilation * (kernel - 1) + 1
    return traced(result, Origin(DERIVED, None, origins_of((size, stride, kernel, pad))))


def _requested(least: Size, wanted: Size, size: Size, stride: Size, unit: str) -> Size:
    most = least + stride - 1
    if below(wanted, least) or below(most, wanted):
        gives = f"only {least}" if same(stride, 1) else f"{least} to {most}"
        reaches = {
            step: least + (size - 1) * (step - stride) for step in range(1, _LONGEST_STRIDE + 1)
        }
        fitting = [
            s for s, low in reaches.items() if at_most(low, wanted) and below(wanted, low + s)
        ]
        advice = f"use a stride of {fitting[0]}" if fitting else "change the stride"
        raise Mismatch(
            "transposed-conv-size",
            f"a stride of {stride} cannot turn {size} {unit} into {wanted}",
            wanted,
            stride,
            size,
            notes=[f"with this kernel and padding, it gives {gives} {unit}"],
            advice=f"{advice}, or request {gives.removeprefix('only ')} {unit}",
            cures=[(stride, step) for step in fitting[:1] if isinstance(stride, int)],
        )
    return wanted


def _padded_out(least: Size, extra: Size, stride: Size, dilation: Size) -> Size:
    if at_most(stride, extra) and at_most(dilation, extra):
        message = f"an output_padding of {extra} needs a larger stride than {stride}"
        advice = f"output_padding can be at most {stride - 1}"
        raise Mismatch("transposed-conv-size", message, extra, stride, advice=advice)
    return least if extra == 0 else least + extra


def _transpose(
    input: Tensor, weight: Tensor, bias: Value, how: _Settings, extra: Value, wanted: Value = None
) -> Tensor:
    shape, kernel = _operands(input, weight, how)
    count, groups = how.spatial, as_size(how.groups)
    _require_channels(input, shape, kernel[0], how, "transposed-conv-channels")
    channels = kernel[1] if groups == 1 else kernel[1] * groups
    _require_bias(bias, channels)
    strides, dilations = per_axis(how.stride, count), per_axis(how.dilation, count)
    pads, extras = paddings(how.padding, count), paddings(extra, count)
    sizes = tuple([unknown_size(1) for _ in range(count)])
    if pads is not None and not isinstance(wanted, Unknown):
        given = shape[-count:]
        least = tuple(map(_spread, given, kernel[2:], strides, pads, dilations))
        if wanted is not None:
            target = as_shape(wanted)
            if len(target) not in (count, len(shape)):
                message = f"output_size needs {count} or {len(shape)} sizes, not {show(target)}"
                raise Mismatch("rank", message, *target[:1])
            sizes = tuple(
                map(_requested, least, target[-count:], given, strides, axis_names(count))
            )
        elif extras is not None:
            sizes = tuple(map(_padded_out, least, extras, strides, dilations))
        if any(below(size, 0) for size in sizes) or all(below(size, 1) for size in sizes):
            message = f"the {how.name} would turn {show(given)} into {show(sizes)}"
            raise Mismatch(
                "transposed-conv-size", message, *pads[:1], *given[:1], advice="pad less"
            )
    return Tensor((*shape[: -count - 1], channels, *sizes), input.dtype or weight.dtype)


def _define_functions(count: int) -> None:
    @op(f"torch.nn.functional.conv{count}d")
    def convolution(
        input: Tensor,
        weight: Tensor,
        bias: Value = None,
        stride: Value = 1,
        padding: Value = 0,
        dilation: Value = 1,
        groups: Value = 1,
    ) -> Tensor:
        how = _Settings(f"conv{count}d", count, stride, padding, dilation, groups)
        return _convolve(input, weight, bias, how)

    @op(f"torch.nn.functional.conv_transpose{count}d")
    def transposed(
        input: Tensor,
        weight: Tensor,
        bias: Value = None,
        stride: Value = 1,
        padding: Value = 0,
        output_padding: Value = 0,
        groups: Value = 1,
        dilation: Value = 1,
    ) -> Tensor:
        how = _Settings(f"conv_transpose{count}d", count, stride, padding, dilation, groups)
        return _transpose(input, weight, bias, how, output_padding)


for _count in (1, 2, 3):
    _define_functions(_count)
alias("torch.{conv,conv_transpose}{1,2,3}d", "torch.nn.functional.*")


@op("torch.nn.internal.convolve")
def convolve(cx: Machine, layer: Instance, input: Tensor) -> Tensor:
    bias = cx.get_attribute(layer, "bias")
    return _convolve(input, weight_in(cx, layer), bias, _settings_of(cx, layer, "Conv"))


@op("torch.nn.internal.convolve_with")
def convolve_with(
    cx: Machine, layer: Instance, input: Tensor, weight: Tensor, bias: Value
) -> Tensor:
    return _convolve(input, weight, bias, _settings_of(cx, layer, "Conv"))


@op("torch.nn.internal.convolve_transposed")
def convolve_transposed(
    cx: Machine, layer: Instance, input: Tensor, output_size: Value = None
) -> Tensor:
    bias, extra = cx.get_attribute(layer, "bias"), cx.get_attribute(layer, "output_padding")
    how = _settings_of(cx, layer, "ConvTranspose")
    return _transpose(input, weight_in(cx, layer), bias, how, extra, output_size)


def _stored(value: Value, count: int) -> Value:
    try:
        return spread_over(value, count)
    except Undecided:
        return Unknown()


@function("torch.nn.internal.set_window")
def set_window(
    layer: Instance,
    count: int,
    kernel_size: Value,
    stride: Value,
    padding: Value,
    dilation: Value,
    output_padding: Value = 0,
) -> None:
    """Store a convolution's settings as tuples."""
    put = layer.cells.put
    if isinstance(padding, Unknown) and is_number(padding):
        as_size(padding)  # `k // 2` shows that an unknown `k` is one number
    put("kernel_size", _stored(kernel_size, count))
    put("stride", _stored(stride, count))
    put("dilation", _stored(dilation, count))
    for name, value in (("padding", padding), ("output_padding", output_padding)):
        put(name, value if isinstance(value, (str, Unknown)) else _stored(value, count))
    if padding == "same":
        _require_unit_strides(per_axis(stride, count))


@function("torch.nn.internal.set_kernel")
def set_kernel(
    cx: Machine,
    layer: Instance,
    in_channels: Value,
    out_channels: Value,
    groups: Value,
    bias: Value,
) -> None:
    """Make a convolution's weights."""
    put = layer.cells.put
    put("in_channels", in_channels)
    put("out_channels", out_channels)
    put("groups", groups)
    put("weight", Unknown())
    put("bias", weight_if(cx, bias, out_channels))
    taken, made, parts = whole_size(in_channels), whole_size(out_channels), whole_size(groups)
    if parts != 1:
        require_multiple(taken, parts, "in_channels", "groups", "conv-channels")
        require_multiple(made, parts, "out_channels", "groups", "conv-channels")
    first, second = (taken, made) if cx.get_attribute(layer, "transposed") else (made, taken)
    window = cx.get_attribute(layer, "kernel_size")
    if isinstance(window, tuple):
        share = second if parts == 1 else second // parts
        put("weight", new_weight(cx, (first, share, *map(whole_size, window))))
