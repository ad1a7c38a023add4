"""Running a version-1 graph: its operations, its feeds and its results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dryfit.findings.faults import MUTED
from dryfit.graphs.nodes import ancestors, surface_faults
from dryfit.graphs.replay import replay, replaying
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.natives import recorded
from dryfit.libraries.intrinsics.inspection import as_pair, fingerprint
from dryfit.libraries.registry import attribute, function, kind, op
from dryfit.libraries.tensorflow.flattening import with_common_rows
from dryfit.libraries.tensorflow.hidden_ranks import reveal_rank
from dryfit.shapes.checks import Mismatch, Pattern, Shape, Undecided, counted, require_match, show
from dryfit.sizes import LENGTH, Size, Sym, differ, kinds, product, same
from dryfit.values import DictValue, ListValue, Native, Tensor, Unknown, Value, unknown_text
from dryfit.values.conversions import Ragged, as_items, as_tensor, static_size
from dryfit.values.scalars import text_from
from dryfit.values.structures import map_leaves, tensors_in

OPERATION = "tf.Operation"
kind(OPERATION)

_WHEN = "when the graph is run"
_ADD_LAST_AXIS = "add a last axis to the value, as `value[..., None]` does"
# The numbers of channels that mark the last axis of an array as an image's.
_COLOURS = (1, 2, 3, 4)
_FINISH = Native("tf.internal.finish", lambda cx, args, kwargs: Tensor((), kind=OPERATION))

Feeds = Sequence[tuple[Tensor, Value]]


@function("tf.internal.operation", "tf.{group,no_op}")
def operation(cx: Machine, *inputs: Value, name: Value = None) -> Value:
    """A node that needs its inputs, and gives nothing."""
    sources = [tensor for tensor in tensors_in(inputs) if tensor.node]
    result = Tensor((), kind=OPERATION, extras={"name": unknown_text() if name is None else name})
    return recorded(cx, _FINISH, (), {}, sources, cx.stamp(result, OPERATION))


@attribute("tf.Tensor.op", "tf.Variable.initializer")
def producer(cx: Machine, tensor: Tensor) -> Value:
    name = (tensor.extras or {}).get("name")
    if isinstance(name, str):
        name = text_from(name.removesuffix(":0"), getattr(name, "origin", None))
    return operation(cx, tensor, name=name)


@op("tf.internal.after")
def after(x: Tensor, needed: Value) -> Tensor:
    """A tensor like `x` that is computed from others: its gradient, or its updated value."""
    return x.like()


@function("tf.internal.differentiate")
def differentiate(cx: Machine, ys: Value) -> None:
    """The gradient of a transposed convolution checks the sizes that its forward op let pass."""
    nodes = [node for node in ancestors(tensors_in([ys])) if "fault" in node.tags]
    tripped = [node for node in nodes if node.tags["fault"].mismatch.rule.startswith("transposed")]
    surface_faults(cx, tripped, "when the gradients are built")


def _pairs(graph_names: Value, key: Value, value: Value) -> Iterator[tuple[Value, Value]]:
    if isinstance(key, tuple):
        try:
            parts = as_items(value)
        except Undecided:
            parts = ()
        for index, part in enumerate(key):
            given = parts[index] if len(parts) == len(key) else Unknown()
            yield from _pairs(graph_names, part, given)
    elif isinstance(key, str) and isinstance(graph_names, DictValue):
        yield graph_names.get(key), value
    else:
        yield key, value


def _is_known_tensor(key: Value) -> bool:
    return isinstance(key, Tensor) and (key.node is not None or key.shape is not None)


@function("tf.internal.feed_pairs")
def feed_pairs(feed_dict: Value, graph_names: Value, defaulted: Value) -> Value:
    """(tensor, value) for each feed. If some are unknown, no default can be trusted."""
    entries = feed_dict.entries() if isinstance(feed_dict, DictValue) else []
    pairs = [pair for key, value in entries for pair in _pairs(graph_names, key, value)]
    known = [(key, value) for key, value in pairs if _is_known_tensor(key)]
    whole = feed_dict is None or (isinstance(feed_dict, DictValue) and not feed_dict.open)
    if not whole or len(known) < len(pairs):
        known = [(key, Unknown()) for key in tensors_in([defaulted])] + known
    return ListValue(known)


def _feeds(pairs: Value) -> Feeds:
    found = [as_pair(pair) for pair in as_items(pairs)]
    return [(key, value) for key, value in found if isinstance(key, Tensor)]


@function("tf.internal.require_feeds")
def require_feeds(cx: Machine, fetches: Value, pairs: Value) -> None:
    feeds = _feeds(pairs)
    for key, value in feeds:
        try:
            given = as_tensor(value)
        except Ragged as ragged:
            shapes = f"{show(ragged.first.shape)} and {show(ragged.second.shape)}"
            message = f"the rows that are fed to {_title(key)} differ in shape: {shapes}"
            advice = "pad or crop the rows to one shape"
            raise Mismatch("ragged-batch", message, value, key, advice=advice) from None
        except Undecided:
            continue
        if key.shape is not None:
            try:
                _require_feed(cx, key, given, fetches, feeds)
            except Mismatch as mismatch:
                if _may_be_vaguer(key):
                    cx.warn(mismatch, [given])
                else:
                    cx.fail(mismatch, [given], key.kind)


def _may_be_vaguer(key: Tensor) -> bool:
    """Whether TensorFlow may know less of a shape: it came through control flow or values."""
    return any(
        "body" in node.tags or any(tensor.values is not None for tensor in node.inputs)
        for node in ancestors([key])
    )


def _title(key: Tensor) -> str:
    name = (key.extras or {}).get("name")
    noun = "placeholder" if key.node and key.node.callee is None else "tensor"
    named = isinstance(name, str) and not name.startswith("Placeholder")
    return f"the {noun} {name}" if named else f"a {noun}"


def _require_known_axes(key: Tensor, declared: Pattern, given: Tensor) -> None:
    """A value of unknown rank either has the declared rank, or is refused for that."""
    if given.axes.most is not None and given.axes.most < len(declared):
        most = counted(given.axes.most, "axis", "axes")
        message = f"{_title(key)} of shape {show(declared)} is fed a value of at most {most}"
        raise Mismatch("feed-shape", message, given, key, advice=_ADD_LAST_AXIS)
    for axis, size in given.axes.sizes.items():
        wanted = declared[axis] if -len(declared) <= axis < len(declared) else None
        if isinstance(size, int) and wanted is not None and differ(size, wanted):
            which = "last axis" if axis == -1 else f"axis {axis}"
            message = (
                f"{_title(key)} of shape {show(declared)} is fed a value whose {which} is {size}"
            )
            raise Mismatch("feed-shape", message, size, wanted, given, key)


def _require_feed(cx: Machine, key: Tensor, given: Tensor, fetches: Value, feeds: Feeds) -> None:
    declared = tuple([static_size(size) for size in key.dims])
    if key.node is not None and key.node.callee is not None:
        declared = tuple([size if isinstance(size, int) else None for size in declared])
    if given.shape is None:
        _require_known_axes(key, declared, given)
        return
    shape = given.shape

    def fault(*sizes: Size) -> Mismatch:
        message = f"{_title(key)} of shape {show(declared)} is fed {show(shape)}"
        if sizes and _is_other_image_size(shape, declared):
            advice, culprits = _freeing(cx, key, fetches, feeds)
            return Mismatch(
                "pinned-input-size", message, *sizes[::-1], *culprits, key, given, advice=advice
            )
        advice = _feed_advice(shape, declared)
        return Mismatch("feed-shape", message, *sizes, given, key, advice=advice)

    require_match(shape, declared, fault)


def _fits(shape: Sequence[Size], declared: Pattern) -> bool:
    return len(shape) == len(declared) and all(
        wanted is None or not differ(size, wanted)
        for size, wanted in zip(shape, declared, strict=True)
    )


def _is_other_image_size(shape: Shape, declared: Pattern) -> bool:
    if len(shape) == 3:
        return declared[2] in _COLOURS and declared[0] is not None and same(shape[2], declared[2])
    channel = 1 if declared[1:2] in ((1,), (3,)) and declared[-1] not in _COLOURS else -1
    kept = (shape[0], shape[channel]), (declared[0], declared[channel])
    return len(shape) in (4, 5) and _fits(*kept)


def _feed_advice(shape: Shape, declared: Pattern) -> str:
    if _fits((*shape, 1), declared) and declared[-1] is not None:
        return _ADD_LAST_AXIS
    if _fits((1, *shape), declared) and LENGTH not in kinds(product(shape[:1])):
        return "add a batch axis to the value, as `value[None]` does"
    if len(shape) == len(declared) and _fits(shape[1:], declared[1:]):
        return "declare None for the first axis, if nothing else needs its size"
    if len(shape) == 4 and _fits((shape[0], *shape[2:], shape[1]), declared):
        return "move the value's channels to the end, as `value.transpose(0, 2, 3, 1)` does"
    if shape[-1:] == (1,) and _fits(shape[:-1], declared):
        return "drop the value's last axis, as `value[..., 0]` does"
    row = [size for size in declared[1:] if size is not None]
    if len(row) == len(declared) - 1 and same(product(shape[1:]), product(row)):
        return f"reshape the value to {show((-1, *row))}"
    if len(declared) == 2 and _fits(shape, declared[:1]):
        return "if these are class numbers, encode them one-hot, or use a sparse loss"
    return ""


def _freeing(cx: Machine, key: Tensor, fetches: Value, feeds: Feeds) -> tuple[str, list[Value]]:
    """Advice on whether the graph would take the image if it were declared with `None`."""
    outputs = tensors_in([fetches])
    nodes = ancestors(outputs)
    if key.node not in nodes:
        return "resize the image, or declare None for its height and width", []
    made = [tensor for node in nodes for tensor in node.inputs] + outputs
    made = sorted((t for t in made if t.node), key=lambda t: t.node.serial if t.node else 0)
    handlers, cx.handlers = cx.handlers, []
    try:
        pinning = doubting(cx, MUTED, lambda: _first_pinning(cx, made, feeds))
    finally:
        cx.handlers = handlers
    if isinstance(pinning, Tensor) and pinning.node and pinning.node.place:
        line = pinning.node.place.node.lineno
        return f"resize the image: None would not help, as line {line} fixes the size", [pinning]
    if any(tensor.shape is None for tensor in made):
        return "resize the image, or declare None for its height and width", []
    return "declare None for the height and width: the graph would work at this size", []


def _first_pinning(cx: Machine, made: list[Tensor], feeds: Feeds) -> Tensor | None:
    """The first tensor whose op refuses the fed size, or reshapes the surplus into the batch."""
    with replaying(cx, feeds, _WHEN) as run:
        for tensor in made:
            real, node = run.real(tensor), tensor.node
            if node is None or tensor.shape is None or tensor.kind == OPERATION:
                continue
            if not isinstance(real, Tensor) or real.shape is None:
                return tensor
            if getattr(node.callee, "name", "").endswith(".reshape") and real.shape:
                before = run.real(node.inputs[0])
                rows = before.shape[0] if isinstance(before, Tensor) and before.shape else None
                kept_batch = tensor.shape[:1] == (node.inputs[0].shape or ())[:1]
                if rows is not None and kept_batch and differ(rows, real.shape[0]):
                    return tensor
    return None


@function("tf.internal.run_graph")
def run_graph(cx: Machine, fetches: Value, pairs: Value) -> Value:
    """The real tensors. A run that is just like an earlier one is not replayed again."""
    feeds, outputs = _feeds(pairs), tensors_in([fetches])
    nodes = ancestors(outputs)
    feeds = with_common_rows(cx, nodes, feeds)
    values = fingerprint(cx, *[value for _, value in feeds])
    # A call with no symbolic input reads some state, such as an iterator's.
    stateful = any(not node.inputs and node.callee not in (None, _FINISH) for node in nodes)
    if values is None or stateful or not nodes:
        return replay(cx, fetches, feeds, _WHEN)
    earlier = nodes[-1].tags.setdefault("runs", {})
    key = (values, tuple(outputs), tuple([key for key, _ in feeds]))
    results = earlier.get(key) or as_items(replay(cx, tuple(outputs), feeds, _WHEN))
    sizes = [size for t in tensors_in(results) for size in (*(t.shape or ()), *(t.values or ()))]
    if not any(isinstance(size, Sym) for size in sizes):
        earlier[key] = results
    real = dict(zip(outputs, results, strict=True))
    return map_leaves(lambda leaf: real[leaf] if isinstance(leaf, Tensor) else leaf, fetches)


@function("tf.internal.as_results")
def as_results(cx: Machine, real: Value) -> Value:
    """Arrays for the tensors of a run, and `None` for its operations."""

    def result(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return Unknown(data=True)
        if leaf.kind == OPERATION:
            return None
        reveal_rank(cx, leaf)
        array = leaf.copy()
        array.kind, array.extras = "np.ndarray", None
        return array

    return map_leaves(result, real)
