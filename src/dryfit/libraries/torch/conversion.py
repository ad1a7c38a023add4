"""Turning tensors into Python's and NumPy's values."""

from __future__ import annotations

from dryfit.libraries.common.labels import any_label
from dryfit.libraries.numpy.conversion import item as single_value
from dryfit.libraries.numpy.conversion import to_list
from dryfit.libraries.registry import function
from dryfit.libraries.torch.creation import converted
from dryfit.libraries.torch.naming import method
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import differ
from dryfit.values import Tensor, Value
from dryfit.values.joins import is_size


def require_single(tensor: Tensor, use: str, advice: str) -> None:
    for size in tensor.shape or ():
        if differ(size, 1):
            message = f"{use} needs a single value, but the tensor is {show(tensor.shape)}"
            raise Mismatch("shape-mismatch", message, tensor, size, advice=advice)


@method("item")
def item(input: Tensor) -> Value:
    require_single(
        input, "`item()`", "reduce it first, with `mean()` or `sum()`, or use `tolist()`"
    )
    classes = (input.extras or {}).get("drawn_from")
    return any_label(classes - 1) if is_size(classes) else single_value(input)


@function("torch.Tensor.__bool__")
def check_truth(input: Tensor) -> None:
    require_single(input, "a test of truth", "say which is meant, with `any()` or `all()`")


@function("torch.Tensor.__float__")
def check_number(input: Tensor) -> None:
    require_single(input, "a Python number", "reduce it first, or use `tolist()`")


@function("torch.Tensor.tolist")
def as_list(input: Tensor) -> Value:
    return to_list(input)


@method("numpy")
def as_array(input: Tensor, *, force: Value = False) -> Tensor:
    result = converted(input, input.dtype)
    result.kind = "np.ndarray"
    return result
