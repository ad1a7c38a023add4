"""Single values of frames and series, and the rows that hold them."""

from __future__ import annotations

from dryfit.libraries.common.frames import Column, Table
from dryfit.libraries.common.labels import any_label, visits_every_row
from dryfit.shapes.checks import Undecided
from dryfit.values import Unknown, Value
from dryfit.values.dtypes import is_integer
from dryfit.values.scalars import unknown_cell


def column_named(table: Table, name: str | int | None) -> Column:
    found = [column for column in table.columns or () if name is not None and column.name == name]
    if len(found) > 1:
        raise Undecided
    return found[0] if found else table.unlisted(name)


def cell_of(series: Table, position: Value = None) -> Value:
    """Where a loader goes through a whole column of labels, one of them stands for each."""
    column = series.only
    if column.cell is not None:
        return column.cell
    if column.top is not None and column.complete and is_integer(column.dtype):
        if visits_every_row(position, series.rows):
            return any_label(column.top, None)
    return unknown_cell() if column.is_flat else Unknown(data=True)


class Row:
    """The index of a series that is one row of a frame."""

    def __init__(self, frame: Table, position: Value) -> None:
        self.frame = frame
        self.position = position
        self.column = frame.unlisted()._replace(dtype=frame.dtype)

    def cell(self, name: str | int | None) -> Value:
        return cell_of(self.frame.series(column_named(self.frame, name)), self.position)


def row_of(frame: Table, position: Value) -> Table:
    row = Row(frame, position)
    return Table(frame.shape[1], None, [row.column], row)


def named_cell(row: Table, name: str | int | None) -> Value:
    """A row whose values were replaced keeps its index, but has another column."""
    if not isinstance(row.index, Row):
        raise Undecided
    if row.only is not row.index.column:
        return Unknown(data=True)
    return row.index.cell(name)
