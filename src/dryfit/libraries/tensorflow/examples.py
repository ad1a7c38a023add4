"""What the records of a TFRecord file hold, where the program wrote them itself."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.raw_bytes import BYTE_COUNT
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, show
from dryfit.sizes import DATA, DYNAMIC, Origin, Size, differ, origins_of, product, symbol, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import DictValue, Instance, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_items, as_tensor


class _Held(NamedTuple):
    """How many values a feature has, and how many bytes if it is one string."""

    values: Size | None
    length: Size | None


class _Layout(dict[str, _Held]):
    """The features of an Example."""


def _held(cx: Machine, name: str, values: Value) -> _Held:
    def fixed(size: Value, noun: str) -> Size | None:
        if not isinstance(size, int) or size == 0:
            return None
        text = f"'{name}' is written with {counted(size, noun)}"
        return traced(size, Origin(NOTE, cx.here, origins_of([size]), text))

    try:
        shape = as_tensor(values).shape
        only = None if isinstance(values, Tensor) or shape != (1,) else as_items(values)[0]
    except Undecided:
        return _Held(None, None)
    length = only.memo.get(BYTE_COUNT) if isinstance(only, Unknown) else None
    return _Held(fixed(shape[0] if shape else None, "value"), fixed(length, "byte"))


@function("tf.internal.serialized")
def serialized(cx: Machine, features: DictValue) -> Value:
    """The bytes of an Example, from each feature's list of values."""
    record = Unknown(kind="bytes", data=True)
    named = [(name, values) for name, values in features.entries() if isinstance(name, str)]
    record.memo[_Layout] = _Layout({name: _held(cx, name, values) for name, values in named})
    return record


@function("tf.internal.common_record")
def common_record(earlier: Value, record: Value) -> Value:
    """A record that stands for both. `earlier` is `None` in an empty file."""
    if earlier is None:
        return record
    mine, theirs = _layout_of(earlier), _layout_of(record)
    return earlier if mine == theirs else Unknown()


def _layout_of(record: Value) -> _Layout | None:
    found = record.memo.get(_Layout) if isinstance(record, Unknown) else None
    return found if isinstance(found, _Layout) else None


@function("tf.internal.record_tensor")
def record_tensor(cx: Machine, writer: Instance) -> Tensor:
    """One of a writer's records. Its history tells a parser what it holds."""
    layout = _layout_of(read(writer.cells.get("_record")))
    record = Tensor((), "string", kind="tf.Tensor")
    record.origin = Origin(NOTE, None, (), "", layout)
    return record


def _written(records: Tensor, name: Value) -> _Held:
    history = records.origin.ancestry(30) if records.origin else ()
    layouts = [step.value for step in history if isinstance(step.value, _Layout)]
    found = layouts[0].get(name) if len(layouts) == 1 and isinstance(name, str) else None
    return found or _Held(None, None)


@op("tf.internal.feature_of")
def feature_of(
    records: Tensor, shape: Shape, dtype: DType, sequence: bool = False, key: Value = None
) -> Tensor:
    """What is parsed from each record. Records whose rank is unknown may be one or a batch."""
    if sequence:
        length = symbol("None", DYNAMIC) if records.node else symbol(kind=DATA)
        return Tensor((*records.dims, length, *shape), dtype)
    held = _written(records, key)
    if held.values is not None and differ(held.values, product(shape)):
        message = (
            f"the feature '{key}' is parsed as {show(shape)}, "
            f"but was written with {counted(held.values, 'value')}"
        )
        advice = f"declare it as [{held.values}], or in another shape of that many values"
        raise Mismatch("feed-shape", message, *shape, held.values, advice=advice, late=True)
    extras: dict[str, Value] | None = None if held.length is None else {BYTE_COUNT: held.length}
    return Tensor((*records.dims, *shape), dtype, extras=extras)


@function("tf.internal.fixed_record")
def fixed_record(cx: Machine, length: Size) -> Tensor:
    text = f"each record has {counted(length, 'byte')}"
    count = traced(length, Origin(NOTE, cx.here, origins_of([length]), text))
    return Tensor((), "string", extras={BYTE_COUNT: count})
