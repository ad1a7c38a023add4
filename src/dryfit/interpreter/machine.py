"""The state of one analysis, and the operations that library models may use."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, Protocol

from dryfit.findings.faults import POSSIBLE, Fault
from dryfit.interpreter import (
    attributes,
    branches,
    calls,
    comparisons,
    expressions,
    failures,
    items,
    iteration,
    natives,
    operators,
    statements,
)
from dryfit.interpreter.imports import Importer
from dryfit.interpreter.signals import Attempt, Frame, Guard
from dryfit.interpreter.tally import Tally
from dryfit.profiles.profile import Profile
from dryfit.sizes import Place
from dryfit.sizes.polynomial import forget_atoms
from dryfit.values import HEAP, Cells, Class, Function, Instance, Module, Tensor, Value, heap
from dryfit.values.objects import Scope

# Statements and calls that one file may take. Steps, unlike seconds, are the same on every machine.
STEP_BUDGET = 400_000


class World(Protocol):
    """What the interpreter asks of the library models."""

    # The names of the models that the program has looked up.
    used: set[str]

    def resolve(self, path: str) -> Value:
        """The value of an import path: its model, or an `External`."""

    def spellings(self, path: str) -> Sequence[str]:
        """The names under which an import path may be modelled."""

    def member(self, kind: str, name: str) -> Value:
        """A method or attribute of a built-in or tensor kind, or `MISSING`."""

    def conventional(self, name: str) -> Value:
        """What an undefined name such as `tf` customarily stands for, or `MISSING`."""

    def is_library(self, root: str) -> bool:
        """Whether a top-level package is one whose functions leave their arguments alone."""

    def makes_tensors(self, path: str) -> bool:
        """Whether a function or class of this path, modelled or not, works on tensors."""

    def exceptions(self, kind: str, rule: str) -> Sequence[str]:
        """The exceptions with which the library of a kind of tensor may refuse what breaks a rule."""

    def builds_graph(self) -> bool:
        """Whether an op on constants is put off until a graph runs."""

    def tensor_kind(self, maker: str) -> str:
        """The kind of tensor that a function or class of this name stands for, or else the program's."""


class Watcher(Protocol):
    """What is told about the user's code as it is followed, in order to show its shapes."""

    def bound(self, node: ast.expr | ast.stmt, value: Value) -> None:
        """A target is assigned, or a `return` is reached."""

    def evaluated(self, node: ast.expr, value: Value) -> None:
        """An expression has its value."""

    def entered(self, node: ast.FunctionDef | ast.AsyncFunctionDef, cells: Cells) -> None:
        """A function starts, with its parameters in these cells."""

    def called(
        self, instance: Instance, method: Value, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> Value:
        """An object is called. The watcher makes the call, and returns its result."""


class Substitution(Protocol):
    """A replay in progress: it gives the real tensor for a symbolic one."""

    def real(self, tensor: Tensor) -> Value: ...


def end_analysis() -> None:
    """Let go of all that the last analysis left in the state that a process shares."""
    HEAP.reset()
    forget_atoms()
    heap.FactCells()


class Machine:
    """Making one begins an analysis and ends the one before: they share the heap."""

    def __init__(
        self,
        world: Callable[[Machine], World],
        profile: Profile,
        importer: Importer,
        options: dict[str, Any] | None = None,
    ) -> None:
        end_analysis()
        self.profile = profile
        self.importer = importer
        # Settings that models read: "devices", "no_data", "script_arguments".
        self.options = options or {}
        self.frame = Frame(Scope(Module("<start>", ""), None))
        # The user's expression that is being evaluated; inside a library, the nearest one.
        self.here = Place("", ast.Pass(lineno=1, col_offset=0))
        self.guards: list[Guard] = []
        self.handlers: list[frozenset[str]] = []
        self.attempts: list[Attempt] = []
        # The running functions, each with the undecided tests before it and whether it is a library's.
        self.active: list[tuple[ast.AST, int, bool]] = []
        self.open_branches = 0
        # Loops under way whose number of trips is not known.
        self.open_loops = 0
        # Calls so far that were not followed.
        self.unfollowed = 0
        # Errors so far that Python itself would have raised.
        self.passed_over = 0
        self.has_alternatives = False
        self.steps = 0
        self.step_budget = STEP_BUDGET
        # Layers and variables made so far. A loop that makes them is unrolled further.
        self.built = 0
        # Tensors made so far.
        self.stamped = 0
        # The step at which a fragment must next show headway, and what it had gained at the last.
        self.next_review: float = inf
        self.gains = 0
        self.replay: Substitution | None = None
        self.surfaces: list[tuple[Place, str]] = []
        self.assumptions: list[str] = []
        self.faults: list[Fault] = []
        # Faults that a handler of the program's caught.
        self.caught: list[Fault] = []
        self.notes: list[str] = []
        self.bugs: list[BaseException] = []
        self.tally = Tally()
        self.watcher: Watcher | None = None
        # The user's calls into libraries, each once, with what they were first given.
        self.library_calls: dict[ast.AST, Place] = {}
        self.definitions: list[Function | Class] = []
        self.called: set[ast.AST] = set()
        self.instances: dict[Class, Instance] = {}
        self.unknown_attributes: dict[tuple[object, str], Value] = {}
        # Whether a function that nothing calls is being checked, with unknown arguments.
        self.in_fragment = False
        # Whether `**` of a dictionary that unfollowed code has had is taken to pass nothing new.
        self.keeps_defaults = False
        self._states: dict[str, Cells] = {}
        self.world = world(self)

    def state(self, name: str, role: str = heap.SCOPE) -> Cells:
        """A library's global state. Write it with `put`; read it through `containers.read`."""
        if name not in self._states:
            self._states[name] = heap.ageless_cells(role)
        return self._states[name]

    def doubt(self) -> int:
        """How far the current path depends on undecided tests."""
        return max([guard.doubt for guard in self.guards], default=0)

    def doubts(self) -> int:
        """On how many undecided tests of configuration the current path depends."""
        return sum(guard.doubt == POSSIBLE for guard in self.guards)

    def note(self, text: str) -> None:
        """Tell the user why something could not be followed, such as a data file that is absent."""
        if text not in self.notes:
            self.notes.append(text)

    evaluate = expressions.evaluate
    evaluate_test = expressions.evaluate_test
    run = statements.run
    call = calls.call
    call_method = calls.call_method
    get_attribute = attributes.get_attribute
    find_attribute = attributes.find_attribute
    set_attribute = attributes.set_attribute
    get_item = items.get_item
    set_item = items.set_item
    binary = operators.binary
    compare = comparisons.compare
    equal = comparisons.equal_values
    truth = comparisons.truth
    branch = branches.branch
    each = iteration.each
    collect = iteration.collect
    runs = iteration.runs
    length = iteration.length
    stamp = natives.stamp
    fail = failures.fail
    warn = failures.warn
    throw = failures.throw
    throw_for_empty = failures.throw_for_empty
