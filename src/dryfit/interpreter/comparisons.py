"""Truth, equality, order and membership. Each gives a boolean, or a test that is still undecided."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from dryfit.interpreter.items import as_key
from dryfit.interpreter.operators import METHODS, by_method
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Sym, lower
from dryfit.values import (
    MISSING,
    Bound,
    DictValue,
    External,
    Instance,
    ListValue,
    ShapeTuple,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.conditions import (
    Test,
    all_of,
    any_of,
    compare_sizes,
    decided,
    negate,
    question,
)
from dryfit.values.containers import SomeSizes, is_known_key
from dryfit.values.conversions import as_dtype
from dryfit.values.host import to_host
from dryfit.values.scalars import Ratio

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_DEEPEST = 12


def truth(cx: Machine, value: Value) -> Test | bool:
    if value is True or value is False:
        return value
    if isinstance(value, Test):
        return decided(value)
    if isinstance(value, Unknown):
        return question(value, "true")
    if isinstance(value, Sym):
        return compare_sizes("!=", value, 0)
    if isinstance(value, ListValue):
        return value.kind == "iterator" or compare_sizes("!=", value.length, 0)
    if isinstance(value, DictValue):
        return bool(value.entries()) or (value.open and Test(False))
    if isinstance(value, Tensor):
        return _tensor_truth(cx, value)
    if isinstance(value, Instance):
        for name in ("__bool__", "__len__"):
            if value.cls.lookup(name) is not MISSING:
                return truth(cx, cx.call_method(value, name))
    return bool(value)


def _tensor_truth(cx: Machine, tensor: Tensor) -> Test | bool:
    """A tensor's truth is data, unless it holds a known size or, as `extras["test"]`, a test of sizes."""
    if not cx.frame.library and (check := cx.world.member(tensor.kind, "__bool__")) is not MISSING:
        cx.call(check, (tensor,))
    if tensor.extras is not None and "test" in tensor.extras:
        return truth(cx, tensor.extras["test"])
    if tensor.values is not None and len(tensor.values) == 1:
        return compare_sizes("!=", tensor.values[0], 0)
    known = cx.unknown_attributes.setdefault((tensor, "truth"), Unknown(data=True))
    return truth(cx, known)


def compare(cx: Machine, sign: str, left: Value, right: Value) -> Value:
    """Any comparison operator. Tensors and objects may give something other than a boolean."""
    if sign in ("is", "is not"):
        answer = _identical(left, right)
        return answer if sign == "is" else negate(answer)
    if sign in ("in", "not in"):
        answer = _contains(cx, right, left)
        return answer if sign == "in" else negate(answer)
    if isinstance(left, (int, Sym)) and isinstance(right, (int, Sym)):
        return compare_sizes(sign, left, right)
    if left is not None and right is not None:
        result = by_method(cx, sign, left, right)
        if result is not MISSING:
            return result
    if sign in ("==", "!="):
        answer = equal_values(cx, left, right)
        answer = answer if sign == "==" else negate(answer)
    else:
        answer = _ordered(sign, left, right)
    if isinstance(answer, Test) and any(type(v) is Unknown and not v.kind for v in (left, right)):
        answer.memo.setdefault(Tensor, Tensor(None, "bool"))  # it may be a mask of any shape
    return answer


def _ask(subject: Unknown, sign: str, other: Value) -> Test | bool:
    key = other if isinstance(other, int | float | str | Sym | None) else id(other)
    subject.memo.setdefault(("kept", key), other)  # so that its id is not used again
    if isinstance(other, Unknown) and other.data and not subject.data:
        return question(other, (sign, id(subject), "right"))
    return question(subject, (sign, key))


def _identical(left: Value, right: Value) -> Test | bool:
    if left is right:
        return True
    for subject, other in ((left, right), (right, left)):
        if isinstance(subject, Unknown):
            if other is None and (type(subject) is not Unknown or subject.kind):
                return False
            if isinstance(subject, Test) and isinstance(other, bool):
                return decided(subject) if other else negate(decided(subject))
            if isinstance(subject, External) and not isinstance(other, Unknown):
                return False
            return _ask(subject, "is", other)
    if isinstance(left, Sym) or isinstance(right, Sym):
        return (
            isinstance(left, (int, Sym))
            and isinstance(right, (int, Sym))
            and compare_sizes("==", left, right)
        )
    plain = isinstance(left, (int, str)) and isinstance(left, bool) == isinstance(right, bool)
    return plain and left == right


def equal_values(cx: Machine, left: Value, right: Value, depth: int = _DEEPEST) -> Test | bool:
    """Equality as containers use it: a tensor equals only itself."""
    if left is right:
        return True
    if isinstance(left, (int, Sym)) and isinstance(right, (int, Sym)):
        return compare_sizes("==", left, right)
    for subject, other in ((left, right), (right, left)):
        if isinstance(subject, Unknown):
            return _unknown_equal(subject, other)
        if isinstance(subject, Instance) and subject.cls.lookup("__eq__") is not MISSING:
            return truth(cx, cx.call_method(subject, "__eq__", other))
        if isinstance(subject, Sym) and isinstance(other, float):
            return Test(False)
        if isinstance(subject, Tensor) and isinstance(other, (int, float, Sym)):
            return truth(cx, compare(cx, "==", subject, other))
        if isinstance(subject, ShapeTuple) and isinstance(other, (int, Sym)):
            if cx.world.member(subject.kind, "__equals_size__") is True:
                return equal_values(cx, subject, (other,))
    if isinstance(left, (tuple, ListValue)) and isinstance(right, (tuple, ListValue)) and depth:
        return _equal_sequences(cx, left, right, depth - 1)
    if isinstance(left, DictValue) and isinstance(right, DictValue) and depth:
        if left.open or right.open:
            return Test(False)
        if left.cells.keys() != right.cells.keys():
            return False
        return all_of([equal_values(cx, v, right.get(k), depth - 1) for k, v in left.entries()])
    if isinstance(left, Bound) and isinstance(right, Bound):
        return left.function is right.function and left.receiver is right.receiver
    return left == right


def _unknown_equal(subject: Unknown, other: Value) -> Test | bool:
    if other is None:
        return _identical(subject, None)
    if isinstance(subject, Test) and isinstance(other, bool):
        return _identical(subject, other)
    if (
        isinstance(subject, External)
        and (mine := as_dtype(subject))
        and (theirs := as_dtype(other))
    ):
        return mine == theirs
    if isinstance(other, (int, Sym)) and isinstance(size := subject.memo.get(Sym), (int, Sym)):
        return compare_sizes("==", size, other) if lower(other) > 0 else _ask(subject, "==", other)
    if isinstance(other, str):
        # One string rules out the others.
        for key, test in subject.memo.items():
            if isinstance(test, Test) and isinstance(key, tuple) and test.decide():
                asked = key[1]
                if isinstance(asked, tuple) and asked[0] == "==" and isinstance(asked[1], str):
                    return asked[1] == other
    return _ask(subject, "==", other)


def _equal_sequences(
    cx: Machine,
    left: tuple[Value, ...] | ListValue,
    right: tuple[Value, ...] | ListValue,
    depth: int,
) -> Test | bool:
    kinds = {getattr(side, "kind", "tuple") for side in (left, right)}
    if kinds == {"tuple", "list"} and SomeSizes not in (type(left), type(right)):
        return False
    first, second = (side.items if isinstance(side, ListValue) else side for side in (left, right))
    if first is None or second is None:
        return all_of([compare_sizes("==", cx.length(left), cx.length(right)), Test(False)])
    if len(first) != len(second):
        return False
    if isinstance(left, ShapeTuple) and None in left and left.kind != "tuple":
        return Test(False)
    return all_of([equal_values(cx, a, b, depth) for a, b in zip(first, second, strict=True)])


def _ordered(sign: str, left: Value, right: Value) -> Test | bool:
    try:
        return bool(getattr(operator, METHODS[sign])(to_host(left), to_host(right)))
    except (Undecided, TypeError):
        pass
    if isinstance(left, Ratio) and isinstance(right, (int, Sym)) and lower(left.denominator) > 0:
        return compare_sizes(sign, left.numerator, right * left.denominator)
    if isinstance(left, Unknown):
        return _ask(left, sign, right)
    return _ask(right, _MIRRORED[sign], left) if isinstance(right, Unknown) else Test(False)


def _contains(cx: Machine, container: Value, item: Value) -> Test | bool:
    if isinstance(container, DictValue):
        key = as_key(item)
        if is_known_key(key) and key in container.cells:
            return True
        if container.open:
            return Test(False)
        if is_known_key(key) and not isinstance(key, Unknown):
            return False
        return any_of([equal_values(cx, item, known) for known, _ in container.entries()])
    if isinstance(container, str) and isinstance(item, str):
        return item in container
    if isinstance(container, Instance) and container.cls.lookup("__contains__") is not MISSING:
        return truth(cx, cx.call_method(container, "__contains__", item))
    if isinstance(container, (tuple, ListValue)):
        items = container.items if isinstance(container, ListValue) else container
        if items is not None:
            return any_of([equal_values(cx, item, known) for known in items])
    if isinstance(container, Unknown):
        return _ask(container, "contains", item)
    if isinstance(item, Unknown):
        return _ask(item, "in", container)
    return Test(isinstance(container, Tensor))
