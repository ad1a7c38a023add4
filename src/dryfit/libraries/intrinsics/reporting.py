"""Intrinsics that report faults, and that say where they belong."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.findings.faults import MUTED
from dryfit.findings.rules import RULES
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.signals import Abandon
from dryfit.libraries.registry import function
from dryfit.shapes import checks
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Origin, Size, Sym, origin_of, origins_of, traced
from dryfit.sizes.facts import FACTS
from dryfit.sizes.origins import NOTE
from dryfit.values import Native, Tensor, Unknown, Value
from dryfit.values.conversions import as_items
from dryfit.values.scalars import text_from


def _mismatch(
    rule: str, message: Value, culprits: Sequence[Value], details: dict[str, Value]
) -> Mismatch:
    """A message that could not be formatted, because a part of it is unknown, yields to the rule's."""

    def text(value: Value) -> str:
        return str(value) if isinstance(value, str) else ""

    summary = RULES[rule][0].lower() + RULES[rule][1:-1]
    notes = [note for note in map(text, as_items(details.get("notes", ()))) if note]
    advice, raises = text(details.get("advice")), text(details.get("raises"))
    return Mismatch(
        rule, text(message) or summary, *culprits, advice=advice, notes=notes, raises=raises
    )


def _tensors(culprits: Sequence[Value]) -> list[Tensor]:
    return [culprit for culprit in culprits if isinstance(culprit, Tensor)]


@function("dryfit.intrinsics.export")
def export(*names: Value) -> Value:
    """Give a definition its public names. The loader reads them from the text."""
    return Native("dryfit.intrinsics.export", lambda cx, args, kwargs: args[0])


@function("dryfit.intrinsics.fault")
def fault(cx: Machine, rule: str, message: Value, *culprits: Value, **details: Value) -> None:
    """Report an error and end the library call. Takes `advice`, `notes` and `raises` as `Mismatch` does."""
    package = cx.frame.module.name.split(".")[2:3]
    kind = "torch.Tensor" if package in (["torch"], ["torchvision"]) else "tf.Tensor"
    cx.fail(_mismatch(rule, message, culprits, details), _tensors(culprits), kind)


@function("dryfit.intrinsics.warn")
def warn(cx: Machine, rule: str, message: Value, *culprits: Value, **details: Value) -> None:
    cx.warn(_mismatch(rule, message, culprits, details), _tensors(culprits))


@function("dryfit.intrinsics.require_equal")
def require_equal(
    left: Size, right: Size, rule: str, message: Value, *culprits: Value, **details: Value
) -> Size:
    """Demand that two sizes are equal. Unlike `if a != b: fault(...)`, this sees a short last batch."""
    return checks.require_equal(
        left, right, lambda a, b: _mismatch(rule, message, (a, b, *culprits), details)
    )


@function("dryfit.intrinsics.show")
def show(shape: Value) -> str:
    """A shape, or a tensor's, as text."""
    if isinstance(shape, Tensor):
        return checks.show(shape.shape)
    return checks.show(None if shape is None or isinstance(shape, Unknown) else as_items(shape))


@function("dryfit.intrinsics.noted")
def noted(cx: Machine, value: Value, text: str, *causes: Value) -> Value:
    """A size or a string whose origin is this sentence, shown at the current place."""
    origin = Origin(NOTE, cx.here, origins_of((value, *causes)), text)
    if isinstance(value, str):
        return text_from(value, origin)
    return traced(value, origin) if isinstance(value, (int, Sym)) else value


@function("dryfit.intrinsics.note")
def note(cx: Machine, text: str) -> None:
    """Tell the user why something could not be followed."""
    cx.note(text)


@function("dryfit.intrinsics.at")
def at(cx: Machine, thing: Value, when: str, action: Value, *args: Value, **kwargs: Value) -> Value:
    """Call as if where the user made `thing`. A fault then shows here `when`, and is blamed there."""
    origin, here = origin_of(thing), cx.here
    if origin is None or origin.place is None:
        return cx.call(action, args, kwargs)
    cx.surfaces.append((here, when))
    cx.here = origin.place
    try:
        return cx.call(action, args, kwargs)
    finally:
        cx.surfaces.pop()
        cx.here = here


@function("dryfit.intrinsics.attempt")
def attempt(cx: Machine, action: Value, *args: Value, **kwargs: Value) -> Value:
    """Call; if that meets a fault, report it and go on with an unknown value."""
    try:
        return cx.call(action, args, kwargs)
    except Abandon:
        return Unknown()


@function("dryfit.intrinsics.quietly")
def quietly(cx: Machine, action: Value, *args: Value, **kwargs: Value) -> Value:
    """Call, reporting nothing. The value is unknown if that meets a fault."""
    handlers, cx.handlers = cx.handlers, []
    learning, FACTS.learning = FACTS.learning, False
    try:
        return doubting(cx, MUTED, lambda: attempt(cx, action, *args, **kwargs))
    finally:
        cx.handlers, FACTS.learning = handlers, learning


@function("dryfit.intrinsics.assuming")
def assuming(cx: Machine, text: str, action: Value, *args: Value, **kwargs: Value) -> Value:
    """Call; findings on the way list this assumption."""
    cx.assumptions.append(text)
    try:
        return cx.call(action, args, kwargs)
    finally:
        cx.assumptions.pop()
