"""Batch, instance, group and layer normalisation."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Frame
from dryfit.libraries.registry import function, op
from dryfit.libraries.torch.nn_arguments import (
    assumed_batched,
    is_number,
    known_shape,
    last_axes,
    require_layout,
    whole_size,
)
from dryfit.libraries.torch.nn_members import setting
from dryfit.libraries.torch.nn_modules import add_buffer, new_weight, weight_if
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    counted,
    require_equal,
    require_rank,
    show,
    warn,
)
from dryfit.sizes import Size, differ, origin_of, product, same
from dryfit.sizes.origins import LAST_BATCH, UNEVEN_SHARE
from dryfit.values import Instance, Tensor, Unknown, Value
from dryfit.values.conversions import as_int, as_shape, as_size

_PER_CHANNEL = ("running_mean", "weight", "bias")


@function("torch.nn.internal.set_statistics")
def set_statistics(
    cx: Machine, layer: Instance, num_features: Value, affine: Value, tracked: Value
) -> None:
    """Make the weights and running statistics of a batch or instance normalisation."""
    put = layer.cells.put
    put("num_features", num_features)
    put("weight", weight_if(cx, affine, num_features))
    put("bias", weight_if(cx, affine, num_features))
    answer, channels = cx.truth(tracked), whole_size(num_features)
    for name in ("running_mean", "running_var", "num_batches_tracked"):
        value: Value = None if answer is False else Unknown()
        if answer is True and name == "num_batches_tracked":
            value = cx.stamp(Tensor((), "int64"), "torch.Tensor")
        elif answer is True:
            value = new_weight(cx, (channels,), "torch.Tensor")
        add_buffer(layer, name, value, True if isinstance(answer, bool) else Unknown())


def _channel_fault(name: str, shape: Shape, option: str, taken: Size, given: Size) -> Mismatch:
    message = f"the {name} is for {counted(taken, 'channel')}, but {show(shape)} has {given}"
    advice = f"{option} must be {given}"
    if len(shape) == 3 and same(shape[2], taken):
        advice = f"channels come second: use transpose(1, 2) before and after; or {advice}"
    return Mismatch("layer-input", message, taken, given, advice=advice)


def _require_channels(
    shape: Shape, axis: int, vectors: list[Value], name: str, option: str = "num_features"
) -> Shape:
    given = shape[axis]
    for vector in vectors:
        if isinstance(vector, Tensor) and vector.shape is not None:
            taken = product(vector.shape)
            given = require_equal(
                given, taken, lambda a, b: _channel_fault(name, shape, option, b, a)
            )
    return (*shape[:axis], given, *shape[axis + 1 :])


def _require_several_values(shape: Shape, name: str) -> None:
    """A batch whose size is not known is let pass: that its last rows number just one is a rare chance."""
    if all(same(size, 1) for size in (shape[0], *shape[2:])):
        origin = origin_of(shape[0])
        cut = origin is not None and (origin.find(LAST_BATCH) or origin.find(UNEVEN_SHARE))
        advice = "call eval() on the model first, or give it more than one sample"
        message = (
            f"in training, {name} needs more than one value per channel, but is given {show(shape)}"
        )
        raise Mismatch(
            "layer-input",
            message,
            shape[0],
            advice="pass drop_last=True to the loader" if cut else advice,
            raises="ValueError",
        )


def _is_training(cx: Machine, layer: Instance) -> bool:
    """Whether it certainly is. Code that was not followed may have called `eval`."""
    frame: Frame | None = cx.frame
    while frame is not None:
        if isinstance(frame.receiver, Instance) and "_escaped" in frame.receiver.cells:
            return False
        frame = frame.parent
    return setting(layer, "training") is True and not cx.in_fragment


@op("torch.nn.internal.batch_norm")
def batch_norm_layer(cx: Machine, layer: Instance, input: Tensor) -> Tensor:
    count, name = as_int(setting(layer, "_axes")), layer.cls.name
    vectors = [cx.get_attribute(layer, vector) for vector in _PER_CHANNEL]
    shape = input.with_rank(count + 2) if count > 1 else known_shape(cx, input)
    if shape is None:
        if count == 1:
            _warn_of_width(input, vectors[1], name)
        return input.like()
    if count > 1:
        require_layout(shape, count, name, batch_needed=True)
    else:
        require_rank(shape, 2, 3 if count else None, name)
    shape = _require_channels(shape, 1, vectors, name)
    # SyncBatchNorm counts the values of all processes.
    if count and (vectors[0] is None or _is_training(cx, layer)):
        _require_several_values(shape, name)
    return Tensor(shape, input.dtype)


def _warn_of_width(input: Tensor, weight: Value, name: str) -> None:
    """After a linear layer the last axis is known. It holds the channels unless there are three axes."""
    width = input.axes.sizes.get(-1)
    if isinstance(width, int) and isinstance(weight, Tensor) and weight.shape:
        if isinstance(taken := weight.shape[0], int) and taken != width:
            message = (
                f"the {name} is for {counted(taken, 'channel')}, but its input ends in {width}"
            )
            note = f"this works only for an input of (batch, {taken}, {width})"
            advice = f"num_features must be {width}"
            warn(Mismatch("layer-input", message, taken, width, advice=advice, notes=[note]))


@op("torch.nn.functional.batch_norm")
def batch_norm(
    input: Tensor,
    running_mean: Value,
    running_var: Value,
    weight: Value = None,
    bias: Value = None,
    training: Value = False,
    momentum: Value = 0.1,
    eps: Value = 0,
) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 2, None, "batch_norm")
        _require_channels(input.shape, 1, [running_mean, running_var, weight, bias], "batch_norm")
        if training is True:
            _require_several_values(input.shape, "batch_norm")
    return input.like()


def _require_several_positions(shape: Shape, count: int, name: str) -> None:
    if all(same(size, 1) for size in shape[len(shape) - count :]):
        message = f"{name} needs more than one position in each channel, but is given {show(shape)}"
        advice = "downsample less, start from a larger input, or leave this layer out"
        raise Mismatch("layer-input", message, shape[-1], advice=advice, raises="ValueError")


@op("torch.nn.internal.instance_norm")
def instance_norm_layer(cx: Machine, layer: Instance, input: Tensor) -> Tensor:
    count, name = as_int(setting(layer, "_axes")), layer.cls.name
    vectors = [cx.get_attribute(layer, vector) for vector in _PER_CHANNEL]
    if input.shape is None and count == 1:
        return input.like()
    shape = assumed_batched(input, count + 2, name, exact=1)
    require_layout(shape, count, name)
    shape = _require_channels(shape, len(shape) - count - 1, vectors, name)
    if vectors[0] is None or _is_training(cx, layer):
        _require_several_positions(shape, count, name)
    return Tensor(shape, input.dtype)


@op("torch.nn.functional.instance_norm")
def instance_norm(
    input: Tensor,
    running_mean: Value = None,
    running_var: Value = None,
    weight: Value = None,
    bias: Value = None,
    use_input_stats: Value = True,
    momentum: Value = 0.1,
    eps: Value = 0,
) -> Tensor:
    if (shape := input.shape) is not None:
        require_rank(shape, 2, None, "instance_norm")
        _require_channels(shape, 1, [running_mean, running_var, weight, bias], "instance_norm")
        if use_input_stats is True:
            _require_several_positions(shape, len(shape) - 2, "instance_norm")
    return input.like()


@op("torch.nn.functional.group_norm")
def group_norm(
    cx: Machine,
    input: Tensor,
    num_groups: Size,
    weight: Value = None,
    bias: Value = None,
    eps: Value = 0,
) -> Tensor:
    if (shape := known_shape(cx, input)) is None:
        return input.like()
    require_rank(shape, 2, None, "GroupNorm")
    shape = _require_channels(shape, 1, [weight, bias], "GroupNorm", "num_channels")
    if num_groups != 0 and differ(shape[1] % num_groups, 0):
        message = (
            f"the {shape[1]} channels of {show(shape)} cannot be split into {num_groups} groups"
        )
        raise Mismatch("split-size", message, num_groups, shape[1])
    if same(product(shape), num_groups):
        message = f"GroupNorm needs more than one value in each group, but is given {show(shape)}"
        raise Mismatch("layer-input", message, num_groups, shape[0], raises="ValueError")
    return Tensor(shape, input.dtype)


def _normalized(
    cx: Machine, input: Tensor, wanted: Value, weights: list[Value], name: str
) -> Tensor:
    if isinstance(wanted, Unknown):
        return input.like()
    sizes, shape = as_shape(wanted), known_shape(cx, input)
    given = last_axes(input, len(sizes), f"a {name} over {show(sizes)}")

    def fault(taken: Size, found: Size) -> Mismatch:
        where = "its input" if shape is None else show(shape)
        message = f"the {name} is for {show(sizes)}, but {where} ends in {show(given)}"
        advice = f"normalized_shape must be {given[0] if len(given) == 1 else show(given)}"
        if shape is not None and len(sizes) == 1 and len(shape) > 2 and same(shape[1], taken):
            advice = (
                f"move the channels to the end first, or use GroupNorm(1, {taken}); or {advice}"
            )
        return Mismatch("layer-input", message, taken, found, advice=advice)

    for taken, found in zip(sizes, given, strict=True):
        require_equal(taken, found, fault)
    for weight in weights:
        if isinstance(weight, Tensor) and weight.shape is not None:
            if len(weight.shape) != len(sizes) or any(map(differ, weight.shape, sizes)):
                message = (
                    f"a weight of {show(weight.shape)} does not suit a {name} over {show(sizes)}"
                )
                raise Mismatch("layer-input", message, *weight.shape[:1], *sizes[:1])
    return input.like() if shape is None else Tensor(shape, input.dtype)


@op("torch.nn.functional.layer_norm")
def layer_norm(
    cx: Machine,
    input: Tensor,
    normalized_shape: Value,
    weight: Value = None,
    bias: Value = None,
    eps: Value = 0,
) -> Tensor:
    return _normalized(cx, input, normalized_shape, [weight, bias], "LayerNorm")


@op("torch.nn.internal.layer_norm")
def layer_norm_layer(cx: Machine, layer: Instance, input: Tensor) -> Tensor:
    wanted, weight = (cx.get_attribute(layer, name) for name in ("normalized_shape", "weight"))
    return _normalized(cx, input, wanted, [weight], layer.cls.name)


@op("torch.nn.functional.rms_norm")
def rms_norm(
    cx: Machine, input: Tensor, normalized_shape: Value, weight: Value = None, eps: Value = None
) -> Tensor:
    return _normalized(cx, input, normalized_shape, [weight], "RMSNorm")


@function("torch.nn.internal.normalized_sizes")
def normalized_sizes(value: Value) -> Value:
    """`normalized_shape` as a tuple. An unknown one is a single size only if it was used as one."""
    if isinstance(value, Unknown):
        return (as_size(value),) if is_number(value) else value
    return as_shape(value)


@op("torch.nn.functional.local_response_norm")
def local_response_norm(input: Tensor, *rest: Value, **options: Value) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 3, None, "local_response_norm")
    return input.like()
