"""The methods of frames and series that keep, filter, transform or summarise their values."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.files import remember_written
from dryfit.libraries.common.frames import (
    NUMBERED,
    Column,
    Table,
    array_of,
    forget,
    holder_of,
    is_table,
    store,
    table_of,
    unknown_rows,
)
from dryfit.libraries.pandas.calls import across, frame_of, label, method, table_function
from dryfit.libraries.pandas.construction import factorize, is_scalar, label_count, renamed
from dryfit.libraries.pandas.selection import filtered, rows_at
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import Mismatch, Undecided, show
from dryfit.sizes import DATA, OPAQUE, Size, same, symbol
from dryfit.values import (
    DictValue,
    Instance,
    ListValue,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
    containers,
)
from dryfit.values.containers import possible_keys
from dryfit.values.conversions import as_dtype, is_sequence
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.joins import join_all


def _is_numeric(dtype: str | None) -> bool:
    return is_float(dtype) or is_integer(dtype)


@method("to_numpy")
def to_numpy(self: Instance, dtype: Value = None, copy: Value = None) -> Value:
    array = array_of(self)
    array.origin = None
    if dtype is not None:
        array.dtype, array.extras = as_dtype(dtype), None
    return array


@method("as_matrix")
def as_matrix(self: Instance) -> Value:
    return to_numpy(self)


@method("tolist to_list")
def to_list(cx: Machine, self: Instance) -> Value:
    return cx.call_method(array_of(self), "tolist")


@method("copy")
def copy(self: Instance, deep: Value = True) -> Table:
    return table_of(self)


@method("to_frame")
def to_frame(cx: Machine, self: Instance, name: Value = None) -> Table:
    table = table_of(self)
    column = table.only if name is None else table.only._replace(name=label(name))
    return table.with_columns(cx, [column])


@method("transpose")
def transpose(self: Instance) -> Table:
    table = table_of(self)
    return table if table.width is None else Table(table.width, table.rows, None)


@method("astype")
def astype(self: Instance, dtype: Value, copy: Value = None) -> Table:
    table, wanted = table_of(self), as_dtype(dtype)
    if table.width is None and is_integer(table.dtype) and wanted in ("int32", "int64", "float32"):
        return table.series(table.only._replace(dtype=wanted))
    return table.retyped("object" if wanted == "string" else wanted)


@method("fillna ffill bfill interpolate")
def fill_missing(self: Instance, value: Value = None, **options: Value) -> Table:
    table = table_of(self)
    columns = table.columns and [c if c.complete else c.retyped() for c in table.columns]
    return Table(table.rows, table.width, columns, table.index)


@method("replace clip round abs diff pct_change cumsum cumprod rank where mask")
def change_values(self: Instance, *arguments: Value, **options: Value) -> Table:
    return table_of(self).retyped()


@method("shift")
def shift(self: Instance, periods: Size = 1, *, fill_value: Value = None) -> Table:
    return table_of(self).retyped()


@method("isna isnull notna notnull isin between")
def test_values(self: Instance, *arguments: Value, **options: Value) -> Table:
    table = table_of(self)
    return (
        table.series(table.only.retyped("bool")) if table.width is None else table.retyped("bool")
    )


@method("rename")
def rename(
    self: Instance,
    mapper: Value = None,
    *,
    columns: Value = None,
    index: Value = None,
    axis: Value = 0,
) -> Table:
    table = frame_of(self)
    if mapper is not None:
        index, columns = (None, mapper) if across(axis) else (mapper, None)
    table = table if index is None else table.reindexed()
    if columns is None:
        return table
    if not isinstance(columns, DictValue) or columns.open or table.columns is None:
        return table.of_width(table.width)
    names = {label(old): label(new) for old, new in columns.entries()}
    changed = [c._replace(name=names.get(c.name, c.name)) for c in table.columns]
    return Table(table.rows, table.width, changed, table.index)


@method("sort_values sort_index")
def sort_rows(self: Instance, by: Value = None, *, axis: Value = 0, **options: Value) -> Table:
    table = table_of(self)
    return table.of_width(table.width) if across(axis) else table.reindexed()


@method("dropna")
def drop_missing(
    self: Instance, axis: Value = 0, *, how: Value = None, subset: Value = None, **options: Value
) -> Table:
    table = table_of(self)
    if not options and table.columns and all(column.complete for column in table.columns):
        return table
    return table.of_width() if across(axis) else filtered(table)


@method("drop_duplicates query nlargest nsmallest")
def keep_some(self: Instance, *settings: Value, **options: Value) -> Table:
    return filtered(table_of(self))


@method("merge")
@table_function("pandas.merge")
def merge(left: Value, right: Value, *settings: Value, **options: Value) -> Table:
    """Its keys decide which rows and columns remain."""
    if not is_table(left) or not is_table(right):
        raise Undecided
    return Table(unknown_rows(), None, None).of_width()


@method("reindex")
def reindex(
    cx: Machine,
    self: Instance,
    index: Value = None,
    *,
    columns: Value = None,
    fill_value: Value = None,
) -> Table:
    table = table_of(self).retyped()
    if index is not None:
        table = table.some_rows(unknown_rows())
    return (
        table if columns is None else renamed(cx, table.of_width(label_count(cx, columns)), columns)
    )


@method("head")
def head(self: Instance, n: Size = 5) -> Table:
    return rows_at(table_of(self), slice(n))


@method("tail")
def tail(self: Instance, n: int = 5) -> Table:
    return rows_at(table_of(self), slice(-n, None) if n else slice(0))


@method("sample")
def sample(
    self: Instance,
    n: Size | None = None,
    frac: float | None = None,
    replace: bool = False,
    *,
    random_state: Value = None,
    ignore_index: bool = False,
) -> Table:
    table = table_of(self)
    if frac is None:
        table = table.some_rows(1 if n is None else n)
    elif frac != 1 or replace:
        rows = table.rows
        table = table.some_rows(round(frac * rows) if isinstance(rows, int) else symbol(kind=DATA))
    return table.reindexed(NUMBERED if ignore_index else None)


@method("map applymap")
def map_cells(cx: Machine, self: Instance, func: Value) -> Table:
    table = table_of(self)
    return apply(cx, self, func) if table.width is None else table.retyped()


@method("apply")
def apply(cx: Machine, self: Instance, func: Value, axis: Value = 0) -> Table:
    """A frame is followed if the function gives a number for a row, or each column back."""
    table = table_of(self)
    if across(axis):
        if table.width is None or table.rows == 0:
            raise Undecided
        rows = ListValue(Runs([Run(table.rows, at=lambda _: Unknown(data=True))]))
        given: list[Value] = []
        cx.each(rows, lambda row: given.append(cx.call(func, (row,))))
        if not all(map(is_scalar, given)):
            raise Undecided
        return table.series(Column())
    if table.width is not None:
        result = cx.call(func, (holder_of(cx, table.series(Column())),))
        if not is_table(result) or table_of(result).index is not table.index:
            raise Undecided
        return table.retyped()
    if not isinstance(func, DictValue) and not is_table(func):
        results: list[Value] = []
        cells = ListValue(Runs([Run(table.rows, at=lambda _: Unknown(data=True))]))
        cx.each(cells, lambda cell: results.append(cx.call(func, (cell,))))
        if any(map(is_table, results)):
            raise Undecided
        if any(is_sequence(result) or getattr(result, "shape", ()) is None for result in results):
            cell = join_all(results)
            column = table.only.retyped("object")
            if isinstance(cell, Tensor) and cell.kind == "np.ndarray" and cell.shape:
                column = column._replace(cell=cell)
            elif (
                isinstance(cell, ListValue) and cell.kind == "list" and isinstance(cell.length, int)
            ):
                shared = ListValue(cell.contents)
                shared.many = True  # a change to one field leaves all of them unknown
                column = column._replace(cell=shared)
            return table.series(column)
        flat = all(map(is_scalar, results))
    else:
        flat = isinstance(func, DictValue) and _holds_scalars(func)
    return table.series(Column(table.only.name, single=flat))


def _holds_scalars(mapping: DictValue) -> bool:
    known = all(is_scalar(item) for _, item in mapping.entries())
    return known and (not mapping.open or possible_keys(mapping.cells) == containers.NUMBERED)


def _if_float(dtype: str | None) -> str | None:
    return "float64" if is_float(dtype) else None


@method("mean std var median min max sum")
def summarise(self: Instance, axis: Value = 0, *, ddof: Value = None) -> Value:
    table = table_of(self)
    if table.width is None:
        return Unknown(data=True) if table.dtype == "object" else Tensor((), _if_float(table.dtype))
    if across(axis):
        return table.series(Column())
    if axis is None:
        raise Undecided
    # Old versions leave out the columns that are not numbers.
    count = table.width if _is_numeric(table.dtype) else symbol("columns", OPAQUE, 0, table.width)
    return Table(count, None, None, _Names(table))


class _Names:
    """The index of a series with one value for each column of a frame."""

    def __init__(self, frame: Table) -> None:
        self.names = [column.name for column in frame.columns or [Column()]]
        self.width = frame.width

    def matches(self, other: _Names) -> bool:
        """Names that are not known are the same if both widths are the very size of one frame."""
        shared = self.width is other.width and type(self.width) is not int
        return self.names == other.names and (shared or None not in self.names)


def _same_names(left: Table, right: Table) -> bool:
    names = right.index if right.width is None else _Names(right)
    own = _Names(left)
    return isinstance(names, _Names) and own.matches(names)


def _same_index(left: Table, right: Table) -> bool:
    if isinstance(left.index, _Names) and isinstance(right.index, _Names):
        return left.index.matches(right.index)
    return left.index == right.index and same(left.rows, right.rows)


def _require_fit(table: Table, array: Tensor) -> None:
    """An array has no labels to align, so it must broadcast to the table."""
    if table.width is None and len(array.dims) > 1:
        message = f"the series {show(table.shape)} cannot be combined with {show(array.shape)}"
        raise Mismatch("broadcast", message, array, advice="take one column, or call ravel()")
    broadcast_to(array.dims, table.shape)


def combined(left: Table, other: Value, dtype: str | None) -> Table:
    """The result of an operator. Another frame or series is aligned, which may add rows or columns."""
    if is_table(other):
        right = table_of(other)
        if left.width is None and right.width is not None:
            left, right = right, left
        by_row = (left.width is None) == (right.width is None)
        if by_row and not _same_index(left, right):
            raise Undecided
        if left.width is not None and not _same_names(left, right):
            return (
                left.of_width().flattened() if left.is_flat and right.is_flat else left.of_width()
            )
    elif not is_scalar(other) and not isinstance(other, (Tensor, ListValue)):
        raise Undecided
    elif isinstance(other, Tensor) and other.kind == "np.ndarray" and other.shape:
        _require_fit(left, other)
    result = left.series(Column(None, dtype)) if left.width is None else left.retyped(dtype)
    flat = table_of(other).is_flat if is_table(other) else is_scalar(other)
    return result.flattened() if flat and left.is_flat else result


@method("add sub subtract mul multiply div divide truediv floordiv mod pow")
def calculate(self: Instance, other: Value) -> Table:
    return combined(table_of(self), other, None)


@method("corr")
def correlate(self: Instance, *, method: Value = None) -> Table:
    table = frame_of(self)
    if table.width is None or not _is_numeric(table.dtype):
        raise Undecided  # old versions leave out the columns that are not numbers
    return Table(table.width, table.width, table.retyped("float64").columns)


@method("nunique")
def count_distinct(self: Instance) -> Size:
    table = table_of(self)
    if table.width is not None:
        raise Undecided
    return symbol("distinct", DATA) if table.only.classes is None else table.only.classes


@method("factorize")
def codes(cx: Machine, self: Instance, **options: Value) -> Value:
    return factorize(cx, self)


@method("unique")
def unique(self: Instance) -> Tensor:
    column = table_of(self).only
    count = count_distinct(self) if column.complete else symbol("distinct", DATA)
    return Tensor((count,), column.dtype)


@method("to_csv to_hdf to_pickle to_json")
def write(
    cx: Machine, self: Instance, path_or_buf: Value = None, *rest: Value, **options: Value
) -> Value:
    remember_written(cx, options.get("path", path_or_buf), Unknown())
    return Unknown()


@method("describe")
def describe(self: Instance, *arguments: Value, **options: Value) -> Table:
    """Which statistics and columns it holds depends on their dtypes."""
    rows = Table(symbol("statistics", DATA, 1), None, None)
    return rows if table_of(self).width is None else rows.of_width()


@method("value_counts")
def count_each(self: Instance, *arguments: Value, **options: Value) -> Table:
    return Table(symbol("distinct", DATA), None, None)


@method("insert")
def insert(
    cx: Machine,
    self: Instance,
    loc: Value,
    column: Value,
    value: Value,
    *flags: Value,
    **named: Value,
) -> None:
    table = frame_of(self)
    if table.columns is not None and isinstance(loc, int) and table.rows != 0:
        columns = [*table.columns[:loc], Column(label(column)), *table.columns[loc:]]
        store(self, table.with_columns(cx, columns))
    elif table.width is not None and table.rows != 0:
        store(self, table.of_width(table.width + 1))
    else:
        forget(self)


@method("update isetitem set_value pipe sort sortlevel")
def change_anything(self: Instance, *arguments: Value, **options: Value) -> Value:
    forget(self)
    return Unknown()


@method("eval backfill pad rename_axis set_axis")
def unfollowed(self: Instance, *arguments: Value, **options: Value) -> Value:
    """These are named only so that `inplace=True` is seen."""
    raise Undecided
