"""Evaluating a call expression, and counting it if it works on tensors."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.interpreter.comprehensions import TAKEN_IN_PART
from dryfit.interpreter.parameters import ANY_KEYWORDS
from dryfit.interpreter.places import arithmetic, locate, passed
from dryfit.sizes import Place
from dryfit.values import (
    Bound,
    Class,
    DictValue,
    External,
    Function,
    Instance,
    Native,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import possible_keys
from dryfit.values.joins import is_size
from dryfit.values.scalars import Spread
from dryfit.values.structures import tensors_in

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_STOP_EARLY = frozenset({"builtins.any", "builtins.all", "builtins.next"})


def evaluate_call(cx: Machine, node: ast.Call) -> Value:
    callee = cx.evaluate(node.func)
    if type(callee) is Native and callee.name in _STOP_EARLY and node.args:
        node.args[0].__dict__[TAKEN_IN_PART] = True
    args = _positional(cx, node.args) if node.args else []
    kwargs = _keywords(cx, node.keywords) if node.keywords else {}
    place = locate(cx, node)
    if type(callee) is Unknown and isinstance(owner := callee.memo.get(Bound), tuple):
        callee = cx.call(cx.world.member("unknown", "__method__"), owner) or callee
    if place is not None:
        if _is_users(callee):
            args = [passed(place, arg) for arg in args]
            kwargs = {name: passed(place, arg) for name, arg in kwargs.items()}
        else:
            cx.library_calls.setdefault(node, place)
        place.given = (args, kwargs)
    result = cx.call(callee, args, kwargs)
    if place is None:
        return result
    cx.tally.reached.add(node)
    operands = [*args, *kwargs.values()]
    while isinstance(callee, Bound):
        operands.append(callee.receiver)
        callee = callee.function
    _count(cx, place, callee, operands, result)
    return (
        arithmetic(cx, place, (), result)
        if isinstance(callee, Native) and is_size(result)
        else result
    )


def _is_users(callee: Value) -> bool:
    callee = callee.function if isinstance(callee, Bound) else callee
    return isinstance(callee, (Function, Class)) and not callee.module.library


def _positional(cx: Machine, nodes: Sequence[ast.expr]) -> list[Value]:
    args: list[Value] = []
    vague = False
    for node in nodes:
        if type(node) is ast.Starred:
            items = cx.collect(cx.evaluate(node.value)).items
            vague = vague or items is None
            if not vague:
                args += items or ()
        elif vague:
            cx.evaluate(node)
        else:
            args.append(cx.evaluate(node))
    return [*args, Spread()] if vague else args


def _keywords(cx: Machine, keywords: Sequence[ast.keyword]) -> dict[str, Value]:
    kwargs: dict[str, Value] = {}
    for keyword in keywords:
        value = cx.evaluate(keyword.value)
        if keyword.arg is not None:
            kwargs[keyword.arg] = value
            continue
        if isinstance(value, Instance) and isinstance(cx.find_attribute(value, "keys"), Bound):
            value = cx.call(cx.world.member("builtins", "dict"), (value,))
        if isinstance(value, DictValue):
            kwargs.update([(key, item) for key, item in value.entries() if isinstance(key, str)])
        maybe = possible_keys(value.cells) if isinstance(value, DictValue) else True
        if isinstance(maybe, frozenset) and all(isinstance(key, str) for key in maybe):
            kwargs |= {key: Unknown(key) for key in sorted(maybe - kwargs.keys())}
        elif not (cx.keeps_defaults and isinstance(value, DictValue)):
            kwargs[ANY_KEYWORDS] = Unknown()
    return kwargs


def _count(cx: Machine, place: Place, callee: Value, operands: list[Value], result: Value) -> None:
    if isinstance(callee, Instance):
        callee = callee.cls.lookup("__call__")
    if isinstance(callee, Native):
        if callee.operation or (cx.world.makes_tensors(callee.name) and isinstance(result, Tensor)):
            cx.tally.observe(place, operands, result, callee.operation)
    elif isinstance(callee, (Function, Class)):
        if callee.module.library and cx.world.makes_tensors(callee.module.name):
            cx.tally.observe(place, operands, result, False)
    elif isinstance(callee, Unknown):
        name = callee.name
        if cx.world.makes_tensors(name):
            # A method of an unknown value, such as `x.numpy()`, only sounds like a library.
            cx.tally.miss(
                place, name if isinstance(callee, External) or "." in name else f".{name}"
            )
        elif not (isinstance(callee, External) or cx.world.is_library(name.partition(".")[0])):
            if tensors_in(operands):
                cx.tally.miss(
                    place,
                    ast.unparse(place.node.func) if isinstance(place.node, ast.Call) else name,
                )
