"""Recurrent layers and cells, and padding and packing sequences."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.libraries.torch.layout import stored_as
from dryfit.libraries.torch.nn_arguments import assumed_batched, weight_in, whole_size
from dryfit.libraries.torch.nn_modules import add_member, new_weight
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    show,
    unknown_size,
)
from dryfit.sizes import DATA, Origin, Size, below, differ, maximum, same, symbol, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.conversions import as_bool, as_int, as_items, as_runs, as_size, as_tensor

_MOST_LAYERS = 64


@function("torch.nn.internal.set_recurrent_weights")
def set_recurrent_weights(cx: Machine, layer: Instance, gates: int) -> None:
    names = ("input_size", "hidden_size", "proj_size", "num_layers", "bias", "bidirectional")
    *sizes, depth, bias, both = (cx.get_attribute(layer, name) for name in names)
    taken, hidden, projected = map(whole_size, sizes)
    flags = (cx.truth(bias), cx.truth(both), cx.truth(sizes[2]))
    if not (
        isinstance(depth, int) and depth <= _MOST_LAYERS and all(isinstance(f, bool) for f in flags)
    ):
        add_member(layer, None)
        return
    made, rows = projected if flags[2] else hidden, gates * hidden
    for level in range(depth):
        width = taken if level == 0 else made * (2 if flags[1] else 1)
        shapes: dict[str, Shape] = {"weight_ih": (rows, width), "weight_hh": (rows, made)}
        shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if flags[0] else {}
        shapes |= {"weight_hr": (projected, hidden)} if flags[2] else {}
        for suffix in ("", "_reverse") if flags[1] else ("",):
            for name, shape in shapes.items():
                layer.cells.put(f"{name}_l{level}{suffix}", new_weight(cx, shape))


def _require_features(name: str, shape: Shape, taken: Size, full_rank: int) -> None:
    def fault(taken: Size, given: Size) -> Mismatch:
        message = f"the {name} takes {counted(taken, 'feature')}, but {show(shape)} has {given}"
        advice = f"input_size must be {given}"
        if len(shape) < full_rank and same(taken, 1):
            advice = f"add an axis for the one feature, with unsqueeze(-1); or {advice}"
        elif len(shape) == 3 and same(shape[1], taken):
            advice = f"features come last: use transpose(1, 2); or {advice}"
        return Mismatch("layer-input", message, taken, given, advice=advice)

    require_equal(taken, shape[-1], fault)


def _states(name: str, hx: Value, paired: bool) -> list[Tensor]:
    """The tensors of an initial state."""
    if hx is None or isinstance(hx, Unknown):
        return []
    if not paired and isinstance(hx, (tuple, ListValue)):
        message = f"the state of the {name} is one tensor, but it is given several"
        raise Mismatch(
            "layer-input", message, advice="only an LSTM has a cell state", raises="AttributeError"
        )
    if paired and isinstance(hx, Tensor):
        if hx.shape is None:
            return []
        message = (
            f"the state of the {name} is a pair (h, c), but it is given one tensor {show(hx.shape)}"
        )
        raise Mismatch("layer-input", message, hx, advice="pass (h0, c0)", raises="TypeError")
    return [as_tensor(part) for part in as_items(hx)[:2]] if paired else [as_tensor(hx)]


def _input_shape(input: Tensor, rank: int, name: str, states: list[Tensor]) -> Shape:
    """An input of unknown rank has a batch axis, unless the state has none."""
    unbatched = any(len(state.shape or ()) == rank - 1 for state in states)
    if unbatched and input.shape is None and input.axes.rank is None:
        return input.with_rank(rank - 1)
    return assumed_batched(input, rank, name, exact=-1)


def _require_state(name: str, state: Tensor, needed: Shape, input: Shape, first: bool) -> None:
    """`first` says that the layer reads the batch from the input's first axis."""
    if (shape := state.shape) is None:
        return

    def fault(*sizes: Size) -> Mismatch:
        message = (
            f"for an input of {show(input)}, "
            f"the {name} needs a state of {show(needed)}, not {show(shape)}"
        )
        advice = ""
        if len(shape) != len(needed) and len(input) < len(shape):
            advice = "an input with too few axes is read as one sample: add the missing axis to it"
        elif len(shape) == 3 and len(needed) == 3 and differ(shape[1], needed[1]):
            advice = "take the state's batch size from the input"
            if same(shape[0], needed[1]) and same(shape[1], needed[0]):
                advice = "a state is (layers * directions, batch, size), even with batch_first=True"
            elif not first and same(shape[1], input[0]):
                advice = "if the input's batch comes first, make the layer with batch_first=True"
        elif len(needed) == 3:
            advice = "a state is (layers * directions, batch, size)"
        return Mismatch("layer-input", message, *sizes, *([] if sizes else [state]), advice=advice)

    if len(shape) != len(needed):
        raise fault()
    for given, size in zip(shape, needed, strict=True):
        require_equal(given, size, fault)


def _directions(cx: Machine, both: Value, layer: Instance) -> Size:
    answer = cx.truth(both)
    if not isinstance(answer, bool):
        return symbol("directions", low=1, high=2)
    place = layer.origin.place if layer.origin else None
    return traced(2, Origin(NOTE, place, (), "the layer runs in both directions")) if answer else 1


@op("torch.nn.internal.recur")
def recur(cx: Machine, layer: Instance, input: Tensor, hx: Value, batch_first: Value) -> Value:
    name, paired = layer.cls.name, cx.get_attribute(layer, "mode") == "LSTM"
    names = ("input_size", "hidden_size", "num_layers", "proj_size")
    taken, hidden, depth, projected = (as_size(cx.get_attribute(layer, n)) for n in names)
    directions = _directions(cx, cx.get_attribute(layer, "bidirectional"), layer)
    shape = _input_shape(input, 3, name, _states(name, hx, paired))
    require_rank(shape, 2, 3, f"the input of the {name}")
    _require_features(name, shape, taken, 3)
    first = cx.truth(batch_first)
    batch: Shape = ()
    if len(shape) == 3:
        batch = (shape[0 if first else 1] if isinstance(first, bool) else unknown_size(),)
    made = hidden if projected == 0 else projected
    levels = depth if directions == 1 else depth * directions
    needed = [(levels, *batch, made), (levels, *batch, hidden)][: 1 + paired]
    for state, wanted in zip(_states(name, hx, paired), needed, strict=False):
        _require_state(name, state, wanted, shape, first is True)
    output = Tensor((*shape[:-1], made if directions == 1 else made * directions), "float32")
    if first is True and batch:
        stored_as(output, (1, 0, 2))
    states = tuple([Tensor(wanted, "float32") for wanted in needed])
    return output, states if paired else states[0]


@op("torch.nn.internal.recur_once")
def recur_once(cx: Machine, cell: Instance, input: Tensor, hx: Value = None) -> Value:
    name, paired = cell.cls.name, cx.get_attribute(cell, "_gates") == 4
    shape = _input_shape(input, 2, name, _states(name, hx, paired))
    require_rank(shape, 1, 2, f"the input of the {name}")
    _require_features(name, shape, weight_in(cx, cell, "weight_ih").with_rank(2)[-1], 2)
    needed = (*shape[:-1], weight_in(cx, cell, "weight_hh").with_rank(2)[-1])
    for state in _states(name, hx, paired):
        _require_state(name, state, needed, shape, True)
    return (
        (Tensor(needed, "float32"), Tensor(needed, "float32"))
        if paired
        else Tensor(needed, "float32")
    )


@op("torch.nn.utils.rnn.pad_sequence")
def pad_sequence(
    sequences: Value, batch_first: Value = False, padding_value: Value = 0, padding_side: Value = ""
) -> Tensor:
    if isinstance(sequences, Tensor):
        require_rank(sequences.dims, 2, None)
        count, rows = sequences.dims[0], [Tensor(sequences.dims[1:], sequences.dtype)]
    else:
        runs = as_runs(sequences)
        count, rows = total_length(runs), [as_tensor(run.sample()) for run in runs]
    if not rows:
        raise Undecided
    first = rows[0].dims
    longest: Size = 0
    for row in rows:
        require_rank(row.dims, 1, None, "a sequence")
        if any(
            differ(a, b) and differ(b, 1)
            for a, b in zip(first[:0:-1], row.dims[:0:-1], strict=False)
        ):
            message = (
                "sequences are padded along their first axis only, "
                f"but {show(first)} and {show(row.shape)} differ elsewhere"
            )
            raise Mismatch(
                "ragged-batch", message, rows[0], row, advice="put the axis that varies first"
            )
        # One row with a symbolic length may stand for many, each with a length of its own.
        known = isinstance(row.dims[0], int) and isinstance(longest, int)
        longest = maximum(longest, row.dims[0]) if known else symbol("longest", DATA, 1)
    sizes = (count, longest) if as_bool(batch_first) else (longest, count)
    tops = [row.top for row in rows]
    plain = padding_value == 0 and all(top == tops[0] for top in tops)
    return Tensor((*sizes, *first[1:]), rows[0].dtype, top=tops[0] if plain else None)


@op("torch.nn.internal.packed_form")
def packed_form(input: Tensor, lengths: Tensor, batch_first: Value) -> Tensor:
    """What packing and unpacking would give, time first."""
    shape = input.dims
    require_rank(shape, 2, None, "a padded batch")
    batch, steps = shape[:2] if as_bool(batch_first) else shape[1::-1]
    if lengths.shape is not None:
        require_rank(lengths.shape, 1, what="the list of lengths")
        count = lengths.shape[0]
        if differ(count, batch):
            message = f"{show(shape)} is read as {counted(batch, 'sequence')}, but there are {count} lengths"
            advice = f"pass batch_first={not batch_first}" if same(count, steps) else ""
            raise Mismatch("layer-input", message, batch, count, advice=advice)
    longest: Size = symbol("longest", DATA, 1, steps)
    if lengths.values and all(isinstance(length, int) for length in lengths.values):
        longest = max(map(as_int, lengths.values))
        if below(steps, longest):
            message = f"a sequence is said to have {longest} steps, but {show(shape)} holds {steps}"
            raise Mismatch("layer-input", message, longest, steps)
    return Tensor((longest, batch, *shape[2:]), input.dtype)


@op("torch.nn.internal.unpacked_form")
def unpacked_form(padded: Tensor, batch_first: Value, total_length: Size | None) -> Value:
    if padded.shape is None:
        return Tensor(None), Tensor((unknown_size(),), "int64")
    steps, batch, *rest = padded.shape
    if total_length is not None and below(total_length, steps):
        message = f"total_length is {total_length}, but the longest sequence has {steps} steps"
        raise Mismatch("invalid-size", message, total_length, steps)
    steps = steps if total_length is None else total_length
    sizes = (batch, steps) if as_bool(batch_first) else (steps, batch)
    return Tensor((*sizes, *rest), padded.dtype), Tensor((batch,), "int64")
