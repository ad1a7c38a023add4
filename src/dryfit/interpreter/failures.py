"""Raising: the faults that dryfit reports, and the program's own exceptions."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dryfit.findings.faults import MUTED, Fault
from dryfit.interpreter.signals import Abandon, Frame, Thrown
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import origins_of
from dryfit.values import MISSING, Class, Instance, Tensor, Unknown, Value

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_MOST_LABELS = 3


def with_bases(names: Iterable[str]) -> frozenset[str]:
    """Exception names with those of their base classes."""
    found = {"BaseException"}
    for name in names:
        known = getattr(builtins, name, Exception)
        found |= {name, *[base.__name__ for base in getattr(known, "__mro__", ())]}
    return frozenset(found)


def class_names(value: Value) -> list[str]:
    """The name of an exception class, or of an exception's, and those of its interpreted bases."""
    cls = value.cls if isinstance(value, Instance) else value
    if isinstance(cls, Class):
        return [base.name for base in cls.mro] + [
            n for base in cls.foreign for n in class_names(base)
        ]
    return [getattr(cls, "name", "").removesuffix("()").rpartition(".")[2] or "Exception"]


def expects_failure(value: Value) -> bool:
    """Whether it is, or comes from, a test library's `raises`, `assertRaises` or one of their kin."""
    return isinstance(value, Unknown) and "raises" in value.name.rpartition(".")[2].lower()


def is_handled(cx: Machine, names: frozenset[str]) -> bool:
    return any(names & handler for handler in cx.handlers)


def throw(cx: Machine, name: str) -> Value:
    """Python itself would raise here. Unless the program expects that, go on with an unknown value.

    Such errors are not dryfit's to report, and may come from its own ignorance.
    """
    names = with_bases([name])
    if any((names - {"Exception", "BaseException"}) & handler for handler in cx.handlers):
        raise Thrown(names, Unknown())
    cx.passed_over += 1
    return Unknown()


def throw_for_empty(cx: Machine, name: str) -> Value:
    """As `throw`, for want of any item. If a loop skipped every trial for a fault, that is the cause."""
    result = throw(cx, name)
    certain = not (cx.doubt() or cx.handlers or cx.in_fragment or cx.frame.library)
    if certain and len(cx.caught) > 1:
        cx.caught[0].surfaces = [(cx.here, "when every trial was skipped, and nothing is left")]
        cx.faults.append(cx.caught[0])
    return result


def fault_here(cx: Machine, mismatch: Mismatch, operands: Sequence[Tensor]) -> Fault:
    fault = Fault(mismatch, cx.here, origins_of(operands))
    fault.tensors = operands
    shapes = [show(tensor.shape) for tensor in operands if tensor.shape is not None]
    if 0 < len(shapes) <= _MOST_LABELS:
        fault.label = f"given {' and '.join(shapes)}"
    fault.surfaces = [entry for entry in cx.surfaces if entry[0].node is not cx.here.node]
    fault.assumptions = list(cx.assumptions)
    fault.worked_before = cx.tally.worked(cx.here)
    frame: Frame | None = cx.frame
    while frame is not None and frame.library:
        # A container, such as a model, says little about which of its parts is wrong.
        receiver = frame.receiver
        if isinstance(receiver, Instance) and receiver.cls.lookup("layers") is not MISSING:
            receiver = None
        if (
            isinstance(receiver, Instance)
            and receiver.origin
            and receiver.origin not in fault.objects
        ):
            fault.objects.append(receiver.origin)
        frame = frame.parent
    while frame is not None:
        if not frame.library:
            held = {name: v for name, v in frame.scope.cells.items() if isinstance(v, Tensor)}
            function = frame.function.node if frame.function else None
            fault.variables.append((function, frame.module.path, dict(held)))
        frame = frame.parent
    fault.doubts = cx.doubts()
    return fault


def fail(
    cx: Machine,
    mismatch: Mismatch,
    operands: Sequence[Tensor] = (),
    kind: str = "",
    go_on: bool = False,
) -> Fault:
    """Report an error, unless the program handles it.

    Inside a prelude this ends the library call, unless `go_on`. Otherwise the caller goes on with an
    unknown value. `kind` is a kind of tensor of the library that refuses.
    """
    fault = fault_here(cx, mismatch, operands)
    kind = kind or (operands[0].kind if operands else "")
    rule = " ".join([mismatch.rule, *mismatch.raises.split()])
    names = with_bases([*mismatch.raises.split(), *cx.world.exceptions(kind, rule)])
    muted = cx.doubt() == MUTED
    if is_handled(cx, names):
        cx.caught += [] if muted else [fault]
        raise Thrown(names, Unknown(), None if muted else fault)
    if not muted:
        cx.faults.append(fault)
        cx.tally.count(cx.here, True)
    if cx.frame.library and not go_on:
        raise Abandon
    return fault


def warn(cx: Machine, mismatch: Mismatch, operands: Sequence[Tensor] = ()) -> None:
    if cx.doubt() != MUTED:
        fault = fault_here(cx, mismatch, operands)
        fault.warning = True
        cx.faults.append(fault)
