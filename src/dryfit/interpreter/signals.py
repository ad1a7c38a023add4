"""The ways in which interpreted code stops short, and the frames and guards that it passes."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.findings.faults import CERTAIN, Fault
from dryfit.sizes import Place
from dryfit.values.heap import HEAP, Mark, Snapshot
from dryfit.values.objects import Function, Scope
from dryfit.values.scalars import Value


class Signal(BaseException):
    """Control flow of the interpreted program. It is no `Exception`, so that models cannot catch it."""


class Exit(Signal):
    """A `return`, `break` or `continue`, on its way to the guard that it leaves."""

    def __init__(self, target: Guard, value: Value = None) -> None:
        self.target = target
        self.value = value


class Stop(Signal):
    """The current path ends. Paths that were set aside earlier go on."""


class Thrown(Stop):
    """An exception of the program. `names` holds its class and that class's bases."""

    def __init__(self, names: frozenset[str], value: Value, fault: Fault | None = None) -> None:
        self.names = names
        self.value = value
        self.fault = fault
        # The user's `raise` or `assert`, if it was one.
        self.place: Place | None = None

    def at(self, place: Place | None) -> Thrown:
        self.place = place
        return self


class Abandon(Stop):
    """A library call met a fault. It gives an unknown value to the user's code that made it."""


class Dead(Stop):
    """Every path through a branch has left by an exit that is now parked."""


class Endless(Stop):
    """A loop that only an exception from code that was not followed can end."""


class OutOfSteps(BaseException):
    """The budget is spent."""


class Guard:
    """A stretch of execution: an arm of a branch, a call, a loop, a trip, or a block with cleanup.

    An exit taken under an undecided test is parked on the guard that it leaves, with the state at
    that moment, and merged when the guard ends. `doubt` applies to all that runs inside meanwhile.
    """

    __slots__ = ("cleans_up", "doubt", "mark", "parked")

    def __init__(self, doubt: int = CERTAIN, cleans_up: bool = False) -> None:
        self.doubt = doubt
        self.cleans_up = cleans_up
        self.mark = HEAP.mark()
        self.parked: list[tuple[Exit, Snapshot, int]] = []


class Attempt:
    """A running `try` body. `thrown` holds what it catches from only one arm of an undecided test."""

    __slots__ = ("catches", "mark", "thrown")

    def __init__(self, catches: frozenset[str], mark: Mark) -> None:
        self.catches, self.mark = catches, mark
        self.thrown: list[tuple[Thrown, Snapshot]] = []


class Frame:
    """One running function, class body or module. `caller` is the user's call that led to it."""

    __slots__ = (
        "caller", "consumer", "declared", "defines", "function", "guard", "library", "loop", "module",
        "parent", "receiver", "scope",
    )  # fmt: skip

    def __init__(
        self,
        scope: Scope,
        parent: Frame | None = None,
        caller: Place | None = None,
        function: Function | None = None,
    ) -> None:
        self.scope = scope
        self.module = scope.module
        self.library = scope.module.library
        self.parent = parent
        self.caller = caller
        self.function = function
        self.receiver: Value = None
        self.guard: Guard | None = None
        self.loop: tuple[Guard, Guard] | None = None
        self.consumer: Callable[[Value], None] | None = None
        # Scopes of names declared `global` or `nonlocal`.
        self.declared: dict[str, Scope] | None = None
        # The scope that functions defined here close over: a class body's own is skipped.
        self.defines: Scope | None = scope
