"""The shapes that upsampling, mapping over pixels and the global mean give."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.keras.layer_settings import Settings
from dryfit.libraries.keras.layer_windows import read_image
from dryfit.libraries.registry import op
from dryfit.shapes.checks import WARNINGS, Mismatch, Shape, Undecided, show
from dryfit.shapes.windows import require_reachable
from dryfit.values import Instance, ListValue, Tensor, Value
from dryfit.values.conversions import as_items, as_tensor
from dryfit.values.tensors import ending_in

_TENSOR = "tf.Tensor"


@op("dryfit.kit._shapes.upsample_to")
def upsample_to(cx: Machine, layer: Instance, inputs: Value) -> Tensor:
    if isinstance(inputs, Tensor) and inputs.shape is not None:
        message = f"UpsampleTo takes [x, like], but is given one tensor, {show(inputs.shape)}"
        advice = "also pass the tensor whose height and width are to be reached"
        raise Mismatch("layer-input", message, inputs, advice=advice)
    pair = as_items(inputs) if isinstance(inputs, tuple | ListValue) else (None, None)
    if len(pair) != 2:
        raise Undecided
    settings = Settings(cx, layer)
    x, like = [
        read_image(settings, Tensor(None) if item is None else as_tensor(item)) for item in pair
    ]
    settings.require_built_for(x.shape, x.channels, settings.size("_channels"), "channels")
    if isinstance(method := settings["method"], str) and method == "transpose":
        _require_reachable(x.sizes, like.sizes, settings.sizes("strides"))
    result = x.resized(like.sizes, settings.size("filters"))
    result.kind = _TENSOR
    return result


def _require_reachable(sizes: Shape, wanted: Shape, strides: Shape) -> None:
    """TensorFlow's rule, but refused at once, and with the cures that this layer has."""

    def reworded(mismatch: Mismatch) -> Mismatch:
        cures = [way for way in mismatch.advice.split("; or ") if "stride" in way]
        mismatch.advice = "; or ".join([*cures, 'pass method="resize", which reaches any size'])
        mismatch.late = False
        return mismatch

    known = len(WARNINGS)
    try:
        require_reachable(sizes, wanted, (1, 1), strides, "same", (1, 1))
    except Mismatch as mismatch:
        raise reworded(mismatch) from None
    WARNINGS[known:] = map(reworded, WARNINGS[known:])


@op("dryfit.kit._shapes.one_pixel")
def one_pixel(x: Tensor) -> Tensor:
    if x.shape == ():
        raise Mismatch("rank", "a scalar has no last axis of channels to map over", x)
    channels = x.axes.axis(-1) if x.shape is None else x.shape[-1]
    return Tensor((channels,), x.dtype, kind=_TENSOR)


@op("dryfit.kit._shapes.at_each_pixel")
def at_each_pixel(x: Tensor, result: Tensor, batch_axes: int = 0) -> Tensor:
    """One pixel's `result`, less its `batch_axes`, in place of the channels of `x`."""
    if result.shape is not None and len(result.shape) < batch_axes:
        raise Undecided
    own = None if result.shape is None else result.shape[batch_axes:]
    if own is not None and x.shape is not None:
        found = Tensor((*x.shape[:-1], *own), result.dtype)
    else:
        found = ending_in(own[-1], result.dtype) if own else Tensor(None, result.dtype)
    found.kind = _TENSOR
    return found


@op("dryfit.kit.global_mean")
def global_mean(per_example_loss: Tensor) -> Tensor:
    if per_example_loss.shape == ():
        raise Mismatch(
            "rank",
            "global_mean needs one loss for each example, but is given a scalar",
            per_example_loss,
            advice="give a Keras loss reduction=None, and take no mean or sum over the batch axis",
        )
    dtype = "float64" if per_example_loss.dtype == "float64" else "float32"
    return Tensor((), dtype, kind=_TENSOR)
