"""Calling a model whose input nothing shows, on the input that its first layers need.

A call with unknown arguments tells which of them are tensors, and often their ranks. Each rank that is
left is then tried with a name for every axis, as `--call` would. The first that fits is the one that is
checked. A fault is reported only if none fits.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from dryfit.findings.faults import Fault
from dryfit.interpreter import Machine
from dryfit.shapes.checks import show
from dryfit.sizes import Origin
from dryfit.sizes.origins import OPERATION
from dryfit.sizes.polynomial import named_symbol
from dryfit.values import HEAP, Function, Tensor, Unknown, Value
from dryfit.values.tensors import OpenAxes

# Calls the model with these arguments, and says whether the call got to its end.
Caller: TypeAlias = Callable[[Mapping[str, Value]], bool]
_Counts: TypeAlias = dict[str, dict[ast.AST, bool]]
_CONVERSIONS = ("tensor", "Tensor", "from_numpy", "asarray")
_RANKS = (2, 3, 4, 5, 1, 6)


class Trial(NamedTuple):
    """What one call would add to the analysis."""

    finished: bool
    faults: list[Fault]
    counts: _Counts

    @property
    def errors(self) -> list[Fault]:
        return [fault for fault in self.faults if not fault.warning]

    def progress(self) -> int:
        return sum(sum(found.values()) for found in self.counts.values()) - len(self.faults)


def trial(cx: Machine, call: Caller, arguments: Mapping[str, Value]) -> Trial:
    """Make a call, and take back all that it did."""
    faults, counts, watcher = cx.faults, cx.tally.operations, cx.watcher
    cx.faults, cx.watcher = [], None
    cx.tally.operations = {path: dict(found) for path, found in counts.items()}
    mark = HEAP.mark()
    try:
        return Trial(call(arguments), cx.faults, cx.tally.operations)
    finally:
        HEAP.undo(mark)
        cx.faults, cx.tally.operations, cx.watcher = faults, counts, watcher


def try_inputs(cx: Machine, call: Caller, probes: Mapping[str, Unknown], kind: str) -> list[Fault]:
    """The errors that every input meets. `probes` are arguments with which the model has been called."""
    tensors = _tensors_among(probes)
    learned = {name: axes.rank for name, axes in tensors.items() if axes.rank is not None}
    free = [name for name in tensors if name not in learned]
    choices = [learned | dict.fromkeys(free, rank) for rank in _RANKS] if free else [learned]
    if len(tensors) == len(learned) == 1:
        # The rank may be that of one branch only, or of a batch where one sample would do.
        choices += [dict.fromkeys(tensors, rank) for rank in _RANKS if rank not in learned.values()]
    refused = _refusals(cx, call, probes, choices, kind) if tensors else []
    if refused and len(free) > 1:
        # They may differ in rank, so a fault must show with all but the first left unknown.
        choices = [learned | {free[0]: rank} for rank in _RANKS]
        refused = _refusals(cx, call, probes, choices, kind)
    if not refused or any(tried.finished and not tried.errors for tried in refused):
        return []
    return (max(refused, key=Trial.progress) if free else refused[0]).errors


def _refusals(
    cx: Machine, call: Caller, names: Collection[str], choices: list[dict[str, int]], kind: str
) -> list[Trial]:
    """A trial for each choice of ranks. If one fits there are none, and what it checked is counted."""
    refused = []
    for ranks in choices:
        inputs = {name: _named_tensor(rank, kind) for name, rank in ranks.items()}
        shapes = " and ".join([f"`{name}` is {show(made.shape)}" for name, made in inputs.items()])
        cx.assumptions.append(f"{shapes}; no other rank fits either")
        try:
            tried = trial(cx, call, {name: inputs.get(name, Unknown(name)) for name in names})
        finally:
            cx.assumptions.pop()
        if tried.finished and not tried.faults:
            cx.tally.operations = tried.counts
            return []
        refused.append(tried)
    return refused


def _tensors_among(probes: Mapping[str, Unknown]) -> dict[str, OpenAxes]:
    """After the first, an argument of whose axes nothing was asked may as well be a number."""
    found = {}
    for position, (name, probe) in enumerate(probes.items()):
        tensor = probe.memo.get(Tensor)
        if not isinstance(tensor, Tensor) or (position and not tensor.axes.sizes):
            continue
        may_be_list = any(key is slice or isinstance(key, tuple) for key in probe.memo)
        if tensor.axes.rank is not None or not may_be_list:
            found[name] = tensor.axes
    return found


def converts(method: Function, names: Collection[str]) -> bool:
    """Whether a method makes a tensor from one of these arguments, which may then be an array."""
    return any(
        isinstance(part, ast.Name) and part.id in names
        for call in ast.walk(method.node)
        if isinstance(call, ast.Call)
        and call.args
        and ast.unparse(call.func).endswith(_CONVERSIONS)
        for part in ast.walk(call.args[0])
    )


def _named_tensor(rank: int, kind: str) -> Tensor:
    shape = (named_symbol("n"), *[named_symbol(f"d{axis}") for axis in range(1, rank)])
    tensor = Tensor(shape, kind=kind)
    tensor.origin = Origin(OPERATION, None, (), "", shape)
    return tensor
