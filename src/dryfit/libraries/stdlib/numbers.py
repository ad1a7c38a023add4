"""`math`, `operator`, `random` and `time`."""

from __future__ import annotations

import math
from collections.abc import Callable

from dryfit.interpreter import Machine
from dryfit.interpreter.operators import METHODS
from dryfit.libraries.python.iterables import make_range, shuffled
from dryfit.libraries.python.numbers import rounded
from dryfit.libraries.registry import constant, function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import DATA, Size, product, symbol, traced
from dryfit.sizes.origins import derived
from dryfit.values import ListValue, Run, Runs, Unknown, Value, unknown_number
from dryfit.values.conversions import as_shape
from dryfit.values.host import to_host
from dryfit.values.joins import join_all
from dryfit.values.scalars import Float

for _name in ("pi", "e", "tau", "inf", "nan"):
    constant(f"math.{_name}", getattr(math, _name))


def _register_math(name: str) -> None:
    @function(f"math.{name}")
    def compute(*args: Value) -> Value:
        try:
            result = getattr(math, name)(*map(to_host, args))
        except (Undecided, TypeError, ValueError, ArithmeticError):
            return Unknown(kind="bool", data=True) if name.startswith("is") else unknown_number()
        origin = derived(args[0], args[-1]) if args else None
        if isinstance(result, float):
            result = Float(result)
            result.origin = origin
        return traced(result, origin) if type(result) is int else result


for _name in [
    "sqrt",
    "isqrt",
    "log",
    "log2",
    "log10",
    "exp",
    "pow",
    "sin",
    "cos",
    "tan",
    "tanh",
    "fabs",
    "gcd",
    "isnan",
    "isinf",
    "isfinite",
]:
    _register_math(_name)


def _register_rounding(name: str, direction: Callable[[float], int]) -> None:
    @function(f"math.{name}")
    def round_off(number: Value) -> Value:
        return rounded(number, direction)


_register_rounding("floor", math.floor)
_register_rounding("ceil", math.ceil)
_register_rounding("trunc", int)


@function("math.prod")
def multiply_all(sizes: Value) -> Size:
    return product(as_shape(sizes))


def _register_operator(sign: str) -> None:
    @function(f"operator.{METHODS[sign]}")
    def apply(cx: Machine, left: Value, right: Value) -> Value:
        return cx.binary(sign, left, right)


for _sign in ("+", "-", "*", "/", "//", "%", "**", "@"):
    _register_operator(_sign)


@function(
    "random.{random,uniform,gauss,normalvariate,betavariate}",
    "time.{time,clock,perf_counter,monotonic,process_time}",
    "timeit.default_timer",
)
def any_number(*args: Value) -> Value:
    return unknown_number()


@function("random.randint")
def random_integer(a: Size, b: Size) -> Size:
    return symbol("random", DATA, a, b)


@function("random.randrange")
def random_in_range(cx: Machine, *ends: Value) -> Value:
    return random_choice(cx, make_range(*ends))


@function("random.choice")
def random_choice(cx: Machine, seq: Value) -> Value:
    return join_all([run.sample() for run in cx.runs(seq)])


@function("random.sample")
def random_sample(cx: Machine, population: Value, k: Size) -> Value:
    return ListValue(Runs([Run(k, random_choice(cx, population))]))


@function("random.choices")
def random_choices(cx: Machine, population: Value, weights: Value = None, *, k: Size = 1) -> Value:
    return random_sample(cx, population, k)


@function("random.shuffle")
def random_shuffle(x: Value) -> None:
    if isinstance(x, ListValue):
        x.replace(shuffled(x))
