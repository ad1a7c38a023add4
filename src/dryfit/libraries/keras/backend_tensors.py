"""The pure functions of `keras.backend` that do not slide a window, and `keras.activations`."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import combine
from dryfit.libraries.keras.layer_calls import stated_shape
from dryfit.libraries.registry import alias, attribute, function, op
from dryfit.libraries.signatures import Axes
from dryfit.libraries.tensorflow import arithmetic, arrays, creation, networks, selection
from dryfit.libraries.tensorflow.arguments import dtype_or, own_dtype, run_time_size, shaped
from dryfit.shapes import products
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size, product, same
from dryfit.values import OpenShape, Tensor, Value
from dryfit.values.conversions import static_size
from dryfit.values.dtypes import is_float
from dryfit.values.tensors import ending_in, shape_tuple

alias(
    "keras.backend.{square,abs,sqrt,exp,log,round,sign,sin,cos,cast,shape,size,reshape,stack}",
    "tf.*",
)
alias("keras.backend.{equal,not_equal,greater,greater_equal,less,less_equal}", "tf.*")
alias("keras.backend.{maximum,minimum,cumsum,cumprod,l2_normalize,is_tensor}", "tf.*")
alias("keras.backend.{zeros_like,ones_like}", "tf.*")
alias("keras.backend.lesser", "tf.less")
alias("keras.backend.lesser_equal", "tf.less_equal")
alias("keras.backend.in_top_k", "tf1.nn.in_top_k")


@op(
    "keras.backend.{relu,elu,softplus,softsign,sigmoid,hard_sigmoid,tanh,clip,dropout}",
    "keras.backend.{identity,print_tensor,reverse,batch_normalization}",
    "keras.activations.{relu,relu6,leaky_relu,elu,selu,celu,gelu,swish,silu,mish,softplus,softsign}",
    "keras.activations.{sigmoid,hard_sigmoid,hard_silu,hard_swish,log_sigmoid,tanh,hard_tanh}",
    "keras.activations.{linear,exponential,log_softmax}",
)
def keep_shape(x: Tensor, *settings: Value, **named: Value) -> Tensor:
    return x.like(own_dtype(x))


@op("keras.{backend,activations}.softmax")
def softmax(x: Tensor, axis: Value = -1) -> Tensor:
    return networks.softmax(x, axis)


@op("keras.backend.stop_gradient")
def stop_gradient(variables: Value) -> Tensor:
    if not isinstance(variables, Tensor):
        raise Undecided
    return variables.like()


@op("keras.backend.cast_to_floatx")
def cast_to_floatx(x: Tensor) -> Tensor:
    result = x.like("float32")
    result.kind = "tf.Tensor" if x.kind.startswith("tf.") else "np.ndarray"
    return result


@function("keras.backend.epsilon")
def epsilon() -> float:
    return 1e-7


@attribute("tf.Tensor._keras_shape")
@function("keras.backend.{int_shape,get_variable_shape}")
def int_shape(x: Tensor) -> Value:
    if (stated := stated_shape(x)) is not None:
        return stated
    if x.shape is None:
        return OpenShape(x.axes)
    return shape_tuple([static_size(size) for size in x.shape], x)


@function("keras.backend.ndim")
def ndim(x: Tensor) -> int:
    return len(x.dims)


@function("keras.backend.dtype")
def dtype(x: Tensor) -> str:
    if x.dtype is None:
        raise Undecided
    return x.dtype


@function("keras.backend.count_params")
def count_params(x: Tensor) -> Size:
    return product(x.dims)


@op("keras.backend.pow")
def power(x: Tensor, a: Tensor) -> Tensor:
    return combine("**", x, a)


@op("keras.backend.{mean,var,std,logsumexp}")
def average(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return arithmetic.reduced(x, axis, keepdims, x.dtype if is_float(x.dtype) else None)


@op("keras.backend.{any,all}")
def test_elements(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    """Keras 1 gives integers, and later releases booleans."""
    return arithmetic.reduced(x, axis, keepdims, None)


def _register_fold(name: str) -> None:
    @op(f"keras.backend.{name}")
    def fold(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
        return arithmetic.folded(name, x, axis, keepdims)


for _name in ("sum", "prod", "max", "min"):
    _register_fold(_name)


@op("keras.backend.{argmax,argmin}")
def argmax(x: Tensor, axis: int = -1) -> Tensor:
    return arithmetic.argmax(x, axis)


@op("keras.backend.{zeros,ones}")
def zeros(shape: Value, dtype: Value = None) -> Tensor:
    return shaped(shape, dtype_or(dtype, "float32"))


@op(
    "keras.backend.{random_normal,random_uniform,truncated_normal,random_binomial,random_bernoulli}",
    "keras.backend.random_{normal,uniform}_variable",
)
def draw(shape: Value, *settings: Value, dtype: Value = None, **named: Value) -> Tensor:
    return shaped(shape, dtype_or(dtype, "float32") if len(settings) <= 2 else None)


@op("keras.backend.constant")
def constant(value: Value, dtype: Value = None, shape: Value = None) -> Tensor:
    return creation.constant_version_1(value, "float32" if dtype is None else dtype, shape)


@op("keras.backend.eye")
def eye(size: Size, dtype: Value = None) -> Tensor:
    return Tensor((size, size), dtype_or(dtype, "float32"))


@op("keras.backend.arange")
def arange(start: Value, stop: Value = None, step: Value = 1, dtype: Value = "int32") -> Tensor:
    return creation.count_up(start, stop, step, dtype)


@op("keras.backend.one_hot", renamed={"nb_classes": "num_classes"})
def one_hot(indices: Tensor, num_classes: Size) -> Tensor:
    return creation.one_hot(indices, num_classes)


@op("keras.backend.dot")
def dot(cx: Machine, x: Tensor, y: Tensor) -> Tensor:
    right = y.dims
    if len(right) < 2 or (x.shape is not None and len(x.shape) < 2 and len(right) == 2):
        if not cx.profile.has("keras-on-theano"):
            require_rank(right, 2, None, "the right side of this product")
            require_rank(x.dims, 2, None, "the left side of this product")
    left = (x.axes.axis(-1),) if x.shape is None else x.shape
    if not left or not right:
        raise Undecided
    shape = products.tensordot(left, right, [-1], [-2 if len(right) > 1 else 0])
    if x.shape is None:
        return ending_in(shape[-1], x.dtype) if shape else Tensor(None, x.dtype)
    return Tensor(shape, x.dtype)


@op("keras.backend.batch_dot")
def batch_dot(cx: Machine, x: Tensor, y: Tensor, axes: Axes | None = None) -> Tensor:
    left, right = x.dims, y.dims
    if max(len(left), len(right)) > 3 and not cx.profile.has("keras-batch-dot-keeps-all-axes"):
        raise Undecided  # the result changed between releases that dryfit does not tell apart
    for shape in (left, right):
        require_rank(shape, 2, None, "a batched product")
    chosen = axes or (-1, -1 if len(right) == 2 else -2)
    mine, theirs = normal_axis(chosen[0], left), normal_axis(chosen[-1], right)
    if 0 in (mine, theirs):
        raise Undecided
    shape = products.tensordot(left, right, [mine], [theirs])
    rest = replaced(shape, len(left) - 1)
    batch = broadcast(left[:1], right[:1])
    return Tensor((*batch, *(rest[1:] or (1,))), x.dtype)


@op("keras.backend.transpose")
def transpose(x: Tensor) -> Tensor:
    return arrays.transpose(x)


@op("keras.backend.permute_dimensions")
def permute_dimensions(x: Tensor, pattern: Axes) -> Tensor:
    return arrays.transpose(x, pattern)


@op("keras.backend.gather")
def gather(reference: Tensor, indices: Tensor) -> Tensor:
    return selection.gather(reference, indices)


@op("keras.backend.slice")
def slice_of(x: Tensor, start: Value, size: Shape) -> Tensor:
    return selection.slice_of(x, start, size)


@op("keras.backend.concatenate")
def concatenate(tensors: Value, axis: Value = -1) -> Tensor:
    return arrays.concat(tensors, axis)


@op("keras.backend.expand_dims", renamed={"dim": "axis"})
def expand_dims(x: Tensor, axis: Axes = (-1,)) -> Tensor:
    return arrays.expand_dims(x, axis)


@op("keras.backend.squeeze")
def squeeze(x: Tensor, axis: Axes) -> Tensor:
    return arrays.squeeze(x, axis)


@op("keras.backend.flatten")
def flatten(cx: Machine, x: Tensor) -> Tensor:
    return arrays.reshape(cx, x, (-1,))


@op("keras.backend.batch_flatten")
def batch_flatten(x: Tensor) -> Tensor:
    if not x.shape:
        return Tensor((run_time_size(x), run_time_size(x)), x.dtype)
    return Tensor((x.shape[0], product(x.shape[1:])), x.dtype)


@op("keras.backend.repeat_elements")
def repeat_elements(x: Tensor, rep: Size, axis: int) -> Tensor:
    return arrays.repeat(x, rep, axis)


@op("keras.backend.repeat")
def repeat(x: Tensor, n: Size) -> Tensor:
    shape = x.with_rank(2)
    require_rank(shape, 2)
    return Tensor((shape[0], n, shape[1]), x.dtype)


@op("keras.backend.tile")
def tile(x: Tensor, n: Shape) -> Tensor:
    if len(n) != len(x.dims):
        raise Undecided  # some releases fill in the missing multiples
    return arrays.tile(x, n)


@op("keras.backend.switch")
def switch(condition: Value, then_expression: Tensor, else_expression: Tensor) -> Tensor:
    first, second = then_expression.dims, else_expression.dims
    if len(first) != len(second) or not all(map(same, first, second)):
        raise Undecided
    return then_expression.like()


@op("keras.backend.binary_crossentropy")
def binary_crossentropy(target: Tensor, output: Tensor, from_logits: Value = False) -> Tensor:
    if from_logits is True:
        return networks.paired_loss(target, output)
    return combine("", output, target)


@op("keras.backend.categorical_crossentropy")
def categorical_crossentropy(
    cx: Machine, target: Tensor, output: Tensor, from_logits: Value = False, axis: int = -1
) -> Tensor:
    if target.shape is None or output.shape is None:
        shape = (target if output.shape is None else output).dims
    elif target.shape != output.shape and cx.profile.has("keras-categorical-needs-equal-shapes"):
        shape = networks.paired_loss(target, output).dims
    else:
        shape = broadcast(target.shape, output.shape)
    return Tensor(replaced(shape, axis), "float32")


@op("keras.backend.sparse_categorical_crossentropy")
def sparse_categorical_crossentropy(
    cx: Machine, target: Tensor, output: Tensor, from_logits: Value = False, axis: int = -1
) -> Tensor:
    if cx.profile.has("keras-backend-first-layouts") and not is_float(output.dtype):
        target, output = output, target
    elif cx.profile.has("keras-backend-first-layouts"):
        raise Undecided  # the output comes first, unless the two were passed by keyword
    rows = replaced(output.dims, axis)

    def fault(*sizes: Size) -> Mismatch:
        message = f"outputs of shape {show(output.shape)} need one label for each of {show(rows)}"
        return Mismatch("loss-target", f"{message}, not {show(target.shape)}", *sizes)

    if target.shape is not None:
        require_equal(product(target.shape), product(rows), fault)
    return Tensor(rows, "float32")


@op("keras.backend.ctc_batch_cost")
def ctc_batch_cost(
    y_true: Value, y_pred: Tensor, input_length: Value, label_length: Value
) -> Tensor:
    shape = y_pred.with_rank(3)
    require_rank(shape, 3, what="the predictions")
    return Tensor((shape[0], 1), "float32")
