"""Mistakes in declaring an input, and in handing a whole data set to it."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.keras.arrays import as_arrays
from dryfit.libraries.keras.model_inputs import as_declared, counts_inputs
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import LENGTH, Size, Sym, kinds, same
from dryfit.values import Instance, ListValue, OpenShape, Runs, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.conversions import PLAIN, as_tensor, static_size
from dryfit.values.structures import leaves

_ONE_EXAMPLE = "declare the shape of one example only, as in x.shape[1:]"


@function("keras._engine.require_flat_shape")
def require_flat_shape(shape: Value) -> None:
    """`shape` includes the batch, unless it is the bare number that the program gave."""
    if isinstance(shape, (int, Sym)):
        message = f"an input's shape must be a tuple, but it is the number {shape}"
        advice = f"write ({shape},), with the comma"
        raise Mismatch("invalid-size", message, shape, advice=advice, raises="TypeError")
    for size in shape if isinstance(shape, tuple) else ():
        if isinstance(size, tuple):
            message = f"one size of an input's shape is itself a shape, {show(size)}"
            advice = "give the sizes in one flat tuple, as input_shape"
            raise Mismatch("invalid-size", message, *size[:1], advice=advice, raises="TypeError")


def _only_input(declared: Value) -> Tensor | None:
    keys = leaves(declared)
    return keys[0] if len(keys) == 1 and isinstance(keys[0], Tensor) else None


def _is_row_count(size: Size) -> bool:
    return isinstance(size, Sym) and LENGTH in kinds(size)


def _declares_whole(key: Tensor, data: Tensor) -> bool:
    if key.shape is not None and data.shape:
        pairs = zip(key.shape[1:], data.shape, strict=False)
        fits = len(key.shape) == len(data.shape) + 1 and all(same(a, b) for a, b in pairs)
        return fits and _is_row_count(data.shape[0])
    history = (key.extras or {}).get("_keras_history")
    layer = history[0] if isinstance(history, tuple) else None
    example = read(layer.cells.get("_example_shape")) if isinstance(layer, Instance) else None
    return isinstance(example, OpenShape) and data.shape is None and example.axes is data.axes


@function("keras._engine.check_declared_rows")
def check_declared_rows(cx: Machine, declared: Value, data: Value) -> None:
    """Where the number of rows is unknown, it still shows that it was declared as a size."""
    key = _only_input(declared)
    data = data.memo.get(Tensor) if isinstance(data, Unknown) else data
    if key is None or not isinstance(data, Tensor):
        return
    if _declares_whole(key, data):
        message = "the model's input is declared with the shape of the whole data, rows included"
        mismatch = Mismatch("layer-input", message, key, data, advice=_ONE_EXAMPLE)
        strict = ("keras-checks-arrays", "keras-checks-input-rank", "keras-checks-functional-sizes")
        if any(map(cx.profile.has, strict)):
            cx.fail(mismatch, [data], "tf.Tensor")
        cx.warn(mismatch, [data])
    elif key.shape and data.shape and len(key.shape) == len(data.shape) > 1:
        rows, first = data.shape[:2]
        if _is_row_count(rows) and same(key.shape[1], rows) and LENGTH not in kinds(first):
            message = (
                f"the model is declared for {show(map(static_size, key.shape))}, which counts the "
                f"rows of {show(data.shape)}: that fits only if axis 1 happens to be as long"
            )
            cx.warn(Mismatch("layer-input", message, rows, key, advice=_ONE_EXAMPLE), [data])


@function("keras._engine.declared_for_both")
def declared_for_both(declared: Value, x: Value, y: Value) -> Value:
    """Inputs and targets. Unseen data that serves as both has the declared shape in both roles."""
    key = _only_input(declared)
    if key is None or not all(isinstance(data, (Tensor, Unknown)) for data in (x, y)):
        return x, y
    inputs, targets = as_tensor(x), as_tensor(y)
    if inputs.shape is not None or targets.shape is not None or inputs.axes is not targets.axes:
        return x, y
    return (as_declared(key, inputs),) * 2


@function("keras._engine.unlisted")
def unlisted(cx: Machine, declared: Value, data: Value, how: str) -> Value:
    """A long list of single examples is not stacked: it is refused, or only its first is used."""
    key = _only_input(declared)
    if key is None or not key.shape or not isinstance(data, ListValue) or data.kind != "list":
        return data
    examples = [run.sample() for run in cx.runs(data)] if isinstance(data.contents, Runs) else []
    if any(isinstance(row, ListValue) for row in examples) and cx.profile.has(
        "keras-checks-arrays"
    ):
        examples = [as_arrays(cx, row) for row in examples]
    arrays = [
        example
        for example in examples
        if isinstance(example, Tensor) and example.kind != PLAIN and example.shape
        if len(example.shape) == len(key.shape) - 1
    ]
    if not arrays or len(arrays) < len(examples):
        return data
    message = (
        f"the model has 1 input, but is given a list of {show(arrays[0].shape)} arrays, "
        "which Keras takes for one input each"
    )
    advice = "stack the examples into one array, as np.array does"
    mismatch = Mismatch("layer-input", message, arrays[0], key, advice=advice)
    if counts_inputs(cx, how):
        cx.fail(mismatch, (), "tf.Tensor")
    cx.warn(mismatch)
    return arrays[0]
