"""The loss functions: what each asks of its target, and where broadcasting silently spoils one."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.labels import reach
from dryfit.libraries.registry import op
from dryfit.libraries.torch.axes import beside
from dryfit.libraries.torch.nn_arguments import known_shape
from dryfit.libraries.torch.nn_dense import warn_of_single_unit
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    counted,
    require_equal,
    require_rank,
    show,
    warn,
)
from dryfit.sizes import (
    MERGED,
    OPAQUE,
    Size,
    at_most,
    below,
    differ,
    kinds,
    origin_of,
    product,
    same,
)
from dryfit.sizes.origins import INSERTED, LAST_BATCH, UNEVEN_SHARE
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.joins import is_size

_F = "torch.nn.functional."


def _reduced(shape: Shape | None, size_average: Value, reduce: Value, reduction: Value) -> Tensor:
    """The two old flags override `reduction`."""
    if isinstance(reduce, Unknown) or isinstance(reduction, Unknown):
        return Tensor(None, "float32")
    if size_average is not None or reduce is not None:
        reduction = "mean" if reduce is None or reduce else "none"
    return Tensor(shape if reduction == "none" else (), "float32")


def _pairing_advice(output: Shape, target: Shape) -> str:
    if len(output) == len(target) + 1 and same(output[-1], 1):
        return "drop the output's last axis with squeeze(-1), or add one to the target with unsqueeze(-1)"
    if len(target) == len(output) + 1 and same(target[-1], 1):
        return "drop the target's last axis with squeeze(-1), or add one to the output"
    if len(output) == 2 and len(target) == 1 and same(output[0], target[0]):
        return "for class numbers use cross_entropy; for one value a sample, give the last layer 1 output"
    if len(output) == len(target) > 1 and not any(map(differ, output[:-1], target[:-1])):
        return f"the last layer must have {counted(target[-1], 'output')}"
    if len(output) == len(target) > 2 and not any(map(differ, output[2:], target[2:])):
        return f"the last layer must make {counted(target[1], 'channel')}" * same(
            output[0], target[0]
        )
    return ""


def _unequal(name: str, output: Shape, target: Shape, *sizes: Size) -> Mismatch:
    message = f"{name} compares an output of {show(output)} with a target of {show(target)}"
    if not sizes and len(output) == len(target) + 1:
        sizes = output[-1:]
    return Mismatch("loss-target", message, *sizes, advice=_pairing_advice(output, target))


def _broadcast_pair(name: str, input: Tensor, target: Tensor) -> Shape | None:
    output, wanted = input.shape, beside(target, input).shape
    if output is None or wanted is None:
        ends = [
            t.axes.sizes.get(-1, 1) if t.shape is None else (1, *t.shape)[-1]
            for t in (input, target)
        ]
        if differ(ends[0], ends[1]) and differ(ends[0], 1) and differ(ends[1], 1):
            message = f"{name} compares an output that ends in {ends[0]} with a target that ends in {ends[1]}"
            raise Mismatch("loss-target", message, *ends)
        return None
    try:
        result = broadcast(output, wanted)
    except Mismatch as clash:
        sizes = [size for size in clash.culprits if is_size(size)]
        raise _unequal(name, output, wanted, *sizes) from None
    _warn_of_spreading(name, output, wanted, result)
    return result


def _spread_axes(shape: Shape, result: Shape) -> list[Size | None]:
    """The axes along which a shape is certainly repeated: its own 1, or `None` where it has no axis."""
    padded = (*[None] * (len(result) - len(shape)), *shape)
    pairs = zip(padded, result, strict=True)
    return [size for size, made in pairs if (size is None or same(size, 1)) and _is_several(made)]


def _is_several(size: Size) -> bool:
    """A batch of unknown length is taken to have several rows. Any other unknown size may be 1."""
    return differ(size, 1) or not (same(size, 1) or kinds(size) & {OPAQUE, MERGED})


def _is_meant(size: Size | None) -> bool:
    origin = origin_of(size)
    return origin is not None and origin.kind in (INSERTED, LAST_BATCH, UNEVEN_SHARE)


def _warn_of_spreading(name: str, output: Shape, target: Shape, result: Shape) -> None:
    mine, theirs = _spread_axes(output, result), _spread_axes(target, result)
    if not (mine or theirs) or same(product(target), 1):
        return
    if len(output) == len(target) and all(map(_is_meant, mine + theirs)):
        return
    if not mine and all(size is None for size in theirs) and len(output) != 2:
        return  # one target for every sample
    if not (mine and theirs) and not any(differ(size, 1) for size in result):
        return
    message = (
        f"{name} broadcasts an output of {show(output)} against a target of {show(target)}, "
        f"to {show(result)}"
    )
    ones = [size for size in mine + theirs if size is not None]
    advice = _pairing_advice(output, target) or "give both the same shape"
    warn(Mismatch("silent-broadcast", message, *ones[:1], advice=advice))


def _equal_pair(name: str, input: Tensor, target: Tensor) -> Shape | None:
    output, wanted = input.shape, target.shape
    if output is None and wanted is not None:
        output = (
            input.with_rank(len(wanted)) if -1 in input.axes.sizes and len(wanted) > 1 else None
        )
        last = input.axes.sizes.get(-1)
        if len(wanted) == 1 and isinstance(last, int) and differ(last, wanted[0]):
            message = (
                f"{name} compares an output that ends in {last} with a target of {show(wanted)}"
            )
            advice = _pairing_advice((wanted[0], last), wanted)
            raise Mismatch("loss-target", message, last, wanted[0], advice=advice)
    if output is not None and wanted is None and target.axes.sizes:
        wanted = target.with_rank(len(output))
    if output is None or wanted is None:
        return wanted if output is None else output
    if len(output) != len(wanted):
        fault = _unequal(name, output, wanted)
        fault.culprits += (target,)
        raise fault
    pairs = zip(output, wanted, strict=True)
    return tuple(
        [require_equal(a, b, lambda *s: _unequal(name, output, wanted, *s)) for a, b in pairs]
    )


def _require_weights(shape: Shape | None, **weights: Value) -> None:
    for name, weight in weights.items():
        if shape is not None and isinstance(weight, Tensor) and weight.shape is not None:
            try:
                broadcast_to(weight.shape, shape)
            except Mismatch as clash:
                message = f"the {name} {show(weight.shape)} does not fit an output of {show(shape)}"
                raise Mismatch("loss-target", message, *clash.culprits, weight) from None


def _define_distance(name: str) -> None:
    @op(_F + name)
    def distance(
        input: Tensor,
        target: Tensor,
        size_average: Value = None,
        reduce: Value = None,
        reduction: Value = "mean",
        *rest: Value,
        **options: Value,
    ) -> Tensor:
        return _reduced(_broadcast_pair(name, input, target), size_average, reduce, reduction)


for _name in ("mse_loss", "l1_loss", "smooth_l1_loss", "kl_div"):
    _define_distance(_name)


@op(_F + "huber_loss")
def huber_loss(
    input: Tensor, target: Tensor, reduction: Value = "mean", delta: Value = 1, weight: Value = None
) -> Tensor:
    return _reduced(_broadcast_pair("huber_loss", input, target), None, None, reduction)


@op(_F + "poisson_nll_loss")
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: Value = True,
    full: Value = False,
    size_average: Value = None,
    eps: Value = 0,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _broadcast_pair("poisson_nll_loss", input, target)
    return _reduced(shape, size_average, reduce, reduction)


@op(_F + "gaussian_nll_loss")
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Value,
    full: Value = False,
    eps: Value = 0,
    reduction: Value = "mean",
) -> Tensor:
    return _reduced(_broadcast_pair("gaussian_nll_loss", input, target), None, None, reduction)


@op(_F + "hinge_embedding_loss")
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: Value = 1,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _broadcast_pair("hinge_embedding_loss", input, target)
    return _reduced(shape, size_average, reduce, reduction)


@op(_F + "soft_margin_loss")
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    _require_weights(input.shape, target=target)
    return _reduced(input.shape, size_average, reduce, reduction)


def _define_binary(name: str) -> None:
    @op(_F + name)
    def binary(
        input: Tensor,
        target: Tensor,
        weight: Value = None,
        size_average: Value = None,
        reduce: Value = None,
        reduction: Value = "mean",
        pos_weight: Value = None,
    ) -> Tensor:
        shape = _equal_pair(name, input, target)
        _require_weights(shape, weight=weight, pos_weight=pos_weight)
        return _reduced(shape, size_average, reduce, reduction)


_define_binary("binary_cross_entropy")
_define_binary("binary_cross_entropy_with_logits")


@op(_F + "multilabel_soft_margin_loss")
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Value = None,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _broadcast_pair("multilabel_soft_margin_loss", input, target)
    alike = shape is not None and len(shape) == len(input.shape or ())
    return _reduced(shape[:-1] if shape and alike else None, size_average, reduce, reduction)


@op(_F + "multilabel_margin_loss")
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _equal_pair("multilabel_margin_loss", input, target)
    return _reduced(None if shape is None else shape[:-1], size_average, reduce, reduction)


def _label_advice(scores: Shape, labels: Shape, name: str) -> str:
    if len(labels) == len(scores) > 1 and same(labels[1], 1):
        return "drop the target's axis of length 1, with squeeze(1)"
    if len(labels) == len(scores) > 1 and not any(map(differ, labels, scores)):
        floats = ", or make it float" if name == "cross_entropy" else ""
        return f"turn a one-hot target into class numbers with argmax(1){floats}"
    if len(scores) == len(labels) + 1 > 2 and not any(map(differ, scores, labels)):
        return (
            "classes belong on axis 1: transpose the output, "
            "or flatten it to (-1, classes) and the target to (-1,)"
        )
    if len(scores) == 3 and len(labels) == 1:
        return "reduce the output to one row of scores for each sample, such as its last step"
    if len(scores) == 2 and len(labels) > 1 and same(scores[0], product(labels)):
        return "flatten the target too, with reshape(-1)"
    if len(scores) == 2 and len(labels) == 1:
        return "the model must keep one row for each sample: look at its view or reshape"
    return ""


def _require_labels(name: str, scores: Shape, labels: Shape) -> Shape:
    needed = (scores[0], *scores[2:]) if len(scores) > 1 else ()

    def fault(*sizes: Size) -> Mismatch:
        message = (
            f"for an output of {show(scores)}, {name} needs class numbers of shape {show(needed)}, "
            f"but the target is {show(labels)}"
        )
        return Mismatch("loss-target", message, *sizes, advice=_label_advice(scores, labels, name))

    if len(scores) == len(labels) == 1:
        require_equal(labels[0], 1, lambda *_: fault())
        return ()
    if len(labels) != len(needed):
        raise fault()
    return tuple([require_equal(a, b, fault) for a, b in zip(needed, labels, strict=True)])


def _require_classes(classes: Size, target: Tensor, ignored: Value) -> None:
    top = target.top
    labels = [value for value in target.values or () if isinstance(value, int)]
    if labels and len(labels) == len(target.values or ()) and isinstance(ignored, int):
        labels = [label for label in labels if label != ignored]
        top = max(labels, default=None)
        if (least := min(labels, default=0)) < 0:
            message, advice = f"there is no class {least}", "number the classes from 0"
            raise Mismatch("label-range", message, least, advice=advice, raises="IndexError")
    if top is None or not is_size(ignored) or not differ(top, ignored):
        return
    if at_most(classes, top):
        room = counted(classes, "class", "classes")
        message = f"the labels go up to {reach(top)}, but the output has {room}"
        advice = f"give the last layer at least {top + 1} outputs, or number the classes from 0"
        raise Mismatch(
            "label-range", message, classes, top, target, advice=advice, raises="IndexError"
        )


def _require_class_weights(classes: Size, weight: Value) -> None:
    if isinstance(weight, Tensor) and weight.shape is not None:

        def fault(*sizes: Size) -> Mismatch:
            message = (
                f"the class weights are {show(weight.shape)}, but the output has {classes} classes"
            )
            return Mismatch("loss-target", message, *sizes, advice=f"give {classes} weights")

        if len(weight.shape) != 1:
            raise fault()
        require_equal(weight.shape[0], classes, fault)


def _classified(
    cx: Machine, name: str, input: Tensor, target: Tensor, weight: Value, ignored: Value
) -> Shape | None:
    """The shape of the unreduced loss."""
    scores, labels = known_shape(cx, input), target.shape
    if scores is None and labels and is_integer(target.dtype):
        scores = input.with_rank(len(labels) + 1)
    if scores is None:
        return None
    require_rank(scores, 1, None, f"the output that {name} is given")
    if labels is None and len(scores) == 2 and same(target.axes.sizes.get(1, 0), 1):
        labels = target.with_rank(2)  # any rank that has this axis is too high
    classes = scores[min(len(scores) - 1, 1)]
    _require_class_weights(classes, weight)
    shape = (scores[0], *scores[2:]) if len(scores) > 1 else ()
    soft = name == "cross_entropy" and not is_integer(target.dtype)
    if labels is not None and soft and len(labels) == len(scores):
        if not is_float(target.dtype) and len(scores) == 1:
            return shape
        if not any(map(differ, scores, labels)) or not _looks_like_labels(scores, labels):
            _equal_pair(name, input if input.shape else Tensor(scores), target)
            labels = None
    if labels is not None:
        shape = _require_labels(name, scores, labels)
    if is_integer(target.dtype):
        _require_classes(classes, target, ignored)
    if name == "cross_entropy":
        advice = "use BCEWithLogitsLoss for one output, or give the layer one output for each class"
        warn_of_single_unit(classes, "the cross-entropy over one class is always 0", advice)
    return shape


def _looks_like_labels(scores: Shape, labels: Shape) -> bool:
    return len(scores) > 1 and same(labels[1], 1) and differ(scores[1], 1)


def _define_classifying(name: str) -> None:
    @op(_F + name)
    def classifying(
        cx: Machine,
        input: Tensor,
        target: Tensor,
        weight: Value = None,
        size_average: Value = None,
        ignore_index: Value = -100,
        reduce: Value = None,
        reduction: Value = "mean",
        label_smoothing: Value = 0,
    ) -> Tensor:
        shape = _classified(cx, name, input, target, weight, ignore_index)
        return _reduced(shape, size_average, reduce, reduction)


_define_classifying("cross_entropy")
_define_classifying("nll_loss")


@op(_F + "multi_margin_loss")
def multi_margin_loss(
    cx: Machine,
    input: Tensor,
    target: Tensor,
    p: Value = 1,
    margin: Value = 1,
    weight: Value = None,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = None
    if input.shape is not None and len(input.shape) > 1 and target.shape != ():
        require_rank(input.shape, 1, 2, "multi_margin_loss")
        shape = _classified(cx, "multi_margin_loss", input, target, weight, -100)
    return _reduced(shape, size_average, reduce, reduction)


def _common(name: str, tensors: Sequence[Tensor]) -> Shape | None:
    """The broadcast of tensors that must have equally many axes."""
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    if len({len(shape) for shape in shapes}) > 1:
        message = f"{name} needs equally many axes in {' and '.join(map(show, shapes))}"
        raise Mismatch("loss-target", message)
    result = broadcast(*shapes)
    return result if len(shapes) == len(tensors) else None


@op(_F + "margin_ranking_loss")
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: Value = 0,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _common("margin_ranking_loss", (input1, input2, target))
    return _reduced(shape, size_average, reduce, reduction)


@op(_F + "cosine_embedding_loss")
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: Value = 0,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _common("cosine_embedding_loss", (input1, input2))
    if target.shape is not None:
        require_rank(target.shape, 0, 1, "the target of cosine_embedding_loss")
    if shape is not None and target.shape is not None:
        require_rank(
            shape, len(target.shape) + 1, what=f"for a target of {show(target.shape)}, each input"
        )
        return _reduced(broadcast(shape[:-1], target.shape), size_average, reduce, reduction)
    return _reduced(None, size_average, reduce, reduction)


@op(_F + "triplet_margin_loss")
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: Value = 1,
    p: Value = 2,
    eps: Value = 0,
    swap: Value = False,
    size_average: Value = None,
    reduce: Value = None,
    reduction: Value = "mean",
) -> Tensor:
    shape = _common("triplet_margin_loss", (anchor, positive, negative))
    return _reduced(None if shape is None else shape[:-1], size_average, reduce, reduction)


@op(_F + "ctc_loss")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: Value = 0,
    reduction: Value = "mean",
    zero_infinity: Value = False,
) -> Tensor:
    shape = log_probs.shape
    if shape is None:
        return _reduced(None, None, None, reduction)
    require_rank(shape, 2, 3, "the output that ctc_loss is given")
    batch = shape[1] if len(shape) == 3 else 1

    def fault(given: Size, _: Size) -> Mismatch:
        message = (
            f"ctc_loss reads {show(shape)} as (time, batch, classes), but is given {given} lengths"
        )
        advice = "put time first, with transpose(0, 1)" if same(shape[0], given) else ""
        return Mismatch("loss-target", message, batch, given, advice=advice)

    for lengths in (input_lengths, target_lengths):
        if lengths.shape is not None:
            require_equal(product(lengths.shape), batch, fault)
    for length in input_lengths.values or ():
        if below(shape[0], length):
            message = f"an input length is {length}, but the output has only {shape[0]} steps"
            raise Mismatch("loss-target", message, length, shape[0])
    return _reduced(shape[1:-1], None, None, reduction)
