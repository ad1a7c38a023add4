"""Turn a fault into a finding: pick the few places that lead a person to its cause."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest

from dryfit.findings.faults import Fault
from dryfit.findings.records import CALL, ERROR, ORIGIN, SURFACES, WARNING, Finding, Related
from dryfit.shapes.checks import show
from dryfit.sizes import Origin, Place, Sym, origin_of, origins_of
from dryfit.sizes.origins import (
    ARITHMETIC,
    DEFAULT,
    GUESSED,
    LAST_BATCH,
    LITERAL,
    NOTE,
    ROUNDED,
    UNEVEN_SHARE,
)
from dryfit.source.files import Source

_MOST_RELATED = 6
_LONGEST_QUOTE = 48
_MERGING_RULES = ("broadcast", "concat-size", "shape-mismatch")
# Rules that already say more than "the last batch" would.
_SPECIFIC_RULES = ("replica-mean", "sample-count", "silent-broadcast", "mapped-scalar")

Candidate = tuple[str, str, Place]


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
            dict.fromkeys([*fault.assumptions, *[origin.text for origin in assumed]])
        ),
        label=fault.label,
        notes=tuple(mismatch.notes),
        advice=advice,
        source_line=source.line(at.cell, at.line),
    )


def _sizes_behind(origins: Iterable[Origin], limit: int) -> Iterator[Origin]:
    """The origins of the axes of some tensors, and of the tensors that they were made from."""
    for start in origins:
        for origin in start.ancestry(limit):
            if isinstance(origin.value, tuple):
                yield from origins_of(origin.value)


def _short_batch(fault: Fault) -> Origin | None:
    """The short batch to blame: one that a clashing size came from, or that alone fails."""
    origins = [origin_of(c) for c in fault.mismatch.culprits if isinstance(c, int | Sym)]
    found = [short for origin in origins if origin and (short := origin.find(LAST_BATCH))]
    if not found and fault.worked_before:
        found = [o for o in _sizes_behind(fault.operands, 200) if o.kind == LAST_BATCH]
    return found[0] if found else None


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
    return [o for o in origins if o.kind in (DEFAULT, GUESSED) and not _is_parameter(o)]


def _is_parameter(origin: Origin) -> bool:
    return origin.text.isidentifier()


def _trail(origin: Origin) -> Iterator[Origin]:
    """The steps behind a value, the most telling first: the latest, the root, then the rest."""
    placed = [step for step in origin.lineage() if step.place is not None]
    if isinstance(origin.value, tuple):
        # Of a tensor's history, only the steps that changed its rank or shape tell anything.
        pairs = list(zip_longest(placed, placed[1:]))
        yield from (a for a, b in pairs if b is None or _rank(a) != _rank(b))
        yield from (a for a, b in pairs if b is not None and a.value != b.value)
        return
    yield from placed[:1]
    yield from placed[-1:]
    written = (LITERAL, DEFAULT, ARITHMETIC, NOTE)
    yield from (step for step in islice(origin.ancestry(), 12) if step.kind in written)
    yield from placed[1:]
    yield from origin.ancestry(300)


def _rank(origin: Origin) -> int | None:
    return len(origin.value) if isinstance(origin.value, tuple) else None


def _in_turn(trails: Iterable[Iterator[Origin]]) -> Iterator[Origin]:
    return (step for steps in zip_longest(*trails) for step in steps if step is not None)


def _related(
    fault: Fault, leading: list[Origin], sources: Mapping[str, Source]
) -> tuple[Related, ...]:
    seen = {(fault.place.path, fault.place.node.lineno)}

    def take(candidates: Iterable[Candidate], most: int) -> list[Related]:
        taken: list[Related] = []
        for role, message, place in candidates:
            if len(taken) >= most:
                break
            key = (place.path, place.node.lineno)
            # The default of a parameter, or a short batch, is news even on a line already shown.
            if key not in seen or (role == ORIGIN and any(message == o.text for o in leading)):
                seen.add(key)
                at = sources[place.path].position(place.node)
                taken.append(Related(role, message, place.path, at.cell, at.line))
        return taken

    def origins(steps: Iterable[Origin]) -> Iterator[Candidate]:
        for step in steps:
            if step.place is not None:
                yield ORIGIN, _describe(step, sources[step.place.path]), step.place

    def calls(places: Iterable[Place]) -> Iterator[Candidate]:
        for place in places:
            yield CALL, f"reached through `{_quote(place, sources[place.path])}`", place

    culprits = origins_of(fault.mismatch.culprits)
    sized = any(isinstance(culprit, int | Sym) for culprit in fault.mismatch.culprits)
    own = _in_turn(_trail(origin) for origin in culprits)
    tensors = _in_turn(_trail(origin) for origin in fault.operands)
    if not sized:
        own = _in_turn([own, tensors])
    surfaces = take([(SURFACES, text, place) for place, text in fault.surfaces[:1]], 1)
    ways = [place for start, _ in fault.surfaces[:1] for place in start.callers()]
    ways = [*fault.place.callers(), *ways]
    rounded = [step for step in leading if step.kind == ROUNDED]
    first = take(origins(chain(rounded, fault.objects[:1])), 2)
    room = _MOST_RELATED - len(surfaces) - len(first)
    first += take(origins(own), room - min(len(ways), 1))
    middle = take(calls(ways), min(2, _MOST_RELATED - len(surfaces) - len(first)))
    room = _MOST_RELATED - len(surfaces) - len(first) - len(middle)
    first += take(
        origins(chain(own, fault.objects[1:], tensors if fault.worked_before else ())), room
    )
    return (*first, *middle, *surfaces)


def _quote(place: Place, source: Source) -> str:
    node = place.node
    text = source.snippet(node)
    if len(text) > _LONGEST_QUOTE and isinstance(node, ast.Call):
        text = f"{source.snippet(node.func)}(...)"
    return text if len(text) <= _LONGEST_QUOTE else f"...{text[-_LONGEST_QUOTE:]}"


def _describe(origin: Origin, source: Source) -> str:
    assert origin.place is not None
    value = origin.value
    if origin.kind == DEFAULT and _is_parameter(origin):
        return f"`{origin.text}` keeps its default, {value!r}"
    if origin.text and origin.kind in (DEFAULT, GUESSED, NOTE, LAST_BATCH, UNEVEN_SHARE, ROUNDED):
        return origin.text
    if origin.kind == LITERAL:
        line = source.line(*source.position(origin.place.node)[:2]).strip()
        return (
            f"{value!r} is written in `{line}`"
            if len(line) <= _LONGEST_QUOTE
            else f"{value!r} is written here"
        )
    quote = _quote(origin.place, source)
    if isinstance(value, tuple):
        return f"`{quote}` gives {show(value)}"
    if value is None:
        return f"{origin.text or 'it'} is made by `{quote}`"
    return f"{value!r} comes from `{quote}`"
