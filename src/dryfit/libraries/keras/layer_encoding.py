"""The arithmetic of layers that encode categories and text."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.keras.layer_settings import Settings
from dryfit.libraries.registry import op
from dryfit.shapes.checks import Undecided
from dryfit.sizes import DATA, DYNAMIC, Size, differ, kinds, same, symbol
from dryfit.values import Instance, Tensor, Value
from dryfit.values.tensors import ending_in


@op("keras._layers.encode")
def encode(cx: Machine, layer: Instance, x: Tensor, depth: Size) -> Tensor:
    mode, shape = Settings(cx, layer).text("output_mode"), x.shape
    if mode == "int":
        return x.like("int64")
    if shape is None:
        return ending_in(depth)
    if mode != "one_hot":
        return Tensor((*shape[:-1], depth))
    if not shape or (len(shape) == 1 and not differ(shape[0], 1)):
        return ending_in(depth)
    if same(shape[-1], 1):
        return Tensor((*shape[:-1], depth))
    return Tensor((*shape, depth)) if differ(shape[-1], 1) else ending_in(depth)


@op("keras._layers.vectorize")
def vectorize(x: Tensor, split: Value, length: Size | None, dtype: str | None = None) -> Tensor:
    """Each string as a row of numbers. With no `length`, the longest text decides."""
    if not isinstance(split, str):
        raise Undecided
    shape = x.shape
    if length is None:
        symbolic = shape is None or any(DYNAMIC in kinds(size) for size in shape)
        length = symbol("None", DYNAMIC) if symbolic else symbol(kind=DATA)
    if shape is None or len(shape) > 2:
        return ending_in(length, dtype)
    return Tensor((*shape[:1], length), dtype)
