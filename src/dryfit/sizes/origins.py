"""Where a size, a name or a tensor came from."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence


class Place:
    """A span of the user's code, and the chain of user calls that led there.

    `given` holds the positional and the keyword arguments of a call, or the operands of an operator.
    """

    __slots__ = ("caller", "given", "node", "path")

    def __init__(self, path: str, node: ast.expr | ast.stmt, caller: Place | None = None) -> None:
        self.path = path
        self.node = node
        self.caller = caller
        self.given: tuple[Sequence[object], Mapping[str, object]] | None = None

    def callers(self) -> Iterator[Place]:
        """The calls on the way here, innermost first."""
        place = self.caller
        while place is not None:
            yield place
            place = place.caller


# Kinds of origin. The first group says how a value was written down.
LITERAL = "literal"
DEFAULT = "default"
GUESSED = "guessed"  # nothing says what it is, so a fault that depends on it is only a warning
ASSUMED = "assumed"  # holds if `text` does, which is so in nearly all programs
ARITHMETIC = "arithmetic"
PASSED = "passed"  # copied to another name, or given as an argument
OPERATION = "operation"
NOTE = "note"  # `text` is a whole sentence, such as what a file's header holds
DERIVED = "derived"  # arithmetic inside a library model: it has no place of its own
# The second group marks sizes that explain a whole kind of fault.
LAST_BATCH = "last-batch"
FULL_BATCH = "full-batch"  # behind a last batch; `value` is the size of the others
UNEVEN_SHARE = "uneven-share"  # a replica's rows, where other replicas get another number
CLIPPED = "clipped"  # the lesser of two numbers; `value` is by how much it is less
ROUNDED = "rounded"  # a stride that did not divide its input
INSERTED = "inserted"  # an axis of length 1 that the code asked for


class Origin:
    """One step in the history of a value. The first parent is its main line of descent."""

    __slots__ = ("kind", "parents", "place", "text", "value")

    def __init__(
        self,
        kind: str,
        place: Place | None = None,
        parents: tuple[Origin, ...] = (),
        text: str = "",
        value: object = None,
    ) -> None:
        self.kind = kind
        self.place = place
        self.parents = parents
        self.text = text
        self.value = value

    def ancestry(self, limit: int = 2000) -> Iterator[Origin]:
        """This origin and those behind it, nearest first."""
        seen = {id(self)}
        queue = deque([self])
        while queue and limit:
            origin = queue.popleft()
            limit -= 1
            yield origin
            for parent in origin.parents:
                if id(parent) not in seen:
                    seen.add(id(parent))
                    queue.append(parent)

    def lineage(self) -> Iterator[Origin]:
        """The main line of descent, from this origin back to its root."""
        origin = self
        yield origin
        while origin.parents:
            origin = origin.parents[0]
            yield origin

    def find(self, kind: str) -> Origin | None:
        """The nearest origin of a kind."""
        return next((origin for origin in self.ancestry() if origin.kind == kind), None)


def origin_of(value: object) -> Origin | None:
    return getattr(value, "origin", None)


def origins_of(values: Iterable[object]) -> tuple[Origin, ...]:
    return tuple([origin for value in values if (origin := origin_of(value)) is not None])


def derived(left: object, right: object) -> Origin | None:
    """The origin of a value computed from two others."""
    parents = origins_of((left, right))
    if len(parents) == 2 and parents[0].kind == LITERAL and parents[1].kind != LITERAL:
        parents = parents[::-1]  # in `2 * rows`, the main line is that of the rows
    return Origin(DERIVED, None, parents) if parents else None
