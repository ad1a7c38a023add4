"""The count of tensor operations in the user's code, and of those that were really checked."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.sizes import MERGED, OPAQUE, Place, Sym, simplify
from dryfit.sizes.polynomial import NamedSymbol, symbols
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.structures import leaves


class Tally:
    def __init__(self) -> None:
        # For each file, whether each operation was ever checked.
        self.operations: dict[str, dict[ast.AST, bool]] = {}
        self.unknown: dict[str, dict[ast.expr | ast.stmt, str]] = {}
        self.reached: set[ast.AST] = set()

    def count(self, place: Place, checked: bool) -> None:
        found = self.operations.setdefault(place.path, {})
        found[place.node] = checked or found.get(place.node, False)

    def worked(self, place: Place) -> bool:
        return self.operations.get(place.path, {}).get(place.node, False)

    def observe(
        self, place: Place, operands: Sequence[Value], result: Value, certain: bool
    ) -> None:
        """Count a modelled call or an operator, if `certain` or if it takes or makes a tensor."""
        if self.worked(place):
            return
        given, made = leaves(tuple(operands)), leaves(result)
        if certain or any(isinstance(leaf, Tensor) for leaf in (*given, *made)):
            lost = any(type(leaf) is Unknown and not leaf.kind and not leaf.data for leaf in made)
            self.count(place, not lost and all(map(_is_known, (*given, *made))))

    def miss(self, place: Place, name: str) -> None:
        """Count a call on tensors that no model follows."""
        self.count(place, False)
        self.unknown.setdefault(place.path, {})[place.node] = name


def _is_known(value: Value) -> bool:
    """Whether a fault in a tensor's shape could show: its rank and all sizes but the first are known."""
    if isinstance(value, Unknown):
        return Tensor not in value.memo or bool(value.kind)
    if not isinstance(value, Tensor):
        return True
    return value.shape is not None and not any(
        found.kind in (OPAQUE, MERGED) and not isinstance(found, NamedSymbol)
        for size in value.shape[1:]
        if isinstance(size, Sym)
        for found in symbols(simplify(size))
    )
