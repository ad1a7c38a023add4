"""Tests whose outcome is not known, and what assuming an outcome implies."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.sizes import (
    DATA,
    TRIP,
    Size,
    Sym,
    assume_at_most,
    assume_equal,
    assume_unequal,
    at_most,
    equal,
    kinds,
    simplify,
)
from dryfit.sizes.facts import FACTS
from dryfit.values.scalars import Unknown


class Test(Unknown):
    """An undecided boolean. Subclasses know what it is about."""

    __slots__ = ()

    def __init__(self, data: bool) -> None:
        super().__init__(kind="bool", data=data)

    def decide(self) -> bool | None:
        """The outcome on the current path, if that has settled it."""
        answer: bool | None = FACTS.table.get(self)
        return answer

    def assume(self, answer: bool) -> None:
        FACTS.put(self, answer)


def _varies_in_a_run(size: Size) -> bool:
    found = kinds(simplify(size))
    return found <= {DATA, TRIP} or (TRIP in found and DATA in found)


class IsZero(Test):
    __slots__ = ("size",)

    def __init__(self, size: Size) -> None:
        super().__init__(_varies_in_a_run(size))
        self.size = size

    def decide(self) -> bool | None:
        return equal(self.size, 0)

    def assume(self, answer: bool) -> None:
        (assume_equal if answer else assume_unequal)(self.size, 0)


class NotNegative(Test):
    __slots__ = ("size",)

    def __init__(self, size: Size) -> None:
        super().__init__(_varies_in_a_run(size))
        self.size = size

    def decide(self) -> bool | None:
        return at_most(0, self.size)

    def assume(self, answer: bool) -> None:
        if answer:
            assume_at_most(0, self.size)
        else:
            assume_at_most(self.size, -1)


class Not(Test):
    __slots__ = ("test",)

    def __init__(self, test: Test) -> None:
        super().__init__(test.data)
        self.test = test

    def decide(self) -> bool | None:
        answer = self.test.decide()
        return None if answer is None else not answer

    def assume(self, answer: bool) -> None:
        self.test.assume(not answer)


class All(Test):
    __slots__ = ("tests",)

    def __init__(self, tests: Sequence[Test]) -> None:
        super().__init__(all(test.data for test in tests))
        self.tests = tests

    def decide(self) -> bool | None:
        answers = [test.decide() for test in self.tests]
        if False in answers:
            return False
        return True if all(answers) else super().decide()

    def assume(self, answer: bool) -> None:
        super().assume(answer)
        undecided = [test for test in self.tests if test.decide() is None]
        if answer or len(undecided) == 1:
            for test in undecided:
                test.assume(answer)


def decided(test: Test | bool) -> Test | bool:
    """The test's outcome if the current path has settled it, else the test."""
    if isinstance(test, bool):
        return test
    answer = test.decide()
    return test if answer is None else answer


def negate(test: Test | bool) -> Test | bool:
    if isinstance(test, bool):
        return not test
    return test.test if isinstance(test, Not) else Not(test)


def all_of(tests: Sequence[Test | bool]) -> Test | bool:
    if any(test is False for test in tests):
        return False
    open_tests = [test for test in tests if isinstance(test, Test)]
    if len(open_tests) > 1:
        return All(open_tests)
    return open_tests[0] if open_tests else True


def any_of(tests: Sequence[Test | bool]) -> Test | bool:
    return negate(all_of([negate(test) for test in tests]))


def compare_sizes(operator: str, left: Size, right: Size) -> Test | bool:
    """`left operator right`, for one of Python's six comparisons."""
    if operator in ("==", "!="):
        gap = left - right
        test = decided(IsZero(gap)) if isinstance(gap, Sym) else gap == 0
        return test if operator == "==" else negate(test)
    gap = right - left if operator[0] == "<" else left - right
    gap = gap if operator.endswith("=") else gap - 1
    return decided(NotNegative(gap)) if isinstance(gap, Sym) else gap >= 0


def question(subject: Unknown, key: object) -> Test | bool:
    """A yes-or-no question about an unknown value. Asking it again gives the same answer."""
    test = subject.memo.get(("?", key))
    if not isinstance(test, Test):
        test = subject.memo["?", key] = Test(subject.data)
    return decided(test)
