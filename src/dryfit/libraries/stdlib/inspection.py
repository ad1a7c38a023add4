"""`inspect`'s questions about what a value is."""

from __future__ import annotations

from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.values import Bound, Class, Function, Native, Unknown, Value


def _decided(value: Value) -> Value:
    """A library's model need not be the same sort of thing as what it stands for."""
    target = value.function if isinstance(value, Bound) else value
    is_model = isinstance(target, (Function, Class)) and target.module.library
    if is_model or isinstance(target, Native) or (isinstance(value, Unknown) and not value.kind):
        raise Undecided
    return value


@function("inspect.isfunction")
def is_function(object: Value) -> bool:
    return isinstance(_decided(object), Function)


@function("inspect.ismethod")
def is_method(object: Value) -> bool:
    return isinstance(_decided(object), Bound)


@function("inspect.isclass")
def is_class(object: Value) -> bool:
    return isinstance(object, Class) or isinstance(_decided(object), Class)
