"""The decorators that give a model its names as a function, as a method and as an in-place method.

They also deal with the keywords that all of PyTorch's operations share.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import forget_values
from dryfit.libraries.registry import Model, constant, expand
from dryfit.libraries.signatures import Adapter
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, show
from dryfit.values import Native, Tensor, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.structures import tensors_in

KIND = "torch.Tensor"
# The key of `Tensor.extras` for the least and the largest number that may have been drawn.
DRAWN = "<drawn>"
# The key of `Tensor.extras` for the tensor of which this one is the `.data`.
OWNER = "<owner>"

Run: TypeAlias = Callable[[Machine, Sequence[Value], dict[str, Value]], Value]

_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim", "x1": "input", "x2": "other"}
_SHAPELESS = frozenset({
    "device", "requires_grad", "layout", "pin_memory", "memory_format", "generator", "non_blocking",
})  # fmt: skip


def reshape_in_place(cx: Machine, tensor: Tensor, shape: Shape | None) -> Tensor:
    """Give a tensor another shape, under all its names."""
    if shape is not None and shape == tensor.shape:
        return tensor
    made = cx.stamp(Tensor(shape), KIND, [tensor], "torch.Tensor.resize_")
    assert isinstance(made, Tensor)
    if cx.open_branches:
        # Branches that disagree fall back on the shape from before them, which would be wrong.
        tensor.forget_shape()
    owner = (tensor.extras or {}).get(OWNER)
    if isinstance(owner, Tensor):
        owner.forget_shape()  # releases differ in whether it follows its `.data`
    if shape is None:
        tensor.forget_shape()
    tensor.assign("shape", made.shape)
    tensor.origin, tensor.values, tensor.extras = made.origin, None, None
    return tensor


def _runner(model: Callable[..., Value], renamed: dict[str, str]) -> Run:
    adapter = Adapter(model, _NUMPY_SPELLINGS | renamed)

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if not kwargs:
            return adapter.run(cx, args, kwargs)
        kept = {name: value for name, value in kwargs.items() if name not in _SHAPELESS}
        outs = tensors_in([kept.pop("out", None)])
        result: Value = None
        try:
            result = adapter.run(cx, args, kept)
        finally:
            for out in outs:
                forget_values(out)
                reshape_in_place(cx, out, result.shape if isinstance(result, Tensor) else None)
        return result

    return run


def _keeping_shape(run: Run) -> Run:
    def update(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if not args:
            raise Undecided
        target = as_tensor(args[0])
        try:
            result = run(cx, args, kwargs)
        except Undecided:
            result = None
        forget_values(target)
        if isinstance(result, Tensor) and result.shape is not None and target.shape is not None:
            _require_no_growth(target.shape, result.shape)
        return target

    return update


def _require_no_growth(shape: Shape, result: Shape) -> None:
    def fault(*sizes: object) -> Mismatch:
        message = f"an in-place operation cannot grow {show(shape)} to {show(result)}"
        advice = "make a new tensor, as `a = a + b` does, or give both sides the same shape"
        return Mismatch("broadcast", message, *sizes, advice=advice)

    if len(result) != len(shape):
        raise fault()
    for size, grown in zip(shape, result, strict=True):
        if size == 1:
            require_equal(size, grown, fault)


def _changing_shape(run: Run) -> Run:
    def update(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if not args:
            raise Undecided
        result = run(cx, args, kwargs)
        return reshape_in_place(cx, as_tensor(args[0]), as_tensor(result).shape)

    return update


def _namer(
    patterns: Iterable[str], wrap: Callable[[Run], Run] | None = None
) -> Callable[..., Callable[[Model], Model]]:
    def named(*names: str, **renamed: str) -> Callable[[Model], Model]:
        def decorate(model: Model) -> Model:
            run = _runner(model, renamed)
            run = run if wrap is None else wrap(run)
            for word in expand([word for name in names for word in name.split()]):
                for pattern in patterns:
                    # What works in place hands back the very tensor, so it is not stamped anew.
                    name = pattern.format(word)
                    constant(name, Native(name, run, wrap is None, makes=KIND))
            return model

        return decorate

    return named


# Each takes names, separated by spaces, and other spellings of keywords as `spelling="parameter"`.
free = _namer(["torch.{}"])
method = _namer(["torch.Tensor.{}"])
both = _namer(["torch.{}", "torch.Tensor.{}"])
# The model gives the result as if it were not in place; the names are written without the underscore.
in_place = _namer(["torch.Tensor.{}_"], _keeping_shape)
resizing = _namer(["torch.Tensor.{}_"], _changing_shape)
augmented = _namer(["torch.Tensor.__i{}__"], _keeping_shape)
