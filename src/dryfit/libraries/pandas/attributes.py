"""The attributes and operators of frames and series."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.frames import array_of, holder_of, is_table, store, table_of
from dryfit.libraries.pandas.calls import METHODS
from dryfit.libraries.pandas.cells import Row, named_cell
from dryfit.libraries.pandas.construction import label_count, renamed, require_labelled
from dryfit.libraries.pandas.methods import combined
from dryfit.libraries.pandas.selection import get_item, set_item
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Mismatch, counted
from dryfit.sizes import differ
from dryfit.values import Bound, Instance, ListValue, Run, Runs, Unknown, Value
from dryfit.values.tensors import shape_value

# What else a frame has or had. Any other attribute is taken for a column.
_OTHER_ATTRIBUTES = frozenset(
    """
    add_prefix add_suffix agg aggregate align all any append as_blocks asfreq asof at_time attrs
    axes between_time blocks bool boxplot combine combine_first compare convert_dtypes
    convert_objects corrwith count cov cummax cummin dot droplevel dtypes
    duplicated empty eq equals  explode first first_valid_index flags
    ftypes ge get get_dtype_counts get_value get_values groupby gt hist icol idxmax idxmin
    infer_objects info irow itertuples kurt kurtosis last last_valid_index le lookup lt mad melt
    memory_usage mode ne pivot pivot_table plot prod
    product quantile radd rdiv reindex_axis reindex_like reorder_levels resample rfloordiv
    rmod rmul rpow rsub rtruediv select sem set_flags size skew slice_shift
    sparse squeeze stack style swapaxes swaplevel take transform truncate tshift
    tz_convert tz_localize unstack xs
    """.split()  # noqa: SIM905
)
_OF_SERIES = frozenset(
    """
    argmax argmin argsort array autocorr case_when divmod dtype hasnans is_monotonic_decreasing
    is_monotonic_increasing is_unique item items keys list name nbytes ravel rdivmod repeat
    searchsorted struct view
    """.split()  # noqa: SIM905
)


@function("pandas._frames.get_attribute")
def get_attribute(cx: Machine, holder: Instance, name: str) -> Value:
    if name in METHODS:
        return Bound(METHODS[name], holder)
    table = table_of(holder)
    names = [column.name for column in table.columns or ()]
    is_column = name in names or not name.startswith(("_", "to_", "from_"))
    if isinstance(table.index, Row) and is_column and name not in _OTHER_ATTRIBUTES | _OF_SERIES:
        return named_cell(table, name)
    if table.width is not None and is_column and name not in _OTHER_ATTRIBUTES:
        return get_item(cx, holder, name)
    return Unknown(f"pandas.{holder.cls.name}.{name}")


@function("pandas._frames.set_attribute")
def set_attribute(cx: Machine, holder: Instance, name: str, value: Value) -> None:
    table = table_of(holder)
    if name == "index":
        if table.rows != 0:
            require_labelled(table.rows, label_count(cx, value))
        store(holder, table.reindexed())
    elif name == "name" and table.width is None:
        store(holder, table.series(table.only._replace(name=None)))
    elif name == "columns" and table.width is not None:
        count = label_count(cx, value)
        if count is not None and differ(count, table.width):
            message = f"{counted(count, 'name')} cannot label {counted(table.width, 'column')}"
            raise Mismatch("shape-mismatch", message, table.width, count)
        store(holder, renamed(cx, table, value))
    elif any(column.name == name for column in table.columns or ()):
        set_item(cx, holder, name, value)
    else:
        holder.cells.put(name, Unknown())


@function("pandas._frames.table_shape")
def table_shape(holder: Instance) -> Value:
    return shape_value(array_of(holder))


@function("pandas._frames.column_names")
def column_names(holder: Instance) -> Value:
    table = table_of(holder)
    if table.columns is None:
        return ListValue(Runs([Run(table.shape[-1], at=lambda _: Unknown())]))
    return ListValue([Unknown() if c.name is None else c.name for c in table.columns])


@function("pandas._frames.row_labels")
def row_labels(holder: Instance) -> Value:
    return ListValue(Runs([Run(table_of(holder).rows, at=lambda _: Unknown(data=True))]))


@function("pandas._frames.with_values")
def with_values(cx: Machine, holder: Instance, dtype: DType) -> Value:
    table = table_of(holder)
    return holder_of(cx, table.series(table.only.retyped(dtype)))


@function("pandas._frames.calculate")
def calculate(cx: Machine, holder: Instance, other: Value = 0) -> Value:
    return holder_of(cx, combined(table_of(holder), other, None))


@function("pandas._frames.compare")
def compare(cx: Machine, holder: Instance, other: Value) -> Value:
    table = table_of(holder)
    if is_table(other) and table.width is None and table_of(other).width is None:
        if differ(table.rows, rows := table_of(other).rows):
            message = (
                f"series to compare must be equally long, but have {table.rows} and {rows} rows"
            )
            raise Mismatch("sample-count", message, table.rows, rows)
    return holder_of(cx, combined(table, other, "bool"))


@function("pandas._frames.combine_bits")
def combine_bits(cx: Machine, holder: Instance, other: Value = 0) -> Value:
    table = table_of(holder)
    return holder_of(cx, combined(table, other, "bool" if table.dtype == "bool" else None))
