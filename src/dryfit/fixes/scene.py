"""What the templates know about one fault, and the candidates that they propose."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from dryfit.findings.faults import Fault
from dryfit.findings.records import Edit, Fix
from dryfit.fixes.spelling import last_name
from dryfit.sizes import Origin, Place, origins_of
from dryfit.source.files import Source
from dryfit.values import DictValue, ListValue, Tensor, Value

# Ranks, the best first.
INTENDED = 0  # it cannot change what the program means
EVIDENT = 1  # the shapes themselves point to it
LIKELY = 2
POSSIBLE = 4
LAST_RESORT = 7

_RANDOM = ("rand", "randn", "randint", "random", "normal", "uniform", "standard_normal", "integers")
_DATA_MAKERS = (
    *_RANDOM,
    "random_sample",
    "choice",
    "poisson",
    "arange",
    "linspace",
    "array",
    "tensor",
)
_LABEL_ENCODERS = ("to_categorical", "one_hot")
_WEIGHT_MAKERS = ("Variable", "Parameter", "get_variable", "add_weight", "param", "register_buffer")
# Their random tensors are weights or noise: data comes to them from elsewhere.
_GRAPH_LIBRARIES = ("tf", "tensorflow", "K", "keras", "jax")


class Candidate(NamedTuple):
    rank: int
    fix: Fix


def candidate(rank: int, title: str, *edits: Edit) -> Candidate:
    return Candidate(rank, Fix(title, rank == INTENDED, edits))


class Argument(NamedTuple):
    """An expression that a call or an operator was given, or an element of one, with its value."""

    place: Place
    node: ast.expr
    value: Value
    keyword: str | None


def arguments(place: Place) -> Iterator[Argument]:
    node = place.node
    values, named = place.given or ((), {})
    written: Sequence[ast.expr] = ()
    if isinstance(node, ast.BinOp):
        written = (node.left, node.right)
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        written = (node.left, *node.comparators)
    elif isinstance(node, ast.Call):
        written = () if any(isinstance(arg, ast.Starred) for arg in node.args) else node.args
        for found in node.keywords:
            if found.arg is not None and found.arg in named:
                yield from _elements(Argument(place, found.value, named[found.arg], found.arg))
    for expression, value in zip(written, values, strict=False):
        yield from _elements(Argument(place, expression, value, None))


def items_of(value: Value) -> Sequence[Value] | None:
    return (
        value.items if isinstance(value, ListValue) else value if isinstance(value, tuple) else None
    )


def _elements(argument: Argument) -> Iterator[Argument]:
    yield argument
    node, value = argument.node, argument.value
    written: Sequence[ast.expr] = ()
    items: Sequence[Value] = ()
    if isinstance(node, (ast.Tuple, ast.List)):
        written, items = node.elts, items_of(value) or ()
    elif isinstance(node, ast.Dict) and isinstance(value, DictValue):
        written, items = node.values, [item for _, item in value.entries()]
    for element, item in zip(written, items, strict=True) if len(written) == len(items) else ():
        yield from _elements(argument._replace(node=element, value=item))


def _behind(values: Iterable[Value]) -> set[ast.AST]:
    """The expressions that some sizes were written as or computed by."""
    origins = (step for origin in origins_of(values) for step in origin.ancestry(40))
    return {origin.place.node for origin in origins if origin.place is not None}


class Program:
    """The user's files, with the calls that they make into libraries."""

    def __init__(self, sources: Mapping[str, Source], calls: Iterable[Place]) -> None:
        self.sources = sources
        self.calls = [place for place in calls if place.path in sources]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = (node for source in self.sources.values() for node in ast.walk(source.tree))
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def enclosing(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> ast.AST | None:
        kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
        return next((found for found in self.enclosing(node) if isinstance(found, kinds)), None)

    @cached_property
    def batch_sizes(self) -> list[Argument]:
        """The arguments that set the size of batches."""
        found = []
        for place in self.calls:
            first = {"batch": 0, "padded_batch": 0, "next_batch": 0, "DataLoader": 1}
            index = first.get(last_name(place.node), -1)
            written = place.node.args[index : index + 1] if isinstance(place.node, ast.Call) else []
            for argument in arguments(place):
                if argument.keyword == "batch_size" or argument.node in written:
                    found.append(argument)
        return found

    @cached_property
    def facts(self) -> set[ast.AST]:
        """The expressions that state the data's sizes, the label count or the batch size."""
        stated = list(self.batch_sizes)
        for place in self.calls:
            if self._makes_data(place.node):
                stated += [found for found in arguments(place) if isinstance(found.value, int)]
        return {found.node for found in stated} | _behind(found.value for found in stated)

    def _makes_data(self, call: ast.AST) -> bool:
        name = last_name(call)
        if name not in _DATA_MAKERS or not isinstance(call, ast.Call):
            return name in _LABEL_ENCODERS
        if ast.unparse(call.func).partition(".")[0] in _GRAPH_LIBRARIES:
            return False
        return not any(last_name(node) in _WEIGHT_MAKERS for node in self.enclosing(call))

    def is_fact(self, size: int) -> bool:
        return bool(self.facts & _behind([size]))

    def depends_on_batch(self, values: Iterable[Value]) -> bool:
        written = _behind(found.value for found in self.batch_sizes)
        return bool(written & _behind(values))


class Scene:
    def __init__(self, fault: Fault, rule: str, program: Program) -> None:
        self.fault, self.rule, self.program = fault, rule, program
        self.culprits = fault.mismatch.culprits
        self.sizes = [c for c in self.culprits if isinstance(c, int) and not isinstance(c, bool)]

    @cached_property
    def tensors(self) -> list[Tensor]:
        """The operands whose rank is known."""
        given = [a.value for a in arguments(self.fault.place)]
        found = dict.fromkeys(
            t for t in (*self.fault.tensors, *self.culprits, *given) if isinstance(t, Tensor)
        )
        return [tensor for tensor in found if tensor.shape is not None]

    def source(self, place: Place) -> Source:
        return self.program.sources[place.path]

    def editable(self, places: Iterable[Place | None]) -> list[Place]:
        """Each of some places once, if it is in one of the user's files."""
        found: dict[ast.AST, Place] = {}
        for place in places:
            if place is not None and place.path in self.program.sources:
                if place.node not in found or found[place.node].given is None:
                    found[place.node] = place
        return list(found.values())

    @cached_property
    def entries(self) -> list[Place]:
        """The failing operation, and the calls that lead to it."""
        fault = self.fault
        surfaces = [place for place, _ in fault.surfaces]
        return self.editable([fault.place, *surfaces, *fault.place.callers()])[:4]

    @cached_property
    def layers(self) -> list[Place]:
        """Where the library objects that refused were made."""
        return self.editable(origin.place for origin in self.fault.objects)

    @cached_property
    def history(self) -> list[Origin]:
        """What went into the clashing sizes and the operands, nearest first."""
        starts = (*origins_of(self.culprits), *self.fault.operands, *origins_of(self.tensors))
        return list(Origin("", parents=starts).ancestry(400))

    @cached_property
    def calls(self) -> list[tuple[Place, ast.Call]]:
        """The calls that had a part in the fault, nearest first."""
        places = self.editable([self.fault.place, *self.layers, *[o.place for o in self.history]])
        return [(place, place.node) for place in places if isinstance(place.node, ast.Call)]

    @cached_property
    def ends_in_sigmoid(self) -> bool:
        """Then yes or no is meant, so the output's width is likelier wrong than the loss."""
        given = [found.value for place, _ in self.calls[:4] for found in arguments(place)]
        return any(isinstance(value, str) and value == "sigmoid" for value in given)

    def all_calls(self, *names: str) -> list[tuple[Place, ast.Call]]:
        """The program's calls of some names, those that had a part in the fault first."""
        places = self.editable([*[place for place, _ in self.calls], *self.program.calls[::-1]])
        return [
            (place, place.node)
            for place in places
            if isinstance(place.node, ast.Call) and last_name(place.node) in names
        ]
