"""Running statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from dryfit.findings.faults import CERTAIN
from dryfit.interpreter import assertions, handling, imports
from dryfit.interpreter.alternatives import run_alternatives
from dryfit.interpreter.branches import within
from dryfit.interpreter.carried import run_trip
from dryfit.interpreter.definitions import define_class, define_function
from dryfit.interpreter.expressions import SIGNS
from dryfit.interpreter.headway import review
from dryfit.interpreter.loops import Loop, repeat
from dryfit.interpreter.names import declare
from dryfit.interpreter.patterns import run_match
from dryfit.interpreter.places import arithmetic, locate, passed
from dryfit.interpreter.signals import Exit, Frame, Guard, OutOfSteps
from dryfit.interpreter.targets import assign
from dryfit.sizes import Size, differ
from dryfit.values import MISSING, ListValue, Value
from dryfit.values.containers import runs_of, total_length

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def run(cx: Machine, body: Sequence[ast.stmt]) -> None:
    cx.steps += len(body)
    if cx.steps > cx.step_budget:
        raise OutOfSteps
    if cx.steps > cx.next_review:
        review(cx)
    for statement in body:
        handler = _HANDLERS.get(type(statement), _nothing)
        if cx.has_alternatives and not cx.frame.library:
            run_alternatives(cx, statement, partial(handler, cx, statement))
        else:
            handler(cx, statement)


def _nothing(cx: Machine, node: ast.stmt) -> None:
    pass


def _expression(cx: Machine, node: ast.Expr) -> None:
    cx.evaluate(node.value)


def _assign(cx: Machine, node: ast.Assign, source: ast.expr | None = None) -> None:
    source = source or node.value
    if isinstance(source, ast.IfExp):
        # As two assignments, the variable stays keyed by the test.
        yes, no = (partial(_assign, cx, node, arm) for arm in (source.body, source.orelse))
        cx.branch(cx.evaluate_test(source.test), yes, no)
        return
    value = cx.evaluate(source)
    if isinstance(value, int) and (place := locate(cx, node)) is not None:
        value = passed(place, value)
    if "stated" in node.__dict__:
        value = _as_stated(cx, node, value)
    for target in node.targets:
        assign(cx, target, value)


def _annotated(cx: Machine, node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(cx, node.target, _as_stated(cx, node, cx.evaluate(node.value)))


def _as_stated(cx: Machine, node: ast.stmt, value: Value) -> Value:
    if "stated" not in node.__dict__:
        return value
    from dryfit.interpreter import stated

    return stated.apply(cx, node.__dict__["stated"], value)


def _augmented(cx: Machine, node: ast.AugAssign) -> None:
    left, right = cx.evaluate(node.target), cx.evaluate(node.value)
    place = locate(cx, node)
    result = cx.binary(SIGNS[type(node.op)], left, right, in_place=True)
    assign(cx, node.target, arithmetic(cx, place, (left, right), result))


def _delete(cx: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        assign(cx, target, MISSING)


def _if(cx: Machine, node: ast.If) -> None:
    test = cx.evaluate_test(node.test)
    if isinstance(test, bool):
        body = node.body if test else node.orelse
        if body and type(body[-1]) is ast.Raise and not cx.frame.library:
            assertions.run_refusal(cx, node, test, body)
        else:
            run(cx, body)
    else:
        cx.branch(test, lambda: run(cx, node.body), lambda: run(cx, node.orelse))


def _trip(cx: Machine, frame: Frame, loop: Guard, body: Callable[[], None]) -> None:
    cx.frame = frame
    outer, trip = frame.loop, Guard()
    frame.loop = (loop, trip)
    try:
        within(cx, trip, body)
    finally:
        frame.loop = outer


def _for(cx: Machine, node: ast.For | ast.AsyncFor) -> None:
    iterable = cx.evaluate(node.iter)
    frame, loop = cx.frame, Guard()

    def visit(item: Value) -> None:
        def body() -> None:
            assign(cx, node.target, item)
            run_trip(cx, node, iterable)

        _trip(cx, frame, loop, body)

    def whole() -> None:
        locate(cx, node.iter)
        contents = iterable.contents if isinstance(iterable, ListValue) else ()
        cx.each(iterable, visit)
        if isinstance(iterable, ListValue) and iterable.contents is not contents:
            if differ(iterable.length, total_length(runs_of(contents))):
                iterable.forget()  # the real loop meets the items that it adds, and skips some
        cx.frame = frame
        run(cx, node.orelse)

    within(cx, loop, whole)
    cx.frame = frame


def _while(cx: Machine, node: ast.While) -> None:
    frame, loop = cx.frame, Guard()

    def finish() -> None:
        run(cx, node.orelse)
        raise Exit(loop)

    def visit(_: Size) -> None:
        # A loop is written to be entered, so its own test casts no doubt on its body.
        test = cx.evaluate_test(node.test)
        cx.branch(test, lambda: _trip(cx, frame, loop, lambda: run(cx, node.body)), finish, CERTAIN)

    def whole() -> None:
        repeat(cx, Loop(None, visit, test=lambda: cx.evaluate_test(node.test)))
        finish()

    within(cx, loop, whole)


def _return(cx: Machine, node: ast.Return) -> None:
    value = node.value and _as_stated(cx, node, cx.evaluate(node.value))
    if cx.watcher is not None and not cx.frame.library:
        cx.watcher.bound(node, value)
    if cx.frame.guard is not None:
        raise Exit(cx.frame.guard, value)


def _leave_loop(cx: Machine, node: ast.Break | ast.Continue) -> None:
    if cx.frame.loop is not None:
        raise Exit(cx.frame.loop[isinstance(node, ast.Continue)])


def _declare(cx: Machine, node: ast.Global | ast.Nonlocal) -> None:
    declare(cx, node.names, isinstance(node, ast.Global))


_HANDLERS: dict[type[ast.stmt], Callable[[Machine, Any], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Delete: _delete,
    ast.If: _if,
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _while,
    ast.Return: _return,
    ast.Break: _leave_loop,
    ast.Continue: _leave_loop,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.FunctionDef: define_function,
    ast.AsyncFunctionDef: define_function,
    ast.ClassDef: define_class,
    ast.Match: run_match,
    ast.Import: imports.run_import,
    ast.ImportFrom: imports.run_import_from,
    ast.Raise: handling.run_raise,
    ast.Try: handling.run_try,
    ast.TryStar: handling.run_try,
    ast.With: handling.run_with,
    ast.AsyncWith: handling.run_with,
    ast.Assert: assertions.run_assert,
}
