"""The methods of distributed tensors, and what the preludes of distributed training ask."""

from __future__ import annotations

from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import unknown_size
from dryfit.values import Tensor, Value


@op("torch.Tensor.{full_tensor,redistribute}")
def rearranged_among_ranks(tensor: Tensor, *placing: Value, **options: Value) -> Tensor:
    return tensor.like()


@op("torch.Tensor.to_local")
def to_local(tensor: Tensor, grad_placements: Value = None) -> Tensor:
    """Operations choose their own placements, so any axis may be the one that is cut."""
    return Tensor([unknown_size() for _ in tensor.dims], tensor.dtype)


@function("torch.distributed.internal.held_as")
def held_as(value: Value) -> Value:
    """For what a parallel layer has just given, "whole" or "piece"; else `None`."""
    return (value.extras or {}).get("_held") if isinstance(value, Tensor) else None


@function("torch.distributed.internal.name_matches")
def name_matches(name: str, pattern: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern)
