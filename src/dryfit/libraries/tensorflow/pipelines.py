"""The arithmetic behind `tf.data`, which the prelude's Dataset and its iterators call."""

from __future__ import annotations

from functools import partial

from dryfit.graphs.nodes import ancestors, detach
from dryfit.interpreter import Machine
from dryfit.interpreter.calls import Failed
from dryfit.interpreter.natives import stamp
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.common import elements, streams
from dryfit.libraries.common.streams import Stream, Stretch, as_stream, some
from dryfit.libraries.intrinsics.inspection import as_pair
from dryfit.libraries.numpy.raw_bytes import BYTE_COUNT
from dryfit.libraries.registry import constant, function, op
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow.hidden_ranks import hide_rank, pipeline_trace, require_known_rank
from dryfit.shapes.checks import Mismatch, Undecided, require_match, show
from dryfit.sizes import DATA, DYNAMIC, Origin, Size, Sym, below, maximum, symbol, traced
from dryfit.sizes.origins import LAST_BATCH
from dryfit.values import Bound, DictValue, Instance, ListValue, Record, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_pattern, as_size, as_tensor, static_size
from dryfit.values.joins import join_all
from dryfit.values.scalars import Spread
from dryfit.values.structures import leaves, map_leaves, map_tensors, tensors_in


@function("tf.internal.stream_of")
def stream_of(pairs: Value, endless: bool = False) -> Stream:
    """From (element, count) pairs; a count of `None` is unknown."""
    found = [as_pair(pair) for pair in as_items(pairs)]
    return Stream([Stretch(e, some() if n is None else as_size(n)) for e, n in found], endless)


@function("tf.internal.as_element")
def as_element(value: Value) -> Value:
    return elements.as_element(value)


@function("tf.internal.row_count")
def row_count(element: Value) -> Size:
    return elements.row_count(element)


@function("tf.internal.row_of")
def row_of(cx: Machine, element: Value) -> Value:
    return elements.row_of(cx, element)


@function("tf.internal.stacked")
def stacked(cx: Machine, element: Value, size: Size | None) -> Value:
    """A batch of elements; with `None`, one whose size only a run decides."""
    return elements.stacked(cx, element, symbol("None", DYNAMIC) if size is None else size)


@function("tf.internal.alike")
def alike(left: Value, right: Value) -> bool:
    return streams.alike(left, right)


def _is_dynamic(size: Size) -> bool:
    return static_size(size) is None


@function("tf.internal.is_static")
def is_static(element: Value) -> bool:
    """Whether a graph knows all the sizes in it."""
    return not any(
        _is_dynamic(size)
        for tensor in tensors_in([element])
        for size in (tensor.axes.sizes.values() if tensor.shape is None else tensor.shape)
    )


@function("tf.internal.as_arrays")
def as_arrays(element: Value) -> Value:
    def converted(tensor: Tensor) -> Tensor:
        array = tensor.copy()
        array.kind = "np.ndarray"
        return array

    return map_tensors(converted, element)


@function("tf.internal.element_count")
def element_count(stream: Value) -> Size | None:
    """`None` if it never ends."""
    found = as_stream(stream)
    return None if found.endless else found.total


@function("tf.internal.stream_items")
def stream_items(cx: Machine, stream: Value) -> Value:
    return ListValue(streams.as_runs(cx, as_stream(stream)), "iterator")


@function("tf.internal.stream_classes")
def stream_classes(cx: Machine, stream: Value, limit: Value = None) -> Value:
    """(element, count) for one pass, or for the first `limit` elements. They count as read."""
    found = as_stream(stream)
    if limit is not None:
        found = streams.taken(found, as_size(limit))
    parts: list[Stretch] = []
    for part in found.stretches:
        twin = next((i for i, p in enumerate(parts) if p.element is part.element), None)
        if twin is None:
            parts.append(part)
        else:
            parts[twin] = part._replace(times=parts[twin].times + part.times)
    return ListValue([(streams.read_element(cx, part), part.times) for part in parts])


@function("tf.internal.elements_at")
def elements_at(cx: Machine, stream: Value, position: Value, name: str) -> Value:
    """What a reader meets here. At the end it raises `name`, if the program expects that."""
    found = as_stream(stream)
    parts = found.stretches
    if position is not None:
        at = position if isinstance(position, (int, Sym)) else symbol(kind=DATA)
        if streams.is_exhausted(found, at):
            cx.throw(name)
        parts = streams.reachable(found, at)
    return ListValue([streams.read_element(cx, part) for part in parts] or [Unknown()])


@function("tf.internal.readers_behind")
def readers_behind(fetches: Value, feeds: Value) -> Value:
    """The iterators from which a run of a graph takes an element."""
    keys = tensors_in([as_pair(pair)[0] for pair in as_items(feeds)])
    fed = {(key.node, key.slot) for key in keys}
    found: list[Value] = []
    for node in ancestors(tensors_in([fetches]), lambda tensor: (tensor.node, tensor.slot) in fed):
        reader = node.callee
        if isinstance(reader, Instance) and "_chosen" in reader.cells and reader not in found:
            found.append(reader)
    return ListValue(found)


@function("tf.internal.call_on")
def call_on(cx: Machine, callee: Value, element: Value) -> Value:
    """Call as `map` does: a plain tuple is spread over the parameters."""
    element = map_leaves(lambda leaf: leaf, element)  # the function may change a dictionary
    with pipeline_trace(cx):
        if isinstance(element, tuple) and not isinstance(element, Record):
            return cx.call(callee, element)
        spread = isinstance(element, Unknown) and not _takes_one(callee)
        return cx.call(callee, (Spread() if spread else element,))


def _takes_one(callee: Value) -> bool:
    bound = isinstance(callee, Bound)
    node = getattr(callee.function if isinstance(callee, Bound) else callee, "node", None)
    return node is not None and len(node.args.args) - bound == 1 and not node.args.vararg


@function("tf.internal.as_result")
def as_result(value: Value) -> Value:
    """A mapped function's result as an element. Only its outermost list is structure."""
    items = value.items if isinstance(value, ListValue) else None
    return elements.as_element(detach(value if items is None else items))


def _attempt(cx: Machine, change: Value, element: Value) -> Value:
    try:
        return cx.call(change, (element,))
    except Abandon:
        return Failed()


@function("tf.internal.map_stream")
def map_stream(cx: Machine, stream: Value, change: Value) -> Stream:
    """Faults after the first element count only once a reader gets that far."""
    found = as_stream(stream)
    result = []
    for index, part in enumerate(found.stretches):
        action = partial(_attempt, cx, change, part.element)
        element, faults = streams.postponing(cx, action) if index else (action(), ())
        element = Unknown() if isinstance(element, Failed) else element
        result.append(Stretch(element, part.times, part.faults + faults))
    return found.holding(result)


@function("tf.internal.first_element")
def first_element(stream: Value) -> Value:
    parts = as_stream(stream).stretches
    return parts[0].element if parts else Unknown()


@function("tf.internal.filter_stream")
def filter_stream(cx: Machine, stream: Value, predicate: Value) -> Stream:
    """A test of shapes is decided. After a test of values, the length is unknown."""
    found = as_stream(stream)
    result: list[Stretch] = []
    for part in found.stretches:
        keep = cx.truth(call_on(cx, predicate, part.element))
        if keep is True:
            result.append(part)
        elif keep is not False:
            common = join_all([other.element for other in found.stretches])
            # The largest label may be among what is left out.
            return found.holding([Stretch(map_tensors(Tensor.like, common), some())])
    return found.holding(result)


@function("tf.internal.flatten_stream")
def flatten_stream(stream: Value, ordered: bool = True) -> Stream:
    """The elements of a stream of streams."""
    outer = as_stream(stream)
    result: list[Stretch] = []
    endless = outer.endless
    for part in outer.stretches:
        inner = streams.repeated(as_stream(part.element), part.times)
        result += [p._replace(faults=part.faults + p.faults) for p in inner.stretches]
        endless, ordered = endless or inner.endless, ordered and inner.ordered
    # One unknown length must not pass for a multiple of another.
    counted = [p if isinstance(p.times, int) else p._replace(times=some()) for p in result]
    return Stream(streams.merged(counted), endless, ordered and outer.ordered)


@function("tf.internal.batch_stream")
def batch_stream(cx: Machine, stream: Value, size: Value, drop: Value) -> Stream:
    """If it is not known whether the last batch is dropped, nothing is claimed about it."""
    rows = as_size(size)
    if isinstance(size, Tensor) and size.values is None:
        rows, drop = symbol("batch", low=1), True
    if below(rows, 1):
        raise Undecided
    found = elements.batched(cx, as_stream(stream), rows, cx.truth(drop) is not False)
    if not isinstance(cx.truth(drop), bool):
        return found.holding([part._replace(times=some()) for part in found.stretches])
    return found


@function("tf.internal.take_stream")
def take_stream(stream: Value, count: Size) -> Stream:
    found = as_stream(stream)
    return found if below(count, 0) else streams.taken(found, count)


@function("tf.internal.skip_stream")
def skip_stream(stream: Value, count: Size) -> Stream:
    return Stream([]) if below(count, 0) else streams.skipped(as_stream(stream), count)


@function("tf.internal.repeat_stream")
def repeat_stream(stream: Value, count: Size | None) -> Stream:
    found = as_stream(stream)
    if count is None or below(count, 0):
        return Stream(found.stretches, True, found.ordered)
    return streams.repeated(found, count)


@function("tf.internal.shuffle_stream")
def shuffle_stream(stream: Value) -> Stream:
    found = as_stream(stream)
    return Stream(found.stretches, found.endless, ordered=False)


@function("tf.internal.chain_streams")
def chain_streams(first: Value, second: Value) -> Stream:
    a, b = as_stream(first), as_stream(second)
    if a.endless:
        return a
    return Stream(streams.merged(a.stretches + b.stretches), b.endless, a.ordered and b.ordered)


@function("tf.internal.recount_stream")
def recount_stream(stream: Value, count: Size | None) -> Stream:
    """So many elements, each of which may be any of the stream's."""
    found = as_stream(stream)
    common = join_all([part.element for part in found.stretches])
    return found.holding([Stretch(common, some() if count is None else maximum(count, 0))])


@function("tf.internal.zip_streams")
def zip_streams(nest: Value) -> Stream:
    def build(items: list[Value]) -> Value:
        rest = iter(items)
        return map_leaves(lambda _: next(rest), nest)

    return streams.zipped([as_stream(leaf) for leaf in leaves(nest)], build)


@function("tf.internal.dealt_stream")
def dealt_stream(cx: Machine, stream: Value, replicas: int) -> Stream:
    """Steps in which each replica takes the next batch, or one of no rows when none is left."""
    found = as_stream(stream)
    parts = found.stretches
    if not parts or found.endless or not isinstance(total := found.total, int):
        return found.holding([Stretch((p.element,) * replicas, some()) for p in parts[:1]])
    result: list[Stretch] = []
    for start, times in ((0, (total - 1) // replicas), ((total - 1) // replicas * replicas, 1)):
        step = [
            streams.reachable(found, position)[0].element
            if position < total
            else map_leaves(partial(_without_rows, cx, total, replicas), parts[0].element)
            for position in range(start, start + replicas)
        ]
        result.append(Stretch(tuple(step), times))
    return Stream(result)


def _without_rows(cx: Machine, total: int, replicas: int, leaf: Value) -> Value:
    text = f"{total} batches dealt to {replicas} replicas leave one with no rows"
    return elements.with_leading(cx, leaf, 1, (traced(0, Origin(LAST_BATCH, cx.here, (), text)),))


@op("tf.internal.all_reduce")
def all_reduce(value: Tensor) -> Tensor:
    return value.like()


def _guided(guide: Value, value: Value) -> list[Value]:
    """The parts of a value where the guide has its leaves; unknown where they do not fit."""
    if isinstance(guide, tuple):
        items = value.items if isinstance(value, ListValue) else value
        if isinstance(items, tuple) and len(items) == len(guide):
            return [part for pair in zip(guide, items, strict=True) for part in _guided(*pair)]
    elif isinstance(guide, DictValue):
        if isinstance(value, DictValue):
            return [part for key, item in guide.entries() for part in _guided(item, value.get(key))]
    else:
        return [value]
    return [Unknown() for _ in leaves(guide)]


@function("tf.internal.map_along")
def map_along(cx: Machine, change: Value, guide: Value, other: Value) -> Value:
    """The guide's nest of `change(leaf, the other's part there)`. `None` stands for every part."""
    parts = iter([None] * len(leaves(guide)) if other is None else _guided(guide, other))
    return map_leaves(lambda leaf: cx.call(change, (leaf, next(parts))), guide)


@function("tf.internal.declared")
def declared(dtype: DType, shape: Value) -> Tensor:
    """A tensor as a graph knows it."""
    try:
        pattern = as_pattern(shape)
    except Undecided:
        return Tensor(None, dtype)
    return Tensor([symbol("None", DYNAMIC) if s is None or s == -1 else s for s in pattern], dtype)


@function("tf.internal.require_batchable")
def require_batchable(cx: Machine, element: Value) -> None:
    """A batching queue needs the graph to know every size."""
    for tensor in tensors_in([element]):
        require_known_rank(cx, tensor, "a batching queue")
        if tensor.shape is not None and any(map(_is_dynamic, tensor.shape)):
            seen = show(map(static_size, tensor.shape))
            message = f"a batching queue needs a known shape, but is given {seen}"
            advice = "fix the open sizes with `set_shape`, a reshape or a resize"
            raise Mismatch("invalid-size", message, tensor, advice=advice)


@function("tf.internal.require_structure")
def require_structure(wanted: Value, given: Value) -> None:
    """An iterator takes only the datasets whose static shapes agree with its own."""
    for mine, theirs in zip(leaves(wanted), _guided(wanted, given), strict=True):
        if isinstance(mine, Tensor) and isinstance(theirs, Tensor):
            if (
                mine.shape is not None
                and theirs.shape is not None
                and len(mine.dims) != len(theirs.dims)
            ):
                shapes = [show(map(static_size, tensor.dims)) for tensor in (mine, theirs)]
                message = (
                    f"the iterator is declared for {shapes[0]}, but the dataset gives {shapes[1]}"
                )
                advice = "take the iterator's shapes from the dataset after it is batched"
                raise Mismatch(
                    "feed-shape", message, theirs, mine, advice=advice, raises="TypeError"
                )


@op("tf.internal.require_queued")
def require_queued(value: Tensor, wanted: Tensor, many: bool) -> Tensor:
    shape, pattern = value.dims, (None,) * many + tuple(map(static_size, wanted.dims))

    def fault(*sizes: Size) -> Mismatch:
        message = f"the queue takes {show(pattern)}, but is given {show(shape)}"
        return Mismatch("feed-shape", message, *sizes, value)

    return Tensor(require_match(shape, pattern, fault), value.dtype)


@function("tf.internal.drawn")
def drawn(element: Value) -> Value:
    """An element whose sizes are those of the data where a graph does not know them."""

    def real(tensor: Tensor) -> Tensor:
        if tensor.shape is None:
            return tensor.like()
        sizes = [symbol(kind=DATA) if _is_dynamic(size) else size for size in tensor.shape]
        result = Tensor(sizes, tensor.dtype, top=tensor.top, kind="tf.Tensor")
        result.origin = tensor.origin
        if tensor.extras and BYTE_COUNT in tensor.extras:
            result.extras = {BYTE_COUNT: tensor.extras[BYTE_COUNT]}
        return result

    return map_tensors(real, element)


def _conformed(cx: Machine, wanted: Value, value: Value, undeclared: bool) -> Value:
    if not isinstance(wanted, Tensor):
        return Unknown()
    try:
        tensor = as_tensor(value)
    except Undecided:
        tensor = Tensor(None)
    shape = tensor.shape
    if shape is None:
        return drawn(wanted)
    if wanted.shape is not None:
        pattern = tuple([static_size(size) for size in wanted.shape])

        def fault(*sizes: Size) -> Mismatch:
            message = f"the generator yields {show(shape)} where {show(pattern)} is declared"
            advice = "declare the shape that it yields, with None for a size that varies"
            return Mismatch("feed-shape", message, *sizes, tensor, wanted, advice=advice)

        shape = require_match(shape, pattern, fault)
    result = Tensor(shape, wanted.dtype, top=tensor.top)
    if wanted.shape is None and undeclared:
        hide_rank(cx, always=True)
        return stamp(cx, result, "tf.Tensor", [tensor], "tf.data.generated")
    return cx.stamp(result, "tf.Tensor", [tensor])


@function("tf.internal.generated_stream")
def generated_stream(
    cx: Machine, iterable: Value, static: Value, undeclared: bool = False
) -> Stream:
    """What a generator yields, checked against the declared element."""
    refusals: list[Mismatch] = []

    def conformed(item: Value) -> Value:
        parts = iter(_guided(static, item))
        try:
            return map_leaves(
                lambda wanted: _conformed(cx, wanted, next(parts), undeclared), static
            )
        except Mismatch as mismatch:
            if not refusals:
                refusals.append(mismatch)
                cx.here, here = place, cx.here
                cx.fail(mismatch, (), "tf.Tensor", True)
                cx.here = here
            return map_leaves(lambda _: Unknown(), static)

    place = cx.here
    return streams.gathered(cx, iterable, conformed)


def _padded_unseen(element: Value, target: Value) -> Value:
    """Of an element that is not known, the sizes that it is padded to are all that is known."""
    if isinstance(target, DictValue) and not target.open:
        return DictValue([(key, _padded_unseen(None, part)) for key, part in target.entries()])
    # A tuple of numbers may as well hold one length for each part of the element.
    if target is None or (type(target) is tuple and len(target) > 1 and None not in target):
        return Unknown()
    try:
        pattern = as_pattern(target)
    except Undecided:
        return Unknown()
    result = declared(element.dtype if isinstance(element, Tensor) else None, pattern)
    result.kind = "tf.Tensor"
    return result


@function("tf.internal.padded")
def padded(element: Value, target: Value) -> Value:
    """A tensor padded to the sizes that are given. The others are left as they are."""
    if isinstance(target, Unknown) or not isinstance(element, (Tensor, Unknown)):
        return Unknown()
    if isinstance(element, Unknown) or element.shape is None:
        return _padded_unseen(element, target)
    pattern = (None,) * len(element.dims) if target is None else as_pattern(target)
    shape = element.with_rank(len(pattern))

    def fault(*sizes: Size) -> Mismatch:
        message = f"an element of shape {show(shape)} cannot be padded to {show(pattern)}"
        advice = "give one size for each axis of an element, no smaller than the longest, or None"
        return Mismatch("ragged-batch", message, *sizes, element, advice=advice)

    if len(shape) != len(pattern):
        raise fault()
    sizes = []
    for size, wanted in zip(shape, pattern, strict=True):
        if wanted is not None and wanted != -1 and below(wanted, size):
            raise fault(wanted, size)
        sizes.append(size if wanted is None or wanted == -1 else wanted)
    return element.rearranged(sizes)


constant("tf.data.{AUTOTUNE,experimental.AUTOTUNE}", -1)
constant("tf.data.{INFINITE_CARDINALITY,experimental.INFINITE_CARDINALITY}", -1)
constant("tf.data.{UNKNOWN_CARDINALITY,experimental.UNKNOWN_CARDINALITY}", -2)
