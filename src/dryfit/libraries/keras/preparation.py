"""Keras's utilities that turn labels, texts and pictures into arrays."""

from __future__ import annotations

from dryfit.datafiles.folders import count_by_class
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text
from dryfit.libraries.common.labels import reach
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Mismatch, Shape, Undecided, unknown_size
from dryfit.sizes import (
    DATA,
    LENGTH,
    OPAQUE,
    Size,
    Sym,
    assume_at_most,
    at_most,
    differ,
    kinds,
    product,
    same,
    symbol,
)
from dryfit.sizes.facts import FACTS
from dryfit.values import DictValue, Tensor, Value
from dryfit.values.conversions import PLAIN, as_items, as_sizes, as_str, as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.tensors import OpenAxes, ending_in


def assume_several(count: Size) -> bool:
    """Take a count from unseen data to be more than one. Returns whether that was assumed."""
    unseen = isinstance(count, Sym) and kinds(count) <= {OPAQUE, DATA, LENGTH}
    if unseen and FACTS.learning and at_most(2, count) is None:
        assume_at_most(2, count)
        return True
    return False


@op("keras.utils.to_categorical", renamed={"y": "x", "nb_classes": "num_classes"})
def to_categorical(
    cx: Machine, x: Tensor, num_classes: Size | None = None, dtype: Value = None
) -> Tensor:
    classes = num_classes
    if classes is None or classes == 0:
        classes = unknown_size(1, "classes") if x.top is None else x.top + 1
    if x.shape != ():
        assume_several(classes)
    on_backend = x.kind.startswith("tf.") and cx.profile.has("to-categorical-keeps-tensors")
    if x.top is not None and at_most(classes, x.top) and not on_backend:
        raise Mismatch(
            "label-range",
            f"the labels go up to {reach(x.top)}, but {classes} classes hold only 0 to {classes - 1}",
            classes,
            x.top,
            advice="count the classes from 0, and give one more than the largest label",
            raises="IndexError",
        )
    shape = x.shape
    if shape is None:
        result = ending_in(classes)
        result.axes.sizes[0], result.axes.least = x.axes.axis(0), 2
    elif len(shape) != 1 and cx.profile.has("to-categorical-flattens"):
        result = Tensor((product(shape), classes))
    elif len(shape) > 1 and not differ(shape[-1], 1):
        result = Tensor((*shape[:-1], classes)) if same(shape[-1], 1) else ending_in(classes)
    else:
        result = Tensor((*shape, classes))
    result.kind = x.kind if on_backend else "np.ndarray"
    return result


@op("keras.utils.normalize")
def normalize(x: Tensor, axis: Value = -1, order: Value = 2) -> Tensor:
    return Tensor(
        x.shape if len(x.dims) > 1 else None, kind=x.kind if x.kind != PLAIN else "np.ndarray"
    )


@op("keras.{utils,preprocessing}.pad_sequences")
def pad_sequences(
    cx: Machine,
    sequences: Value,
    maxlen: Size | None = None,
    dtype: DType = "int32",
    padding: Value = "pre",
    truncating: Value = "pre",
    value: Value = 0,
) -> Tensor:
    """Sequences that cannot be seen are taken to hold numbers if they are padded as integers."""
    rows = cx.length(sequences)
    shapes = [_sequence_shape(run.sample()) for run in cx.runs(sequences)]
    known = [shape for shape in shapes if shape]
    if maxlen is None:
        lengths = [shape[0] for shape in known if isinstance(shape[0], int)]
        exact = lengths and len(lengths) == len(shapes)
        maxlen = max(lengths) if exact else symbol("longest", DATA, 1)
    if not known and not is_integer(dtype):
        return Tensor(None, dtype, kind="np.ndarray", axes=OpenAxes({0: rows, 1: maxlen}))
    top = sequences.top if isinstance(sequences, Tensor) else None
    step = known[0][1:] if known else ()
    return Tensor((rows, maxlen, *step), dtype, top=top, kind="np.ndarray")


def _sequence_shape(sequence: Value) -> Shape | None:
    try:
        shape = as_tensor(sequence).shape
    except Undecided:
        return None
    return None if shape == (0,) else shape


@function("keras.internal.ragged_rows")
def ragged_rows(count: Size, top: Size | None) -> Tensor:
    """An array of lists. Its rank is left unknown, since its rows have rows of their own."""
    return Tensor(None, top=top, kind="np.ndarray", axes=OpenAxes({0: count}))


@function("keras.internal.files_by_class")
def files_by_class(cx: Machine, directory: Value, endings: Value) -> Value:
    """The number of such files in each class's folder, or `None` if the folder cannot be read."""
    folder = locate(cx, directory)
    found = folder and count_by_class(folder, tuple([as_str(end) for end in as_items(endings)]))
    if not found:
        name = path_text(directory) or "of images"
        cx.note(f"the folder {name} was not read, so its classes and its length are unknown")
        return None
    return DictValue(found.items())


@function("keras.utils.normalize_tuple")
def normalize_tuple(value: Value, n: int, name: Value = None, allow_zero: Value = False) -> Value:
    return as_sizes(value, n)
