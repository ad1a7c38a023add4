"""How each built-in loss and metric compares targets with predictions."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.common.labels import reach
from dryfit.libraries.keras.layer_calls import (
    sees_only_ranks,
    sees_sizes,
    stated_shape,
    tensors_shaped,
)
from dryfit.libraries.keras.preparation import assume_several
from dryfit.libraries.registry import function, op
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, require_equal, show, warn
from dryfit.sizes import Size, Sym, at_most, below, differ, product, same
from dryfit.values import Instance, Native, Tensor, Value
from dryfit.values.containers import read

# The ways of comparing.
_DISTANCE = "distance"  # element by element, after Keras 3 has matched the ranks
_PAIRWISE = "pairwise"  # element by element
_BINARY, _CATEGORICAL, _SPARSE = "binary", "categorical", "sparse"
_BEST_CLASS, _SPARSE_BEST_CLASS, _COUNTS = "best class", "sparse best class", "counts"
_EXACT, _AMONG_BEST = "accuracy", "among the best"

_LOSSES = {
    _DISTANCE: "mean_squared_error mse MSE mean_absolute_error mae MAE mape MAPE msle MSLE "
    "mean_absolute_percentage_error mean_squared_logarithmic_error huber log_cosh logcosh "
    "cosine_similarity",
    _PAIRWISE: "hinge squared_hinge categorical_hinge poisson kl_divergence kld KLD "
    "kullback_leibler_divergence cosine_proximity",
    _BINARY: "binary_crossentropy binary_focal_crossentropy",
    _CATEGORICAL: "categorical_crossentropy categorical_focal_crossentropy",
    _SPARSE: "sparse_categorical_crossentropy",
}
_METRICS = {
    _DISTANCE: "binary_accuracy",
    _BEST_CLASS: "categorical_accuracy",
    _SPARSE_BEST_CLASS: "sparse_categorical_accuracy",
}
# Metrics that are classes only, though `compile` knows them by name.
_COUNTING = "precision recall auc true_positives true_negatives false_positives false_negatives"
_SPARE_AXIS = "the output keeps an axis that the targets lack: flatten or pool it first"
_ONE_HOT = "for class numbers use sparse_categorical_crossentropy, or make them one-hot"
_MAIN_LOSSES = ("mse", "meansquarederror", "binarycrossentropy", "categoricalcrossentropy")


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()


_WAYS = {
    _squashed(name): way
    for table in (_LOSSES, _METRICS, {_COUNTS: _COUNTING})
    for way, names in table.items()
    for name in names.split()
} | {
    "the accuracy metric": _EXACT,
    "meaniou": _COUNTS,
    "sparsetopkcategoricalaccuracy": _AMONG_BEST,
}


class _Comparison(NamedTuple):
    """`blamed` are the loss and the last layer, as the program wrote them."""

    name: str
    targets: Tensor
    outputs: Tensor
    blamed: tuple[Value, ...] = ()

    @property
    def way(self) -> str:
        return _WAYS[_squashed(self.name)]

    def mismatch(self, *sizes: Size) -> Mismatch:
        targets, outputs = self.targets.dims, self.outputs.dims
        message = f"{self.name} cannot compare targets {show(targets)} with outputs {show(outputs)}"
        rows = [size for size in sizes if any(size is found for found in targets[:1] + outputs[:1])]
        if len(rows) < 2:
            # The number of rows is not what is wrong, even if it is what clashes.
            sizes = (*[size for size in sizes[::-1] if all(size is not r for r in rows)],)
            sizes = sizes or outputs[1:][-1:]
        culprits = (*sizes, *self.blamed[:1], self.targets, *self.blamed[1:])
        unseen = [s for s in (*targets[1:][-1:], *outputs[1:][-1:]) if isinstance(s, Sym)]
        notes = [f"the data was not read, and {s} is taken to be more than 1" for s in unseen[:1]]
        return Mismatch("loss-target", message, *culprits, advice=self.advice(), notes=notes)

    def _has_class_columns(self) -> bool:
        """Whether the targets' second axis looks like the classes, and not like the steps."""
        width, (steps, *_, classes) = self.targets.dims[1], self.outputs.dims[1:]
        return not same(width, steps) and not differ(width, classes)

    def advice(self) -> str:
        targets, outputs = self.targets.dims, self.outputs.dims
        if not targets or not outputs:
            return ""
        one_each = len(targets) == len(outputs) - 1 or same(targets[-1], 1)
        if self.way == _EXACT:
            return "this class tests values for equality: pass the string 'accuracy' instead"
        if self.name == "MeanIoU":
            return "it compares class numbers: take the argmax of the outputs first"
        if self.way in (_SPARSE, _SPARSE_BEST_CLASS, _AMONG_BEST) and len(targets) == len(outputs):
            return "these targets look one-hot: use the variant without `sparse`, or their argmax"
        if len(outputs) > 2 and len(targets) == 2 and self._has_class_columns():
            return _SPARE_AXIS
        if self.way == _CATEGORICAL and one_each:
            if same(outputs[-1], 1):
                return "for one output unit use binary_crossentropy"
            return _ONE_HOT
        if len(targets) > max(len(outputs), 2) and same(targets[-1], 1):
            return "the targets have an axis too many: drop their last one"
        if self.way == _COUNTS and one_each and len(outputs) == 2:
            return "this metric counts yes and no: use it with one output unit, or one-hot targets"
        if self.way == _BINARY and one_each and len(outputs) == 2:
            return "one yes-or-no target needs one output unit; else make the targets one-hot"
        if len(outputs) > len(targets) and len(outputs) > 2:
            return _SPARE_AXIS
        if len(outputs) == len(targets) and differ(outputs[-1], targets[-1]):
            return f"give the last layer {counted(targets[-1], 'unit')}, or change the targets"
        return "make the model's output and the targets the same shape"


def _matched(cx: Machine, targets: Shape, outputs: Shape) -> tuple[Shape, Shape]:
    """The shapes after a loss object has matched ranks that differ by a last axis of length 1."""
    longer, shorter = sorted((targets, outputs), key=len, reverse=True)
    if len(longer) != len(shorter) + 1 or differ(longer[-1], 1):
        return targets, outputs
    if not same(longer[-1], 1):
        raise Undecided
    if cx.profile.has("keras-loss-widens-vectors"):
        pair = (longer, (*shorter, 1)) if len(shorter) == 1 else (longer[:-1], shorter)
    elif cx.profile.has("keras-loss-drops-last-axis"):
        pair = (longer[:-1], shorter)
    else:
        return targets, outputs
    return pair if longer is targets else pair[::-1]


def _equal(case: _Comparison, targets: Shape, outputs: Shape) -> Shape:
    if len(targets) != len(outputs):
        raise case.mismatch()
    pairs = list(zip(targets, outputs, strict=True))
    return tuple([require_equal(a, b, case.mismatch) for a, b in pairs[::-1]])[::-1]


def _broadcast(case: _Comparison, targets: Shape, outputs: Shape) -> Shape:
    try:
        result = broadcast(targets, outputs)
    except Mismatch as clash:
        sizes = [size for size in clash.culprits if isinstance(size, int)]
        raise case.mismatch(*sizes) from None
    paired = bool(targets and outputs) and same(targets[0], outputs[0]) and not same(targets[0], 1)
    if len(targets) == len(outputs):
        spreads = any(map(differ, targets, outputs))
    else:
        spreads = all(
            len(shape) < len(result) or any(map(differ, shape, result))
            for shape in (targets, outputs)
        )
    if paired and spreads:
        message = (
            f"{case.name} broadcasts targets {show(case.targets.shape)} against outputs "
            f"{show(case.outputs.shape)}, and so compares {show(result)} values"
        )
        spread = [size for size in case.outputs.dims[1:] if not same(size, 1)]
        culprits = (*(spread or case.outputs.dims[1:])[-1:], case.targets, *case.blamed)
        warn(Mismatch("silent-broadcast", message, *culprits, advice=case.advice()))
    return result


def _sparse(cx: Machine, case: _Comparison, targets: Shape, outputs: Shape) -> Shape:
    if len(targets) == len(outputs) - 1:
        return _equal(case, targets, outputs[:-1])
    if not cx.profile.has("keras-sparse-labels-keep-axes"):
        if differ(product(targets), product(outputs[:-1])):
            raise case.mismatch()
        return outputs[:-1]
    if len(targets) != len(outputs) or differ(targets[-1], 1):
        raise case.mismatch()
    return _equal(case, targets[:-1], outputs[:-1])


def _require_known_classes(case: _Comparison, classes: Size) -> None:
    top = case.targets.top
    if top is not None and at_most(classes, top):
        room = counted(classes, "class", "classes")
        message = f"the labels go up to {reach(top)}, but the output has {room}"
        advice = f"give the last layer at least {top + 1} units, or number the classes from 0"
        raise Mismatch("label-range", message, classes, top, case.targets, advice=advice)
    if top is None and same(classes, 1):
        message = f"{case.name} on a single output unit refuses every label but 0"
        advice = "use binary_crossentropy, or one unit for each class"
        warn(Mismatch("label-range", message, classes, *case.blamed, advice=advice))


def _compare(cx: Machine, case: _Comparison, targets: Shape, outputs: Shape, logits: bool) -> Shape:
    """The shape of the values, one for each example."""
    way = case.way
    if not outputs or (not targets and way not in (_DISTANCE, _PAIRWISE)):
        raise Undecided
    if way == _SPARSE:
        return _sparse(cx, case, targets, outputs)
    if way == _SPARSE_BEST_CLASS:
        if (
            len(targets) == len(outputs) > 1
            and differ(targets[-1], 1)
            and differ(targets[-1], outputs[0])
        ):
            if cx.profile.has("keras-sparse-accuracy-squeezes") or (
                len(outputs) == 2 and differ(outputs[0], 1)
            ):
                raise case.mismatch()
        if len(targets) != len(outputs) - 1:
            raise Undecided
        return outputs[:-1]
    if way == _BEST_CLASS:
        if len(targets) != len(outputs):
            raise Undecided
        return _broadcast(case, targets[:-1], outputs[:-1])
    if way == _AMONG_BEST:
        if len(targets) == len(outputs) and differ(product(targets), product(outputs[:-1])):
            raise case.mismatch()
        return ()
    if way == _COUNTS:
        if differ(product(targets), product(outputs)) and differ(product(targets), 1):
            raise case.mismatch()
        return ()
    if way == _DISTANCE and len(targets) != len(outputs):
        if cx.profile.has("keras-loss-widens-vectors"):
            targets, outputs = _matched(cx, targets, outputs)
    strict = way in (_BINARY, _CATEGORICAL, _EXACT) and targets != outputs
    if strict and _is_traced_with_sizes(cx, case):
        if (way == _BINARY and logits) or cx.profile.has(f"keras-{way}-needs-equal-shapes"):
            return _equal(case, targets, outputs)[:-1]
    return _broadcast(case, targets, outputs)[:-1]


def _is_traced_with_sizes(cx: Machine, case: _Comparison) -> bool:
    """A generator's sizes are hidden, but not its ranks, nor the axis that Keras adds to a vector."""
    fewer = len(case.targets.dims) < len(case.outputs.dims)
    return sees_sizes(cx) or (fewer and sees_only_ranks(cx))


def _values(
    cx: Machine, case: _Comparison, shapes: tuple[Shape, Shape], options: dict[str, Value]
) -> Tensor:
    axis = options.get("axis", -1)
    if not isinstance(axis, int) or axis not in (-1, len(case.outputs.dims) - 1):
        raise Undecided
    shape = _compare(cx, case, *shapes, options.get("from_logits") is True)
    if case.way == _SPARSE and options.get("ignore_class") is None:
        _require_known_classes(case, case.outputs.dims[-1])
    return Tensor(shape, case.outputs.dtype if case.way != _SPARSE_BEST_CLASS else "float32")


def _register(name: str, spaces: str) -> None:
    @op(f"keras.{spaces}.{name}", renamed={"target": "y_true", "output": "y_pred"})
    def compare(
        cx: Machine, y_true: Tensor, y_pred: Tensor, first: Value = None, **options: Value
    ) -> Tensor:
        case = _Comparison(name, y_true, y_pred)
        values = _values(cx, case, (y_true.dims, y_pred.dims), {"from_logits": first, **options})
        if name == "binary_accuracy" and cx.profile.has("keras-loss-widens-vectors"):
            raise Undecided  # releases of Keras 3 differ in whether they average
        if spaces == "metrics" and cx.profile.has("keras-metrics-are-scalars"):
            return Tensor((), values.dtype)
        return values


for _table, _spaces in (
    (_LOSSES, "losses"),
    (_LOSSES, "metrics"),
    (_METRICS, "metrics"),
):
    for _name in " ".join(_table.values()).split():
        _register(_name, _spaces)


@function("keras._engine.built_in_name")
def built_in_name(objective: Value) -> Value:
    """The name of a built-in loss or metric, from a string, function or object; or `None`."""
    if isinstance(objective, Instance):
        name = objective.cls.lookup("_function") if objective.cls.module.library else None
    else:
        name = objective.name.rpartition(".")[2] if isinstance(objective, Native) else objective
    return name if isinstance(name, str) and _squashed(name) in _WAYS else None


def _options(objective: Value) -> dict[str, Value]:
    names = ("from_logits", "axis", "ignore_class")
    cells = objective.cells if isinstance(objective, Instance) else {}
    return {name: read(cells[name]) for name in names if name in cells}


@op("keras._engine.object_values")
def object_values(cx: Machine, objective: Instance, y_true: Tensor, y_pred: Tensor) -> Tensor:
    """What calling a loss or metric object computes, before it is reduced."""
    case = _Comparison(str(objective.cls.lookup("_function")), y_true, y_pred, (objective,))
    is_metric = objective.cls.lookup("_is_keras_loss") is not True
    if is_metric and len(y_true.dims) != len(y_pred.dims) and cx.profile.has("keras-checks-arrays"):
        raise Undecided  # old metric objects match ranks, though old losses do not
    return _values(cx, case, _matched(cx, y_true.dims, y_pred.dims), _options(objective))


def _as_compiled(cx: Machine, targets: Shape, outputs: Shape, wrapped: bool) -> tuple[Shape, Shape]:
    """The shapes that reach a loss in `fit`. A `wrapped` function gets its ranks matched."""
    if len(targets) == 1 and len(outputs) > 1:
        widens = len(outputs) == 2 and cx.profile.has("keras-compile-widens-targets")
        if widens or cx.profile.has("keras-widens-vectors"):
            targets = (*targets, 1)
    if not wrapped or len(targets) == len(outputs) or cx.profile.has("keras-checks-arrays"):
        return targets, outputs
    return _matched(cx, targets, outputs)


@function("keras._engine.as_compiled")
def as_compiled(cx: Machine, y_true: Tensor, y_pred: Tensor, wrapped: bool) -> Value:
    """The arguments of a program's own loss or metric."""
    if y_true.shape is None or y_pred.shape is None:
        return y_true, y_pred
    shapes = _as_compiled(cx, y_true.shape, y_pred.shape, wrapped)

    def shaped(tensor: Tensor, shape: Shape) -> Value:
        if shape == tensor.shape:
            return tensor
        return cx.stamp(tensor.rearranged(shape), "tf.Tensor", [tensor])

    return shaped(y_true, shapes[0]), shaped(y_pred, shapes[1])


def _check_stated(cx: Machine, case: _Comparison, targets: Shape, stated: Value) -> None:
    """Targets are compared with the shape that the layers state, whatever they really give."""
    claim = tensors_shaped(cx, stated)
    assert isinstance(claim, Tensor)
    targets = (*targets, 1) if len(targets) == 1 else targets
    try:
        _check_before_training(cx, case._replace(outputs=claim), targets)
    except Mismatch as mismatch:
        real = show(case.outputs.shape)
        mismatch.culprits = (*claim.dims[1:2], *mismatch.culprits)
        mismatch.notes = [f"the model really gives {real}, but Keras goes by what its layers state"]
        mismatch.advice = "give each layer of your own a true compute_output_shape or output_shape"
        raise


def _check_before_training(cx: Machine, case: _Comparison, targets: Shape) -> None:
    """Old versions compare the arrays with the output's shape before any loss is computed."""
    outputs = case.outputs.dims
    if cx.state("keras").get("from_dataset"):
        return  # the tensors of a dataset are no arrays
    if case.way == _CATEGORICAL and targets and same(targets[-1], 1):
        raise case.mismatch()
    if cx.profile.has("keras-checks-targets"):
        wanted = (*outputs[:-1], 1) if case.way == _SPARSE else outputs
        if len(targets) != len(wanted):
            raise case.mismatch()
        pairs = zip(targets[1:], wanted[1:], strict=True)
    elif cx.profile.has("keras-checks-main-loss-targets") and _squashed(case.name) in _MAIN_LOSSES:
        pairs = zip(targets[1:], outputs[1:], strict=False)
    else:
        return
    for size, declared in pairs:
        if differ(size, declared):
            raise case.mismatch(size, declared)


def _last_size(tensor: Tensor) -> Size | None:
    if tensor.shape is None:
        return tensor.axes.sizes.get(-1)
    return tensor.shape[-1] if len(tensor.shape) > 1 else 1


def _check_classes(cx: Machine, case: _Comparison, options: dict[str, Value]) -> None:
    """Where a rank is unknown, the numbers of classes can still be compared."""
    given, classes = _last_size(case.targets), _last_size(case.outputs)
    if not isinstance(classes, int) or classes == 1:
        return
    if case.way == _SPARSE and options.get("ignore_class") is None:
        _require_known_classes(case, classes)
    if case.way != _CATEGORICAL or not isinstance(given, int) or given == classes:
        return
    if given != 1 or sees_sizes(cx):
        message = (
            f"{case.name} is given {counted(given, 'target value')} for each example, but the "
            f"output has {classes} classes"
        )
        advice = _ONE_HOT if given == 1 else f"give the last layer {given} units"
        raise Mismatch("loss-target", message, classes, given, *case.blamed, advice=advice)


def _as_table(targets: Tensor) -> Tensor:
    """Targets known to end in several values. Against a table, further axes would fit no better."""
    last = targets.axes.sizes.get(-1)
    if last is None or not below(1, last):
        return targets
    table = Tensor((targets.axes.axis(0), last), targets.dtype, kind=targets.kind)
    table.origin = targets.origin
    return table


def _keeps_logits(cx: Machine, layer: Value) -> bool:
    found = read(layer.cells.get("activation")) if isinstance(layer, Instance) else None
    name = found.name if isinstance(found, Native) else found
    name = name.rpartition(".")[2] if isinstance(name, str) else ""
    return name == "sigmoid" or (name == "softmax" and cx.profile.has("keras-softmax-keeps-logits"))


@function("keras._engine.check_compiled")
def check_compiled(
    cx: Machine,
    objective: Value,
    y_true: Tensor,
    y_pred: Tensor,
    layer: Value,
    symbolic: Value,
    is_loss: bool,
) -> Tensor | None:
    """The values, one for each example, where their shape is known."""
    case = _Comparison(str(built_in_name(objective)), y_true, y_pred, (objective, layer))
    if case.way in (_CATEGORICAL, _SPARSE) and y_pred.shape:
        assume_several(y_pred.shape[-1])
    if y_true.shape is None and len(y_pred.shape or ()) == 2:
        y_true = _as_table(y_true)
        case = case._replace(targets=y_true)
    if y_true.shape is None or y_pred.shape is None:
        if is_loss and _options(objective).get("axis", -1) == -1:
            _check_classes(cx, case, _options(objective))
        return None
    shapes = _as_compiled(cx, y_true.dims, y_pred.dims, True)
    suspect = shapes[0] != shapes[1] or shapes[0][-1:] == (1,)
    stated = stated_shape(symbolic)
    if stated is not None and is_loss:
        _check_stated(cx, case, shapes[0], stated)
    elif suspect and cx.profile.has("keras-checks-arrays"):
        if is_loss:
            _check_before_training(cx, case, shapes[0])
        elif len(shapes[0]) != len(shapes[1]):
            return None
    options = _options(objective)
    if case.way == _BINARY and shapes[0] != shapes[1] == y_pred.dims and _keeps_logits(cx, layer):
        options["from_logits"] = True  # Keras goes back to the values before the sigmoid
    return _values(cx, case, shapes, options)


@op("keras._engine.weighted")
def weighted(values: Tensor, weights: Tensor) -> Tensor:
    """A loss's values times the sample weights."""
    losses, given = values.dims, weights.dims
    if not given:
        return values.like()
    if len(given) < len(losses) or (len(given) > len(losses) and not differ(given[-1], 1)):
        raise Undecided  # versions line up other ranks in different ways
    try:
        return Tensor(broadcast(losses, given), values.dtype)
    except Mismatch as clash:
        message = f"sample weights {show(given)} do not fit the loss's values, {show(losses)}"
        advice = "give one weight for each example or step: the loss has reduced the last axis"
        raise Mismatch("loss-target", message, weights, *clash.culprits, advice=advice) from None
