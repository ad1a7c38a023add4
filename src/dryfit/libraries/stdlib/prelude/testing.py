"""Tests of unittest, absl and pytest: the arguments that they list, and their assertions about shapes.

A function's `_cases` are the pairs of arguments and keywords with which its runner calls it.
"""

import contextlib
import unittest
from unittest.internal import first_cases, is_shape

from dryfit.intrinsics import (
    differ,
    export,
    fault,
    is_unknown,
    show,
)


def _is_a(value, kind):
    return not is_unknown(value) and isinstance(value, kind) is True


def require_same_shape(first, second):
    """Two tuples of sizes, of which one was read from a tensor, must be equal."""
    if not _is_a(first, tuple) or not _is_a(second, tuple):
        return
    if is_shape(first) or is_shape(second):
        if differ(len(first), len(second)) or True in [differ(*two) for two in zip(first, second)]:
            message = f"the shapes {show(first)} and {show(second)} are asserted to be equal"
            fault("shape-assertion", message, *first, *second, raises="AssertionError")


def _unchecked(self, *args, **options):
    return None


@export(
    "unittest.TestCase",
    "absl.testing.{absltest,parameterized}.TestCase",
)
class TestCase:
    _preparations = ("setUpClass", "setUp")

    @classmethod
    def setUpClass(cls):
        return None

    def setUp(self):
        return None

    def subTest(self, *args, **parameters):
        return contextlib.nullcontext()

    def skipTest(self, reason):
        raise unittest.SkipTest

    def assertEqual(self, first, second, msg=None):
        require_same_shape(first, second)

    assertTupleEqual = assertSequenceEqual = assertEqual
    assertTrue = assertFalse = assertNotEqual = assertIs = assertIsNot = _unchecked
    assertIsNone = assertIsNotNone = assertIn = assertNotIn = assertIsInstance = _unchecked
    assertLess = assertLessEqual = assertGreater = assertGreaterEqual = assertBetween = _unchecked
    assertAlmostEqual = assertNotAlmostEqual = assertCountEqual = assertListEqual = _unchecked
    assertDictEqual = assertLen = assertEmpty = assertNotEmpty = _unchecked
    assertSequenceAlmostEqual = assertSameElements = assertRegex = _unchecked


@export("pytest.{skip,xfail}")
def skip(*args, **options):
    raise unittest.SkipTest


def _listing(cases):
    """A decorator that adds cases. Those of several decorators are combined in every way."""

    def decorate(test):
        if is_unknown(test) or cases is None or True in [case is None for case in cases]:
            return test
        earlier = getattr(test, "_cases", [((), {})])
        test._cases = first_cases(
            [(old[0] + new[0], {**old[1], **new[1]}) for old in earlier for new in cases]
        )
        return test

    return decorate


def _case(listed):
    if is_unknown(listed):
        return None
    if _is_a(listed, dict):
        return (), listed
    return (tuple(listed) if _is_a(listed, (tuple, list)) else (listed,)), {}


def _listed(testcases):
    """A lone argument holds the cases, unless it is one."""
    alone = len(testcases) == 1 and not _is_a(testcases[0], (tuple, dict))
    return first_cases(testcases[0] if alone else testcases)


@export("absl.testing.parameterized.parameters")
def parameters(*testcases):
    listed = _listed(testcases)
    return _listing(None if listed is None else [_case(one) for one in listed])


def _without_name(case):
    if case is None:
        return None
    return case[0][1:], {key: case[1][key] for key in case[1] if key != "testcase_name"}


@export("absl.testing.parameterized.named_parameters")
def named_parameters(*testcases):
    listed = _listed(testcases)
    return _listing(None if listed is None else [_without_name(_case(one)) for one in listed])


@export("absl.testing.parameterized.product")
def product(*kwargs_seqs, **testgrid):
    def decorate(test):
        for sequence in kwargs_seqs:
            test = parameters(list(sequence))(test)
        for name, values in testgrid.items():
            test = parametrize(name, values)(test)
        return test

    return decorate


@export("pytest.param")
class Param:
    def __init__(self, *values, marks=None, id=None):
        self.values, self.marked = values, marks is not None


@export("pytest.mark.parametrize")
def parametrize(argnames, argvalues, indirect=False, **options):
    rows = first_cases(argvalues)
    if rows is None or indirect is not False or is_unknown(argnames):
        return _listing(None)
    alone = _is_a(argnames, str) and "," not in argnames
    names = argnames.replace(",", " ").split() if _is_a(argnames, str) else argnames

    def case(row):
        values = row.values if _is_a(row, Param) else (row,) if alone else row
        return ((), dict(zip(names, values))) if _is_a(values, (tuple, list)) else None

    # A mark may say that the case fails.
    return _listing([case(row) for row in rows if not (_is_a(row, Param) and row.marked)])


@export("unittest.{expectedFailure,skip}", "absl.testing.absltest.{expectedFailure,skip}")
def never_run(test=None, *reasons, **options):
    if not callable(test):
        return never_run
    test._cases = []
    return test


@export("pytest.mark.{xfail,skip}")
def marked_as_failing(test=None, *reasons, **options):
    return never_run(test)
