"""Making frames and series from other values, and from each other."""

from __future__ import annotations

from dryfit.datafiles.tables import Contents, contents_of_integers
from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.frames import (
    LEVELLED,
    NUMBERED,
    Column,
    Table,
    column_with,
    fill,
    is_table,
    table_of,
    unknown_rows,
)
from dryfit.libraries.common.labels import classes_in
from dryfit.libraries.pandas.calls import across, label, labels, table_function, unwrapped
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, counted, require_equal, show
from dryfit.sizes import DATA, Size, Sym, below, differ, same, symbol
from dryfit.values import DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_bool, as_dtype, as_items, as_tensor
from dryfit.values.joins import is_size

# The columns of a wider frame are not followed one by one.
_MOST_COLUMNS = 2048


def is_scalar(value: Value) -> bool:
    if isinstance(value, Unknown):
        return bool(value.kind)
    return value is None or isinstance(value, (str, float, bool)) or is_size(value)


def column_from(cx: Machine, name: str | int | None, values: Value) -> Column:
    """The column that a series, a vector or a list makes."""
    if is_table(values):
        return table_of(values).only._replace(name=name)
    items = values.items if isinstance(values, ListValue) else None
    if items and all(isinstance(item, str) for item in items):
        texts = Contents("object", len(set(items)), None, True)
        return column_with(cx, name, texts, "the list")._replace(single=True)
    numbers = [int(i) for i in items or () if isinstance(i, int) and not isinstance(i, bool)]
    if items and len(numbers) == len(items):
        return column_with(cx, name, contents_of_integers(numbers), "the list")
    try:
        array = as_tensor(values)
    except Undecided:
        return Column(name)
    if array.shape is None or len(array.shape) > 1 or array.dtype == "string":
        return Column(name)
    whole = array.dtype == "bool" or "int" in (array.dtype or "")
    return Column(name, array.dtype, whole, classes_in(array), array.top)


def length_of(cx: Machine, values: Value) -> Size | None:
    """The length of a list or an array. A series has none that counts, since it is aligned."""
    values = unwrapped(values)
    if isinstance(values, Tensor) and values.shape:
        return values.shape[0]
    return cx.length(values) if isinstance(values, ListValue) else None


def label_count(cx: Machine, names: Value) -> Size | None:
    """How many rows or columns are labelled. A list of lists holds the levels of their names."""
    if isinstance(names, ListValue):
        items = [run.sample() for run in names.runs]
        if not all(is_scalar(item) or isinstance(item, tuple) for item in items):
            return None
    return length_of(cx, names)


def aligned_rows(tables: list[Table]) -> Table:
    """A series with the rows that tables have once their indexes are matched up."""
    first = tables[0]
    if all(table.index == first.index and same(table.rows, first.rows) for table in tables):
        return Table(first.rows, None, None, first.index)
    return Table(unknown_rows(), None, None)


def _from_dictionary(cx: Machine, data: DictValue, indexed: bool) -> Table:
    values = [value for _, value in data.entries()]
    lengths = [size for value in values if (size := length_of(cx, value)) is not None]

    def fault(left: Size, right: Size) -> Mismatch:
        message = f"the columns of a frame must be equally long, but have {left} and {right} rows"
        return Mismatch("sample-count", message, left, right)

    for value in values:
        if isinstance(value, Tensor) and value.kind == "np.ndarray" and len(value.shape or ()) > 1:
            message = f"a column needs 1 axis, but {show(value.shape)} has {len(value.dims)}"
            raise Mismatch("rank", message, value, advice="take one column, or call ravel()")
    for length in lengths[1:]:
        require_equal(lengths[0], length, fault)
    series = [table_of(value) for value in values if is_table(value)]
    # Any other value may bring labels of its own, and so more rows.
    closed = not data.open and len(series) + len(lengths) + sum(map(is_scalar, values)) == len(
        values
    )
    if lengths and series and closed and not indexed:
        if differ(labelled := aligned_rows(series).rows, lengths[0]):
            raise fault(labelled, lengths[0])
    if lengths:
        plain = all(length_of(cx, value) is not None or is_scalar(value) for value in values)
        rows = Table(lengths[0], None, None, NUMBERED if plain else None)
    elif values and all(map(is_table, values)) and not data.open:
        rows = aligned_rows([table_of(value) for value in values])
    else:
        rows = Table(unknown_rows() if values or data.open else 0, None, None)
    if data.open:
        return rows.of_width()
    columns = [column_from(cx, label(name), value) for name, value in data.entries()]
    frame = rows.with_columns(cx, columns)
    return frame.retyped() if any(map(is_table, values)) else frame


def _from_array(cx: Machine, data: Value, names: Value) -> Table:
    array = as_tensor(data)
    shape = array.dims
    if isinstance(data, ListValue):
        # Lists may hold anything in their cells, and series in them are aligned by name.
        if len(shape) > 2 or array.dtype is None or any(is_table(r.item) for r in data.runs):
            raise Undecided
    elif len(shape) > 2:
        message = f"a frame needs 2 axes, but {show(shape)} has {len(shape)}"
        raise Mismatch("rank", message, array, advice="reshape the array to rows and columns")
    if not shape or shape[0] == 0 or (len(shape) == 1 and array.dtype in (None, "object")):
        raise Undecided
    width = shape[1] if len(shape) == 2 else 1
    count = label_count(cx, names)
    if count is not None and differ(count, width):
        message = f"{counted(count, 'column name')} cannot label an array of shape {show(shape)}"
        raise Mismatch("shape-mismatch", message, width, count, array)
    dtype = None if isinstance(data, ListValue) or array.dtype == "string" else array.dtype
    known = isinstance(width, int) and width <= _MOST_COLUMNS
    columns = [Column(i, dtype) for i in range(width)] if isinstance(width, int) and known else None
    return Table(shape[0], width, columns, NUMBERED)


def _has_levels(names: Value) -> bool:
    if isinstance(names, ListValue):
        return any(isinstance(run.sample(), (tuple, ListValue)) for run in names.runs)
    return isinstance(names, Unknown) and "MultiIndex" in names.name


def renamed(cx: Machine, table: Table, names: Value) -> Table:
    if _has_levels(names):
        return table.of_width(noted(cx, table.of_width(table.width).shape[1], LEVELLED))
    try:
        if label_count(cx, names) is None:
            raise Undecided
        found = labels(names)
    except Undecided:
        return table.of_width(table.width)
    old = table.columns if table.columns and len(table.columns) == len(found) else None
    pairs = zip(old or [Column()] * len(found), found, strict=True)
    return table.with_columns(cx, [column._replace(name=name) for column, name in pairs])


def _frame_from(cx: Machine, data: Value, names: Value, indexed: bool) -> Table:
    if data is None:
        return Table(0, 0, [], NUMBERED)
    if isinstance(data, DictValue) or is_table(data):
        if names is not None:
            raise Undecided  # here the names select columns
        if isinstance(data, DictValue):
            return _from_dictionary(cx, data, indexed)
        table = table_of(data)
        return table.with_columns(cx, [table.only]) if table.width is None else table
    return _from_array(cx, data, names)


def require_labelled(rows: Size, count: Size | None) -> None:
    if count is not None and differ(count, rows):
        message = f"an index of {counted(count, 'label')} does not fit {counted(rows, 'row')}"
        raise Mismatch("sample-count", message, count, rows)


def _with_index(cx: Machine, table: Table, index: Value, data: Value) -> Table:
    """An index selects the rows of labelled data. Old releases repeat a single value to fill it."""
    if index is None:
        return table
    rows, length = label_count(cx, index), length_of(cx, data)
    if length is not None and below(1, length):
        require_labelled(length, rows)
    return table.retyped().some_rows(unknown_rows() if rows is None else rows)


@function("pandas._frames.make_frame")
def make_frame(
    cx: Machine, holder: Instance, data: Value, index: Value, columns: Value, dtype: Value
) -> None:
    try:
        table = _frame_from(cx, data, columns, index is not None)
    except Undecided:
        table = Table(unknown_rows(), None, None).of_width()
    if columns is not None:
        table = renamed(cx, table if data is not None else table.of_width(), columns)
    table = table if dtype is None else table.retyped(as_dtype(dtype))
    fill(cx, holder, _with_index(cx, table, index, data))


@function("pandas._frames.make_series")
def make_series(
    cx: Machine, holder: Instance, data: Value, index: Value, dtype: Value, name: Value
) -> None:
    if isinstance(data, Tensor) and len(data.shape or ()) > 1:
        message = f"a series needs 1 axis, but {show(data.shape)} has {len(data.dims)}"
        raise Mismatch("rank", message, data, advice="take one column, or call ravel()")
    rows = length_of(cx, data)
    table = Table(unknown_rows(), None, None) if rows is None else Table(rows, None, None, NUMBERED)
    table = table.series(column_from(cx, label(name), data))
    table = table if dtype is None else table.retyped(as_dtype(dtype))
    fill(cx, holder, _with_index(cx, table, index, data))


@table_function("pandas._frames.unseen_frame")
def unseen_frame(cx: Machine, value: Unknown) -> Table:
    """An unknown value that is used as only a frame can be."""
    return Table(cx.length(value), None, None, value).of_width()


@table_function("pandas.concat")
def concat(
    cx: Machine,
    objs: Value,
    axis: Value = 0,
    *,
    ignore_index: bool = False,
    sort: Value = None,
    copy: Value = None,
) -> Table:
    tables = [table_of(item) for item in as_items(objs)]
    if not tables:
        raise Undecided
    if across(axis):
        rows = aligned_rows(tables)
        if ignore_index or any(table.columns is None for table in tables):
            return rows.of_width(sum(1 if t.width is None else t.width for t in tables))
        frame = rows.with_columns(cx, [c for table in tables for c in table.columns or ()])
        return frame if rows.index == tables[0].index else frame.retyped()
    first = tables[0]
    stacked = Table(sum(t.rows for t in tables), None, None, NUMBERED if ignore_index else None)
    if all(table.width is None for table in tables):
        return stacked
    names = [column.name for table in tables for column in table.columns or [Column()]]
    if None in names or sort or any(table.width is None for table in tables):
        return stacked.of_width()
    if len({column.name for column in first.columns or ()}) != first.width:
        return stacked.of_width()
    return stacked.with_columns(cx, [Column(name) for name in dict.fromkeys(names)])


@table_function("pandas.get_dummies")
def get_dummies(
    cx: Machine,
    data: Value,
    prefix: Value = None,
    prefix_sep: Value = None,
    dummy_na: bool = False,
    columns: Value = None,
    sparse: Value = None,
    drop_first: Value = False,
    dtype: Value = None,
) -> Table:
    if is_table(data):
        table = table_of(data)
    elif (rows := length_of(cx, data)) is not None:
        table = Table(rows, None, [column_from(cx, None, data)], NUMBERED)
    else:
        return Table(unknown_rows(), None, None).of_width()
    if table.rows == 0:
        raise Undecided
    known = table.columns or ()
    if table.width is None:
        encoded = [table.only]
    elif columns is not None and None not in (chosen := labels(columns)):
        encoded = [column for column in known if column.name in chosen]
        if len(encoded) != len(chosen):
            return table.of_width()
    elif columns is not None or not known or any(column.dtype is None for column in known):
        return table.of_width()
    else:
        encoded = [column for column in known if column.dtype in ("object", "string")]
    counts = [column.classes for column in encoded if isinstance(column.classes, int)]
    if len(counts) < len(encoded):
        # An unseen column of categories is taken to hold more than one.
        several = isinstance(table.rows, Sym) and drop_first is False
        return table.of_width(symbol("columns", DATA, 2 if several else 0))
    added = sum(count + dummy_na - as_bool(drop_first) for count in counts)
    kept = [column for column in known if not any(column is other for other in encoded)]
    width = len(kept) + added
    text = f"one column for each category makes {counted(width, 'column')}"
    table = table.of_width(noted(cx, width, text, *counts))
    if added > _MOST_COLUMNS:
        return table
    return table.with_columns(cx, kept + [Column(None, as_dtype(dtype), True)] * added)


@table_function("pandas.{to_datetime,to_numeric}")
def converted(arg: Value, *settings: Value, **options: Value) -> Table:
    table = table_of(arg)
    if table.width is not None:
        raise Undecided
    return table.retyped()


@table_function("pandas.{cut,qcut}")
def binned(x: Value, *settings: Value, retbins: bool = False, **options: Value) -> Table:
    if retbins or len(settings) > 2:
        raise Undecided
    return converted(x)


@function("pandas.date_range")
def date_range(*ends: Value, periods: Size | None = None, **options: Value) -> Value:
    """An index, of which only the length is followed."""
    if periods is None or len(ends) > 1 or options.keys() - {"start", "end", "freq", "tz"}:
        raise Undecided
    return Tensor((periods,))


@function("pandas.factorize")
def factorize(cx: Machine, values: Instance, **options: Value) -> Value:
    codes = Tensor(table_of(values).shape[:1], "int64")
    return cx.stamp(codes, "np.ndarray"), Unknown()
