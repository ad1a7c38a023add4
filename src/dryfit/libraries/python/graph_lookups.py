"""A method that only TensorFlow's graphs have gives a tensor, even if the graph is unknown."""

from __future__ import annotations

from dryfit.libraries.registry import function
from dryfit.values import Tensor, Unknown, Value


@function("unknown.get_tensor_by_name")
def get_tensor_by_name(graph: Unknown, name: Value) -> Tensor:
    return Tensor(None, kind="tf.Tensor")
