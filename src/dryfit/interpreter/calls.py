"""Calling functions, classes and whatever else can be called."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from dryfit.interpreter.branches import within
from dryfit.interpreter.escapes import escape, escape_callback, escape_callee
from dryfit.interpreter.failures import expects_failure
from dryfit.interpreter.natives import call_native
from dryfit.interpreter.parameters import bind, is_generator
from dryfit.interpreter.signals import Abandon, Frame, Guard, OutOfSteps
from dryfit.sizes import Origin
from dryfit.sizes.origins import OPERATION
from dryfit.values import (
    MISSING,
    Bound,
    Class,
    Descriptor,
    External,
    Function,
    Generator,
    Instance,
    Native,
    Unknown,
    Value,
)
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_DEEPEST_CALL = 160
# How often a function may call itself with an undecided test in between.
_UNDECIDED_RECURSION = 2


class Failed(Unknown):
    """The result of a library call that did not finish."""

    __slots__ = ()


def call(
    cx: Machine, callee: Value, args: Sequence[Value] = (), kwargs: dict[str, Value] | None = None
) -> Value:
    kwargs = kwargs or {}
    while isinstance(callee, Bound):
        args = (callee.receiver, *args)
        callee = callee.function
    if isinstance(callee, Native):
        return call_native(cx, callee, args, kwargs)
    if isinstance(callee, Function):
        return _known(_call_function(cx, callee, args, kwargs))
    if isinstance(callee, Class):
        return _instantiate(cx, callee, args, kwargs)
    if isinstance(callee, Instance) and callee.cls.lookup("__call__") is not MISSING:
        method = cx.get_attribute(callee, "__call__")
        if cx.watcher is not None:
            return cx.watcher.called(callee, method, args, kwargs)
        if isinstance(through := callee.cls.lookup("_called_through"), Native):
            return through.run(cx, (callee, method, *args), kwargs)
        return call(cx, method, args, kwargs)
    if isinstance(callee, Descriptor) and callee.kind == "staticmethod":
        return call(cx, callee.getter, args, kwargs)
    return _call_unknown(cx, callee, (*args, *kwargs.values()))


def call_method(cx: Machine, receiver: Value, name: str, *args: Value) -> Value:
    return call(cx, cx.get_attribute(receiver, name), args)


def _known(result: Value) -> Value:
    return Unknown() if isinstance(result, Failed) else result


def _call_function(
    cx: Machine, function: Function, args: Sequence[Value], kwargs: dict[str, Value]
) -> Value:
    cx.steps += 1
    if cx.steps > cx.step_budget:
        raise OutOfSteps
    scope = Scope(function.module, function.scope)
    if not bind(function, args, kwargs, scope.cells):
        if not function.module.library:
            cx.throw("TypeError")
        elif not cx.frame.library:
            cx.tally.miss(cx.here, f"{function.name} with these arguments")
        return Failed()
    cx.called.add(function.node)
    receiver = args[0] if args else None
    if is_generator(function.node):

        def drive(consumer: Callable[[Value], None]) -> None:
            again = Scope(function.module, function.scope)
            again.cells.update(scope.cells)
            _activate(cx, function, again, receiver, consumer)

        return Generator(drive)
    return _activate(cx, function, scope, receiver, None)


def _activate(
    cx: Machine,
    function: Function,
    scope: Scope,
    receiver: Value,
    consumer: Callable[[Value], None] | None,
) -> Value:
    node = function.node
    undecided = cx.open_branches
    if not function.module.library:
        # Recursion may also end at a loop that is empty, or at a `return` that has been parked.
        undecided += cx.open_loops + sum([bool(guard.parked) for guard in cx.guards])
    if len(cx.active) > _DEEPEST_CALL or _recurses_blindly(cx, function, undecided):
        return Failed()
    outer, here = cx.frame, cx.here
    frame = cx.frame = Frame(scope, outer, here if here.path else None, function)
    frame.receiver, frame.consumer = receiver, consumer
    guard = frame.guard = Guard()
    cx.active.append((node, undecided, function.module.library))
    try:
        if isinstance(node, ast.Lambda):
            return cx.evaluate(node.body)
        if "stated" in node.__dict__:
            from dryfit.interpreter.stated import apply_to_parameters

            apply_to_parameters(cx, node.args, scope)
        if cx.watcher is not None and not frame.library:
            cx.watcher.entered(node, scope.cells)
        return within(cx, guard, lambda: cx.run(node.body))
    except Abandon:
        if outer.library:
            raise
        return Failed()
    finally:
        cx.active.pop()
        cx.frame, cx.here = outer, here
        if not scope.captured:
            scope.cells.retire()


def _recurses_blindly(cx: Machine, function: Function, undecided: int) -> bool:
    """The user's functions share one allowance, or a cycle of several would multiply it."""
    if not undecided:
        return False
    own: ast.AST = function.node
    calls = {(node, depth) for node, depth, _ in cx.active if node is own}
    if not calls:
        return False
    allowance = _UNDECIDED_RECURSION
    if not function.module.library:
        calls = {(node, depth) for node, depth, library in cx.active if not library}
        allowance -= cx.in_fragment  # where nearly every test is undecided
    calls.add((own, undecided))
    return len(calls) - len({node for node, _ in calls}) > allowance


def _instantiate(cx: Machine, cls: Class, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    new = cls.lookup("__new__")
    if new is MISSING:
        instance: Value = new_instance(cx, cls)
    else:
        instance = call(cx, new, (cls, *args), kwargs)
    if not isinstance(instance, Instance) or cls not in instance.cls.mro:
        return instance
    initializer = instance.cls.lookup("__init__")
    if isinstance(initializer, Function):
        if isinstance(_call_function(cx, initializer, (instance, *args), kwargs), Failed):
            return Unknown(cls.name + "()")
    elif initializer is not MISSING:
        call(cx, initializer, (instance, *args), kwargs)
    return instance


def new_instance(cx: Machine, cls: Class) -> Instance:
    """An object whose `__init__` has not run."""
    instance = Instance(
        cls, Origin(OPERATION, cx.here, (), f"the {cls.name}") if cx.here.path else None
    )
    if not cls.module.library:
        cx.instances[cls] = instance
    return instance


def _call_unknown(cx: Machine, callee: Value, args: Sequence[Value]) -> Value:
    name = callee.name if isinstance(callee, Unknown) else ""
    harmless = cx.world.is_library(name.partition(".")[0])
    cx.unfollowed += 1
    if isinstance(callee, Unknown):
        escape_callee(callee)
    for arg in args:
        escape_callback(arg)
        if isinstance(arg, Function) and expects_failure(callee):
            cx.called.add(arg.node)  # so that it is not checked as a fragment
        if not harmless:
            escape(arg)
    data = isinstance(callee, Unknown) and callee.data
    return Unknown(name + "()" if isinstance(callee, External) or "." in name else "", data=data)
