"""Sparse tensors, which are followed by the shape of the dense tensor that they stand for."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import attribute, kind, op
from dryfit.libraries.tensorflow.algebra import matmul
from dryfit.libraries.tensorflow.arguments import own_dtype, run_time_size, shaped
from dryfit.libraries.tensorflow.arrays import reshape
from dryfit.libraries.tensorflow.static_shapes import run_time_shape
from dryfit.shapes.checks import require_rank, require_same_shape
from dryfit.values import Tensor, Value

KIND = "tf.SparseTensor"
kind(KIND)


def _sparse(tensor: Tensor) -> Tensor:
    result = tensor.like(own_dtype(tensor))
    result.kind = KIND
    return result


@op("tf.{,sparse.}SparseTensor")
def sparse_tensor(indices: Tensor, values: Tensor, dense_shape: Value) -> Tensor:
    result = shaped(dense_shape, own_dtype(values))
    places, held = indices.with_rank(2), values.with_rank(1)
    require_rank(places, 2, what="`indices`")
    require_rank(held, 1, what="`values`")
    wanted = (held[0], places[1] if result.shape is None else len(result.shape))
    require_same_shape(places, wanted, what="the indices and (values, axes)")
    return _sparse(result)


@op("tf.sparse.{from_dense,reorder}", renamed={"sp_input": "tensor"})
def from_dense(tensor: Tensor) -> Tensor:
    return _sparse(tensor)


@op("tf.sparse.to_dense", "tf1.sparse_tensor_to_dense")
def to_dense(sp_input: Tensor, *settings: Value, **named: Value) -> Tensor:
    return sp_input.like()


@op("tf.sparse.reshape")
def reshape_sparse(cx: Machine, sp_input: Tensor, shape: Value) -> Tensor:
    return _sparse(reshape(cx, sp_input, shape))


@op("tf1.sparse_to_dense")
def scattered(
    sparse_indices: Value, output_shape: Value, sparse_values: Tensor, *rest: Value, **named: Value
) -> Tensor:
    return shaped(output_shape, own_dtype(sparse_values))


@op("tf.sparse.sparse_dense_matmul", "tf1.sparse_tensor_dense_matmul")
def sparse_matmul(
    cx: Machine, sp_a: Tensor, b: Tensor, adjoint_a: bool = False, adjoint_b: bool = False
) -> Tensor:
    matrices = [Tensor(tensor.with_rank(2), own_dtype(tensor)) for tensor in (sp_a, b)]
    for matrix in matrices:
        require_rank(matrix.dims, 2)
    return matmul(cx, matrices[0], matrices[1], adjoint_a, adjoint_b)


@attribute("tf.SparseTensor.dense_shape", operation=True)
def dense_shape(tensor: Tensor) -> Value:
    return run_time_shape(tensor, "int64")


@attribute("tf.SparseTensor.values", operation=True)
def values(tensor: Tensor) -> Tensor:
    return Tensor((run_time_size(tensor),), tensor.dtype)
