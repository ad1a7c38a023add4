"""Attaching fixes to the findings of one analysis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from dryfit.analysis.program import Outcome, follow
from dryfit.analysis.settings import Settings
from dryfit.findings.records import CURED_HERE, MOST_RELATED, ORIGIN, Finding, Fix, Related
from dryfit.fixes.scene import Program
from dryfit.fixes.search import Search, Verdict, propose
from dryfit.source.files import Source
from dryfit.values import Module

# What setting up an analysis costs, in steps.
_SETTING_UP = 500


def _verdict(outcome: Outcome) -> Verdict:
    cx = outcome.machine
    checked = sum(sum(places.values()) for places in cx.tally.operations.values())
    modules = [module for module in cx.importer.modules.values() if isinstance(module, Module)]
    unknown = sum(len(module.undefined) for module in modules) + cx.unfollowed + cx.passed_over
    complete = not cx.bugs and not outcome.cut_short
    unchecked = Counter(
        (path, *cx.importer.sources[path].cell_and_line(getattr(node, "lineno", 0)))
        for path, places in cx.tally.operations.items()
        for node, known in places.items()
        if not known and path in cx.importer.sources
    )
    return Verdict(outcome.findings, checked, unchecked, unknown, cx.steps + _SETTING_UP, complete)


def with_fixes(source: Source, outcome: Outcome, settings: Settings) -> list[Finding]:
    cx = outcome.machine
    sources = {path: found for path, found in cx.importer.sources.items() if found.content}
    if outcome.cut_short or source.path not in sources:
        return outcome.findings
    program = Program(sources, cx.library_calls.values())
    pairs = zip(outcome.faults, outcome.findings, strict=True)
    proposals = [propose(fault, finding, program) for fault, finding in pairs]

    def recheck(edited: Mapping[str, Source]) -> Verdict:
        return _verdict(follow(edited[source.path], cx.profile, settings, overlay=edited))

    search = Search(sources, _verdict(outcome), recheck, settings.fix_steps)
    return [_with(proposal.finding, search.best(proposal)) for proposal in proposals]


def _with(finding: Finding, fixes: tuple[Fix, ...]) -> Finding:
    """A line whose edit cures the fault is a cause of it, even if no size passes through it."""
    related = list(finding.related)
    for fix in fixes[:1]:
        at = fix.edits[0]
        shown: list[Finding | Related] = [finding, *related]
        if all((p.path, p.cell, p.line) != (at.path, at.cell, at.line) for p in shown):
            origins = [place for place in related if place.role == ORIGIN]
            if len(related) == MOST_RELATED:
                related.remove(origins[-1])
            related.insert(0, Related(ORIGIN, CURED_HERE, at.path, at.cell, at.line))
    return replace(finding, fixes=fixes, related=tuple(related))
