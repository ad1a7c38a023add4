"""The csv module's reader."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided, counted
from dryfit.values import Instance, ListValue, Run, Runs, Value, unknown_text
from dryfit.values.containers import read
from dryfit.values.host import to_host


@function("csv.reader")
def reader(cx: Machine, file: Instance, **dialect: Value) -> Value:
    """Rows of unknown strings, if the file is still at its start and its body's rows are alike."""
    from dryfit.datafiles.tables import read_lines, records
    from dryfit.libraries.common.data_files import file_name, noted, read_data

    path, settings = read(file.cells.get("name")), {k: to_host(v) for k, v in dialect.items()}
    if read(file.cells.get("_readable")) is not True:
        raise Undecided
    file.cells.put("_readable", False)

    def widths(found: str) -> list[int]:
        lines, whole = read_lines(found)
        return [len(record) for record in records(lines, **settings)] if whole else []

    found = read_data(cx, path, widths)
    if not found or len(set(found[1:])) > 1:
        raise Undecided

    def run(rows: int, width: int) -> Run:
        text = f"{file_name(path)} has {counted(len(found), 'line')} of {counted(width, 'field')}"
        fields = Runs([Run(noted(cx, width, text), at=lambda _: unknown_text())])
        return Run(noted(cx, rows, text), at=lambda _: ListValue(fields))

    # The first row is apart, since a header may have another width.
    body = [run(len(found) - 1, found[1])] if found[1:] else []
    return ListValue(Runs([run(1, found[0]), *body]), "iterator")
