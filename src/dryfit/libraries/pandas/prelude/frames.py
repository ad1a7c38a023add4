"""`DataFrame` and `Series`. Their methods are natives, which `__getattr__` finds."""

from dryfit.intrinsics import export, is_constant, is_unknown, repeated, unknown
from pandas._frames import (
    at_labels,
    at_positions,
    calculate,
    column_names,
    combine_bits,
    compare,
    get_attribute,
    get_item,
    make_frame,
    make_series,
    pop,
    row_labels,
    set_attribute,
    set_cells,
    set_item,
    table_shape,
    unseen_frame,
    with_values,
)


class Indexer:
    def __init__(self, table, select):
        self._holder = table
        self._select = select

    def __getitem__(self, key):
        return unknown() if self._select is None else self._select(self._holder, key)

    def __setitem__(self, key, value):
        set_cells(self._holder, key, value, self._select is at_positions)


@export("pandas._frames.UnseenIndexer")
class UnseenIndexer:
    """`iloc` of an unknown value. A key for each of two axes shows that it is a frame."""

    def __init__(self, value):
        self._value = value

    def __getitem__(self, key):
        if is_unknown(key) or not isinstance(key, tuple) or len(key) != 2:
            return unknown()
        return unseen_frame(self._value).iloc[key]

    def __setitem__(self, key, value):
        pass


def _are_names(labels):
    if is_unknown(labels) or not is_constant(len(labels)):
        return False
    return all(not is_unknown(name) and isinstance(name, str) for name in labels)


class ColumnMask:
    """A test of a frame's names, reduced to those that pass."""

    def __init__(self, labels):
        self._labels = labels


class Index:
    """The labels of a frame's columns or rows."""

    def __init__(self, labels):
        self._labels = labels

    def __len__(self):
        return len(self._labels)

    def __iter__(self):
        return iter(self._labels)

    def __contains__(self, name):
        return name in self._labels

    def __getitem__(self, key):
        if is_unknown(key):
            return unknown()
        if isinstance(key, slice):
            return Index(self._labels[key])
        if isinstance(key, list) and all(type(at) is int for at in key):
            return Index([self._labels[at] for at in key])
        return self._labels[key] if isinstance(key, int) else unknown()

    def __eq__(self, other):
        return unknown()

    __add__ = __radd__ = __eq__

    def __ne__(self, other):
        if _are_names([other]) and _are_names(self._labels):
            return ColumnMask(self.drop(other)._labels)
        return unknown()

    def drop(self, labels, errors="raise"):
        names = [labels] if _are_names([labels]) else labels
        if not _are_names(names) or not _are_names(self._labels):
            return unknown()
        return Index([name for name in self._labels if name not in names])

    def difference(self, other):
        kept = self.drop(other)
        return kept if is_unknown(kept) else Index(sorted(kept))

    def tolist(self):
        return list(self._labels)

    to_list = tolist


class Windows:
    """Each statistic gives one value for each row of a series."""

    def __init__(self, series):
        self._series = series

    def mean(self, *settings, **options):
        return self._series.abs()

    sum = std = var = min = max = median = mean


_DATE_FIELDS = (
    "year", "quarter", "month", "day", "hour", "minute", "second", "dayofweek", "weekday",
    "dayofyear",
)  # fmt: skip
_TEXT_CHANGES = (
    "lower",
    "upper",
    "title",
    "strip",
    "lstrip",
    "rstrip",
    "replace",
    "slice",
    "zfill",
)
_TEXT_TESTS = ("contains", "startswith", "endswith", "match", "isdigit", "isnumeric")


class Accessor:
    """`str`, `dt` and `cat` of a series: most of their members give one value for each row."""

    def __init__(self, series):
        self._series = series

    def __getattr__(self, name):
        if name in _DATE_FIELDS or name == "codes":
            return with_values(self._series, "int64")
        if name in _TEXT_CHANGES:
            return lambda *settings, **options: with_values(self._series, "object")
        if name in _TEXT_TESTS:
            return lambda *settings, **options: with_values(self._series, "bool")
        if name in ("len", "count"):
            return lambda *settings, **options: with_values(self._series, "int64")
        return unknown()


class Labelled:
    # Code that dryfit did not follow may have changed it in place.
    _escaped = False

    __getattr__ = get_attribute
    __getitem__ = get_item
    __setitem__ = set_item
    __delitem__ = pop
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = calculate
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __neg__ = __abs__ = calculate
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = compare
    __and__ = __or__ = __xor__ = __invert__ = combine_bits

    def __setattr__(self, name, value):
        set_attribute(self, name, value)

    def __len__(self):
        return table_shape(self)[0]

    @property
    def shape(self):
        return table_shape(self)

    @property
    def values(self):
        return self.to_numpy()

    @property
    def index(self):
        return Index(row_labels(self))

    @property
    def T(self):
        return self.transpose()

    @property
    def iloc(self):
        return Indexer(self, at_positions)

    @property
    def loc(self):
        return Indexer(self, at_labels)

    @property
    def at(self):
        return Indexer(self, at_labels)

    @property
    def iat(self):
        return Indexer(self, at_positions)

    @property
    def ix(self):
        return Indexer(self, None)

    def rolling(self, *settings, **options):
        return Windows(self) if self.ndim == 1 and "step" not in options else unknown()

    ewm = expanding = rolling


@export("pandas.Series")
class Series(Labelled):
    ndim = 1

    def __init__(self, data=None, index=None, dtype=None, name=None, copy=None):
        make_series(self, data, index, dtype, name)

    @property
    def dt(self):
        return Accessor(self)

    str = cat = dt

    def __iter__(self):
        return iter(self.tolist())

    def __contains__(self, label):
        return unknown("bool", data=True)


@export("pandas.DataFrame")
class DataFrame(Labelled):
    ndim = 2

    def __init__(self, data=None, index=None, columns=None, dtype=None, copy=None):
        make_frame(self, data, index, columns, dtype)

    @property
    def columns(self):
        return Index(column_names(self))

    def keys(self):
        return self.columns

    def __iter__(self):
        return iter(column_names(self))

    def __contains__(self, name):
        return name in column_names(self)

    def items(self):
        return [(name, self[name]) for name in self]

    iteritems = items

    def iterrows(self):
        return repeated([((unknown(data=True), self.iloc[0]), len(self))], "iterator")
