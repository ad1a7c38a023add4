"""The input sizes that a model accepts.

A call on named sizes tells which axes are free, and after how many rows the strides repeat. Calls on
numbers then find the sizes that work. Nothing is claimed that one of those calls contradicts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, product
from math import lcm
from typing import NamedTuple

from dryfit.analysis.size_names import BATCH, axis_names
from dryfit.analysis.size_sets import SizeSet, find_sizes
from dryfit.analysis.trials import ModelCall, Trial, attempt
from dryfit.interpreter import Machine
from dryfit.shapes.checks import Shape
from dryfit.sizes import Size, Sym, simplify
from dryfit.sizes.polynomial import Quotient, lone_symbol, named_symbol, quotients, symbols
from dryfit.values.structures import tensors_in

Sizes = tuple[int, ...]

_RANKS = (2, 3, 4, 5)
_CUSTOMARY = (32, 28, 64, 224, 256, 128, 96, 48, 227, 299, 384, 512, 572)
_LONGEST_PERIOD = 1024
_MOST_MULTIPLES = 64
_SMALLEST_ANCHOR = 8
# With one example, batch normalisation refuses sizes that are fine otherwise.
_TRIAL_BATCH = 2


class NoAnswer(Exception):
    """The message says why the accepted sizes are not known."""


class Input(NamedTuple):
    """A model's input, in names where it is `free`, and the call that was made on it."""

    shape: Shape
    free: tuple[int, ...]
    trial: Trial


class Constraint(NamedTuple):
    """Each of the axes takes any of the sizes; if they are `tied`, all the same one."""

    axes: tuple[str, ...]
    sizes: SizeSet
    tied: bool = False

    @property
    def text(self) -> str:
        names = " and ".join(filter(None, [", ".join(self.axes[:-1]), self.axes[-1]]))
        return f"{' = '.join(self.axes) if self.tied else names}: {self.sizes.text}"


class Accepted(NamedTuple):
    """`example` works. `refused` is what the program gives, if that does not; `nearest` then do."""

    constraints: tuple[Constraint, ...]
    example: Sizes
    refused: Sizes | None
    nearest: tuple[Sizes, ...]
    trials: int


def given_shape(call: ModelCall) -> Shape | None:
    shape = call.inputs[0].shape if call.inputs else None
    return shape and tuple(map(simplify, shape))


def find_input(cx: Machine, call: ModelCall) -> Input | None:
    """The input of the given rank, or else of the lowest at which the model takes a batch."""
    given = given_shape(call)
    if call.declared is not None:
        return _declared_input(cx, call, tensors_in([call.declared])[0].dims)
    first = call.model.cls.lookup("_is_torch_module") is True
    if given is None:
        inputs = (_input_of_rank(cx, call, rank, first) for rank in _RANKS)
        return next((found for found in inputs if found and _keeps_batch(found)), None)
    found = _input_of_rank(cx, call, len(given), first) if len(given) in _RANKS else None
    if found is not None and isinstance(found.shape[0], int):
        # PyTorch's layers also take one example without its batch.
        batched = _input_of_rank(cx, call, len(given) + 1, first)
        return batched if batched and _keeps_batch(batched) else found
    return found


def _declared_input(cx: Machine, call: ModelCall, declared: Shape) -> Input:
    free = [axis for axis, size in enumerate(declared) if axis and isinstance(size, Sym)]
    names = axis_names(len(declared), free[:1] == [2]) if len(declared) != 2 else (BATCH, "L")
    pairs = zip(declared, names, strict=True)
    shape = tuple([named_symbol(name) if isinstance(size, Sym) else size for size, name in pairs])
    return Input(shape, tuple(free), attempt(cx, call, shape))


def _keeps_batch(found: Input) -> bool:
    batch = lone_symbol(found.shape[0])
    return any(batch in set(symbols(size)) for shape in found.trial.output_shapes for size in shape)


def _input_of_rank(cx: Machine, call: ModelCall, rank: int, first: bool) -> Input | None:
    given = given_shape(call)
    named = tuple(map(named_symbol, axis_names(rank, first)))
    trial = attempt(cx, call, named)
    if trial.refused or not trial.outputs or (given is None and trial.shape[0] != named[0]):
        return None
    usual, other = (1, rank - 1) if first else (rank - 1, 1)
    is_open = [size == name for size, name in zip(trial.shape, named, strict=True)]
    channel = other if is_open[usual] and not is_open[other] else usual
    shape = list(map(named_symbol, axis_names(rank, channel == 1)))
    free = [axis for axis in range(1, rank) if axis != channel]
    if isinstance(trial.shape[channel], int) or not is_open[channel]:
        shape[channel] = trial.shape[channel]
    elif rank == 2:
        shape[1], free = named_symbol("L"), [1]
    if given and len(given) == rank and channel not in free and isinstance(shape[channel], Sym):
        shape[channel] = given[channel]
    if isinstance(trial.shape[0], int):
        shape[0] = trial.shape[0]
    trial = attempt(cx, call, tuple(shape))
    return None if trial.refused else Input(tuple(shape), tuple(free), trial)


def _period(size: Size) -> int:
    """After how many steps of its one symbol a size's roundings repeat."""
    atoms = [atom for monomial in size.terms for atom in monomial] if isinstance(size, Sym) else []
    return lcm(*[_quotient_period(atom) for atom in atoms if isinstance(atom, Quotient)])


def _quotient_period(atom: Quotient) -> int:
    return _period(atom.left) * atom.right if isinstance(atom.right, int) else 1


def _period_of(axis: Size) -> int:
    only = {lone_symbol(axis)}
    return lcm(*[_quotient_period(q) for q in quotients() if set(symbols(q.left)) == only])


class Search:
    """The trials of one model."""

    def __init__(self, cx: Machine, call: ModelCall, found: Input) -> None:
        self.cx, self.call, self.input = cx, call, found
        self.names = tuple([str(found.shape[axis]) for axis in found.free])
        self.periods = [_period_of(found.shape[axis]) for axis in found.free]
        given: Sequence[Size | None] = given_shape(call) or ()
        if len(given) != len(found.shape):
            given = (None,) * len(found.shape)
        sizes = [size for axis in found.free if isinstance(size := given[axis], int)]
        self.given = tuple(map(int, sizes)) if len(sizes) == len(found.free) else None
        self.batch = next(s for s in (found.shape[0], given[0], _TRIAL_BATCH) if isinstance(s, int))
        # For each trial, the rows of its first output; `None` if it was refused.
        self.rows: dict[Sizes, Shape | None] = {}
        self.unsettled: frozenset[object] | None = None
        # `view(-1, 400)` runs on many sizes, but on all save the right ones it mixes the examples up.
        rows = [size for shape in found.trial.output_shapes[:1] for size in shape[:1]]
        involved = {found.name for size in rows for found in symbols(size)}
        self.keeps_rows = BATCH in involved and not involved.isdisjoint(self.names)

    def shape(self, sizes: Sequence[Size], batch: Size) -> Shape:
        chosen = {0: batch, **dict(zip(self.input.free, sizes, strict=True))}
        return tuple([chosen.get(axis, size) for axis, size in enumerate(self.input.shape)])

    def works(self, sizes: Sizes) -> bool:
        if sizes not in self.rows:
            trial = attempt(self.cx, self.call, self.shape(sizes, self.batch))
            if not trial.refused and not trial.followed:
                raise NoAnswer("part of the model could not be followed")
            if trial.followed and self.unsettled not in (None, trial.unsettled):
                raise NoAnswer("they depend on a number that is not known")
            self.unsettled = trial.unsettled if trial.followed else self.unsettled
            self.rows[sizes] = trial.output_shapes[0][:1] if trial.followed else None
        rows = self.rows[sizes]
        return rows is not None and (not self.keeps_rows or rows == (self.batch,))

    def candidates(self) -> Iterator[Sizes]:
        """The given size; squares; then the given size with one axis changed."""
        period = lcm(*self.periods)
        pinned = [self.input.trial.shape[axis] for axis in self.input.free]
        if self.given is not None and min(self.given) > 0:
            yield self.given
        if all(isinstance(size, int) and size > 0 for size in pinned):
            yield tuple([int(size) for size in pinned if isinstance(size, int)])
        multiples = [period * count for count in range(1, _MOST_MULTIPLES)]
        multiples = [size for size in multiples if _SMALLEST_ANCHOR <= size <= 2 * _LONGEST_PERIOD]
        for size in chain(_CUSTOMARY, multiples, range(512, 512 + period)):
            yield (size,) * len(pinned)
        for axis, size in product(range(len(pinned)), multiples) if self.given else ():
            yield _changed(self.given or (), [axis], size)

    def anchor(self) -> Sizes:
        found = next(filter(self.works, self.candidates()), None)
        if found is None and self.keeps_rows:
            self.keeps_rows = False
            return self.anchor()
        if found is None:
            raise NoAnswer(f"none of the {len(self.rows)} sizes that were tried works")
        return found

    def along(self, anchor: Sizes, axes: Sequence[int]) -> SizeSet:
        period = lcm(*[self.periods[axis] for axis in axes])
        found = find_sizes(lambda s: self.works(_changed(anchor, axes, s)), anchor[axes[0]], period)
        if found is None:
            raise NoAnswer("they follow no simple pattern")
        return found

    def constraints(self, anchor: Sizes) -> tuple[Constraint, ...]:
        axes = range(len(anchor))
        if len(set(anchor)) == 1 and len(set(self.periods)) == 1:
            found = self.along(anchor, axes)
            probes = [
                (size, _changed(anchor, [axis], size))
                for axis in axes
                for size in _probes(found, anchor[0])
            ]
            wrong = [size for size, sizes in probes if self.works(sizes) != found.has(size)]
            if not wrong or any(map(found.has, wrong)):
                return (Constraint(self.names, found, tied=bool(wrong)),)
        sets = [self.along(anchor, [axis]) for axis in axes]
        ends = [(each.least, each.nearest(2 * anchor[axis])[1]) for axis, each in enumerate(sets)]
        if not all(map(self.works, product(*ends))):
            raise NoAnswer("what one axis takes depends on the others")
        if len(set(sets)) == 1:
            return (Constraint(self.names, sets[0]),)
        return tuple([Constraint((n,), each) for n, each in zip(self.names, sets, strict=True)])

    def nearest(self, given: Sizes, constraints: Sequence[Constraint]) -> tuple[Sizes, ...]:
        sets = [constraint.sizes for constraint in constraints for _ in constraint.axes]
        wanted = given[:1] * len(given) if constraints[0].tied else given
        sides = zip(
            *[each.nearest(size) for each, size in zip(sets, wanted, strict=True)], strict=True
        )
        return tuple(filter(self.works, dict.fromkeys(sides)))

    def run(self) -> Accepted:
        if max(self.periods) > _LONGEST_PERIOD:
            raise NoAnswer("its strides multiply to too large a number")
        anchor = self.anchor()
        constraints = self.constraints(anchor)
        refused = self.given if self.given not in (None, anchor) else None
        nearest = self.nearest(refused, constraints) if refused else ()
        return Accepted(constraints, anchor, refused, nearest, len(self.rows))


def _changed(sizes: Sizes, axes: Sequence[int], size: int) -> Sizes:
    return tuple([size if axis in axes else old for axis, old in enumerate(sizes)])


def _probes(found: SizeSet, anchor: int) -> set[int]:
    """Sizes at the edges of a set, at which one axis alone would show that it differs."""
    most = found.most or found.nearest(2 * anchor)[1]
    near = {anchor + 1, anchor + found.period // 2, found.nearest(anchor + 1)[1]}
    return {found.least, max(found.least - 1, 1), most, most + 1, *near, *found.others}
