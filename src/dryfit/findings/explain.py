"""Turn a fault into a finding: pick the few places that lead a person to its cause."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest

from dryfit.findings.faults import Fault
from dryfit.findings.records import (
    CALL,
    ERROR,
    MOST_RELATED,
    ORIGIN,
    SURFACES,
    WARNING,
    Finding,
    Related,
)
from dryfit.shapes.checks import show
from dryfit.sizes import Origin, Place, Sym, origin_of, origins_of
from dryfit.sizes.origins import (
    ARITHMETIC,
    ASSUMED,
    DEFAULT,
    FULL_BATCH,
    GUESSED,
    LAST_BATCH,
    LITERAL,
    NOTE,
    OPERATION,
    PASSED,
    ROUNDED,
    UNEVEN_SHARE,
)
from dryfit.source.files import Source

_LONGEST_QUOTE = 48
_MERGING_RULES = ("broadcast", "concat-size", "shape-mismatch")
# Rules that already say more than "the last batch" would.
_SPECIFIC_RULES = (
    "replica-mean",
    "sample-count",
    "silent-broadcast",
    "mapped-scalar",
    "pinned-input-size",
    "label-range",
)

_WRITTEN = (LITERAL, DEFAULT, ARITHMETIC, NOTE, PASSED)
_ROLES = (ORIGIN, CALL, SURFACES)


def explain(fault: Fault, sources: Mapping[str, Source]) -> Finding:
    mismatch = fault.mismatch
    rule, advice = mismatch.rule, mismatch.advice
    message = mismatch.message
    leading: list[Origin] = []
    if rule not in _SPECIFIC_RULES and (short := _short_batch(fault)):
        rule, leading = "last-batch", [short]
        message = (
            f"{message}, when {short.text}"
            if short.text[0].isdigit()
            else f"{message}: {short.text}"
        )
        advice = "take the batch size from the batch itself, or drop the incomplete batch"
    elif rule in _MERGING_RULES and (rounded := _rounding(fault)):
        rule, leading = "skip-connection-size", [rounded]
        advice = (
            "use an input size that every stride divides, or crop, pad or resize one branch to the "
            "other, as dryfit.kit.UpsampleTo does"
        )
    assumed = _assumed(fault)
    doubted = ["a condition that dryfit could not decide leads here"] if fault.doubts else []
    source = sources[fault.place.path]
    at = source.position(fault.place.node)
    return Finding(
        rule,
        WARNING if fault.warning or any(o.kind == GUESSED for o in assumed) else ERROR,
        message,
        fault.place.path,
        *at,
        related=_related(fault, leading, sources),
        assumptions=tuple(
            dict.fromkeys([*fault.assumptions, *doubted, *[origin.text for origin in assumed]])
        ),
        label=fault.label,
        notes=(*mismatch.notes, *_notes_on_the_spot(fault)),
        advice=advice,
        source_line=source.line(at.cell, at.line),
    )


def _notes_on_the_spot(fault: Fault) -> Iterable[str]:
    """What a model said about a size on the finding's own line, which no related place will show."""
    here = (fault.place.path, fault.place.node.lineno)
    return dict.fromkeys(
        step.text
        for origin in origins_of(fault.mismatch.culprits)
        for step in origin.lineage()
        if step.kind == NOTE and step.place and not isinstance(step.place.node, ast.List)
        if (step.place.path, step.place.node.lineno) == here
    )


def _sizes_behind(origins: Iterable[Origin], limit: int) -> Iterator[Origin]:
    """The origins of the axes of some tensors, and of the tensors that they were made from."""
    for start in origins:
        for origin in start.ancestry(limit):
            if isinstance(origin.value, tuple):
                yield from origins_of(origin.value)


def _short_batch(fault: Fault) -> Origin | None:
    """The short batch to blame: one that a clashing size came from, or that alone fails."""
    origins = [origin_of(c) for c in fault.mismatch.culprits if isinstance(c, (int, Sym))]
    found = [short for origin in origins if origin and (short := origin.find(LAST_BATCH))]
    if not found and fault.worked_before and len(origins) < 2:
        found = [o for o in _sizes_behind(fault.operands, 200) if o.kind == LAST_BATCH]
    return found[0] if found and not _fails_anyway(fault, found[0]) else None


def _fails_anyway(fault: Fault, short: Origin) -> bool:
    """Whether the other size has nothing to do with a full batch either, as after the loop."""
    sizes = [size for size in fault.mismatch.culprits if isinstance(size, int)]
    if fault.worked_before or len(sizes) != 2:
        return False
    full = next((step.value for step in short.parents if step.kind == FULL_BATCH), None)
    others = [size for size in sizes if not any(o.find(LAST_BATCH) for o in origins_of([size]))]
    if not isinstance(full, int) or len(others) != 1 or min(full, others[0]) < 1:
        return False
    return bool(others[0] % full and full % others[0])


def _rounding(fault: Fault) -> Origin | None:
    """The stride that lost a row, if two sizes differ by no more than such losses can add up to."""
    sizes = [size for size in fault.mismatch.culprits if isinstance(size, int)]
    if len(sizes) != 2 or not 0 < abs(sizes[0] - sizes[1]) * 3 <= max(sizes):
        return None
    lines = [list(origin.lineage()) for origin in origins_of(sizes)]
    if len(lines) != 2 or lines[0][-1] is not lines[1][-1]:
        return None
    for mine, other in (lines, lines[::-1]):
        for step in mine:
            if step.kind == ROUNDED and step not in other:
                return step
    return None


def _assumed(fault: Fault) -> list[Origin]:
    """The origins whose text says what was assumed, such as that an option keeps its default."""
    origins = [o for start in origins_of(fault.mismatch.culprits) for o in start.ancestry(300)]
    found = [o for o in origins if o.kind in (DEFAULT, GUESSED, ASSUMED) and not _is_parameter(o)]
    if not origins:
        # No size is to blame, so the fault is about the number of axes, which may have been assumed.
        found += [o for o in _sizes_behind(fault.operands, 50) if o.kind == ASSUMED]
    return found


def _is_parameter(origin: Origin) -> bool:
    return origin.text.isidentifier()


def _trail(origin: Origin) -> Iterator[Origin]:
    """The steps behind a value, the most telling first."""
    placed = [step for step in origin.lineage() if step.place is not None]
    if isinstance(origin.value, tuple):
        # Of a tensor's history, only the steps that changed its rank, shape or library tell anything.
        pairs = list(zip_longest(placed, placed[1:]))
        ranks = (a for a, b in pairs if b is None or _rank(a) != _rank(b))
        sizes = (a for a, b in pairs if b is not None and a.value != b.value)
        entries = (a for a, b in pairs if b is not None and _converts(a, b))
        yield from _in_turn([ranks, sizes, entries])
        return
    yield from placed[:1]
    yield from islice((step for step in placed[1:4] if step.kind == ARITHMETIC), 1)
    yield from islice((step for step in placed[1:4] if step.kind == PASSED), 1)
    yield from placed[-1:]
    yield from (step for step in placed[1:6] if step.kind in _WRITTEN)
    yield from (step for step in islice(origin.ancestry(), 12) if step.kind in _WRITTEN)
    yield from placed[1:]
    yield from origin.ancestry(300)


def _rank(origin: Origin) -> int | None:
    return len(origin.value) if isinstance(origin.value, tuple) else None


def _converts(step: Origin, before: Origin) -> bool:
    return step.text.startswith("torch.") and not before.text.startswith("torch.")


def _in_turn(trails: Iterable[Iterator[Origin]]) -> Iterator[Origin]:
    return (step for steps in zip_longest(*trails) for step in steps if step is not None)


class _Places:
    """The related places of one finding, each on a line of its own."""

    def __init__(self, fault: Fault, sources: Mapping[str, Source]) -> None:
        self.sources = sources
        self.chosen: list[Related] = []
        node = fault.place.node
        # A long call, such as a model's list of layers, has lines that are worth showing.
        last = min(node.end_lineno or node.lineno, node.lineno + 2)
        last = last if last == node.end_lineno else node.lineno
        self.seen = {(fault.place.path, line) for line in range(node.lineno, last + 1)}

    def is_new(self, place: Place | None) -> bool:
        return place is not None and (place.path, place.node.lineno) not in self.seen

    def add(self, role: str, message: str, place: Place) -> None:
        if self.is_new(place) and len(self.chosen) < MOST_RELATED:
            self.seen.add((place.path, place.node.lineno))
            at = self.sources[place.path].position(place.node)
            self.chosen.append(Related(role, message, place.path, at.cell, at.line))

    def add_origins(self, steps: Iterable[Origin], keep_room_for: Place | None = None) -> None:
        remaining = iter(steps)
        while len(self.chosen) < MOST_RELATED - self.is_new(keep_room_for):
            step = next(remaining, None)
            if step is None:
                return
            if step.place is not None and self.is_new(step.place):
                self.add(ORIGIN, _describe(step, self.sources[step.place.path]), step.place)

    def unseen(self, steps: Iterable[Origin]) -> Iterator[Origin]:
        return (step for step in steps if self.is_new(step.place))


def _related(
    fault: Fault, leading: list[Origin], sources: Mapping[str, Source]
) -> tuple[Related, ...]:
    places = _Places(fault, sources)
    calls = list(fault.place.callers())
    for place, when in fault.surfaces[:1]:
        places.add(SURFACES, f"it shows here, {when}" if when.startswith("when") else when, place)
        calls += place.callers()
    culprits = origins_of(fault.mismatch.culprits)
    if leading and leading[0].kind == LAST_BATCH:
        # The size to change is the one that does not follow the batch.
        # One that follows it but is no batch size was worked out by an op that assumed a full batch.
        leading = leading + [o for o in culprits if o.find(LAST_BATCH) and _is_worked_out(o)]
        culprits = tuple([origin for origin in culprits if not origin.find(LAST_BATCH)])
    trails = [places.unseen(_trail(origin)) for origin in culprits]
    tensors = [places.unseen(_trail(origin)) for origin in fault.operands if origin not in culprits]
    if not any(isinstance(culprit, (int, Sym)) for culprit in fault.mismatch.culprits):
        trails += tensors
    own = _in_turn(trails)
    places.add_origins(chain(leading, _makers(fault, sources), own), calls[0] if calls else None)
    for place in calls[:2]:
        places.add(CALL, f"reached through `{_quote(place, sources[place.path])}`", place)
    if fault.worked_before and not culprits:
        places.add_origins(_in_turn(tensors))
    return tuple(sorted(places.chosen, key=lambda related: _ROLES.index(related.role)))


def _makers(fault: Fault, sources: Mapping[str, Source]) -> Iterator[Origin]:
    """Where the object at fault was made and, if a helper only returns it, where that was asked to."""
    for made in fault.objects[:1]:
        yield made
        used_at_once = made.place is not None and made.place.node is getattr(
            fault.place.node, "func", None
        )
        if made.place is not None and made.place.caller is not None and not used_at_once:
            source = sources[made.place.path]
            if source.line(*source.position(made.place.node)[:2]).lstrip().startswith("return "):
                yield Origin(made.kind, made.place.caller, (), made.text)


def _is_worked_out(origin: Origin) -> bool:
    return origin.kind == OPERATION and all(step.kind != LAST_BATCH for step in origin.parents[:1])


def _quote(place: Place, source: Source) -> str:
    """The code at a place. Of a long call, the function's last name and as many arguments as fit."""
    node = place.node
    text = source.snippet(node)
    if len(text) > _LONGEST_QUOTE and isinstance(node, ast.Call):
        function = source.snippet(node.func)
        arguments = text[len(function) :]
        if isinstance(node.func, ast.Call):
            text = _quote(Place(place.path, node.func), source)
        elif isinstance(node.func, ast.Attribute) and len(function) > _LONGEST_QUOTE // 2:
            text = f".{node.func.attr}{arguments}"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."


def _describe(origin: Origin, source: Source) -> str:
    assert origin.place is not None
    value = origin.value
    if origin.kind == DEFAULT and _is_parameter(origin):
        return f"`{origin.text}` keeps its default, {value!r}"
    if origin.text and origin.kind in (DEFAULT, GUESSED, NOTE, UNEVEN_SHARE, ROUNDED):
        return origin.text
    if origin.kind == LITERAL:
        line = source.line(*source.position(origin.place.node)[:2]).strip()
        return (
            f"{value!r} is written in `{line}`"
            if len(line) <= _LONGEST_QUOTE
            else f"{value!r} is written here"
        )
    quote = _quote(origin.place, source)
    if origin.kind == PASSED:
        return f"{value!r} is passed on by `{quote}`"
    if origin.kind == LAST_BATCH:
        return f"the batches are cut by `{quote}`"
    if isinstance(value, tuple):
        return f"`{quote}` gives {show(value)}"
    if value is None:
        return f"{origin.text or 'it'} is made by `{quote}`"
    return f"{value!r} comes from `{quote}`"
