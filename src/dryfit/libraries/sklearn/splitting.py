"""Dividing and shuffling the rows of several arrays alike."""

from __future__ import annotations

import math

from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.frames import Table, holder_of, is_table, table_of, unknown_rows
from dryfit.libraries.common.labels import CLASSES
from dryfit.libraries.common.subscripts import with_rows
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, better_known, counted
from dryfit.sizes import (
    DATA,
    LENGTH,
    Size,
    assume_at_most,
    below,
    ceil_divide,
    differ,
    same,
    symbol,
)
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_runs
from dryfit.values.joins import is_size, join_all
from dryfit.values.scalars import SINGLE
from dryfit.values.tensors import tensor_behind

# The key under which a sparse matrix, an unknown value, remembers its shape.
DENSE = "<dense>"
# A random part with this many rows for each class is taken to hold every class.
_ROWS_PER_CLASS = 5
# Data that cannot be seen is taken to be long enough for such a share to be the smaller part.
_SMALLER_SHARE = 0.4


def dense_behind(data: Unknown) -> Tensor:
    """An unknown value as a tensor. Only here does a sparse matrix count as one."""
    dense = data.memo.get(DENSE)
    return dense if isinstance(dense, Tensor) else tensor_behind(data)


def rows_of(cx: Machine, data: Value) -> Size | None:
    if is_table(data):
        return table_of(data).rows
    if isinstance(data, Unknown):
        data = dense_behind(data)
    if isinstance(data, Tensor):
        return data.axes.axis(0) if data.shape is None else data.shape[0] if data.shape else None
    if isinstance(data, (tuple, ListValue)):
        # A list that is still empty is filled by code that was left out.
        return None if (length := cx.length(data)) == 0 else length
    return None


@function("sklearn._checks.common_rows")
def common_rows(cx: Machine, *arrays: Value) -> Size:
    """Demand that arrays are equally long."""
    counts = [count for array in arrays if (count := rows_of(cx, array)) is not None]
    common = counts[0] if counts else unknown_rows()
    for count in counts[1:]:
        if differ(common, count):
            message = f"the arrays must have equally many samples, but have {common} and {count}"
            raise Mismatch("sample-count", message, common, count)
        common = better_known(common, count)
    return common


def _holds_all(classes: Value, rows: Size) -> bool:
    return isinstance(classes, int) and not below(rows, _ROWS_PER_CLASS * classes)


def _part(cx: Machine, data: Value, rows: Size, index: object, random: bool) -> Value:
    """Some rows of an array, a frame or a list. Frames that are split together share an index."""
    if is_table(data):
        table = table_of(data)
        columns = table.columns and [
            c if random and _holds_all(c.classes, rows) else c._replace(classes=None, top=None)
            for c in table.columns
        ]
        chosen = Table(rows, table.width, columns, (index, table.index))
        return holder_of(cx, chosen.nesting(table.nested))
    if isinstance(data, (tuple, ListValue)):
        runs = as_runs(data)
        return ListValue(Runs([Run(rows, at=lambda _: join_all([run.sample() for run in runs]))]))
    source = tensor_behind(data) if isinstance(data, Unknown) else data
    if not isinstance(source, Tensor):
        return Unknown()
    if source.shape is None:
        part = Tensor(None, source.dtype, axes=with_rows(source.axes, rows))
    else:
        part = Tensor((rows, *source.shape[1:]), source.dtype)
    if random and source.top is not None and _holds_all(source.top + 1, rows):
        part.top = source.top
    if random and _holds_all(classes := (source.extras or {}).get(CLASSES), rows):
        part.extras = {CLASSES: classes}
    if (source.extras or {}).get(SINGLE):
        part.extras = {**(part.extras or {}), SINGLE: [True]}
    if isinstance(data, Unknown):
        result = Unknown(data=data.data)
        result.memo[Tensor] = part
        return result
    return cx.stamp(part, source.kind, [source])


def _share(rows: Size, size: Value, round_up: bool) -> Size:
    if is_size(size):
        return size
    if isinstance(size, float) and isinstance(rows, int) and 0 < size < 1:
        return math.ceil(size * rows) if round_up else math.floor(size * rows)
    return symbol("test" if round_up else "train", LENGTH, 1)


@function("sklearn._checks.split_sizes")
def split_sizes(cx: Machine, rows: Size, test_size: Value, train_size: Value) -> tuple[Size, Size]:
    """The rows of the training part and of the test part."""
    test = _share(rows, test_size, round_up=True)
    train = rows - test if train_size is None else _share(rows, train_size, round_up=False)
    test = rows - train if test_size is None else test
    if below(rows, train + test) or below(train, 1):
        message = f"this split needs more than the {counted(rows, 'sample')} that there are"
        raise Mismatch("split-size", message, rows, test)
    if isinstance(test_size, float) and test_size <= _SMALLER_SHARE and train_size is None:
        assume_at_most(test + 1, train)
        assume_at_most(2, train)
    return (
        noted(cx, train, f"the training part has {train} of {rows} rows", rows),
        noted(cx, test, f"the test part has {test} of {rows} rows", rows),
    )


@function("sklearn.model_selection.train_test_split")
def train_test_split(
    cx: Machine,
    *arrays: Value,
    test_size: Value = None,
    train_size: Value = None,
    random_state: Value = None,
    shuffle: Value = True,
    stratify: Value = None,
) -> Value:
    if test_size is None and train_size is None:
        test_size = 0.25
    sizes = split_sizes(cx, common_rows(cx, *arrays, stratify), test_size, train_size)
    parts = [(rows, object()) for rows in sizes]
    random = shuffle is True
    return ListValue([_part(cx, a, rows, index, random) for a in arrays for rows, index in parts])


@function("sklearn.utils.{shuffle,resample}")
def shuffled(
    cx: Machine,
    *arrays: Value,
    random_state: Value = None,
    n_samples: Size | None = None,
    replace: Value = None,
) -> Value:
    rows, index = common_rows(cx, *arrays), object()
    parts = [_part(cx, a, rows if n_samples is None else n_samples, index, True) for a in arrays]
    return parts[0] if len(parts) == 1 else ListValue(parts)


@function("sklearn._checks.folds")
def folds(cx: Machine, rows: Size, count: Size, even: bool, grouped: bool = False) -> Value:
    """Pairs of training and test positions. `even` folds differ by one row at most."""
    if below(rows, count):
        message = f"{counted(rows, 'sample')} cannot make {count} folds"
        raise Mismatch("split-size", message, rows, count)
    if same(count, 0):
        raise Undecided

    def run(number: Size, test: Size) -> Run:
        pair = (Tensor((rows - test,), "int64"), Tensor((test,), "int64"))
        return Run(number, cx.stamp(pair, "np.ndarray"))

    if even and isinstance(rows, int) and isinstance(count, int):
        runs = [
            run(rows % count, ceil_divide(rows, count)),
            run(count - rows % count, rows // count),
        ]
        return ListValue(Runs([found for found in runs if found.length != 0]), "iterator")
    # Data that cannot be seen is taken to fill each fold with several rows.
    least = 1 if grouped or not isinstance(count, int) or below(rows, 2 * count) else 2
    varying = Run(count, at=lambda _: run(1, symbol("fold", DATA, least)).item)
    return ListValue(Runs([varying]), "iterator")
