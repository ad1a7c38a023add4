"""Looking up and binding names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dryfit.values import MISSING, External, Module, Unknown, Value
from dryfit.values.containers import Deferred, read
from dryfit.values.objects import Scope

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def load_name(cx: Machine, name: str) -> Value:
    scope: Scope | None = cx.frame.scope
    while scope is not None:
        if name in scope.cells:
            value = scope.cells[name]
            return value.resolve() if isinstance(value, Deferred) else value
        scope = scope.parent
    module = cx.frame.module
    if name in module.cells:
        value = module.cells[name]
        return value.resolve() if isinstance(value, Deferred) else value
    value = module_name(cx, module, name)
    if value is MISSING:
        value = cx.world.member("builtins", name)
        if module.library and value is not MISSING:
            module.cells[name] = value  # a prelude never defines it later
    if value is not MISSING:
        return value
    if name not in module.undefined:
        if module.library:
            raise NameError(f"the prelude {module.path} uses the undefined name {name}")
        if not module.star_imports:
            cx.throw("NameError")
        value = cx.world.conventional(name)
        module.undefined[name] = Unknown(name) if value is MISSING else value
    return module.undefined[name]


def module_name(cx: Machine, module: Module, name: str, depth: int = 8) -> Value:
    """A module's global, or `MISSING`."""
    if name in module.cells:
        return read(module.cells[name])
    if module.fallback is not None:
        return module.fallback(name)
    for source in reversed(module.star_imports) if depth else ():
        if isinstance(source, Module):
            found = module_name(cx, source, name, depth - 1)
        else:
            found = cx.get_attribute(source, name) if isinstance(source, External) else MISSING
            found = MISSING if isinstance(found, External) else found
        if found is not MISSING:
            return found
    return MISSING


def store_name(cx: Machine, name: str, value: Value) -> None:
    frame = cx.frame
    scope = frame.declared.get(name, frame.scope) if frame.declared else frame.scope
    scope.cells.put(name, value)


def declare(cx: Machine, names: list[str], is_global: bool) -> None:
    """A `global` or `nonlocal` statement."""
    frame = cx.frame
    frame.declared = frame.declared or {}
    for name in names:
        scope = None if is_global else frame.scope.parent
        while scope is not None and name not in scope.cells:
            scope = scope.parent
        frame.declared[name] = scope or Scope(frame.module, None, frame.module.cells)
