"""Choosing among candidates: each must pass re-analysis, and the best rank that does wins."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from dryfit.findings.faults import Fault
from dryfit.findings.records import Edit, Finding, Fix
from dryfit.fixes import (
    batches,
    checkpoints,
    data,
    declarations,
    layers,
    layout,
    numbers,
    options,
    results,
)
from dryfit.fixes.scene import Candidate, Program, Scene
from dryfit.fixes.spelling import replace
from dryfit.sizes import origins_of
from dryfit.source.editing import edited
from dryfit.source.files import Position, Source, Unreadable, parse_source

_TEMPLATES = (batches, checkpoints, data, declarations, layers, layout, options, results, numbers)
_MOST_TIES = 3


class Verdict(NamedTuple):
    """What re-analysis says of a program.

    `unchecked` counts the operations that were not checked, by path, cell and line. `unknown` counts
    the undefined names, the calls that were not followed and Python's own errors.
    """

    findings: Sequence[Finding]
    checked: int
    unchecked: Counter[tuple[str, int | None, int]]
    unknown: int
    steps: int
    complete: bool = True


class Proposal(NamedTuple):
    """A finding's candidates, the best first, and the edits that give the program another batch size."""

    finding: Finding
    candidates: Sequence[Candidate]
    other_batch: Sequence[Edit]


def propose(fault: Fault, finding: Finding, program: Program) -> Proposal:
    """Call this before any other analysis begins: it reads the values of the one that found the fault."""
    scene = Scene(fault, finding.rule, program)
    if not scene.entries:
        return Proposal(finding, (), ())
    found: dict[frozenset[Edit], Candidate] = {}
    proposed = [option for template in _TEMPLATES for option in template.propose(scene)]
    for option in sorted(proposed, key=lambda option: option.rank):
        if not any(
            a is not b and overlap(a, b) for a in option.fix.edits for b in option.fix.edits
        ):
            found.setdefault(frozenset(option.fix.edits), option)
    by_luck = finding.rule != "last-batch" and program.depends_on_batch(scene.sizes)
    return Proposal(finding, list(found.values()), _other_batch(program) if by_luck else ())


def _other_batch(program: Program) -> list[Edit]:
    roots = [list(o.lineage())[-1] for o in origins_of(a.value for a in program.batch_sizes)]
    return [
        replace(program.sources[place.path], place.node, str(place.node.value + 3))
        for place in {root.place for root in roots}
        if place is not None and place.path in program.sources
        if isinstance(place.node, ast.Constant) and isinstance(place.node.value, int)
    ]


def overlap(a: Edit, b: Edit) -> bool:
    """Whether two edits touch the same text, or begin at the same spot."""
    first, second = (((e.line, e.column), (e.end_line, e.end_column)) for e in (a, b))
    crossing = first[0] < second[1] and second[0] < first[1]
    return (a.path, a.cell) == (b.path, b.cell) and (crossing or first[0] == second[0])


def applied(contents: Mapping[str, bytes], edits: Iterable[Edit]) -> dict[str, bytes]:
    """The new content of each file that some edits change."""
    changes: dict[str, list[tuple[Position, str]]] = {}
    for e in edits:
        at = Position(e.cell, e.line, e.column, e.end_line, e.end_column)
        changes.setdefault(e.path, []).append((at, e.text))
    return {path: edited(contents[path], found) for path, found in changes.items()}


def _identities(findings: Iterable[Finding]) -> Counter[tuple[str, str, str]]:
    """Findings without their positions, which edits move."""
    return Counter((finding.path, finding.rule, finding.message) for finding in findings)


class Search:
    """`steps` is how much re-analysis all findings of one program may cost."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        original: Verdict,
        recheck: Callable[[Mapping[str, Source]], Verdict],
        steps: int,
    ) -> None:
        self.sources, self.original, self.recheck, self.steps = sources, original, recheck, steps
        self.verdicts: dict[frozenset[Edit], Verdict | None] = {}

    def best(self, proposal: Proposal) -> tuple[Fix, ...]:
        passed: list[Candidate] = []
        for option in proposal.candidates:
            if passed and (option.rank > passed[0].rank or len(passed) == _MOST_TIES):
                break
            # A wider form of a fix that passed is no alternative to it.
            wider = any(set(known.fix.edits) & set(option.fix.edits) for known in passed)
            if not wider and self._passes(proposal, option.fix.edits):
                passed.append(option)
        return tuple([option.fix for option in passed])

    def _verdict(self, edits: Sequence[Edit]) -> Verdict | None:
        key = frozenset(edits)
        if key not in self.verdicts and self.steps > 0:
            try:
                contents = applied({p: source.content for p, source in self.sources.items()}, edits)
                changed = {path: parse_source(path, new) for path, new in contents.items()}
            except (Unreadable, UnicodeError):
                self.verdicts[key] = None
            else:
                verdict = self.verdicts[key] = self.recheck({**self.sources, **changed})
                self.steps -= verdict.steps
        return self.verdicts.get(key)

    def _passes(self, proposal: Proposal, edits: Sequence[Edit]) -> bool:
        verdict, original = self._verdict(edits), self.original
        if verdict is None or not verdict.complete:
            return False
        if _identities(verdict.findings) - (
            _identities(original.findings) - _identities([proposal.finding])
        ):
            return False
        # The failing call counts as checked because it fails, though it may take no tensor.
        if verdict.checked < original.checked - 1 or verdict.unknown > original.unknown:
            return False
        if (
            verdict.unchecked.total() > original.unchecked.total()
            and verdict.checked <= original.checked
        ):
            return False
        # Making the failing operation unknown would silence it, too.
        at = proposal.finding
        above = [e for e in edits if (e.path, e.cell) == (at.path, at.cell) and e.line <= at.line]
        moved = at.line + sum(e.text.count("\n") - (e.end_line - e.line) for e in above)
        if (
            verdict.unchecked[at.path, at.cell, moved]
            > original.unchecked[at.path, at.cell, at.line]
        ):
            return False
        other = [e for e in proposal.other_batch if not any(overlap(e, own) for own in edits)]
        if not other:
            return True
        again = self._verdict([*edits, *other])
        return again is not None and all(f.rule != proposal.finding.rule for f in again.findings)
