"""The nests of tensors that datasets hold: slicing them into rows, and batching those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dryfit.interpreter import Machine
from dryfit.libraries.common.streams import Stream, Stretch, merged, postponing, some
from dryfit.shapes.batches import batch_classes
from dryfit.shapes.checks import Mismatch, Undecided, better_known, show
from dryfit.sizes import Size, at_most, differ
from dryfit.values import DictValue, ListValue, Record, Tensor, Unknown, Value
from dryfit.values.conversions import PLAIN, Ragged, as_tensor
from dryfit.values.joins import join_all
from dryfit.values.objects import record
from dryfit.values.structures import leaves, map_leaves
from dryfit.values.tensors import OpenAxes, ShapeTuple, tensor_behind

_PLAIN_DTYPES = {"int64": "int32", "float64": "float32"}


def as_element(value: Value) -> Value:
    """Tuples and dictionaries are structure; anything else, a list too, is one tensor."""
    if isinstance(value, tuple) and not isinstance(value, ShapeTuple):
        items = tuple([as_element(item) for item in value])
        return record(value.cls, items) if isinstance(value, Record) else items
    if isinstance(value, DictValue):
        entries = [(key, as_element(item)) for key, item in value.entries()]
        return DictValue(entries, "dict", value.open)
    if isinstance(value, ListValue) and value.kind == "tuple":
        return Unknown()  # its length is not known
    if value is None or isinstance(value, Unknown):
        return Unknown() if isinstance(value, Unknown) and value.kind else value
    try:
        found = as_tensor(value)
    except Ragged as ragged:
        shapes = f"{show(ragged.first.shape)} and {show(ragged.second.shape)}"
        raise Mismatch(
            "ragged-batch",
            f"rows of the shapes {shapes} cannot make one tensor",
            ragged.first,
            ragged.second,
            advice="pad the rows to one length, or make a ragged tensor of them",
        ) from None
    except Undecided:
        return Unknown()
    tensor = found.copy()
    if found.kind == PLAIN:
        arrays = any(isinstance(leaf, Tensor) for leaf in leaves(value))
        tensor.dtype = found.dtype if arrays else _PLAIN_DTYPES.get(found.dtype or "", found.dtype)
    tensor.kind, tensor.extras, tensor.values = "tf.Tensor", None, None
    return tensor


def with_leading(cx: Machine, leaf: Value, old: int, new: Sequence[Size]) -> Value:
    """A tensor whose first `old` axes give way to `new` ones.

    An unknown value stays unknown, since it may be a nest; used as a tensor, it has the new axes.
    """
    if not isinstance(leaf, (Tensor, Unknown)):
        return leaf
    tensor = leaf if isinstance(leaf, Tensor) else tensor_behind(leaf)
    if tensor.shape is None:
        shift = len(new) - old
        known = {
            axis if axis < 0 else axis + shift: size
            for axis, size in tensor.axes.sizes.items()
            if axis >= old or (axis < 0 and not old)
        }
        result = Tensor(None, tensor.dtype, axes=OpenAxes(known | dict(enumerate(new))))
    else:
        result = Tensor((*new, *tensor.shape[old:]), tensor.dtype, top=tensor.top)
    stamped = cx.stamp(result, tensor.kind or "tf.Tensor", [tensor], "batch")
    if isinstance(leaf, Tensor):
        return stamped
    vague = Unknown()
    vague.memo[Tensor] = stamped
    return vague


def stacked(cx: Machine, element: Value, size: Size) -> Value:
    return map_leaves(lambda leaf: with_leading(cx, leaf, 0, (size,)), element)


def row_of(cx: Machine, element: Value) -> Value:
    return map_leaves(lambda leaf: with_leading(cx, leaf, 1, ()), element)


def leading_size(leaf: Tensor | Unknown) -> Size | None:
    """The length of the first axis; `None` for a scalar."""
    tensor = leaf if isinstance(leaf, Tensor) else tensor_behind(leaf)
    if tensor.shape is None:
        return tensor.axes.axis(0)
    return tensor.shape[0] if tensor.shape else None


def row_count(element: Value) -> Size:
    """The number of rows that all the tensors of a nest must have."""
    first: Tensor | Unknown | None = None
    rows = some()
    for leaf in leaves(element):
        if not isinstance(leaf, (Tensor, Unknown)):
            continue
        size = leading_size(leaf)
        if size is None:
            advice = "pass arrays with one row per sample; batch a dataset before unbatching it"
            raise Mismatch("rank", "a scalar has no rows to slice", leaf, advice=advice)
        if first is not None and differ(rows, size):
            raise Mismatch(
                "sample-count",
                f"tensors with {rows} and {size} rows cannot be sliced together",
                rows,
                size,
                advice="give every array one row per sample, and split all of them alike",
            )
        rows = size if first is None else better_known(rows, size)
        first = first or leaf
    return rows


def _clash(elements: Sequence[Value]) -> Mismatch | None:
    """Why these elements cannot share a batch, if that is certain."""
    for other in elements[1:]:
        for a, b in zip(leaves(elements[0]), leaves(other), strict=False):
            if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
                continue
            if a.shape is None or b.shape is None:
                continue
            pairs = [pair for pair in zip(a.shape, b.shape, strict=False) if differ(*pair)]
            if pairs or len(a.shape) != len(b.shape):
                return Mismatch(
                    "ragged-batch",
                    f"elements of shapes {show(a.shape)} and {show(b.shape)} cannot share a batch",
                    *(pairs[0] if pairs else (a, b)),
                    advice="use padded_batch, or bring the elements to one size before batching",
                )
    return None


def _mixed(cx: Machine, parts: Sequence[Stretch], size: Size, certain: bool = True) -> Stretch:
    """One batch of elements from several stretches."""
    elements = [part.element for part in parts]
    earlier = tuple([fault for part in parts for fault in part.faults])
    clash = _clash(elements)
    if clash is None:
        return Stretch(stacked(cx, join_all(elements), size), 1, earlier)
    report: Callable[[], Value] = (
        partial(cx.fail, clash, (), "tf.Tensor", True) if certain else partial(cx.warn, clash)
    )
    vague = map_leaves(lambda _: Unknown(), elements[0])
    return Stretch(vague, 1, earlier + postponing(cx, report)[1])


def _in_order(cx: Machine, parts: Sequence[Stretch], size: int, drop: bool) -> list[Stretch]:
    """The batches of stretches whose lengths are all known."""
    result: list[Stretch] = []
    begun: list[Stretch] = []
    filled = 0
    for part in parts:
        left = part.times
        assert isinstance(left, int)
        if begun:
            used = min(size - filled, left)
            begun, filled, left = [*begun, part], filled + used, left - used
            if filled == size:
                result.append(_mixed(cx, begun, size))
                begun, filled = [], 0
        if left >= size:
            result.append(Stretch(stacked(cx, part.element, size), left // size, part.faults))
        if left % size:
            begun, filled = [part], left % size
    if begun and not drop:
        rows = sum(part.times for part in parts)
        result.append(_mixed(cx, begun, batch_classes(rows, size, False, cx.here)[-1][0]))
    return merged(result)


def batched(cx: Machine, stream: Stream, size: Size, drop: bool) -> Stream:
    parts = merged(stream.stretches)
    if not parts:
        return stream
    known = isinstance(size, int) and all(isinstance(part.times, int) for part in parts)
    if len(parts) > 1 and known and stream.ordered and isinstance(size, int) and size > 0:
        found = _in_order(cx, parts, size, drop or stream.endless)
        if found or not stream.endless:
            return stream.holding(found)
    if size == 1:
        return stream.holding([p._replace(element=stacked(cx, p.element, size)) for p in parts])
    classes = [(size, 1)] if stream.endless else batch_classes(stream.total, size, drop, cx.here)
    certain = known and not drop and _must_mix(parts, size)
    result = []
    for index, (rows, count) in enumerate(classes):
        if index == 0 and at_most(1, count) is None:
            count = some()  # data of unknown length is taken to fill one batch at least
        result.append(_mixed(cx, parts, rows, certain)._replace(times=count))
    return Stream(result, stream.endless)


def _must_mix(parts: Sequence[Stretch], size: Size) -> bool:
    """Whether, in any order, some batch holds two shapes: two of them fill no whole batches."""
    groups: list[Stretch] = []
    for part in parts:
        twin = next(
            (i for i, g in enumerate(groups) if not _clash([g.element, part.element])), None
        )
        if twin is None:
            groups.append(part)
        else:
            groups[twin] = groups[twin]._replace(times=groups[twin].times + part.times)
    return sum(differ(group.times % size, 0) for group in groups) > 1
