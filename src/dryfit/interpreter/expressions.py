"""Evaluating expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from dryfit.interpreter.call_sites import evaluate_call
from dryfit.interpreter.comprehensions import comprehend
from dryfit.interpreter.definitions import make_function
from dryfit.interpreter.items import as_key
from dryfit.interpreter.names import load_name, store_name
from dryfit.interpreter.operators import LONGEST_TEXT, check_field, format_text, unary
from dryfit.interpreter.places import arithmetic, locate, observed
from dryfit.sizes import Origin, Place, Sym, origins_of, traced
from dryfit.sizes.origins import DERIVED, LITERAL, NOTE
from dryfit.values import DictValue, ListValue, Runs, Tensor, Unknown, Value
from dryfit.values.conditions import Test, all_of, any_of, negate
from dryfit.values.containers import chain, is_known_key
from dryfit.values.host import to_host
from dryfit.values.scalars import Float, text_from

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.LShift: "<<", ast.RShift: ">>", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
_UNARY: dict[type[ast.AST], str] = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
_CONVERSIONS: dict[int, Callable[[object], object]] = {115: str, 114: repr, 97: ascii}


def evaluate(cx: Machine, node: ast.expr) -> Value:
    if cx.watcher is None or cx.frame.library:
        if type(node) is ast.Name:  # half of all expressions
            return load_name(cx, node.id)
        return _HANDLERS.get(type(node), _unsupported)(cx, node)
    value = _HANDLERS.get(type(node), _unsupported)(cx, node)
    cx.watcher.evaluated(node, value)
    return value


def evaluate_test(cx: Machine, node: ast.expr) -> Test | bool:
    """The truth of an expression, keeping what `and`, `or` and `not` say about their parts."""
    if isinstance(node, ast.BoolOp):
        return _test_chain(cx, node.values, isinstance(node.op, ast.And))
    return cx.truth(evaluate(cx, node))


def _test_chain(cx: Machine, parts: Sequence[ast.expr], conjunction: bool) -> Test | bool:
    first = evaluate_test(cx, parts[0])
    if len(parts) == 1 or first is (not conjunction):
        return first
    if first is conjunction:
        return _test_chain(cx, parts[1:], conjunction)
    rest: list[Test | bool] = []
    cx.branch(
        first if conjunction else negate(first),
        lambda: rest.append(_test_chain(cx, parts[1:], conjunction)),
        lambda: None,
    )
    return (all_of if conjunction else any_of)([first, *rest])


def _unsupported(cx: Machine, node: ast.expr) -> Value:
    return Unknown()


def _constant(cx: Machine, node: ast.Constant) -> Value:
    value = node.value
    if cx.frame.library or type(value) not in (int, str, float):
        return value
    known = node.__dict__.get("traced")
    if known is None:
        origin = Origin(LITERAL, Place(cx.frame.module.path, node), (), "", value)
        if isinstance(value, float):
            known = Float(value)
            known.origin = origin
        else:
            known = (
                traced(value, origin) if isinstance(value, int) else text_from(str(value), origin)
            )
        node.__dict__["traced"] = known
    return known


def _name(cx: Machine, node: ast.Name) -> Value:
    return load_name(cx, node.id)


def _attribute(cx: Machine, node: ast.Attribute) -> Value:
    value = evaluate(cx, node.value)
    locate(cx, node)
    return cx.get_attribute(value, node.attr)


def _subscript(cx: Machine, node: ast.Subscript) -> Value:
    value, key = evaluate(cx, node.value), evaluate(cx, node.slice)
    place = locate(cx, node)
    result = cx.get_item(value, key)
    return observed(cx, place, (value, key), result) if isinstance(value, Tensor) else result


def _slice(cx: Machine, node: ast.Slice) -> Value:
    return slice(*[end and evaluate(cx, end) for end in (node.lower, node.upper, node.step)])


def _binary(cx: Machine, node: ast.BinOp) -> Value:
    left, right = evaluate(cx, node.left), evaluate(cx, node.right)
    if (place := locate(cx, node)) is not None:
        place.given = ((left, right), {})
    return arithmetic(cx, place, (left, right), cx.binary(SIGNS[type(node.op)], left, right))


def _unary(cx: Machine, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return negate(evaluate_test(cx, node.operand))
    operand = evaluate(cx, node.operand)
    place = locate(cx, node)
    result = unary(cx, _UNARY[type(node.op)], operand)
    if isinstance(node.operand, ast.Constant) and isinstance(result, int) and place is not None:
        return traced(result, Origin(LITERAL, place, (), "", int(result)))
    return arithmetic(cx, place, (operand,), result)


def _boolean(cx: Machine, node: ast.BoolOp, start: int = 0) -> Value:
    value = evaluate(cx, node.values[start])
    if start == len(node.values) - 1:
        return value
    conjunction = isinstance(node.op, ast.And)
    test = cx.truth(value)
    seen: list[Value] = []

    def rest() -> Value:
        seen.append(_boolean(cx, node, start + 1))
        return seen[0]

    result = cx.branch(test if conjunction else negate(test), rest, lambda: value)
    if isinstance(value, Test) and seen and isinstance(seen[0], (Test, bool)):
        return (all_of if conjunction else any_of)([test, seen[0]])
    return result


def _compare(cx: Machine, node: ast.Compare) -> Value:
    left = evaluate(cx, node.left)
    tests: list[Test | bool] = []
    for operator, comparator in zip(node.ops, node.comparators, strict=True):
        right = evaluate(cx, comparator)
        if (place := locate(cx, node)) is not None:
            place.given = ((left, right), {})
        result = cx.compare(SIGNS[type(operator)], left, right)
        if isinstance(result, Tensor):
            observed(cx, place, (left, right), result)
        if len(node.ops) == 1:
            return result
        tests.append(cx.truth(result))
        if tests[-1] is False:
            return False
        left = right
    return all_of(tests)


def _conditional(cx: Machine, node: ast.IfExp) -> Value:
    test = evaluate_test(cx, node.test)
    if isinstance(test, bool):
        return evaluate(cx, node.body if test else node.orelse)
    return cx.branch(test, lambda: evaluate(cx, node.body), lambda: evaluate(cx, node.orelse))


def _elements(cx: Machine, nodes: Sequence[ast.expr]) -> tuple[Value, ...]:
    if ast.Starred not in map(type, nodes):
        return tuple([evaluate(cx, node) for node in nodes])
    contents: tuple[Value, ...] = ()
    for node in nodes:
        if isinstance(node, ast.Starred):
            spread = cx.collect(evaluate(cx, node.value))
            contents = chain(contents, spread.items or spread.contents)
        else:
            contents = chain(contents, (evaluate(cx, node),))
    return contents


def _tuple(cx: Machine, node: ast.Tuple) -> Value:
    contents = _elements(cx, node.elts)
    return ListValue(contents, "tuple") if isinstance(contents, Runs) else contents


def _list(cx: Machine, node: ast.List) -> Value:
    result = ListValue(_elements(cx, node.elts))
    if not cx.frame.library and node.elts:
        text = (
            f"this list has {len(node.elts)} items"
            if len(node.elts) > 1
            else "this list has 1 item"
        )
        result.origin = Origin(NOTE, Place(cx.frame.module.path, node), (), text)
    return result


def _set(cx: Machine, node: ast.Set) -> Value:
    contents = _elements(cx, node.elts)
    keys = [] if isinstance(contents, Runs) else [key for key in contents if is_known_key(key)]
    return DictValue([(key, None) for key in keys], "set", len(keys) < len(contents))


def _dict(cx: Machine, node: ast.Dict) -> Value:
    entries: list[tuple[Value, Value]] = []
    vague = False
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key = key_node and as_key(evaluate(cx, key_node))
        value = evaluate(cx, value_node)
        if key_node is None and isinstance(value, DictValue) and not value.open:
            entries += value.entries()
        elif key_node is None:
            known = value.entries() if isinstance(value, DictValue) else []
            entries, vague = [*[(name, Unknown()) for name, _ in entries], *known], True
        elif is_known_key(key):
            entries.append((key, value))
        else:
            vague = True
    return DictValue(entries, open=vague)


def _joined(cx: Machine, node: ast.JoinedStr) -> Value:
    parts = [evaluate(cx, part) for part in node.values]
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) < len(parts) or sum(map(len, texts)) > LONGEST_TEXT:
        return Unknown(kind="str")
    origins = origins_of(texts)
    return text_from("".join(texts), Origin(DERIVED, None, origins) if origins else None)


def _formatted(cx: Machine, node: ast.FormattedValue) -> Value:
    value = evaluate(cx, node.value)
    spec = evaluate(cx, node.format_spec) if node.format_spec else ""
    if not isinstance(spec, str):
        return spec
    if cx.frame.library and not spec and _has_symbols(value):
        return str(value)  # a prelude's messages may name symbolic sizes
    if isinstance(value, Tensor) and node.conversion == -1:
        locate(cx, node.value)
        check_field(cx, spec, value)
    convert = _CONVERSIONS.get(node.conversion, lambda found: found)
    return format_text(spec, lambda: format(convert(to_host(value)), spec), value)


def _has_symbols(value: Value) -> bool:
    return isinstance(value, Sym) or (isinstance(value, tuple) and any(map(_has_symbols, value)))


def _named(cx: Machine, node: ast.NamedExpr) -> Value:
    value = evaluate(cx, node.value)
    store_name(cx, node.target.id, value)
    return value


def _yield(cx: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    frame = cx.frame
    value = node.value and evaluate(cx, node.value)
    if frame.consumer is None:
        return Unknown()
    consumer, here = frame.consumer, cx.here

    def hand_over(item: Value) -> None:
        try:
            consumer(item)
        finally:
            cx.frame, cx.here = frame, here

    if isinstance(node, ast.Yield):
        hand_over(value)
    else:
        cx.each(value, hand_over)
    return Unknown()


def _awaited(cx: Machine, node: ast.Await) -> Value:
    return evaluate(cx, node.value)


_HANDLERS: dict[type[ast.expr], Callable[[Machine, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: evaluate_call,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Tuple: _tuple,
    ast.List: _list,
    ast.Set: _set,
    ast.Dict: _dict,
    ast.ListComp: comprehend,
    ast.SetComp: comprehend,
    ast.DictComp: comprehend,
    ast.GeneratorExp: comprehend,
    ast.JoinedStr: _joined,
    ast.FormattedValue: _formatted,
    ast.Lambda: make_function,
    ast.NamedExpr: _named,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.Await: _awaited,
}
