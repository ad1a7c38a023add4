"""What is known of a data frame or a series, and the object that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import reduce
from typing import NamedTuple, TypeAlias, TypeGuard

from dryfit.datafiles.tables import Contents
from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.labels import CLASSES, top_label
from dryfit.libraries.numpy.pairs import array_of_objects
from dryfit.shapes.checks import Shape, Undecided, counted
from dryfit.sizes import LENGTH, OPAQUE, Origin, Size, symbol
from dryfit.sizes.origins import OPERATION
from dryfit.values import Class, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import Deferred, read
from dryfit.values.dtypes import promote
from dryfit.values.joins import is_size
from dryfit.values.scalars import SINGLE

# The index that numbers the rows from 0. Any other is an object that equals only that of the same rows.
NUMBERED = "numbered"
_MOST_NAMES_SHOWN = 10
# The note that the width of such a frame carries.
LEVELLED = "the columns have several levels of names"


class Column(NamedTuple):
    """`name` is `None` if it is not known. `classes` and `top` carry origins.

    `cell` is like each of its values, where those are arrays or lists.
    `single` says that each is a number or a text.
    """

    name: str | int | None = None
    dtype: str | None = None
    complete: bool = False
    classes: Size | None = None
    top: Size | None = None
    cell: Tensor | ListValue | None = None
    single: bool = False

    @property
    def is_flat(self) -> bool:
        return self.single or self.dtype not in (None, "object")

    def retyped(self, dtype: str | None = None) -> Column:
        """The column with other values."""
        return Column(self.name, dtype)


# By their names, the columns that may hold lists or arrays.
Nested: TypeAlias = dict[str | int | None, Column]


def column_with(cx: Machine, name: str | int | None, contents: Contents, where: str) -> Column:
    if contents.categories is None:
        return Column(name, contents.dtype, contents.complete)
    text = f"{where} has {counted(contents.categories, 'distinct value')}"
    classes, top = noted(cx, contents.categories, text), None
    if contents.counts_from_zero:
        top = top_label(cx, contents.categories, text)
    elif contents.top is not None:
        top = noted(cx, contents.top, f"the largest value of {where} is {contents.top}")
    return Column(name, contents.dtype, contents.complete, classes, top)


class Table:
    """It is never changed. `columns` is `None` if they are not known, and `width` for a series.

    Where `columns` is `None`, `nested` has those that may hold lists or arrays, or is `None` for any.
    """

    __slots__ = ("columns", "index", "nested", "rows", "width")

    def __init__(
        self, rows: Size, width: Size | None, columns: Sequence[Column] | None, index: object = None
    ) -> None:
        self.rows = rows
        self.width = width
        self.columns = None if columns is None else tuple(columns)
        self.index = object() if index is None else index
        self.nested: Nested | None = None

    @property
    def shape(self) -> Shape:
        return (self.rows,) if self.width is None else (self.rows, self.width)

    @property
    def only(self) -> Column:
        """A series' column."""
        return self.columns[0] if self.columns else Column()

    @property
    def dtype(self) -> str | None:
        found = {column.dtype for column in self.columns or ()}
        if "bool" in found and len(found) > 1:
            return None
        return reduce(promote, found) if found else None

    def nested_columns(self) -> Nested | None:
        """The columns that may hold lists or arrays; `None` for any."""
        if self.columns is None:
            return self.nested
        found = {column.name: column for column in self.columns if not column.is_flat}
        return None if None in found else found

    @property
    def is_flat(self) -> bool:
        return self.nested_columns() == {}

    def flattened(self) -> Table:
        """The same, known to hold only numbers and texts."""
        result = self.nesting({})
        if self.columns:
            result.columns = tuple(
                [c if c.is_flat else c._replace(single=True) for c in self.columns]
            )
        elif self.width is None:
            result.columns = (Column(single=True),)
        return result

    def nesting(self, nested: Nested | None) -> Table:
        result = copy(self)
        result.nested = nested
        return result

    def unlisted(self, name: str | int | None = None) -> Column:
        """A column that is not among the known ones."""
        nested = self.nested_columns()
        if nested is None or (nested and name is None):
            return Column(name)
        known = nested.get(name)
        return Column(name, single=True) if known is None else Column(name, cell=known.cell)

    def series(self, column: Column) -> Table:
        return Table(self.rows, None, [column], self.index)

    def of_width(self, width: Size | None = None) -> Table:
        """A frame with these rows and unknown columns."""
        width = symbol("columns", OPAQUE, 1) if width is None else width
        return Table(self.rows, width, None, self.index)

    def with_columns(self, cx: Machine, columns: Sequence[Column]) -> Table:
        """A frame with these rows."""
        width = self.width
        if width is None or width != len(columns):
            text = f"the frame has {described(columns)}"
            width = noted(cx, len(columns), text, width)
        return Table(self.rows, width, columns, self.index)

    def retyped(self, dtype: str | None = None) -> Table:
        """The same rows and columns with other values."""
        result = self.nesting(None)
        result.columns = self.columns and tuple([c.retyped(dtype) for c in self.columns])
        return result

    def rewritten(self, name: str | int | None) -> Table:
        """The same, with other values in one column. If its name is not known, it may be any."""
        if name is None or all(column.name != name for column in self.columns or ()):
            return self.retyped()
        columns = [c.retyped() if c.name in (name, None) else c for c in self.columns or ()]
        return Table(self.rows, self.width, columns, self.index)

    def reindexed(self, index: object = None) -> Table:
        return Table(self.rows, self.width, self.columns, index).nesting(self.nested)

    def some_rows(self, rows: Size) -> Table:
        """A part of the rows, in which any value may no longer occur."""
        columns = self.columns and [c._replace(classes=None, top=None) for c in self.columns]
        return Table(rows, self.width, columns).nesting(self.nested)


def described(columns: Sequence[Column]) -> str:
    names = [column.name for column in columns]
    shown = 0 < len(names) <= _MOST_NAMES_SHOWN and all(isinstance(name, str) for name in names)
    return counted(len(names), "column") + (f": {', '.join(map(str, names))}" if shown else "")


def unknown_rows() -> Size:
    return symbol("rows", LENGTH)


def is_table(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and "_table" in value.cells


def table_of(holder: Value) -> Table:
    if not is_table(holder):
        raise Undecided
    if read(holder.cells.get("_escaped", False)) is not False:
        forget(holder)
    table, rows = read(holder.cells["_table"]), read(holder.cells["_rows"])
    if isinstance(table, Table):
        return table
    # Branches left different tables, so only the joined count of rows remains.
    memo = table.memo if isinstance(table, Unknown) else {}
    width = memo.setdefault("width", symbol("columns", OPAQUE, 1))
    assert is_size(width)
    rows = rows if is_size(rows) else unknown_rows()
    return Table(rows, None if holder.cls.lookup("ndim") == 1 else width, None)


def store(holder: Instance, table: Table) -> None:
    """Change a frame or a series in place."""
    holder.cells.put("_table", table)
    holder.cells.put("_rows", table.rows)
    holder.cells.put("_escaped", False)
    if not isinstance(holder.cells["__tensor__"], _Values):  # the copy module froze it
        holder.cells.put("__tensor__", _Values(holder))
    # Before pandas 3, a column shares its values with the frame that it was taken from.
    if is_table(frame := holder.cells.get("_frame")):
        store(frame, table_of(frame).rewritten(table.only.name))


def forget(holder: Instance) -> None:
    unknown = Table(unknown_rows(), None, None)
    store(holder, unknown if holder.cls.lookup("ndim") == 1 else unknown.of_width())


def array_of(holder: Instance) -> Tensor:
    table = table_of(holder)
    array = Tensor(table.shape, table.dtype, kind="np.ndarray")
    if len(table.columns or ()) == 1 and table.only.complete:
        array.top = table.only.top
        if table.only.classes is not None:
            array.extras = {CLASSES: table.only.classes}
    if table.dtype in (None, "object") and table.is_flat:
        array.extras = {**(array.extras or {}), SINGLE: [True]}
    if table.width is None and table.only.cell is not None:
        array = array_of_objects(table.shape, table.only.cell)
        array.kind = "np.ndarray"
    array.origin = holder.origin
    return array


class _Values(Deferred):
    """The `__tensor__` of a frame, which follows every change to it."""

    __slots__ = ("holder",)

    def __init__(self, holder: Instance) -> None:
        self.holder = holder

    def resolve(self) -> Value:
        return array_of(self.holder)


def fill(cx: Machine, holder: Instance, table: Table) -> Instance:
    holder.cells.update(_table=table, _rows=table.rows, __tensor__=_Values(holder))
    holder.origin = Origin(OPERATION, cx.here, (), holder.cls.name, table.shape)
    return holder


def holder_of(cx: Machine, table: Table) -> Instance:
    """A new `DataFrame` or `Series`."""
    cls = cx.world.resolve("pandas.Series" if table.width is None else "pandas.DataFrame")
    assert isinstance(cls, Class)
    return fill(cx, Instance(cls), table)
