"""Fit a call's arguments to a native model, converting each as its annotation says.

Whatever does not fit (an argument that cannot be converted, or one that the model does not name)
makes the result unknown, so that a model never has to guess.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Undecided
from dryfit.values import Tensor, Value
from dryfit.values import conversions as read_as
from dryfit.values.scalars import Spread

# Annotations that name a conversion, besides Tensor, Size, Shape, Pattern, int, str, bool and float.
Axes: TypeAlias = tuple[int, ...]
DType: TypeAlias = str | None

Converter: TypeAlias = Callable[[Value], Value]

_CONVERTERS: dict[str, Converter | None] = {
    "Value": None,
    "Tensor": read_as.as_tensor,
    "list[Tensor]": read_as.as_tensors,
    "Size": read_as.as_size,
    "Shape": read_as.as_shape,
    "Pattern": read_as.as_pattern,
    "Axes": read_as.as_axes,
    "DType": read_as.as_dtype,
    "int": read_as.as_int,
    "str": read_as.as_str,
    "bool": read_as.as_bool,
    "float": read_as.as_float,
}
# Keywords that no library lets change a shape.
_IGNORED = frozenset({"name", "seed"})
_VARARGS, _VARKEYWORDS = 0x04, 0x08


def _converter(annotation: str) -> Converter | None:
    name = annotation.removesuffix(" | None")
    if name in ("ListValue", "DictValue", "Instance", "Class", "Unknown", "OpenShape"):
        return lambda value: _instance_of(name, value)
    convert = _CONVERTERS[name]
    if convert is None or name == annotation:
        return convert
    return lambda value: None if value is None else convert(value)


def _instance_of(name: str, value: Value) -> Value:
    if all(cls.__name__ != name for cls in type(value).__mro__):
        raise Undecided
    return value


class _Plan(NamedTuple):
    wants_machine: bool
    positional: list[str]
    required: list[str]
    converters: dict[str, Converter | None]
    rest: str | None
    takes_any_keyword: bool
    converts: bool


class Adapter:
    def __init__(self, model: Callable[..., Value], renamed: Mapping[str, str]) -> None:
        self.model = model
        self.renamed = renamed

    @cached_property
    def plan(self) -> _Plan:
        model: Any = self.model
        code, notes = model.__code__, model.__annotations__
        named = code.co_argcount + code.co_kwonlyargcount
        positional = list(code.co_varnames[: code.co_argcount])
        required = positional[: len(positional) - len(model.__defaults__ or ())]
        required += [
            n
            for n in code.co_varnames[code.co_argcount : named]
            if n not in (model.__kwdefaults__ or ())
        ]
        skip = int(bool(positional) and notes[positional[0]] == "Machine")
        rest = code.co_varnames[named] if code.co_flags & _VARARGS else None
        names = [*code.co_varnames[skip:named], *([rest] if rest else [])]
        converters = {name: _converter(notes[name]) for name in names}
        any_keyword = bool(code.co_flags & _VARKEYWORDS)
        return _Plan(
            bool(skip),
            positional[skip:],
            required[skip:],
            converters,
            rest,
            any_keyword,
            any(converters.values()),
        )

    def run(self, cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        try:
            return self._run(cx, args, kwargs)
        except Undecided:
            if self.model.__annotations__.get("return") == "Tensor":
                return Tensor(None)
            raise

    def _run(self, cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        plan = self.plan
        names = plan.positional
        if (len(args) > len(names) and plan.rest is None) or (
            args and isinstance(args[-1], Spread)
        ):
            raise Undecided
        given: list[Value] = [cx] if plan.wants_machine else []
        if plan.converts:
            for index, value in enumerate(args):
                convert = plan.converters[names[index] if index < len(names) else plan.rest or ""]
                given.append(value if convert is None else convert(value))
        else:
            given += args
        if not kwargs:
            if len(args) < len(plan.required):
                raise Undecided
            return self.model(*given)
        keywords = {}
        for spelling, value in kwargs.items():
            name = self.renamed.get(spelling, spelling)
            if name in plan.converters and name != plan.rest:
                if value is None and name != spelling:
                    continue  # an old spelling that is passed along unused
                if name in keywords or name in names[: len(args)]:
                    raise Undecided
                convert = plan.converters[name]
                keywords[name] = value if convert is None else convert(value)
            elif plan.takes_any_keyword and name != "**":
                keywords[str(name)] = value
            elif name not in _IGNORED:
                raise Undecided
        if any(name not in keywords for name in plan.required[len(args) :]):
            raise Undecided
        return self.model(*given, **keywords)
