"""Arrays in files: `load`, `save`, and tables of numbers as text."""

from __future__ import annotations

from dryfit.datafiles.reading import Malformed
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import path_text, remember_written, written
from dryfit.libraries.common.labels import COLUMN_CLASSES
from dryfit.libraries.numpy.arguments import element_type, new_array
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Undecided, counted, require_rank
from dryfit.sizes import LENGTH, Size, symbol
from dryfit.values import DictValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_int, as_str, as_tensor
from dryfit.values.tensors import OpenAxes

# The readers are imported where they are used, since every program loads this module.
_KEEP_SHAPE = frozenset({"converters", "missing_values", "filling_values", "autostrip", "loose"})


def _remember(cx: Machine, file: Value, suffix: str, content: Value) -> None:
    text = path_text(file)
    if text is not None:
        remember_written(cx, text.removesuffix(suffix) + suffix, (suffix, content))
    elif isinstance(file, Unknown):
        remember_written(cx, file, Unknown())


def _snapshot(cx: Machine, value: Value) -> Value:
    try:
        return cx.stamp(as_tensor(value), "np.ndarray")
    except Undecided:
        return Unknown()


@function("np.save")
def save(cx: Machine, file: Value, arr: Value, *others: Value, **options: Value) -> None:
    _remember(cx, file, ".npy", _snapshot(cx, arr))


@function("np.{savez,savez_compressed}")
def save_archive(cx: Machine, file: Value, *arrays: Value, **named: Value) -> None:
    named |= {f"arr_{index}": array for index, array in enumerate(arrays)}
    members = DictValue([(name, _snapshot(cx, array)) for name, array in named.items()])
    _remember(cx, file, ".npz", members)


@function("np.savetxt")
def save_text(cx: Machine, fname: Value, X: Value, *others: Value, **options: Value) -> None:
    remember_written(cx, fname, Unknown())
    require_rank(as_tensor(X).dims, 1, 2, "a table of text")


@function("np.ndarray.{tofile,dump}")
def save_raw(cx: Machine, array: Value, file: Value, *others: Value, **options: Value) -> None:
    remember_written(cx, file, Unknown())


@function("np.load")
def load(cx: Machine, file: Value, mmap_mode: Value = None, **options: Value) -> Value:
    from dryfit.datafiles.arrays import read_numpy_file
    from dryfit.libraries.common.data_files import file_name, read_data, stored_tensor

    own = written(cx, file)
    if isinstance(own, tuple) and own[0] in (".npy", ".npz"):
        found = own[1]
    elif (stored := read_data(cx, file, read_numpy_file)) is None:
        return Unknown()
    elif isinstance(stored, dict):
        where = f" in {file_name(file)}"
        found = DictValue([(k, stored_tensor(cx, a, k + where)) for k, a in stored.items()])
    else:
        found = stored_tensor(cx, stored, file_name(file))
    if isinstance(found, DictValue):
        return cx.call(cx.world.resolve("numpy.lib.npyio.NpzFile"), (found,))
    return found.copy() if isinstance(found, Tensor) else Unknown()


def _fields(lines: list[str], comments: str | None, delimiter: str | None) -> list[list[str]]:
    """The fields of each line of data."""
    bare = [(line.partition(comments)[0] if comments else line).rstrip("\r\n") for line in lines]
    if delimiter is not None and any(line.isspace() for line in bare):
        raise Malformed("it has lines of spaces, which NumPy's versions read differently")
    return [line.split(delimiter) for line in bare if line.strip()]


def _classes_in(column: tuple[str, ...], dtype: str | None) -> int | None:
    """How many distinct values a column has, if they are texts or plain whole numbers."""
    distinct = set(column)
    whole = all(text.isdecimal() and len(text) < 3 for text in distinct)
    return len(distinct) if dtype == "string" else len(set(map(int, distinct))) if whole else None


def _read_numbers(
    cx: Machine,
    path: Value,
    dtype: str | None,
    comments: Value,
    delimiter: Value,
    skipped: tuple[int, int],
    options: dict[str, Value],
    strips_spaces: bool = False,
) -> Tensor:
    """`skipped` counts the lines before the table, and the rows at its end."""
    from dryfit.datafiles.tables import read_lines
    from dryfit.libraries.common.data_files import file_name, noted_array, read_data

    given = {k: v for k, v in options.items() if v is not None and k not in _KEEP_SHAPE}
    used, most = given.pop("usecols", None), given.pop("max_rows", None)
    least_rank, unpack = as_int(given.pop("ndmin", 0)), as_int(given.pop("unpack", 0))
    encoding = as_str(given.pop("encoding", "utf-8"))
    mark, separator = (None if text is None else as_str(text) for text in (comments, delimiter))
    if given or separator == "" or min(skipped) < 0:
        raise Undecided

    classes: list[int | None] = []

    def measure(found: str) -> tuple[Size, int]:
        lines, whole = read_lines(found, encoding)
        lines = [line.strip(" \r\n") if strips_spaces else line for line in lines[skipped[0] :]]
        fields = _fields(lines, mark, separator)
        counts = list(map(len, fields))
        if not counts or (used is None and len(set(counts)) > 1):
            raise Malformed("its rows differ in length" if counts else "it has no rows")
        rows = len(counts) - skipped[1]
        if rows < (1 if whole else 2):
            raise Malformed("too few of its rows could be read")
        if most is not None:
            # Versions differ on whether blank lines and comments count toward the limit.
            if len(counts) < len(lines) or as_int(most) < 1:
                raise Undecided
            if whole or as_int(most) <= rows:
                return min(rows, as_int(most)), counts[0]
        if whole and used is None and not (skipped[1] or unpack or _KEEP_SHAPE & options.keys()):
            classes.extend([_classes_in(column, dtype) for column in zip(*fields, strict=True)])
        return rows if whole else symbol("rows", LENGTH, rows), counts[0]

    size = read_data(cx, path, measure)
    if size is None and used is not None and len(as_axes(used)) > 1 and not unpack:
        # A file that cannot be read may hold a single row, which loses its first axis.
        return Tensor(None, dtype, axes=OpenAxes({-1: len(as_axes(used))}, most=2))
    if size is None:
        one_column = used is not None and len(as_axes(used)) == 1 and least_rank < 2
        return Tensor(None, dtype, axes=OpenAxes(most=1 if one_column else 2))
    rows, width = size[0], size[1] if used is None else len(as_axes(used))
    text = f"{file_name(path)} gives {counted(rows, 'row')} of {counted(width, 'value')}"
    shape: tuple[Size, ...] = (rows, width)
    if least_rank < 2 and 1 in shape:
        shape = tuple([size for size in shape if size != 1]) or (1,) * least_rank
        text += ", and axes of length 1 are dropped unless ndmin=2"
    table = noted_array(cx, shape[::-1] if unpack else shape, dtype, text)
    if classes and len(shape) == 2 and dtype != "bool":
        table.extras = {COLUMN_CLASSES: tuple(classes)}
    return table


def _plain_type(dtype: Value) -> str:
    """Under any other dtype, a row may become one record."""
    found = element_type(dtype, None)
    if found is None:
        raise Undecided
    return found


@function("np.loadtxt")
def load_text(
    cx: Machine,
    fname: Value,
    dtype: Value = "float64",
    comments: Value = "#",
    delimiter: Value = None,
    *,
    skiprows: int = 0,
    **options: Value,
) -> Value:
    skipped = (skiprows, 0)
    return _read_numbers(cx, fname, _plain_type(dtype), comments, delimiter, skipped, options)


@function("np.genfromtxt")
def generate_from_text(
    cx: Machine,
    fname: Value,
    dtype: Value = "float64",
    comments: Value = "#",
    delimiter: Value = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    **options: Value,
) -> Value:
    if options.get("converters") is not None:
        raise Undecided  # converters of several types make records
    skipped = (skip_header, skip_footer)
    return _read_numbers(cx, fname, _plain_type(dtype), comments, delimiter, skipped, options, True)


@op("np.memmap")
def mapped_file(
    filename: Value,
    dtype: Value = "uint8",
    mode: Value = None,
    offset: Value = 0,
    shape: Value = None,
    order: Value = None,
) -> Tensor:
    return new_array(symbol("n", LENGTH) if shape is None else shape, _plain_type(dtype))


@op("np.fromfile")
def raw_file(file: Value, dtype: Value = "float64", count: Size = -1, **options: Value) -> Tensor:
    """A count is taken to be within the file."""
    return Tensor((symbol() if count == -1 else count,), _plain_type(dtype))
