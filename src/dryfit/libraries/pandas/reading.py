"""`read_csv`: the rows and columns of a file, as the program's own call reads them."""

from __future__ import annotations

from collections import Counter
from typing import Any

from dryfit.datafiles.reading import Malformed
from dryfit.datafiles.tables import contents_of, read_lines, records
from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import file_name, noted, read_data
from dryfit.libraries.common.frames import (
    NUMBERED,
    Column,
    Table,
    column_with,
    described,
    unknown_rows,
)
from dryfit.libraries.pandas.calls import table_function
from dryfit.shapes.checks import Undecided, counted
from dryfit.sizes import LENGTH, Size, symbol
from dryfit.values import Value
from dryfit.values.host import to_host

_LAYOUT = {
    "sep": ",", "delimiter": None, "delim_whitespace": False, "header": "infer", "names": None,
    "usecols": None, "index_col": None, "skiprows": None, "nrows": None, "comment": None,
    "encoding": None, "skipinitialspace": False, "quotechar": '"',
}  # fmt: skip
_CHANGE_VALUES = frozenset({
    "dtype", "converters", "na_values", "keep_default_na", "na_filter", "true_values",
    "false_values", "thousands", "decimal", "parse_dates", "date_parser", "date_format", "dayfirst",
    "infer_datetime_format",
})  # fmt: skip
_CHANGE_NOTHING = frozenset({"low_memory", "memory_map", "float_precision", "engine"})
_GIVE_NO_PLAIN_FRAME = ("chunksize", "iterator", "squeeze")
_WHITESPACE = r"\s+"


def _uncommented(lines: list[str], mark: str, quote: str) -> list[str]:
    kept = []
    for line in lines:
        data, found, _ = line.partition(mark)
        if data.count(quote) % 2 or (found and data.isspace()):
            raise Undecided  # the mark may be inside a field
        kept.append(data)
    return kept


def _read_records(path: str, layout: dict[str, Any]) -> tuple[list[list[str]], bool]:
    """The records that are not blank, and whether they are all of the file's."""
    lines, whole = read_lines(path, layout["encoding"] or "utf-8")
    separator = _WHITESPACE if layout["delim_whitespace"] else layout["delimiter"] or layout["sep"]
    skipped, quote = layout["skiprows"] or 0, layout["quotechar"]
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    skipped = range(skipped) if isinstance(skipped, int) else frozenset(skipped)
    if skipped and any(line.count(quote) % 2 for line in lines):
        raise Undecided  # a record may span lines
    lines = [line for number, line in enumerate(lines) if number not in skipped]
    if layout["comment"] is not None:
        lines = _uncommented(lines, layout["comment"], quote)
    spaces = " \t\r\n" if separator == _WHITESPACE else " \t\r\n".replace(separator, "")
    lines = [line for line in lines if line.strip(spaces)]
    if separator == _WHITESPACE:
        lines = [line.replace("\t", " ").strip(spaces) for line in lines]
        return records(lines, delimiter=" ", quotechar=quote, skipinitialspace=True), whole
    if len(separator) != 1:
        raise Undecided
    spaced = layout["skipinitialspace"]
    return records(lines, delimiter=separator, quotechar=quote, skipinitialspace=spaced), whole


def _header_names(fields: list[str]) -> list[str | int | None]:
    """A repeated name gets a suffix, which is left unknown."""
    seen: Counter[str] = Counter()
    names: list[str | int | None] = []
    for position, field in enumerate(fields):
        names.append(None if seen[field] and field else field or f"Unnamed: {position}")
        seen[field] += 1
    return names


def _positions(keys: Any, names: list[str | int | None]) -> list[int]:
    keys = keys if isinstance(keys, (list, tuple)) else [keys]
    if any(key not in (range(len(names)) if isinstance(key, int) else names) for key in keys):
        raise Undecided
    return sorted({key if isinstance(key, int) else names.index(key) for key in keys})


def _kept(names: list[str | int | None], layout: dict[str, Any]) -> list[int]:
    """The positions of the fields that become columns."""
    used, index = layout["usecols"], layout["index_col"]
    kept = list(range(len(names))) if used is None else _positions(used, names)
    if index is None or index is False:
        return kept
    dropped = _positions(index, [names[position] for position in kept])
    return [position for place, position in enumerate(kept) if place not in dropped]


def _read_table(cx: Machine, path: str, layout: dict[str, Any], plain: bool) -> Table:
    body, whole = _read_records(path, layout)
    header, given = layout["header"], layout["names"]
    header = (0 if given is None else None) if header == "infer" else header
    if len(body) <= (header or 0):
        raise Malformed("it has no rows")
    names = _header_names(body[header]) if header is not None else [*range(len(body[0]))]
    if given is not None:
        if len(given) != len(names) and (header is not None or layout["usecols"] is not None):
            raise Undecided
        names = list(given)
    body = body[0 if header is None else header + 1 :]
    if layout["nrows"] is not None and layout["nrows"] <= len(body):
        body, whole = body[: layout["nrows"]], True
    # Fields beyond the names, counted from the left, become the index.
    spare = max(len(body[0]) - len(names), 0) if body else 0
    if spare and (layout["usecols"] is not None or layout["index_col"] is not None):
        raise Undecided
    if any(len(record) > len(names) + spare for record in body):
        raise Malformed("its rows differ in length")
    name, columns = file_name(path), []
    for position in _kept(names, layout):
        column, at = Column(names[position]), position + spare
        if whole and plain:
            contents = contents_of([record[at] if at < len(record) else "" for record in body])
            column = column_with(cx, column.name, contents, f"column {column.name} of {name}")
        columns.append(column)
    rows: Size = len(body) if whole else symbol("rows", LENGTH, max(len(body) - 1, 0))
    rows = noted(cx, rows, f"{name} gives {counted(rows, 'row')}")
    width = noted(cx, len(columns), f"{name} gives {described(columns)}")
    return Table(
        rows, width, columns, None if spare or layout["index_col"] is not None else NUMBERED
    )


def _unseen_table(cx: Machine, layout: dict[str, Any]) -> Table:
    """What the call alone says of the file."""
    numbered = layout["index_col"] is None and layout["names"] is None
    table = Table(unknown_rows(), None, None, NUMBERED if numbered else None)
    if layout["index_col"] is not None and layout["index_col"] is not False:
        return table.of_width()
    if layout["usecols"] is not None:
        count = len(set(layout["usecols"]))
        return table.of_width(noted(cx, count, f"usecols takes {counted(count, 'column')}"))
    if layout["names"] is not None:
        return table.with_columns(cx, [Column(name) for name in layout["names"]])
    return table.of_width()


def _layout(options: dict[str, Value]) -> dict[str, Any]:
    if options.keys() - _LAYOUT.keys() - _CHANGE_VALUES - _CHANGE_NOTHING:
        raise Undecided
    dates = to_host(options.get("parse_dates"))
    merged = isinstance(dates, list) and any(isinstance(item, (list, tuple)) for item in dates)
    layout = {name: to_host(options.get(name, default)) for name, default in _LAYOUT.items()}
    if merged or isinstance(dates, dict) or not isinstance(layout["sep"], str):
        raise Undecided
    for name, types in (("names", list | tuple), ("usecols", list | tuple), ("nrows", int)):
        if layout[name] is not None and not isinstance(layout[name], types):
            raise Undecided
    return layout


@table_function("pandas.read_csv")
def read_csv(cx: Machine, filepath_or_buffer: Value, sep: Value = ",", **options: Value) -> Table:
    header = options.get("header")
    if any(options.pop(name, None) not in (None, False) for name in _GIVE_NO_PLAIN_FRAME):
        raise Undecided
    if header not in (None, "infer") and (type(header) is bool or not isinstance(header, int)):
        raise Undecided  # with several rows of names, one name selects a frame
    try:
        layout = _layout({"sep": sep, **options})
    except Undecided:
        return Table(unknown_rows(), None, None).of_width()
    plain = not options.keys() & _CHANGE_VALUES
    try:
        found = read_data(cx, filepath_or_buffer, lambda path: _read_table(cx, path, layout, plain))
    except Undecided:
        cx.note(f"the sizes in {file_name(filepath_or_buffer)} are unknown with these arguments")
        found = None
    table = found or _unseen_table(cx, layout)
    if "converters" in options:
        return table
    columns = table.columns and [column._replace(single=True) for column in table.columns]
    return Table(table.rows, table.width, columns, table.index).nesting({})


@table_function("pandas.read_table")
def read_table(
    cx: Machine, filepath_or_buffer: Value, sep: Value = "\t", **options: Value
) -> Table:
    return read_csv(cx, filepath_or_buffer, sep, **options)
