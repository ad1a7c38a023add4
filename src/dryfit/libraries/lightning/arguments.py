"""What Lightning learns by looking at the program's functions: their arguments and parameters."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Frame
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.values import MISSING, Bound, DictValue, Function, Instance, Value
from dryfit.values.containers import read


def _arguments(frame: Frame, constructor: Function) -> DictValue:
    spec, cells = constructor.node.args, frame.scope.cells
    names = [parameter.arg for parameter in [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]][1:]
    entries: list[tuple[Value, Value]] = [(name, read(cells.get(name, MISSING))) for name in names]
    more = read(cells.get(spec.kwarg.arg)) if spec.kwarg else DictValue()
    if not isinstance(more, DictValue):
        return DictValue(entries, open=True)
    return DictValue([*entries, *more.entries()], open=more.open)


@function("lightning.internal.constructor_arguments")
def constructor_arguments(cx: Machine, module: Instance) -> Value:
    """The arguments of the constructors that are running for an object. The outermost has the last word."""
    entries: list[tuple[Value, Value]] = []
    is_open = False
    frame: Frame | None = cx.frame
    while frame is not None:
        running = frame.function
        if (
            running
            and running.name == "__init__"
            and frame.receiver is module
            and not frame.library
        ):
            found = _arguments(frame, running)
            entries, is_open = [*entries, *found.entries()], is_open or found.open
        frame = frame.parent
    return DictValue(entries, open=is_open)


@function("lightning.internal.parameter_count")
def parameter_count(method: Value) -> Value:
    """How many arguments a method takes by position, or `None` for any number."""
    if not isinstance(method, Bound) or not isinstance(method.function, Function):
        raise Undecided
    spec = method.function.node.args
    return None if spec.vararg else len(spec.posonlyargs) + len(spec.args) - 1


@function("lightning.internal.overrides")
def overrides(owner: Value, name: str) -> bool:
    """Whether the program itself defines this hook."""
    if not isinstance(owner, Instance):
        return False
    hook = owner.cls.lookup(name)
    is_default = isinstance(hook, Function) and hook.module.library
    return name in owner.cells or not (hook is MISSING or is_default)
