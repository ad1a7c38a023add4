"""Linear layers, embeddings, activations and the other functions of an input's last axes."""

from __future__ import annotations

from itertools import islice

from dryfit.interpreter import Machine
from dryfit.libraries.common.labels import reach
from dryfit.libraries.registry import function, op
from dryfit.libraries.torch.layout import following
from dryfit.libraries.torch.nn_arguments import known_shape, last_axes, weight_in, with_last_axes
from dryfit.shapes import reshaping
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    warn,
)
from dryfit.sizes import (
    DATA,
    Origin,
    Size,
    at_most,
    below,
    differ,
    origin_of,
    origins_of,
    product,
    same,
    symbol,
    traced,
)
from dryfit.sizes.origins import OPERATION
from dryfit.values import Instance, Tensor, Value
from dryfit.values.conversions import as_size
from dryfit.values.dtypes import is_float


class _OneUnit(Origin):
    """The origin of the width of a linear layer that has a single output."""

    __slots__ = ()


def warn_of_single_unit(size: Size, what: str, advice: str) -> None:
    """Warn if a softmax runs over the one output of a linear layer."""
    origin = origin_of(size)
    if size == 1 and origin and any(isinstance(step, _OneUnit) for step in origin.lineage()):
        warn(Mismatch("single-unit-softmax", what, size, advice=advice))


def _ranked(cx: Machine, tensor: Tensor) -> Tensor:
    if tensor.shape is not None or (shape := known_shape(cx, tensor)) is None:
        return tensor
    return Tensor(shape, tensor.dtype, top=tensor.top)


def _width_advice(shape: Shape | None, taken: Size, given: Size, name: str) -> str:
    if isinstance(given, int):
        advice = f"{name} must be {given}"
    else:
        advice = f"no input size gives {taken} here: {name} must be {given}"
    if shape is not None and len(shape) > 2 and same(product(shape[1:]), taken):
        return f"flatten the input first, with flatten(1); or {advice}"
    if shape is not None and len(shape) == 1 and same(taken, 1):
        return f"give each sample an axis of its own, with unsqueeze(1); or {advice}"
    if shape is not None and len(shape) > 1 and same(product(shape), taken):
        return f"flatten the input, and give it a batch axis; or {advice}"
    if shape is not None and len(shape) > 1 and same(shape[-2], taken):
        return f"{advice}; or swap the input's last two axes"
    return advice


def _project(cx: Machine, input: Tensor, weight: Tensor, bias: Value, layer: bool) -> Tensor:
    input, kernel = _ranked(cx, input), weight.with_rank(2)
    require_rank(kernel, 1, 2, "the weight")

    def fault(taken: Size, given: Size) -> Mismatch:
        subject = "the Linear layer" if layer else f"the weight {show(kernel)}"
        found = "its input" if input.shape is None else show(input.shape)
        message = f"{subject} takes {counted(taken, 'feature')}, but {found} has {given}"
        name = "in_features" if layer else "the weight's last size"
        advice = _width_advice(input.shape, taken, given, name)
        return Mismatch(
            "layer-input" if layer else "matmul-size", message, taken, given, advice=advice
        )

    require_equal(kernel[-1], last_axes(input, 1)[0], fault)
    made = kernel[:-1]
    if made and isinstance(bias, Tensor) and bias.shape and differ(bias.shape[-1], 1):
        message = f"the bias {show(bias.shape)} does not suit the weight {show(kernel)}"
        require_equal(bias.shape[-1], made[0], lambda a, b: Mismatch("broadcast", message, a, b))
    if made == (1,):
        made = (traced(1, _OneUnit(OPERATION, cx.here, origins_of(made), "", 1)),)
    return with_last_axes(input, 1, made, input.dtype or weight.dtype)


@op("torch.nn.functional.linear")
def linear(cx: Machine, input: Tensor, weight: Tensor, bias: Value = None) -> Tensor:
    return _project(cx, input, weight, bias, layer=False)


@op("torch.nn.internal.linear")
def linear_layer(cx: Machine, layer: Instance, input: Tensor) -> Tensor:
    weight, bias = weight_in(cx, layer), cx.get_attribute(layer, "bias")
    maps, fitted = _flattened_maps(input), cx.state("torch_feature_maps")
    try:
        result = _project(cx, input, weight, bias, layer=True)
    except Mismatch as mismatch:
        earlier = fitted.get(layer)
        if maps and earlier and maps[0] == earlier[0] and maps != earlier:
            mismatch.rule = "pinned-input-size"
            mismatch.notes = [
                f"this layer fixes the input's size: it took feature maps of {show(earlier[1:])}, "
                f"and these are {show(maps[1:])}"
            ]
            pool = f"AdaptiveAvgPool{len(maps) - 1}d({show(earlier[1:])})"
            mismatch.advice = f"resize the input, or put {pool} before flattening"
        raise
    if maps:
        fitted[layer] = maps
    return result


def _flattened_maps(input: Tensor) -> Shape | None:
    """The channels and sizes of the feature maps from which rows were just made, if they are known."""
    if input.origin is None or len(input.shape or ()) != 2:
        return None
    for step in islice(input.origin.lineage(), 4):
        if step.text.endswith("linear") or not isinstance(step.value, tuple):
            break
        if len(step.value) > 3 and all(isinstance(size, int) for size in step.value[1:]):
            return step.value[1:]
    return None


@op("torch.nn.functional.bilinear")
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Value = None) -> Tensor:
    kernel = weight.with_rank(3)
    require_rank(kernel, 3, what="the weight")
    for number, input in enumerate((input1, input2), 1):

        def fault(taken: Size, given: Size, number: int = number) -> Mismatch:
            message = (
                f"input {number} of the Bilinear layer needs {taken} features, but has {given}"
            )
            advice = f"in{number}_features must be {given}"
            return Mismatch("layer-input", message, taken, given, advice=advice)

        require_equal(kernel[number], last_axes(input, 1)[0], fault)
    if input1.shape is not None and input2.shape is not None:
        require_same_shape(input1.shape[:-1], input2.shape[:-1], what="the inputs' batch axes")
    return with_last_axes(input1, 1, kernel[:1])


def _require_rows(indices: Tensor, rows: Size) -> None:
    top = indices.top
    if top is not None and at_most(rows, top):
        message = f"the indices go up to {reach(top)}, but the embedding has {counted(rows, 'row')}"
        advice = f"num_embeddings must be at least {top + 1}"
        raise Mismatch("index", message, rows, top, advice=advice, raises="IndexError")
    for index in indices.values or ():
        if below(index, 0):
            message = f"an embedding has no row {index}"
            raise Mismatch("index", message, index, raises="IndexError")


@op("torch.nn.functional.embedding")
def embedding(cx: Machine, input: Tensor, weight: Tensor, *rest: Value, **options: Value) -> Tensor:
    table = weight.with_rank(2)
    require_rank(table, 2, what="an embedding's weight")
    _require_rows(input, table[0])
    return with_last_axes(_ranked(cx, input), 0, table[1:], weight.dtype or "float32")


@op("torch.nn.functional.embedding_bag")
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    *,
    include_last_offset: bool = False,
    **options: Value,
) -> Tensor:
    table = weight.with_rank(2)
    require_rank(table, 2, what="an embedding's weight")
    _require_rows(input, table[0])
    if offsets is None:
        shape = input.with_rank(2)
        require_rank(shape, 2, what="without offsets, the input")
        return Tensor((shape[0], table[1]), "float32")
    if offsets.shape is not None:
        require_rank(input.with_rank(1), 1, what="with offsets, the input")
    bags = offsets.with_rank(1)
    require_rank(bags, 1, what="the offsets")
    return Tensor((bags[0] - 1 if include_last_offset else bags[0], table[1]), "float32")


@op("torch.nn.functional.one_hot")
def one_hot(tensor: Tensor, num_classes: Size = -1) -> Tensor:
    top = tensor.top
    if num_classes == -1:
        # Which labels one batch holds is a matter of chance.
        exact = tensor.values is not None and all(isinstance(v, int) for v in tensor.values)
        high = None if top is None else top + 1
        num_classes = high if exact and high is not None else symbol("classes", DATA, 1, high)
    elif top is not None and at_most(num_classes, top):
        message = f"the labels go up to {reach(top)}, but there are only {num_classes} classes"
        advice = f"num_classes must be at least {top + 1}"
        raise Mismatch("label-range", message, num_classes, top, advice=advice)
    return with_last_axes(tensor, 0, (num_classes,), "int64")


@op(
    "torch.nn.functional.{relu,relu_,relu6,elu,elu_,selu,celu,gelu,silu,mish,leaky_relu,leaky_relu_,"
    "rrelu,hardtanh,hardtanh_,hardswish,hardsigmoid,hardshrink,softshrink,tanhshrink,softplus,"
    "softsign,logsigmoid,sigmoid,tanh,threshold,dropout,alpha_dropout,feature_alpha_dropout,"
    "dropout2d,dropout3d}",
)
def elementwise(input: Tensor, *rest: Value, **options: Value) -> Tensor:
    result = input.like()
    result.dtype = input.dtype if is_float(input.dtype) else None
    return following(result, input)


@op("torch.nn.functional.dropout1d")
def dropout1d(input: Tensor, *rest: Value, **options: Value) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 2, 3, "dropout1d")
    return input.like()


@op("torch.nn.functional.{softmax,log_softmax,softmin}")
def softmax(input: Tensor, dim: Value = None, *rest: Value, **options: Value) -> Tensor:
    shape, size = input.shape, None
    if shape and (dim is None or isinstance(dim, int)):
        size = shape[normal_axis(int(len(shape) not in (1, 3)) if dim is None else dim, shape)]
    elif shape is None and dim == -1:
        size = input.axes.sizes.get(-1)
    if size is not None:
        advice = "use a sigmoid for one output, or give the layer one output for each class"
        warn_of_single_unit(size, "a softmax over one unit gives the same for every input", advice)
    return input.like("float32")


@op("torch.nn.functional.gumbel_softmax")
def gumbel_softmax(
    logits: Tensor, tau: Value = 1, hard: Value = False, eps: Value = 0, dim: Value = -1
) -> Tensor:
    if logits.shape and isinstance(dim, int):
        normal_axis(dim, logits.shape)
    return logits.like()


@op("torch.nn.functional.normalize")
def normalize(input: Tensor, p: Value = 2, dim: Value = 1, eps: Value = 0) -> Tensor:
    if input.shape and isinstance(dim, int):
        normal_axis(dim, input.shape)
    return input.like()


@op("torch.nn.functional.glu")
def glu(input: Tensor, dim: int = -1) -> Tensor:
    unranked = input.shape is None and dim == -1
    shape = last_axes(input, 1) if unranked else input.dims
    size = shape[normal_axis(dim, shape)]
    if differ(size % 2, 0):
        raise Mismatch("split-size", f"a gated unit cannot halve {size} of {show(shape)}", size)
    return with_last_axes(input, len(shape), reshaping.replaced(shape, dim, size // 2))


@op("torch.nn.functional.prelu")
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    shape = input.shape
    if shape is not None and weight.shape and differ(weight.shape[0], 1):

        def fault(slopes: Size, given: Size) -> Mismatch:
            message = f"the PReLU has {slopes} slopes, but {show(shape)} has {given} channels"
            advice = f"num_parameters must be {given}, or 1"
            return Mismatch("layer-input", message, slopes, given, advice=advice)

        require_equal(weight.shape[0], shape[1] if len(shape) > 1 else 1, fault)
    return input.like()


@op("torch.nn.functional.cosine_similarity")
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: Value = 0) -> Tensor:
    shape = broadcast(x1.dims, x2.dims)
    return Tensor(reshaping.reduce(shape, [dim]) if shape else (), "float32")


@op("torch.nn.functional.pairwise_distance")
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: Value = 2, eps: Value = 0, keepdim: bool = False
) -> Tensor:
    shape = broadcast(x1.dims, x2.dims)
    return Tensor(reshaping.reduce(shape, [-1], keepdim) if shape else (), "float32")


@op("torch.nn.functional.pdist")
def pdist(input: Tensor, p: Value = 2) -> Tensor:
    shape = input.with_rank(2)
    require_rank(shape, 2, what="pdist")
    return Tensor((shape[0] * (shape[0] - 1) // 2,), "float32")


@function("torch.nn.internal.require_multiple")
def require_multiple(whole: Value, parts: Value, name: str, divisor: str, rule: str) -> None:
    """Demand that one of a layer's settings divides another."""
    size, count = as_size(whole), as_size(parts)
    if count == 0:
        raise Undecided
    if differ(size % count, 0):
        advice = f"{divisor} must divide {size}"
        if isinstance(size, int) and isinstance(count, int) and 0 < size < 1 << 16:
            fitting = sorted(
                (n for n in range(1, size + 1) if size % n == 0), key=lambda n: abs(n - count)
            )
            advice += f", as {' and '.join(map(str, sorted(fitting[:2])))} would"
        message = f"{name} is {size}, which cannot be divided by {divisor}, {count}"
        raise Mismatch(
            rule, message, count, size, advice=advice, raises="AssertionError ValueError"
        )
