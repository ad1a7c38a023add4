"""The program's own checks of shapes: `assert`, and an `if` that raises."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.findings.faults import CERTAIN
from dryfit.interpreter.failures import fault_here, with_bases
from dryfit.interpreter.places import locate
from dryfit.interpreter.signals import Thrown
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import origin_of
from dryfit.sizes.origins import ARITHMETIC, OPERATION, ROUNDED
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conditions import Test
from dryfit.values.containers import read

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_SHAPE_WORDS = ("shape", "get_shape", "ndim", "ndims", "size", "dim", "numel")
# These end an iteration or a run on purpose.
_NO_FAILURES = frozenset({"StopIteration", "IndexError", "SystemExit", "NotImplementedError"})


def run_assert(cx: Machine, node: ast.Assert) -> None:
    test = cx.evaluate_test(node.test)
    if isinstance(test, Test):
        test.assume(True)
    elif not test:
        place = locate(cx, node)
        if found := place and _mismatch(cx, node.test, False):
            found[0].raises = "AssertionError"
            cx.fail(*found)
        raise Thrown(with_bases(["AssertionError"]), Unknown()).at(None if found else place)


def run_refusal(cx: Machine, node: ast.If, holds: bool, body: Sequence[ast.stmt]) -> None:
    """Run an arm that ends in `raise`. If a shape led there, that is a fault unless something catches it."""
    try:
        cx.run(body)
    except Thrown as thrown:
        if thrown.fault is None and not thrown.names & _NO_FAILURES and cx.doubt() == CERTAIN:
            locate(cx, node.test)
            if found := _mismatch(cx, node.test, holds):
                thrown.fault = fault_here(cx, *found)
        raise


def _mismatch(cx: Machine, test: ast.expr, holds: bool) -> tuple[Mismatch, list[Tensor]] | None:
    """Why a test came out as it did, if it is about the shapes of tensors."""
    tensors, sizes = _measured_tensors(cx, test), _sizes(cx, test)
    axes = {name: size for name, size in sizes.items() if _is_an_axis(size)}
    verdict = f"`{ast.unparse(test)}` is {'true' if holds else 'false'}"
    if tensors:
        verdict += " for " + " and ".join(dict.fromkeys(show(t.shape) for t in tensors))
    elif axes:
        verdict += ": " + " and ".join(f"`{name}` is {size}" for name, size in sizes.items())
    else:
        return None
    message = f"the program raises here, since {verdict}" if holds else verdict
    return Mismatch("shape-assertion", message, *(axes | sizes).values()), tensors


def _measured_tensors(cx: Machine, test: ast.expr) -> list[Tensor]:
    """The tensors, named by variables, whose shapes a test reads."""
    found = []
    for node in ast.walk(test):
        subject = None
        if isinstance(node, ast.Attribute) and node.attr in _SHAPE_WORDS:
            subject = node.value
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "len" and node.args:
            subject = node.args[0]
        if isinstance(subject, (ast.Name, ast.Attribute)):
            found.append(cx.evaluate(subject))
    return [value for value in found if isinstance(value, Tensor)]


def _sizes(cx: Machine, test: ast.expr) -> dict[str, Value]:
    """The whole numbers among the local variables that a test reads."""
    names = [node.id for node in ast.walk(test) if isinstance(node, ast.Name)]
    values = {name: read(cx.frame.scope.cells.get(name)) for name in names}
    return {n: v for n, v in values.items() if isinstance(v, int) and not isinstance(v, bool)}


def _is_an_axis(size: Value) -> bool:
    """Whether a number was read from a tensor's shape, or computed from one that was."""
    origin = origin_of(size)
    kinds = (step.kind for step in origin.lineage()) if origin else ()
    return next((kind for kind in kinds if kind != ARITHMETIC), None) in (OPERATION, ROUNDED)
