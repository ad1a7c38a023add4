"""Fitting what a model is given to its declared inputs, as strictly as each version does."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.keras.layer_calls import first_trace, sees_sizes
from dryfit.libraries.keras.pinned_sizes import differs_in_image_size, explain_pinned, layers_work
from dryfit.libraries.keras.preparation import assume_several
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Pattern, Undecided, counted, require_equal, show
from dryfit.sizes import LENGTH, Origin, Size, differ, origin_of, same, symbol
from dryfit.sizes.origins import NOTE
from dryfit.values import DictValue, Instance, ListValue, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_tensor, static_size
from dryfit.values.structures import leaves

# How a model gets its values.
_FUNCTIONAL, _ARRAYS, _FEED = "functional", "arrays", "feed"
# A Sequential passes "sequential", or this if it was told its input only by `build`.
_UNDECLARED = "undeclared"
_SEQUENCE_RANK = 3
_LUCK = (
    "this runs only because the model took another size before, so that TensorFlow traces it again "
    "without sizes; as the first call, or on another backend, it fails"
)


@function("keras._engine.in_order")
def in_order(nest: Value) -> Value:
    """The leaves as Keras flattens them: a dictionary's by sorted key."""
    return ListValue(_ordered(nest))


def _ordered(nest: Value) -> list[Value]:
    if isinstance(nest, DictValue):
        entries = sorted(nest.entries(), key=lambda entry: str(entry[0]))
        return [leaf for _, item in entries for leaf in _ordered(item)]
    if isinstance(nest, (tuple, ListValue)) and _is_listed(nest):
        return [leaf for item in as_items(nest) for leaf in _ordered(item)]
    return [Unknown() if isinstance(nest, ListValue) else nest]


def _is_listed(nest: Value) -> bool:
    return not (isinstance(nest, ListValue) and isinstance(nest.contents, Runs))


def _paired(cx: Machine, declared: Value, given: Value, how: str) -> Sequence[Value]:
    """A value for each declared input."""
    keys = _ordered(declared)
    unknowns = [Unknown() for _ in keys]
    if isinstance(given, DictValue):
        if isinstance(declared, DictValue):
            names = sorted([name for name, _ in declared.entries()], key=str)
        else:
            names = [(getattr(key, "extras", None) or {}).get("name") for key in keys]
        found = [given.get(name) if isinstance(name, str) else None for name in names]
        return found if len(found) == len(keys) else unknowns
    values = _ordered(given)
    if len(values) == len(keys):
        # A number may be an element of a nested list, which stands for one array.
        return [value if isinstance(value, (Tensor, Instance)) else Unknown() for value in values]
    certain = all(isinstance(value, Tensor) and value.shape for value in (*values, *keys))
    if not certain or how in (_FEED, _UNDECLARED) or not values:
        return unknowns
    message = f"the model has {counted(len(keys), 'input')}, but is given {len(values)}"
    advice = "pass one array for each Input, each holding all the rows"
    mismatch = Mismatch("layer-input", message, *keys[:2], advice=advice)
    if len(values) < len(keys) or counts_inputs(cx, how):
        cx.fail(mismatch, (), "tf.Tensor")
    mismatch.notes = ["it runs, and ignores the rest"]
    cx.warn(mismatch)
    return values[: len(keys)]


def counts_inputs(cx: Machine, how: str) -> bool:
    """Whether more values than inputs are refused."""
    if cx.profile.has("keras-checks-arrays"):
        return how == _ARRAYS and cx.profile.has("keras-counts-inputs")
    if how == _FUNCTIONAL:
        return cx.profile.has("keras-counts-inputs")
    return how != _UNDECLARED and cx.profile.has("keras-sequential-counts-inputs")


def as_declared(key: Value, given: Tensor) -> Tensor:
    """A value of unknown rank is taken to fit, but for the sizes that are known."""
    if not isinstance(key, Tensor) or not key.shape or given.shape is not None:
        return given
    rest = [symbol(low=1) if static_size(size) is None else size for size in key.shape[1:]]
    for axis, size in given.axes.sizes.items():
        if 0 < axis < len(key.shape) and (isinstance(size, int) or differ(size, rest[axis - 1])):
            rest[axis - 1] = size
    # A last axis of length 1 may be added or dropped, so only another one is certain to line up.
    last = given.axes.sizes.get(-1)
    if rest and last is not None and last != 1 and differ(rest[-1], 1):
        if isinstance(last, int) or differ(last, rest[-1]):
            rest[-1] = last
    rows = given.axes.sizes.get(0, static_size(key.shape[0]))
    tensor = Tensor([symbol("n", LENGTH) if rows is None else rows, *rest], key.dtype)
    tensor.kind, tensor.origin = "tf.Tensor", key.origin
    return tensor


def _rank_adjusted(cx: Machine, tensor: Tensor, pattern: Pattern, how: str) -> Tensor:
    shape = tensor.dims
    if len(shape) == len(pattern) or how == _FEED:
        return tensor
    if how == _ARRAYS:
        adjusted = (*shape, 1) if len(shape) == 1 else shape
    elif not cx.profile.has("keras-adjusts-input-rank"):
        return tensor
    elif len(shape) == len(pattern) + 1 and not differ(shape[-1], 1):
        adjusted = shape[:-1]
    elif len(shape) == len(pattern) - 1 and pattern[-1] is not None and not differ(pattern[-1], 1):
        adjusted = (*shape, 1)
    else:
        return tensor
    result = tensor.rearranged(adjusted)
    result.kind, result.origin = tensor.kind, tensor.origin
    return result


def _compared_axes(cx: Machine, tensor: Tensor, pattern: Pattern, how: str) -> range:
    count = min(len(tensor.dims), len(pattern))
    if how == _ARRAYS:
        return range(1, count)
    if how == _FEED:
        return range(count if cx.profile.has("keras-checks-feeds") else 0)
    pairs = zip(tensor.dims[1:], pattern[1:], strict=False)
    if not any(wanted is not None and differ(size, wanted) for size, wanted in pairs):
        return range(0)
    if how == _UNDECLARED or not sees_sizes(cx) or not cx.profile.has(f"keras-checks-{how}-sizes"):
        return range(0)
    if cx.profile.has("keras-size-check-skips-last-one"):
        for shape in (tensor.dims, pattern):
            if shape and shape[-1] is not None and not differ(shape[-1], 1):
                count = min(count, len(shape) - 1)
    return range(1, count)


def _checks_rank(cx: Machine, how: str) -> bool:
    if how == _FEED:
        return cx.profile.has("keras-checks-feeds") or cx.profile.has("keras-on-theano")
    return how == _ARRAYS or cx.profile.has("keras-checks-input-rank")


def _advice(tensor: Tensor, pattern: Pattern) -> str:
    shape = tensor.dims

    def fits(sizes: Sequence[Size], wanted: Pattern) -> bool:
        return len(sizes) == len(wanted) and all(
            b is None or same(a, b) for a, b in zip(sizes, wanted, strict=True)
        )

    if fits(shape, pattern[1:]):
        return "this is one example, and a model takes a batch: add a first axis, as in x[None]"
    if fits(shape, pattern[2:]) or fits(shape[1:], pattern[2:]):
        return "declare the shape of one example only: Keras adds the batch axis itself"
    if fits((*shape[1:], 1), pattern[1:]):
        return "add a last axis of length 1, as in x[..., None]"
    if len(shape) > _SEQUENCE_RANK and (
        fits((*shape[2:], shape[1]), pattern[1:]) or fits((shape[-1], *shape[1:-1]), pattern[1:])
    ):
        return "the channels are on the other side: transpose the data, or change the declaration"
    if len(shape) == _SEQUENCE_RANK and fits(shape[2:], pattern[2:]):
        return "pad or cut the sequences to the declared length, or declare that length as None"
    return "declare the input with the data's own shape, as in x.shape[1:], or reshape the data"


def _declared_for(pattern: Pattern, tensor: Tensor) -> str:
    return f"the model is declared for {show(pattern)}, but is given {show(tensor.shape)}"


def _admitted(cx: Machine, key: Tensor, tensor: Tensor, how: str) -> Tensor:
    pattern = tuple([static_size(size) for size in key.dims])

    def fault(*sizes: Size) -> Mismatch:
        rule = "feed-shape" if how == _FEED else "layer-input"
        culprits = sizes[::-1] or (key, tensor)
        return Mismatch(
            rule, _declared_for(pattern, tensor), *culprits, advice=_advice(tensor, pattern)
        )

    adjusted = _rank_adjusted(cx, tensor, pattern, how)
    if len(adjusted.dims) != len(pattern) and _checks_rank(cx, how):
        raise fault()
    compared = adjusted if how == _ARRAYS else tensor
    for axis in _compared_axes(cx, compared, pattern, how):
        if (wanted := pattern[axis]) is not None:
            if axis and len(adjusted.dims) != len(pattern) and differ(compared.dims[axis], wanted):
                raise fault()
            require_equal(compared.dims[axis], wanted, fault)
    return adjusted


def _refuse_missing_axis(
    cx: Machine, key: Tensor, tensor: Tensor, how: str, run_layers: Callable[[], Value]
) -> None:
    """Keras adds a last axis that is declared as 1. A width from unseen data is taken to be more."""
    if len(tensor.dims) != len(key.dims) - 1 or not assume_several(key.dims[-1]):
        return
    if _checks_rank(cx, how) or not layers_work(cx, run_layers):
        pattern = tuple([static_size(size) for size in key.dims])
        note = f"the data was not read, and {pattern[-1]} is taken to be more than 1"
        message, advice = _declared_for(pattern, tensor), "add the missing axis to the data"
        raise Mismatch("layer-input", message, key, tensor, advice=advice, notes=[note])


def _tensor_for(value: Value) -> Tensor:
    try:
        return as_tensor(value)
    except Undecided:
        return Tensor(None)


@function("keras._engine.admit")
def admit(cx: Machine, declared: Value, given: Value, how: str, run_layers: Value) -> Value:
    """A list of (input, value). `run_layers` takes such a list, to try a size that is refused."""
    keys = _ordered(declared)
    paired = zip(keys, _paired(cx, declared, given, how), strict=True)
    values = [as_declared(key, _tensor_for(value)) for key, value in paired]
    every = ListValue(zip(keys, values, strict=True))
    feeds: list[Value] = []
    for key, tensor in zip(keys, values, strict=True):
        if not isinstance(key, Tensor) or key.shape is None or tensor.shape is None:
            feeds.append((key, tensor))
        else:
            try:
                if how not in (_ARRAYS, _FEED):
                    _refuse_missing_axis(
                        cx, key, tensor, how, lambda: cx.call(run_layers, (every,))
                    )
                feeds.append((key, _admitted(cx, key, tensor, how)))
            except Mismatch as mismatch:
                _refuse(
                    cx, mismatch, key, tensor, (run_layers, list(zip(keys, values, strict=True)))
                )
    _warn_of_luck(cx, feeds, how, run_layers)
    return ListValue(feeds)


def _warn_of_luck(cx: Machine, feeds: list[Value], how: str, run_layers: Value) -> None:
    """Warn of a size that is let through only because the model ran on another one before."""
    for key, tensor in map(as_items, feeds):
        if not isinstance(key, Tensor) or not isinstance(tensor, Tensor):
            continue
        if key.shape is None or tensor.shape is None or how in (_ARRAYS, _FEED):
            continue
        pattern = tuple([static_size(size) for size in key.dims])
        with first_trace(cx) as retraced:
            axes = _compared_axes(cx, tensor, pattern, how) if retraced else ()
        pairs = [(pattern[axis], tensor.dims[axis]) for axis in axes]
        clashes = [(a, b) for a, b in pairs if a is not None and differ(a, b)]
        if clashes and layers_work(cx, lambda: cx.call(run_layers, (ListValue(feeds),))):
            is_image = differs_in_image_size(tensor.dims, pattern)
            mismatch = Mismatch(
                "pinned-input-size" if is_image else "layer-input",
                _declared_for(pattern, tensor),
                *clashes[0],
                notes=[_LUCK],
                advice="declare the sizes that vary as None",
            )
            cx.warn(mismatch, [tensor])


def _refuse(
    cx: Machine,
    mismatch: Mismatch,
    key: Tensor,
    tensor: Tensor,
    trial: tuple[Value, Sequence[Value]],
) -> None:
    pattern = tuple([static_size(size) for size in key.dims])
    causes: list[Origin] = []
    if differs_in_image_size(tensor.dims, pattern):
        causes = explain_pinned(cx, mismatch, lambda: cx.call(trial[0], (ListValue(trial[1]),)))
    declared_at = key.origin.place if key.origin else None
    if declared_at is not None and declared_at.caller is not None:
        causes.append(Origin(NOTE, declared_at.caller, (), "the model is made here"))
    cx.fail(mismatch, [tensor], "tf.Tensor", go_on=True).objects[:] = causes
    raise Abandon


@function("keras._engine.has_open_sizes")
def has_open_sizes(nest: Value) -> bool:
    """Whether a traced function would not know some size of these batches, their rows aside."""
    return any(
        not isinstance(leaf, Tensor)
        or leaf.shape is None
        or any(static_size(size) is None for size in leaf.shape[1:])
        for leaf in leaves(nest)
    )


@function("keras._engine.on_element")
def on_element(cx: Machine, declared: Value, data: Value, earlier: Value, step: Value) -> Value:
    """Take a step on a dataset's element. If that fails on single examples, say so.

    `earlier` is the number of rows in a batch that the model has taken, or `None`.
    """
    x, y = as_items(data)
    pairs = zip(_ordered(declared), _ordered(x), strict=False)
    ranks = [
        (len(key.shape), len(given.shape))
        for key, given in pairs
        if isinstance(key, Tensor) and isinstance(given, Tensor)
        if key.shape is not None and given.shape is not None
    ]
    single = any(given == wanted - 1 for wanted, given in ranks)
    single = single or (isinstance(y, Tensor) and y.shape == ())
    known = len(cx.faults)
    state = cx.state("keras")
    outer, state["from_dataset"] = state.get("from_dataset"), True
    try:
        return cx.call(step)
    finally:
        state["from_dataset"] = outer
        for fault in cx.faults[known:] if single else ():
            fault.mismatch.advice = "the dataset gives single examples: add .batch(n) to it"
            if (origin := origin_of(earlier)) is not None and origin.place is not None:
                text = "an earlier dataset was batched here"
                fault.objects.insert(0, Origin(NOTE, origin.place, (), text))
