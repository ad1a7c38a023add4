"""The statements that deal with exceptions: `raise`, `try` and `with`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dryfit.interpreter.branches import with_cleanup
from dryfit.interpreter.failures import class_names, expects_failure, with_bases
from dryfit.interpreter.names import store_name
from dryfit.interpreter.places import locate
from dryfit.interpreter.signals import Attempt, Endless, Exit, Signal, Thrown
from dryfit.interpreter.targets import assign
from dryfit.sizes.facts import FACTS
from dryfit.values import HEAP, MISSING, Instance, Tensor, Unknown, Value
from dryfit.values.conditions import Test
from dryfit.values.heap import Mark, Snapshot
from dryfit.values.joins import join_cells

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

# While a handler runs, this variable holds what it caught, for a bare `raise`.
_CAUGHT = "<caught>"
_OUTSIDE_FAILURES = frozenset(
    {"IOError", "OSError", "FileNotFoundError", "ImportError", "ModuleNotFoundError"}
)


def run_raise(cx: Machine, node: ast.Raise) -> None:
    value = node.exc and cx.evaluate(node.exc)
    caught = cx.frame.scope.cells.get(_CAUGHT)
    if isinstance(caught, Thrown) and (node.exc is None or value is caught.value):
        raise caught
    fault = caught.fault if isinstance(caught, Thrown) else None
    raise Thrown(with_bases(class_names(value)), value, fault).at(locate(cx, node))


def _catches(cx: Machine, handler: ast.ExceptHandler) -> frozenset[str]:
    if handler.type is None:
        return frozenset(["BaseException"])
    value = cx.evaluate(handler.type)
    return frozenset(
        [class_names(cls)[0] for cls in (value if isinstance(value, tuple) else [value])]
    )


def run_try(cx: Machine, node: ast.Try | ast.TryStar) -> None:
    if not node.finalbody:
        _try_except(cx, node)
        return

    def finish(_: Signal | None) -> bool:
        cx.run(node.finalbody)
        return False

    with_cleanup(cx, lambda: _try_except(cx, node), finish)


@contextmanager
def _attempting(cx: Machine, attempt: Attempt) -> Iterator[None]:
    frame = cx.frame
    cx.handlers.append(attempt.catches)
    cx.attempts.append(attempt)
    # What the program is ready to see fail says nothing about the sizes afterwards.
    learning, FACTS.learning = FACTS.learning, FACTS.learning and not attempt.catches
    try:
        yield
    finally:
        FACTS.learning = learning
        cx.handlers.pop()
        cx.attempts.pop()
        cx.frame = frame


def _try_except(cx: Machine, node: ast.Try | ast.TryStar) -> None:
    catches = [_catches(cx, handler) for handler in node.handlers]
    frame, mark, unfollowed = cx.frame, HEAP.mark(), cx.unfollowed
    attempt = Attempt(frozenset().union(*catches), mark)
    try:
        with _attempting(cx, attempt):
            cx.run(node.body)
    except Thrown as thrown:
        for handler, names in zip(node.handlers, catches, strict=True):
            if names & thrown.names:
                if attempt.thrown:
                    states = [state for _, state in attempt.thrown]
                    HEAP.merge(mark, [*states, HEAP.snapshot(mark)], join_cells)
                _handle(cx, handler, thrown)
                return
        raise
    except Endless:
        if not node.handlers:
            raise
        _handle(cx, node.handlers[0], Thrown(catches[0], Unknown()))
    else:
        for handler, names in zip(node.handlers, catches, strict=True) if not frame.library else ():
            may_fail = cx.unfollowed > unfollowed or bool(names & _OUTSIDE_FAILURES)
            failed = [state for thrown, state in attempt.thrown if thrown.names & names]
            if failed or (may_fail and _assigned(handler.body) & _assigned(node.body)):
                _with_fallback(cx, node, handler, mark, names, failed)
                return
        cx.run(node.orelse)


def _assigned(body: Sequence[ast.stmt]) -> set[str]:
    nodes = [node for statement in body for node in ast.walk(statement)]
    return {ast.unparse(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}


def _with_fallback(
    cx: Machine,
    node: ast.Try | ast.TryStar,
    handler: ast.ExceptHandler,
    mark: Mark,
    names: frozenset[str],
    failed: Sequence[Snapshot],
) -> None:
    """The body has run, but may have failed: in one of the `failed` states, or else unseen."""
    succeeded = HEAP.snapshot(mark)
    HEAP.undo(mark)

    def success() -> None:
        HEAP.merge(mark, [succeeded], join_cells)
        cx.run(node.orelse)

    def failure() -> None:
        if failed:
            HEAP.merge(mark, failed, join_cells)
        _handle(cx, handler, Thrown(names, Unknown()))

    cx.branch(Test(False), success, failure)


def _handle(cx: Machine, handler: ast.ExceptHandler, thrown: Thrown) -> None:
    if handler.name:
        store_name(cx, handler.name, thrown.value)
    cells = cx.frame.scope.cells
    outer, cells[_CAUGHT] = cells.get(_CAUGHT), thrown
    try:
        cx.run(handler.body)
    finally:
        cells[_CAUGHT] = outer
        if outer is None:
            del cells[_CAUGHT]


def run_with(
    cx: Machine, node: ast.With | ast.AsyncWith, items: Sequence[ast.withitem] | None = None
) -> None:
    items = node.items if items is None else items
    if not items:
        cx.run(node.body)
        return
    item, rest, frame = items[0], items[1:], cx.frame
    manager = cx.evaluate(item.context_expr)

    def body(value: Value) -> None:
        cx.frame = frame
        if item.optional_vars is not None:
            assign(cx, item.optional_vars, value)
        run_with(cx, node, rest)

    def leave(signal: Signal | None) -> bool:
        locate(cx, item.context_expr)
        thrown = isinstance(signal, Thrown)
        details = [Unknown(kind="type") if thrown else None for _ in range(3)]
        return cx.call_method(manager, "__exit__", *details) is True and thrown

    locate(cx, item.context_expr)
    if expects_failure(manager):
        with suppress(Thrown), _attempting(cx, Attempt(with_bases(["Exception"]), HEAP.mark())):
            body(Unknown())
    elif not isinstance(manager, Instance):
        body(manager if isinstance(manager, Tensor) else Unknown())
    elif "__generator__" in manager.cells:
        _with_generator(cx, manager.cells["__generator__"], body)
    else:
        entered = cx.call_method(manager, "__enter__")
        if (catches := manager.cells.get("__catches__", MISSING)) is not MISSING:
            cx.handlers.append(frozenset([class_names(cls)[0] for cls in catches]))
        try:
            with_cleanup(cx, lambda: body(entered), leave)
        finally:
            if catches is not MISSING:
                cx.handlers.pop()


def _with_generator(cx: Machine, generator: Value, body: Callable[[Value], None]) -> None:
    """A `contextmanager`: the block runs where the generator yields, and its exits wait for the rest."""
    held: list[Exit] = []
    ran = []

    def block(value: Value) -> None:
        ran.append(True)
        try:
            body(value)
        except Exit as leaving:
            if cx.open_branches > branches:
                raise
            held.append(leaving)

    frame, branches = cx.frame, cx.open_branches
    cx.each(generator, block)
    cx.frame = frame
    if held:
        raise held[0]
    if not ran:
        body(Unknown())
