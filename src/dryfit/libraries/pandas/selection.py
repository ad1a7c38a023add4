"""Subscripts of frames and series: by name, by position and by mask."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.items import as_span
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.frames import (
    LEVELLED,
    NUMBERED,
    Column,
    Table,
    forget,
    holder_of,
    is_table,
    store,
    table_of,
    unknown_rows,
)
from dryfit.libraries.pandas.calls import across, frame_of, label, labels, method, unwrapped
from dryfit.libraries.pandas.cells import Row, cell_of, column_named, named_cell, row_of
from dryfit.libraries.pandas.construction import aligned_rows, column_from, is_scalar, length_of
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, counted, show
from dryfit.shapes.indexing import require_position, slice_length
from dryfit.sizes import DATA, MERGED, Size, Sym, differ, kinds, origins_of, same, symbol
from dryfit.values import External, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.joins import is_size

_EVERYTHING = slice(None)


def filtered(table: Table) -> Table:
    """The rows that pass a test of their values."""
    return table.some_rows(symbol("kept", DATA, 0, table.rows))


def _is_mask(key: Value) -> bool:
    if not isinstance(key, (Tensor, ListValue)) and not is_table(key):
        return False
    mask = as_tensor(key)
    return mask.dtype == "bool" and len(mask.shape or ()) == 1


def _is_name(key: Value) -> bool:
    return label(key) is not None or (isinstance(key, Unknown) and key.kind == "str")


def _by_name(cx: Machine, table: Table, key: Value) -> Table:
    if any(origin.text == LEVELLED for origin in origins_of([table.width])):
        raise Undecided  # a name selects all the columns below it
    if _is_name(key):
        return table.series(column_named(table, label(key)))
    key = unwrapped(key)
    if isinstance(key, slice):
        names = [column.name for column in table.columns or ()]
        ends = [end for end in (key.start, key.stop) if end is not None]
        if key == _EVERYTHING:
            return table
        if not names or key.step is not None or any(names.count(label(e)) != 1 for e in ends):
            return table.of_width()
        start = None if key.start is None else names.index(label(key.start))
        stop = None if key.stop is None else names.index(label(key.stop)) + 1
        return table.with_columns(cx, (table.columns or ())[start:stop])
    if not isinstance(key, ListValue):
        raise Undecided
    if not all(_is_name(run.sample()) for run in key.runs):
        raise Undecided  # it may be a mask
    if key.items is None:
        return table.of_width(key.length).nesting(table.nested_columns())
    return table.with_columns(cx, [column_named(table, name) for name in labels(key)])


def _is_position(key: Value) -> bool:
    return is_size(key) or (isinstance(key, Tensor) and key.shape == ())


def _are_texts(key: Value) -> bool:
    return isinstance(key, ListValue) and all(isinstance(run.item, str) for run in key.runs)


def _is_numbered(table: Table, key: Value) -> bool:
    """Whether a label is that of exactly one row."""
    return table.index == NUMBERED and is_size(key)


def _count(length: Size, key: Value) -> Size:
    """How many of this many positions a slice, a mask or a list of positions takes."""
    if isinstance(key, slice):
        return slice_length(length, as_span(key))
    picks = as_tensor(key)
    if len(picks.dims) != 1:
        raise Undecided
    return picks.dims[0] if is_integer(picks.dtype) else symbol("kept", DATA)


def _by_position(cx: Machine, table: Table, width: Size, key: Value) -> Table:
    columns = table.columns
    if _is_position(key):
        if isinstance(key, int):
            require_position((table.rows, width), 1, key)
        known = columns and isinstance(key, int) and -len(columns) <= key < len(columns)
        return table.series(
            columns[key] if columns and known and isinstance(key, int) else table.unlisted()
        )
    if columns and isinstance(key, slice) and not any(isinstance(e, Sym) for e in as_span(key)):
        return table.with_columns(cx, columns[as_span(key).as_slice()])
    picks = key.items if isinstance(key, ListValue) else None
    if columns and picks:
        inside = [at for at in picks if isinstance(at, int) and -len(columns) <= at < len(columns)]
        if len(inside) == len(picks) and not _is_mask(key):
            return table.with_columns(cx, [columns[at] for at in inside])
    count = _count(width, key)
    count = noted(cx, count, f"this takes {counted(count, 'column')}", count, width)
    return table.of_width(count).nesting(table.nested_columns())


def rows_at(table: Table, key: Value) -> Table:
    if isinstance(key, slice) and key == _EVERYTHING:
        return table
    return filtered(table) if _is_mask(key) else table.some_rows(_count(table.rows, key))


def _is_positional(table: Table, key: tuple[Value, ...]) -> bool:
    """Whether a subscript is an array's. Columns with several levels of names take slices too."""
    spans = [part for part in key if isinstance(part, slice)]
    if table.columns and all(column.name is not None for column in table.columns):
        return bool(spans)
    return any(is_size(span.start) or is_size(span.stop) for span in spans)


@function("pandas._frames.get_item")
def get_item(cx: Machine, holder: Instance, key: Value) -> Value:
    table = table_of(holder)
    if isinstance(key, slice):
        if not all(end is None or is_size(end) for end in (key.start, key.stop)):
            return holder_of(cx, table.some_rows(unknown_rows()))
        return holder_of(cx, rows_at(table, key))
    if _is_mask(key):
        if not is_table(key) and differ(length := as_tensor(key).dims[0], table.rows):
            message = (
                f"a mask of {counted(length, 'value')} does not cover {counted(table.rows, 'row')}"
            )
            raise Mismatch("index", message, length, table.rows)
        return holder_of(cx, filtered(table))
    if isinstance(key, tuple) and table.width is not None:
        if _is_positional(table, key):
            message = f"a frame {show(table.shape)} takes names as its index, not one for each axis"
            advice = "select by position with `.iloc[...]`, or take `.values` first"
            raise Mismatch("index", message, holder, advice=advice, raises="TypeError KeyError")
    if table.width is None and _is_numbered(table, key):
        return cell_of(table, key)
    if table.width is None and isinstance(key, str):
        return named_cell(table, key)
    if isinstance(table.index, Row) and table.only is table.index.column and _are_texts(key):
        chosen = _by_name(cx, table.index.frame, key)
        return holder_of(cx, row_of(chosen, table.index.position))
    result = holder_of(cx, _by_name(cx, frame_of(holder), key))
    if _is_name(key):
        result.cells["_frame"] = holder
    return result


def _split(table: Table, key: Value) -> tuple[Value, Value]:
    if not isinstance(key, tuple):
        return key, _EVERYTHING
    if len(key) != 2 or table.width is None:
        raise Undecided
    return key[0], key[1]


@function("pandas._frames.at_positions")
def at_positions(cx: Machine, holder: Instance, key: Value) -> Value:
    table = table_of(holder)
    if isinstance(key, tuple) and table.width is None and len(key) > 1 and ... not in key:
        message = f"{len(key)} indices for the series {show(table.shape)}, which has 1 axis"
        raise Mismatch("index", message, holder, raises="IndexingError")
    rows, columns = _split(table, key)
    if table.width is not None:
        table = _by_position(cx, table, table.width, columns)
    if not _is_position(rows):
        return holder_of(cx, rows_at(table, rows))
    return _one_row(cx, table, rows)


def _one_row(cx: Machine, table: Table, key: Value) -> Value:
    return cell_of(table, key) if table.width is None else holder_of(cx, row_of(table, key))


@function("pandas._frames.at_labels")
def at_labels(cx: Machine, holder: Instance, key: Value) -> Value:
    table = table_of(holder)
    rows, columns = _split(table, key)
    if table.width is not None:
        table = _by_name(cx, table, columns)
    if _is_mask(rows) or (isinstance(rows, slice) and rows == _EVERYTHING):
        return holder_of(cx, rows_at(table, rows))
    if _is_numbered(table, rows):
        return _one_row(cx, table, rows)
    if table.index == NUMBERED and isinstance(rows, Tensor) and is_integer(rows.dtype):
        return holder_of(cx, rows_at(table, rows))
    if not isinstance(rows, slice) and not length_of(cx, rows):
        raise Undecided  # one label gives a row, or several if the index repeats it
    return holder_of(cx, table.some_rows(unknown_rows()))


def _require_columns(table: Table, key: Value, array: Tensor) -> None:
    """Old releases let an array of any width overwrite one column that exists."""
    names = [column.name for column in table.columns or [Column()]]
    if isinstance(key, ListValue) and all(_is_name(run.sample()) for run in key.runs):
        count = key.length
    elif label(key) is not None and not {label(key), None} & {*names}:
        count = 1
    else:
        return
    if differ(count, array.dims[1]):
        message = f"an array of shape {show(array.shape)} does not fit {counted(count, 'column')}"
        raise Mismatch("shape-mismatch", message, array.dims[1], array)


def _is_flat(cx: Machine, values: Value) -> bool:
    return is_scalar(values) or column_from(cx, None, values).is_flat


def _has_rows_of(table: Table, value: Value) -> bool:
    other = table_of(value) if is_table(value) else None
    return other is not None and other.index == table.index and same(other.rows, table.rows)


def _assigned(cx: Machine, table: Table, key: Value, value: Value) -> Table:
    """The frame after `frame[key] = value`."""
    if table.width is None or table.rows == 0 or MERGED in kinds(table.rows):
        # An empty frame takes its rows from its first column.
        length = length_of(cx, value) if table.width is not None and table.rows == 0 else None
        table = table.some_rows(unknown_rows() if length is None else length).retyped()
    if table.width is None:
        return table
    wide = isinstance(value, Tensor) and value.kind == "np.ndarray" and len(value.shape or ()) == 2
    if isinstance(value, Tensor) and wide and not _is_mask(key):
        _require_columns(table, key, value)
    if not _is_name(key):
        names = [column.name for column in table.columns or () if column.name is not None]
        present = _is_mask(key) or (isinstance(key, ListValue) and {*labels(key)} <= {*names})
        if not present and isinstance(key, ListValue) and len(names) == table.width:
            if None not in (added := [name for name in labels(key) if name not in names]):
                kept = table.retyped().columns or ()
                return table.with_columns(cx, [*kept, *map(Column, dict.fromkeys(added))])
        return table.retyped() if present else table.of_width()
    length = length_of(cx, value)
    if length is not None and differ(length, table.rows) and differ(length, 1):
        message = (
            f"a column of {counted(length, 'value')} does not fit {counted(table.rows, 'row')}"
        )
        raise Mismatch("sample-count", message, length, table.rows)
    name, columns = label(key), table.columns
    if name is None:
        return table.of_width()
    flat, nested = _is_flat(cx, value), table.nested_columns()
    widened = table.of_width()
    if nested is not None:
        others = {key: column for key, column in nested.items() if key != name}
        cell = table_of(value).only.cell if _has_rows_of(table, value) else None
        widened = widened.nesting(others if flat else {**others, name: Column(name, cell=cell)})
    if columns is None:
        return widened
    fits = not is_table(value) or _has_rows_of(table, value)
    new = column_from(cx, name, value) if fits and not is_scalar(value) else Column(name)
    new = new._replace(single=flat)
    if any(column.name == name for column in columns):
        return table.with_columns(cx, [new if old.name == name else old for old in columns])
    if any(column.name is None for column in columns):
        return widened
    return table.with_columns(cx, [*columns, new])


@function("pandas._frames.set_item")
def set_item(cx: Machine, holder: Instance, key: Value, value: Value) -> None:
    try:
        store(holder, _assigned(cx, table_of(holder), key, value))
    except Undecided:
        forget(holder)
    except Mismatch:
        forget(holder)  # or every later use would miss the column
        raise


@function("pandas._frames.set_cells")
def set_cells(cx: Machine, holder: Instance, key: Value, value: Value, by_position: bool) -> None:
    """Assignment through `iloc` or `loc`. A new label adds a row or a column."""
    table = table_of(holder)
    if _is_position(key) and isinstance(value, ListValue) and table.columns and table.width:
        if differ(value.length, table.width) and differ(value.length, 1):
            row, width = counted(value.length, "value"), counted(table.width, "column")
            raise Mismatch("shape-mismatch", f"a row of {row} does not fit {width}", table.width)
    try:
        rows, columns = _split(table, key)
        if (
            not by_position
            and isinstance(rows, slice)
            and rows == _EVERYTHING
            and _is_name(columns)
        ):
            if table.width is not None and table.rows != 0:
                set_item(cx, holder, columns, value)
                store(holder, table_of(holder).rewritten(label(columns)))
                return
        flat = table.is_flat and is_scalar(value)
        table = table.rewritten(None if by_position else label(columns))
        if (not by_position and not (isinstance(rows, slice) or _is_mask(rows))) or table.rows == 0:
            table = table.some_rows(unknown_rows())
        names = [column.name for column in table.columns or () if column.name is not None]
        if not by_position and not isinstance(columns, slice) and label(columns) not in names:
            table = table.of_width()
        store(holder, table.flattened() if flat else table)
    except Undecided:
        forget(holder)


def without(cx: Machine, table: Table, dropped: Value, strict: bool = True) -> Table:
    """A frame less some columns. Unless it is `strict`, they need not exist."""
    try:
        names = labels(dropped)
    except Undecided:
        return table.of_width()
    if None in names or table.width is None:
        return table.of_width()
    present = [column.name for column in table.columns or [Column()]]
    if set(names) <= set(present) or (not strict and None not in present):
        return table.with_columns(cx, [c for c in table.columns or () if c.name not in names])
    width = table.width - len(set(names)) if strict and None in present else None
    return table.of_width(width).nesting(table.nested_columns())


@method("drop")
def drop(
    cx: Machine,
    self: Instance,
    labels: Value = None,
    axis: Value = 0,
    *,
    index: Value = None,
    columns: Value = None,
    errors: str = "raise",
) -> Table:
    table = table_of(self)
    if labels is not None:
        index, columns = (None, labels) if across(axis) else (labels, None)
    if columns is not None:
        table = without(cx, frame_of(self), columns, errors == "raise")
    return table if index is None else filtered(table)


@method("pop")
@function("pandas._frames.pop")
def pop(cx: Machine, self: Instance, item: Value) -> Value:
    table = table_of(self)
    if table.width is None:
        forget(self)
        raise Undecided
    store(self, without(cx, table, item))
    return table.series(column_named(table, label(item)))


@method("set_index")
def set_index(cx: Machine, self: Instance, keys: Value, *, drop: bool = True) -> Table:
    table = frame_of(self).reindexed()
    if not drop:
        return table
    by_name = _is_name(keys) or _are_texts(keys)
    return without(cx, table, keys) if by_name else table.of_width()


@method("reset_index")
def reset_index(self: Instance, *, drop: bool = False) -> Table:
    table = table_of(self).reindexed(NUMBERED)
    return table if drop else table.of_width()


@method("assign")
def assign(cx: Machine, self: Instance, **columns: Value) -> Table:
    table = frame_of(self)
    for name, value in columns.items():
        table = _assigned(cx, table, name, value)
    return table


@method("filter")
def filter_columns(cx: Machine, self: Instance, items: ListValue) -> Table:
    """Names that the frame lacks are left out. Where its names are unknown, all are taken to exist."""
    table, names = frame_of(self), labels(items)
    present = [column.name for column in table.columns or [Column()]]
    if None in names:
        raise Undecided
    kept = names if None in present else [name for name in names if name in present]
    return table.with_columns(cx, [column_named(table, name) for name in dict.fromkeys(kept)])


@method("select_dtypes")
def select_by_dtype(
    cx: Machine, self: Instance, include: Value = None, exclude: Value = None
) -> Table:
    """Only the split into numbers and texts is followed."""
    table, chosen = frame_of(self), include if exclude is None else exclude
    columns = table.columns or [Column()]
    plain = all(column.dtype in ("int64", "float64", "object") for column in columns)
    if isinstance(chosen, ListValue) and len(chosen.items or ()) == 1:
        chosen = chosen.runs[0].sample()
    name = chosen.name.rpartition(".")[2] if isinstance(chosen, External) else chosen
    if not plain or name != "number" or None not in (include, exclude):
        return table.of_width().nesting(table.nested_columns())
    numbers = exclude is None
    return table.with_columns(cx, [c for c in columns if (c.dtype != "object") == numbers])


@method("join")
def join(cx: Machine, self: Instance, other: Instance, **suffixes: Value) -> Table:
    """Rows are matched by their index, which may repeat some of them."""
    left, right = frame_of(self), table_of(other)
    rows = aligned_rows([left, right])
    if suffixes.keys() - {"lsuffix", "rsuffix"}:
        return Table(unknown_rows(), None, None).of_width()
    if left.index != NUMBERED:
        rows = Table(unknown_rows(), None, None)
    if suffixes or left.columns is None or right.columns is None:
        return rows.of_width(left.shape[1] + (1 if right.width is None else right.width))
    return rows.with_columns(cx, [column.retyped() for column in (*left.columns, *right.columns)])
