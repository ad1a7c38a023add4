"""Cutting a batch into the shares of devices, and putting their results together again."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.common.streams import postponing
from dryfit.libraries.registry import function
from dryfit.libraries.torch.data_collation import KIND
from dryfit.shapes.batches import replica_shares
from dryfit.shapes.checks import Mismatch, Undecided, require_same_shape, show
from dryfit.sizes import Origin, Size, differ, origin_of, origins_of, product, same, settled, traced
from dryfit.sizes.origins import LAST_BATCH, NOTE
from dryfit.values import HEAP, DictValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_runs
from dryfit.values.structures import leaves, map_leaves, tensors_in

_ON_DEVICES = "torch.utils.data.internal.on_devices"


def _shares(cx: Machine, rows: Size, devices: int) -> list[Size]:
    """The rows of each device that gets any. Of an unknown number, only the first is certain to."""
    origin = origin_of(rows)
    rows = traced(settled(rows), (origin and origin.find(LAST_BATCH)) or origin)
    shares = replica_shares(rows, devices, cx.here)
    if not isinstance(rows, int):
        return shares[:1]
    if shares[0] == shares[-1]:
        text = f"DataParallel gives each of {devices} devices {shares[0]} of the {rows} rows"
        even = Origin(NOTE, cx.here, origins_of(shares[:1]), text)
        return [traced(share, even) for share in shares]
    return [share for share in shares if share != 0]


def _scattered(cx: Machine, inputs: Value, devices: int, dim: int) -> list[Value]:
    """The inputs of each device. Only tensors are cut, and the shortest says how many devices work."""
    tensors = [leaf for leaf in tensors_in([inputs]) if leaf.kind == KIND]
    if any(type(leaf) is Unknown and not leaf.kind for leaf in leaves(inputs)):
        raise Undecided
    if not tensors or any(not -len(t.dims) <= dim < len(t.dims) for t in tensors):
        raise Undecided
    shares = {id(tensor): _shares(cx, tensor.dims[dim], devices) for tensor in tensors}

    def piece(index: int, leaf: Value) -> Value:
        if not isinstance(leaf, Tensor) or id(leaf) not in shares:
            return leaf
        sizes = list(leaf.dims)
        sizes[dim] = shares[id(leaf)][index]
        return cx.stamp(Tensor(sizes, leaf.dtype, top=leaf.top), KIND, [leaf], "scatter")

    working = min(map(len, shares.values()))
    return [map_leaves(partial(piece, index), inputs) for index in range(working)]


def _sizes(nest: Value) -> list[object]:
    return [tensor.shape for tensor in tensors_in([nest])]


def _results(cx: Machine, module: Value, shares: Sequence[Value]) -> list[Value]:
    """Devices with equal shares are followed once."""
    results: list[Value] = []
    for index, share in enumerate(shares):
        assert isinstance(share, tuple) and isinstance(share[1], DictValue)
        if index and _sizes(share) == _sizes(shares[index - 1]):
            results.append(results[-1])
        else:
            named = {str(name): value for name, value in share[1].entries()}
            results.append(cx.call(module, share[0], named))
    return results


def _joined(cx: Machine, parts: Sequence[Value], dim: int) -> Value:
    """Scalars become a vector with one number for each device."""
    tensors = [part for part in parts if isinstance(part, Tensor) and part.shape is not None]
    if len(tensors) < len(parts) or len({len(tensor.dims) for tensor in tensors}) > 1:
        return None if parts[0] is None else Unknown()
    first = tensors[0]
    sizes = list(first.dims)
    if not sizes:
        text = f"DataParallel gives a number for each of its {len(parts)} devices"
        sizes = [traced(len(parts), Origin(NOTE, cx.here, (), text))]
    elif -len(sizes) <= dim < len(sizes):
        for other in tensors[1:]:
            _require_gatherable(first, other, dim % len(sizes))
        sizes[dim] = sum(tensor.dims[dim] for tensor in tensors)
    else:
        return Unknown()
    return cx.stamp(Tensor(sizes, first.dtype), KIND, [first], "gather")


def _require_gatherable(first: Tensor, other: Tensor, dim: int) -> None:
    for axis, pair in enumerate(zip(first.dims, other.dims, strict=True)):
        if axis != dim and differ(*pair):
            shapes = f"{show(first.shape)} and {show(other.shape)}"
            message = f"the devices' results {shapes} cannot be joined along axis {dim}"
            advice = f"return results that have the batch on axis {dim}"
            raise Mismatch("concat-size", message, *pair, advice=advice)


def _gathered(cx: Machine, results: Sequence[Value], dim: int) -> Value:
    flat = [leaves(result) for result in results]
    if len(set(map(len, flat))) > 1:
        return Unknown()
    joined = iter([_joined(cx, parts, dim) for parts in zip(*flat, strict=True)])
    return map_leaves(lambda _: next(joined, Unknown()), results[0])


def _with_all_rows(cx: Machine, result: Value, share: Size, rows: Size, dim: int) -> Value:
    """The gathered result, from that of one device."""

    def whole(leaf: Value) -> Value:
        shape = leaf.shape if isinstance(leaf, Tensor) else None
        if not isinstance(leaf, Tensor) or not shape or not -len(shape) <= dim < len(shape):
            return None if leaf is None else Unknown()
        sizes = list(shape)
        if not same(sizes[dim], share):
            return Unknown()
        sizes[dim] = rows
        return cx.stamp(Tensor(sizes, leaf.dtype), KIND, [leaf], "gather")

    return map_leaves(whole, result)


@function("torch.utils.data.internal.on_devices")
def on_devices(cx: Machine, module: Value, inputs: Value, devices: int, dim: int) -> Value:
    """A module's result for `inputs`, a pair of arguments and keywords, on so many devices."""
    try:
        shares = _scattered(cx, inputs, devices, dim)
    except Undecided:
        _results(cx, module, [map_leaves(_vague, inputs)])
        raise
    results = _results(cx, module, shares)
    whole, part = (
        next(tensor.dims[dim] for tensor in tensors_in([nest]) if tensor.kind == KIND)
        for nest in (inputs, shares[0])
    )
    if isinstance(settled(whole), int):
        return _gathered(cx, results, dim)
    return _with_all_rows(cx, results[0], part, whole, dim)


@function("torch.utils.data.internal.on_some_devices")
def on_some_devices(cx: Machine, module: Value, inputs: Value, guess: str, dim: int) -> Value:
    """The result on one device. What fails only on one, or only on two, is a warning."""

    def on_two() -> Value:
        try:
            return cx.call(cx.world.resolve(_ON_DEVICES), (module, inputs, 2, dim))
        except Abandon:
            return Unknown()

    mark = HEAP.mark()
    split, faults = postponing(cx, on_two)
    HEAP.undo(mark)
    # An unknown result says that the inputs could not be cut.
    works_split = not isinstance(split, Unknown) and all(fault.warning for fault in faults)
    before = len(cx.faults)
    try:
        (result,) = _results(cx, module, [inputs])
    finally:
        for fault in cx.faults[before:] if works_split else ():
            if not fault.warning:
                fault.warning = True
                fault.assumptions.append("DataParallel has one device; say how many with --devices")
        for fault in faults:
            fault.warning = True
            fault.assumptions.append(guess)
        cx.faults.extend(faults)
    return map_leaves(lambda leaf: Unknown() if _is_scalar(leaf) else leaf, result)


def _vague(leaf: Value) -> Value:
    return Unknown() if isinstance(leaf, (Tensor, Unknown)) else leaf


def _is_scalar(leaf: Value) -> bool:
    return isinstance(leaf, Tensor) and leaf.shape == ()


@function("torch.utils.data.internal.require_pieces")
def require_pieces(pieces: Value, own: Tensor, ranks: Size) -> None:
    """Demand a list with room for every rank's tensor."""
    runs = as_runs(pieces)
    count = sum(run.length for run in runs)
    if differ(count, ranks):
        message = f"the list has room for {count} tensors, but there are {ranks} ranks"
        advice = "make one tensor for each of get_world_size() ranks"
        raise Mismatch("shape-mismatch", message, count, ranks, advice=advice)
    shapes = [piece.shape for piece in tensors_in([pieces])]
    # Some backends let ranks differ in size, but a rank's own tensor has to fit its place.
    if len(shapes) == len(runs) and shapes[0] is not None and len(set(shapes)) == 1:
        if len(shapes[0]) == len(own.dims):
            require_same_shape(
                own.dims, shapes[0], what="a rank's tensor and its place in the list"
            )


@function("torch.utils.data.internal.require_whole")
def require_whole(whole: Tensor, own: Tensor, ranks: Size) -> None:
    """Demand a tensor with room for that of every rank."""
    room, needed = product(whole.dims), product(own.dims) * ranks
    if differ(room, needed):
        message = f"{ranks} tensors of {show(own.shape)} do not fill one of {show(whole.shape)}"
        raise Mismatch("shape-mismatch", message, room, needed)
