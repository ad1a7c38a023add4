"""The size algebra against brute force and against z3."""

import operator
from itertools import product

import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

from dryfit.sizes import (
    Origin,
    assume_at_most,
    assume_equal,
    assume_unequal,
    at_most,
    ceil_divide,
    equal,
    lower,
    maximum,
    minimum,
    origin_of,
    symbol,
    traced,
    upper,
    witness,
)
from dryfit.sizes.facts import FACTS
from dryfit.sizes.polynomial import lone_symbol, substitute

seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)

LOWS, HIGHS = {"a": 0, "b": 1, "c": -3}, {"a": 6, "b": 5, "c": 3}
PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
}
SYMBOLIC = PLAIN | {"min": minimum, "max": maximum}
SMT = PLAIN | {
    "//": operator.truediv,  # z3 divides integers downward when the divisor is positive
    "min": lambda x, y: z3.If(x < y, x, y),
    "max": lambda x, y: z3.If(x < y, y, x),
}


def expressions(linear=False):
    def grow(inner):
        constant = st.integers(1, 6)
        divisor = constant if linear else constant | st.sampled_from(["b", -2, -3])
        return (
            st.tuples(st.sampled_from(["+", "-", "min", "max"]), inner, inner)
            | st.tuples(st.just("*"), inner, constant if linear else inner)
            | st.tuples(st.sampled_from(["//", "%"]), inner, divisor)
        )

    return st.recursive(st.sampled_from("abc") | st.integers(-4, 9), grow, max_leaves=7)


def build(tree, names, operations, number=int):
    if isinstance(tree, tuple):
        return operations[tree[0]](*[build(part, names, operations, number) for part in tree[1:]])
    return names[tree] if isinstance(tree, str) else number(tree)


def fresh_symbols(highs=HIGHS):
    FACTS.clear()
    return {name: symbol(name, low=low, high=highs.get(name)) for name, low in LOWS.items()}


def points():
    ranges = [range(LOWS[name], HIGHS[name] + 1) for name in LOWS]
    return [dict(zip(LOWS, values, strict=True)) for values in product(*ranges)]


@pytest.fixture(autouse=True)
def no_facts():
    FACTS.clear()


@seeded
@given(expressions())
def test_normalising_keeps_the_value_and_bounds_contain_it(tree):
    names = fresh_symbols()
    size = build(tree, names, SYMBOLIC)
    low, high = lower(size), upper(size)
    for point in points()[::7]:
        expected = build(tree, point, PLAIN)
        chosen = {lone_symbol(names[name]): value for name, value in point.items()}
        assert substitute(size, chosen.get) == expected
        assert low <= expected <= high


@seeded
@given(expressions(), expressions())
def test_a_decided_comparison_holds_everywhere(first, second):
    names = fresh_symbols()
    left, right = build(first, names, SYMBOLIC), build(second, names, SYMBOLIC)
    values = [(build(first, point, PLAIN), build(second, point, PLAIN)) for point in points()]
    for answer, holds in ((equal(left, right), operator.eq), (at_most(left, right), operator.le)):
        assert answer is None or {holds(*pair) for pair in values} == {answer}


@seeded
@given(expressions(), st.sampled_from(["eq", "ne", "le"]), expressions())
def test_conclusions_hold_wherever_the_assumption_does(assumed, relation, asked):
    names = fresh_symbols()
    premise, size = build(assumed, names, SYMBOLIC), build(asked, names, SYMBOLIC)
    holds = getattr(operator, relation)
    values = [build(asked, p, PLAIN) for p in points() if holds(build(assumed, p, PLAIN), 2)]
    if values:
        {"eq": assume_equal, "ne": assume_unequal, "le": assume_at_most}[relation](premise, 2)
        assert lower(size) <= min(values) and max(values) <= upper(size)
        answer = equal(size, 1)
        assert answer is None or {value == 1 for value in values} == {answer}


@settings(seeded, max_examples=150)
@given(expressions(linear=True), expressions(linear=True))
def test_z3_finds_no_counterexample_with_unbounded_symbols(first, second):
    names = fresh_symbols(highs={})
    left, right = build(first, names, SYMBOLIC), build(second, names, SYMBOLIC)
    variables = {name: z3.Int(name) for name in LOWS}
    x, y = (build(tree, variables, SMT, z3.IntVal) for tree in (first, second))
    for answer, claim in ((equal(left, right), x == y), (at_most(left, right), x <= y)):
        if answer is not None:
            solver = z3.Solver()
            solver.add(*[variables[name] >= low for name, low in LOWS.items()], claim != answer)
            assert solver.check() == z3.unsat


def test_what_the_faults_need_is_decided():
    rows, height = symbol("rows"), symbol("height", low=1)
    assert equal(2 * height, height) is False
    assert equal(ceil_divide(3 * height, 2), height) is False
    assert equal(ceil_divide(2 * height, 2), height) is True
    assert equal(2 * (height // 2), height) is None
    assert equal(2 * rows + 1, 2 * height) is False
    assert height // 2 // 2 == height // 4
    assert (rows * (height - 2) * 32) // ((height - 2) * 32) == rows
    middle = symbol("trip", low=0, high=ceil_divide(rows, 8) - 2)
    assert at_most((middle + 1) * 8, rows) is True
    assert (lower(rows % 8), upper(rows % 8)) == (0, 7)


def test_origins_flow_through_arithmetic_but_not_into_equality():
    origin = Origin("literal")
    size = traced(12, origin)
    assert size == 12 and hash(size) == hash(12)
    assert origin in origin_of((size * 2 + symbol()) // 3).ancestry()


def test_a_witness_respects_bounds_and_facts():
    last = symbol(low=1, high=8)
    assert witness([last], lambda rows: rows not in (1, 8)) == (2,)
    assert witness([last], lambda rows: rows > 8) is None
    assume_unequal(last, 2)
    assert witness([last * 2], lambda twice: twice > 2) == (6,)


def test_a_maximum_is_printed_as_one():
    rows = symbol("rows")
    assert str(maximum(rows - 60, 0)) == "max(rows - 60, 0)"
    assert str(9 - minimum(rows, 60)) == "-min(rows, 60) + 9"
