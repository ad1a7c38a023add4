"""Where a tensor's elements lie in memory, as far as that is certain."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import constant
from dryfit.shapes.checks import Mismatch, Shape, show
from dryfit.shapes.strides import dense, repacked, torn_axes
from dryfit.sizes import Origin
from dryfit.values import External, Tensor

_STRIDES = "<strides>"
_LONGEST_HISTORY = 60
# Operations, by their last word in lower case, whose results are packed in the order of their axes.
_PACKING = frozenset({
    "contiguous", "zeros", "ones", "empty", "full", "rand", "randn", "randint", "arange", "linspace",
    "eye", "linear", "embedding", "mm", "bmm", "softmax", "log_softmax", "layer_norm", "layernorm",
    "repeat", "topk", "floattensor", "longtensor",
})  # fmt: skip
# Those whose results are packed if all their operands are.
_PRESERVING = frozenset({
    "view", "reshape", "flatten", "unsqueeze", "squeeze", "to", "cuda", "cpu", "float", "long",
    "detach", "clone", "relu", "gelu", "tanh", "sigmoid", "dropout", "cat", "stack", "conv1d",
    "conv2d", "conv3d", "batch_norm", "max_pool1d", "max_pool2d", "avg_pool2d", "matmul", "add",
    "sub", "mul", "truediv", "eq",
})  # fmt: skip

constant("torch.channels_last", External("torch.channels_last"))
constant("torch.channels_last_3d", External("torch.channels_last_3d"))


def _is_packed(origin: Origin | None) -> bool:
    pending, steps = [origin], 0
    while pending:
        origin, steps = pending.pop(), steps + 1
        if origin is None or steps > _LONGEST_HISTORY:
            return False
        word = origin.text.rpartition(".")[2].lower()
        word = word[2:-2] if word.startswith("__") else word
        if word in _PRESERVING and origin.parents:
            pending += origin.parents
        elif word not in _PACKING:
            return False
    return True


def _noted(tensor: Tensor) -> Shape | None:
    found = (tensor.extras or {}).get(_STRIDES)
    return found if isinstance(found, tuple) and len(found) == len(tensor.shape or ()) else None


def strides_of(tensor: Tensor) -> Shape | None:
    if tensor.shape is None or len(tensor.shape) < 1:
        return None
    return _noted(tensor) or (dense(tensor.shape) if _is_packed(tensor.origin) else None)


def strided(tensor: Tensor, strides: Shape | None) -> Tensor:
    """Note the strides of a tensor that an operation is about to return."""
    if strides is not None:
        tensor.extras = {_STRIDES: strides}
    return tensor


def stored_as(tensor: Tensor, order: Sequence[int]) -> Tensor:
    """Note that a new tensor is packed with its axes in this order, the outermost first."""
    return strided(tensor, dense(tensor.dims, order))


def following(result: Tensor, source: Tensor) -> Tensor:
    """An elementwise result keeps the order in memory of its first operand."""
    strides = _noted(source) if source.extras else None
    if strides is None or result.shape != source.shape:
        return result
    return strided(result, repacked(source.dims, strides))


def require_viewable(cx: Machine, tensor: Tensor, target: Shape) -> None:
    strides = _noted(tensor)
    if strides is None or {"torch.channels_last", "torch.channels_last_3d"} & cx.world.used:
        return
    if (torn := torn_axes(tensor.dims, strides, target)) is not None:
        message = (
            f"{show(tensor.shape)} cannot be viewed as {show(target)}: "
            f"its axes {torn[0]} and {torn[1]} do not adjoin in memory"
        )
        advice = "use `reshape`, or call `contiguous()` first"
        raise Mismatch("reshape-size", message, tensor, advice=advice)
