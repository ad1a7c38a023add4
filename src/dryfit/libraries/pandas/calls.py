"""How a model that returns a `Table` becomes a function or a method, and how it reads arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.frames import Table, forget, holder_of, is_table, store, table_of
from dryfit.libraries.registry import Model, function
from dryfit.libraries.signatures import Adapter
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Sym, settled
from dryfit.values import DictValue, External, Instance, ListValue, Native, Tensor, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_items

METHODS: dict[str, Native] = {}
_FIELD = str | int | float | Sym | None


def _is_plain(value: Value) -> bool:
    """Whether an argument cannot put a list or an array into a field."""
    if is_table(value):
        return table_of(value).is_flat
    if isinstance(value, DictValue):
        items = [item for _, item in value.entries()]
        return not value.open and all(isinstance(item, _FIELD) for item in items)
    if isinstance(value, ListValue):
        items = [run.sample() for run in value.runs]
        return not any(isinstance(item, ListValue) for item in items) and all(map(_is_plain, items))
    if isinstance(value, External):
        return value.name.rpartition(".")[2].startswith(("float", "int"))
    return isinstance(value, _FIELD) or (isinstance(value, Tensor) and value.shape == ())


def _keeping_flat(result: Value, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    """What is made of nothing but numbers and texts holds nothing else."""
    if isinstance(result, Table) and not result.is_flat:
        if all(map(_is_plain, (*args, *kwargs.values()))):
            return result.flattened()
    return result


def _adapted(model: Callable[..., Value]) -> Callable[..., Value]:
    adapter = Adapter(model, {})

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        """`inplace=True` keeps the result in the receiver, which is forgotten in case of doubt."""
        kwargs = dict(kwargs)
        in_place = kwargs.pop("inplace", False)
        if in_place is False and "**" not in kwargs:
            result = _keeping_flat(adapter.run(cx, args, kwargs), args, kwargs)
            return holder_of(cx, result) if isinstance(result, Table) else result
        if not args or not is_table(holder := args[0]):
            raise Undecided
        try:
            result = _keeping_flat(adapter.run(cx, args, kwargs), args, kwargs)
            if in_place is not True or not isinstance(result, Table):
                raise Undecided
        except Undecided:
            forget(holder)
            raise
        store(holder, result)
        return None

    return run


def method(names: str) -> Callable[[Model], Model]:
    """A method of frames and series, under each of these words."""

    def decorate(model: Model) -> Model:
        for name in names.split():
            METHODS[name] = Native(f"pandas.{name}", _adapted(model), makes="np.ndarray")
        return model

    return decorate


def table_function(*names: str) -> Callable[[Model], Model]:
    def decorate(model: Model) -> Model:
        adapted = _adapted(model)

        @function(*names)
        def call(cx: Machine, *args: Value, **kwargs: Value) -> Value:
            return adapted(cx, args, kwargs)

        return model

    return decorate


def frame_of(holder: Value) -> Table:
    table = table_of(holder)
    if table.width is None:
        raise Undecided
    return table


def across(axis: Value) -> bool:
    """Whether an `axis` argument means the columns."""
    if axis not in (None, 0, 1, "index", "rows", "columns"):
        raise Undecided
    return axis in (1, "columns")


def label(value: Value) -> str | int | None:
    """A column's name, if it is known."""
    value = settled(value) if isinstance(value, Sym) else value
    return value if isinstance(value, (str, int)) and not isinstance(value, bool) else None


def unwrapped(value: Value) -> Value:
    """The list inside an `Index`; any other value as it is."""
    if isinstance(value, Instance) and "_labels" in value.cells:
        return read(value.cells["_labels"])
    return value


def labels(value: Value) -> list[str | int | None]:
    """The names in a list, or one name alone."""
    value = unwrapped(value)
    if isinstance(value, (ListValue, Tensor)):
        return [label(item) for item in as_items(value)]
    if label(value) is None:
        raise Undecided
    return [label(value)]
