"""Strings: their methods are run for real when everything that goes into them is known."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.interpreter.operators import LONGEST_TEXT, check_field, format_text
from dryfit.libraries.registry import constant, function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import origin_of
from dryfit.sizes.origins import derived
from dryfit.values import MISSING, Instance, ListValue, Native, Tensor, Unknown, Value, unknown_text
from dryfit.values.containers import unknown_runs
from dryfit.values.host import from_host, to_host

_FIELD = re.compile(r"\{([^:{}]*):?([^{}]*)\}")
_GIVE_TEXT = (
    "capitalize casefold center decode encode join ljust lower lstrip removeprefix removesuffix replace "
    "rjust rstrip strip swapcase title upper zfill"
)
_GIVE_LISTS = "partition rpartition rsplit split splitlines"
_GIVE_OTHERS = (
    "count endswith find index isalnum isalpha "
    "isdigit islower isnumeric isspace isupper rfind startswith"
)


def _growth(name: str, text: str, given: Sequence[str]) -> int:
    """How much text a method would add."""
    if name == "replace":
        return text.count(given[0]) * len(given[1])
    return len(text) * len(given[0]) + sum(map(len, given[0])) if name == "join" else 0


def _method(name: str) -> Native:
    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if name == "join" and len(args) == 2:
            args = (args[0], cx.collect(args[1]))
        try:
            text, *rest = [to_host(arg) for arg in args]
            if any(isinstance(arg, int) and arg > LONGEST_TEXT for arg in rest):
                raise Undecided
            if _growth(name, text, rest) > LONGEST_TEXT:
                raise Undecided
            result = getattr(text, name)(
                *rest, **{key: to_host(arg) for key, arg in kwargs.items()}
            )
            if isinstance(result, str) and len(result) > LONGEST_TEXT:
                raise Undecided
            parts = rest[0] if name == "join" and rest[0] else [None]
            return from_host(result, derived(parts[-1], text))
        except (Undecided, TypeError, ValueError, LookupError, AttributeError):
            if name in _GIVE_LISTS.split():
                return ListValue(unknown_runs(unknown_text()))
            if name in _GIVE_TEXT.split():
                return unknown_text()
            subject = args[0] if isinstance(args[0], Unknown) else Unknown()
            return subject.part(
                (name, *[arg if isinstance(arg, str) else id(arg) for arg in args[1:]])
            )

    return Native(f"str.{name}", run)


for _name in f"{_GIVE_TEXT} {_GIVE_LISTS} {_GIVE_OTHERS}".split():
    constant(f"{{str,bytes,builtins.str}}.{_name}", _method(_name))


def _check_fields(
    cx: Machine, template: str, args: Sequence[Value], kwargs: dict[str, Value]
) -> None:
    if not any(isinstance(value, Tensor) for value in (*args, *kwargs.values())):
        return
    given = {str(index): arg for index, arg in enumerate(args)} | kwargs
    for index, (name, spec) in enumerate(_FIELD.findall(template.replace("{{", ""))):
        check_field(cx, spec, given.get(name or str(index)))


@function("str.format")
def string_format(cx: Machine, template: Value, /, *args: Value, **kwargs: Value) -> Value:
    # A field that reads an attribute could reach into dryfit's own objects.
    if not isinstance(template, str) or "__" in template or "origin" in template:
        return unknown_text()
    _check_fields(cx, template, args, kwargs)

    def render() -> str:
        return template.format(
            *map(to_host, args), **{key: to_host(arg) for key, arg in kwargs.items()}
        )

    return format_text(template, render, *args)


@function("builtins.format")
def format_value(value: Value, spec: str = "") -> Value:
    return format_text(spec, lambda: format(to_host(value), spec), value)


@function("builtins.{str,unicode}")
def to_text(cx: Machine, value: Value = "", *encoding: Value) -> Value:
    if isinstance(value, Instance) and value.cls.lookup("__str__") is not MISSING:
        return cx.call_method(value, "__str__")
    return value if isinstance(value, str) else format_text("", lambda: str(to_host(value)), value)


@function("builtins.repr")
def representation(value: Value) -> Value:
    return format_text("", lambda: repr(to_host(value)), value)


@function("builtins.chr")
def character(code: Value) -> Value:
    return format_text("", lambda: chr(to_host(code)))


@function("builtins.ord")
def code_point(text: str) -> Value:
    if len(text) != 1:
        raise Undecided
    return from_host(ord(text), origin_of(text))


@function("builtins.{input,raw_input}")
def typed_text(prompt: Value = None) -> Value:
    return unknown_text()


constant("builtins.print", Native("builtins.print", lambda cx, args, kwargs: None))
