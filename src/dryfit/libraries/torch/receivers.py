"""Methods that are called on a value of which nothing is known, and that show it to be a tensor."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.libraries.torch.naming import KIND
from dryfit.values import Bound, Native, Tensor, Unknown, Value
from dryfit.values.tensors import tensor_behind

# Neither NumPy's arrays nor modules have these, or have them with this meaning.
_OF_TENSORS = frozenset({
    "size", "dim", "numel", "view", "view_as", "permute", "contiguous", "unsqueeze", "unsqueeze_",
    "expand", "expand_as", "unflatten", "long", "masked_fill", "mm", "bmm", "matmul", "type_as", "t",
    "new_zeros", "new_ones", "new_full", "new_empty", "chunk", "unbind", "index_select", "narrow",
    "repeat_interleave", "clone", "detach",
})  # fmt: skip
# Arrays have these too, so what they give has a shape but is still of no known kind.
_SHARED = frozenset({"reshape", "flatten", "squeeze"})
# Modules have these too. Either way, the shapes stay.
_MOVES = frozenset({"to", "cuda", "cpu", "float", "double", "half"})


def _in_front_of(tensor: Value) -> Value:
    result = Unknown()
    if isinstance(tensor, Tensor):
        result.memo[Tensor] = tensor
    return result


def _moved(receiver: Unknown) -> Value:
    if Tensor not in receiver.memo or tensor_behind(receiver).dtype is None:
        return receiver
    result = tensor_behind(receiver).like()
    result.dtype = None
    return _in_front_of(result)


@function("torch.Tensor.__method_of_unknown__")
def method_of_unknown(cx: Machine, receiver: Unknown, name: str) -> Value:
    """What to call in place of the unknown method, or `None`."""
    if name in _MOVES:
        return Native("unknown.to", lambda cx, args, kwargs: _moved(receiver))
    if name not in _OF_TENSORS and name not in _SHARED:
        return None
    bound = Bound(cx.world.member(KIND, name), tensor_behind(receiver))
    if name in _OF_TENSORS:
        return bound
    return Native(
        f"unknown.{name}",
        lambda cx, args, kwargs: _in_front_of(cx.call(bound, args, kwargs)),
        False,
    )
