"""Intrinsics for code that runs once on each replica, on that replica's share of a batch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dryfit.findings.faults import Fault
from dryfit.interpreter import Machine
from dryfit.libraries.common.elements import leading_size, with_leading
from dryfit.libraries.registry import function
from dryfit.shapes.batches import replica_shares
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Origin, origin_of, origins_of, traced
from dryfit.sizes.origins import GUESSED, LAST_BATCH, UNEVEN_SHARE
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.structures import map_leaves, tensors_in

_MEANS = ("reduce_mean", "mean", "average")
_QUOTIENTS = ("__truediv__", "divide", "div", "truediv", "realdiv", "divide_no_nan", "div_no_nan")
_PRODUCTS = ("__mul__", "multiply", "scalar_mul")
_MEASURES = ("shape", "size")
_CLASHES = (
    "matmul-size",
    "conv-channels",
    "layer-input",
    "loss-target",
    "broadcast",
    "concat-size",
)
_LONGEST_HISTORY = 5000


@function("dryfit.intrinsics.shares_of")
def shares_of(cx: Machine, batch: Value, replicas: int) -> Value:
    """A nest for each replica, with that replica's rows of every tensor."""

    def share(leaf: Value, index: int) -> Value:
        rows = leading_size(leaf) if isinstance(leaf, (Tensor, Unknown)) else None
        if rows is None:
            return leaf
        return with_leading(cx, leaf, 1, (replica_shares(rows, replicas, cx.here)[index],))

    return ListValue([map_leaves(partial(share, index=i), batch) for i in range(replicas)])


@function("dryfit.intrinsics.assumed")
def assumed(cx: Machine, value: int, text: str) -> int:
    """A number that findings which depend on it list as an assumption."""
    result = traced(value, Origin(GUESSED, cx.here, (), text, value))
    assert isinstance(result, int)
    return result


@function("dryfit.intrinsics.supposing")
def supposing(cx: Machine, text: str, action: Value) -> Value:
    """Call; what is found on the way and may depend on this assumption is only a warning."""
    before = len(cx.faults)
    try:
        return cx.call(action)
    finally:
        for fault in cx.faults[before:]:
            if not _holds_for_any_count(fault):
                fault.warning = True
                fault.assumptions.append(text)


def _holds_for_any_count(fault: Fault) -> bool:
    """Whether two sizes clash, of which neither comes from the number of replicas or a share."""
    sizes = [size for size in fault.mismatch.culprits if isinstance(size, int)]
    origins = origins_of(sizes)
    if fault.mismatch.rule not in _CLASHES or fault.worked_before or len(origins) < 2:
        return False
    history = [step for origin in origins for step in origin.ancestry(_LONGEST_HISTORY)]
    return not any(step.kind in (GUESSED, UNEVEN_SHARE, LAST_BATCH) for step in history)


@function("dryfit.intrinsics.on_replica")
def on_replica(cx: Machine, action: Value) -> Value:
    """Call as a step that the user runs on one of several replicas."""
    state = cx.state("replicas")
    state.put("inside", True)
    try:
        return cx.call(action)
    finally:
        state.put("inside", False)


def _operation(origin: Origin) -> str:
    return origin.text.rpartition(".")[2]


def _share(origin: Origin) -> Origin | None:
    """Why a tensor has another number of rows on other replicas, if it has."""
    cause = origin_of(origin.value[0]) if isinstance(origin.value, tuple) and origin.value else None
    return cause and cause.find(UNEVEN_SHARE)


def _history(start: Origin, stop: tuple[str, ...]) -> Iterator[Origin]:
    """The operations behind a tensor, as far as those named in `stop`."""
    seen, pending = {id(start)}, [start]
    while pending and len(seen) < _LONGEST_HISTORY:
        origin = pending.pop()
        yield origin
        if _operation(origin) not in stop:
            fresh = [parent for parent in origin.parents if id(parent) not in seen]
            seen.update(map(id, fresh))
            pending += fresh


def _counted_rows(origin: Origin) -> Origin | None:
    """The uneven share whose rows a number counts, unless the replicas added up their counts."""
    for step in _history(origin, (*_MEASURES, "all_reduce", "reduce_sum", *_MEANS)):
        if _operation(step) in _MEASURES and step.parents and (share := _share(step.parents[0])):
            return share
    return None


def _averaged_rows(origin: Origin) -> Origin | None:
    """The uneven share over which this operation takes a mean."""
    if _operation(origin) in _MEANS and origin.parents and not _share(origin):
        return _share(origin.parents[0])
    if _operation(origin) in _QUOTIENTS and len(origin.parents) == 2:
        return _counted_rows(origin.parents[1])
    return None


def _is_reweighted(origin: Origin) -> bool:
    return _operation(origin) in _PRODUCTS and any(map(_counted_rows, origin.parents))


@function("dryfit.intrinsics.check_replica_mean")
def check_replica_mean(cx: Machine, loss: Value) -> None:
    """Warn of means over a replica's own rows in a loss that is being differentiated."""
    if read(cx.state("replicas").get("inside")) is not True:
        return
    pending = [tensor.origin for tensor in tensors_in([loss]) if tensor.origin]
    seen = set(map(id, pending))
    while pending and len(seen) < _LONGEST_HISTORY:
        origin = pending.pop()
        if share := _averaged_rows(origin):
            _warn(cx, origin, share)
        elif not _share(origin) and not _is_reweighted(origin):
            # A mean that is spread over the rows again, as in normalising, weighs nothing.
            fresh = [parent for parent in origin.parents if id(parent) not in seen]
            seen.update(map(id, fresh))
            pending += fresh


def _warn(cx: Machine, mean: Origin, share: Origin) -> None:
    mismatch = Mismatch(
        "replica-mean",
        f"each replica averages its own rows, so rows do not weigh alike: {share.text}",
        traced(0, share),
        notes=["on a replica with no rows the mean is NaN"],
        advice="sum the losses and divide by the rows of all replicas, or drop the short batch",
    )
    here, cx.here = cx.here, mean.place or cx.here
    cx.surfaces.append((here, "when the loss is differentiated here"))
    cx.warn(mismatch)
    cx.surfaces.pop()
    cx.here = here
