"""A fault as the interpreter meets it, before it is explained."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Origin, Place

# How far a fault depends on tests that dryfit could not decide.
CERTAIN = 0
POSSIBLE = 1  # behind a test of configuration, type or shape: a warning
MUTED = 2  # behind a test inside a library model: not understood, so not reported


class Fault:
    """`operands` are the origins of the tensors that the failing operation was given."""

    def __init__(self, mismatch: Mismatch, place: Place, operands: Sequence[Origin] = ()) -> None:
        self.mismatch = mismatch
        self.place = place
        self.operands = operands
        self._warning = False
        # How many undecided tests of configuration lead here.
        self.doubts = 0
        self.label = ""
        # The tensors that the failing operation was given.
        self.tensors: Sequence[object] = ()
        self.assumptions: list[str] = []
        # The library objects, such as layers, in whose methods it happened, innermost first.
        self.objects: list[Origin] = []
        # Where and when a run would stop, if that is not at `place`.
        self.surfaces: list[tuple[Place, str]] = []
        # Whether the same operation had already worked on other shapes.
        self.worked_before = False
        # The tensors in the user's variables at that moment, for each running function or module.
        self.variables: list[tuple[ast.AST | None, str, dict[str, object]]] = []

    @property
    def warning(self) -> bool:
        return self._warning or self.doubts > 0

    @warning.setter
    def warning(self, warning: bool) -> None:
        self._warning = warning
