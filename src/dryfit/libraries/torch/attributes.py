"""What a tensor says about itself, and `torch.Size`."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import flat_shape
from dryfit.libraries.registry import attribute, constant, function, kind
from dryfit.libraries.torch.naming import KIND, OWNER, reshape_in_place
from dryfit.shapes.checks import Shape, normal_axis
from dryfit.sizes import product
from dryfit.values import OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import as_shape
from dryfit.values.tensors import FrozenShape, shape_tuple

kind("torch.autograd.Variable")
kind(KIND, "torch.autograd.Variable")
kind("torch.Size", "tuple")

constant("torch.pi", 3.141592653589793)
constant("torch.e", 2.718281828459045)
constant("torch.inf", float("inf"))
constant("torch.nan", float("nan"))
constant("torch.newaxis", None)


@attribute("torch.Tensor.shape")
@function("torch.Tensor.size", renamed={"axis": "dim"})
def size(tensor: Tensor, dim: int | None = None) -> Value:
    shape = tensor.shape
    if dim is not None:
        return tensor.axes.axis(dim) if shape is None else shape[normal_axis(dim, shape)]
    return FrozenShape(tensor.axes) if shape is None else shape_tuple(shape, tensor, "torch.Size")


@function("torch.Size")
def new_size(sizes: Value = ()) -> Value:
    return (
        sizes if isinstance(sizes, OpenShape) else shape_tuple(as_shape(sizes), None, "torch.Size")
    )


@function("torch.Size.numel")
def size_product(sizes: Shape) -> Value:
    return product(sizes)


@attribute("torch.Tensor.ndim")
@function("torch.Tensor.{dim,ndimension}")
def rank(cx: Machine, tensor: Tensor) -> Value:
    if tensor.shape is not None:
        return len(tensor.shape)
    return cx.unknown_attributes.setdefault((tensor.axes, "rank"), Unknown("rank"))


@function("torch.numel", "torch.Tensor.{numel,nelement}")
def count(input: Tensor) -> Value:
    return flat_shape(input)[0]


@function("torch.is_tensor")
def is_tensor(cx: Machine, obj: Value) -> Value:
    return cx.call(cx.world.member("builtins", "isinstance"), (obj, cx.world.resolve(KIND)))


@attribute("torch.Tensor.data")
def data(tensor: Tensor) -> Tensor:
    result = tensor.copy()
    result.kind, result.extras = KIND, {**(tensor.extras or {}), OWNER: tensor}
    result.values = None  # it may be changed under either name
    return result


@function("torch.Tensor.__set_data__")
def set_data(cx: Machine, tensor: Tensor, value: Tensor) -> None:
    reshape_in_place(cx, tensor, value.shape)
    tensor.values = tensor.top = None
    tensor.dtype = tensor.dtype if tensor.dtype == value.dtype else None


@attribute("torch.Tensor.{requires_grad,is_cuda,is_leaf,is_sparse,is_meta}")
@function("torch.Tensor.{is_contiguous,is_pinned,is_complex}", "torch.is_complex")
def flag(tensor: Value, **options: Value) -> Value:
    return Unknown(kind="bool")
