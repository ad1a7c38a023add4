"""The `match` statement."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.interpreter.names import store_name
from dryfit.values import ListValue, Unknown, Value
from dryfit.values.conditions import Test, all_of, any_of

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def run_match(cx: Machine, node: ast.Match) -> None:
    subject = cx.evaluate(node.subject)

    def attempt(cases: Sequence[ast.match_case]) -> None:
        if cases:
            case = cases[0]
            test = _matches(cx, case.pattern, subject)
            if test is not False and case.guard is not None:
                test = all_of([test, cx.evaluate_test(case.guard)])
            cx.branch(test, lambda: cx.run(case.body), lambda: attempt(cases[1:]))

    attempt(node.cases)


def _matches(cx: Machine, pattern: ast.pattern, subject: Value) -> Test | bool:
    if isinstance(pattern, ast.MatchValue):
        return cx.equal(subject, cx.evaluate(pattern.value))
    if isinstance(pattern, ast.MatchSingleton):
        return cx.truth(cx.compare("is", subject, pattern.value))
    if isinstance(pattern, ast.MatchOr):
        return any_of([_matches(cx, option, subject) for option in pattern.patterns])
    if isinstance(pattern, ast.MatchAs):
        test = pattern.pattern is None or _matches(cx, pattern.pattern, subject)
        if pattern.name and test is not False:
            store_name(cx, pattern.name, subject)
        return test
    if isinstance(pattern, ast.MatchClass) and not pattern.patterns and not pattern.kwd_patterns:
        is_instance = cx.world.member("builtins", "isinstance")
        return cx.truth(cx.call(is_instance, (subject, cx.evaluate(pattern.cls))))
    items = subject.items if isinstance(subject, ListValue) else subject
    if isinstance(pattern, ast.MatchSequence) and isinstance(subject, int | float | str | None):
        return False
    if isinstance(pattern, ast.MatchSequence) and isinstance(items, tuple):
        if not any(isinstance(part, ast.MatchStar) for part in pattern.patterns):
            pairs = zip(pattern.patterns, items, strict=False)
            return len(items) == len(pattern.patterns) and all_of([_matches(cx, *p) for p in pairs])
    for part in ast.walk(pattern):
        if name := getattr(part, "name", None) or getattr(part, "rest", None):
            store_name(cx, name, Unknown(name))
    return Test(False)
