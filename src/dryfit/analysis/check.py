"""Checking files: one program under each plausible profile, and the verdict of them all."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dryfit.analysis.coverage import Coverage, counted_once, coverage_of
from dryfit.analysis.discovery import discover
from dryfit.analysis.ignores import Ignore, ignores_in, without_ignored
from dryfit.analysis.program import Outcome, follow
from dryfit.analysis.settings import Settings
from dryfit.findings.records import ERROR, WARNING, FileReport, Finding, Report
from dryfit.interpreter import Machine
from dryfit.profiles.detect import plausible_profiles
from dryfit.profiles.profile import Profile
from dryfit.source.files import Source, Unreadable, parse_source, read_source

_Spot = tuple[str, int, int, int, int]


class Checked(NamedTuple):
    """The outcome for one entry file. `sources` are the files that it was made of."""

    findings: list[Finding]
    report: FileReport
    ignores: Sequence[Ignore] = ()
    sources: Sequence[str] = ()
    coverage: Coverage | None = None
    is_module: bool = False


def check_paths(paths: Sequence[str], settings: Settings) -> Report:
    """Check files and folders; "-" is standard input. A file that fails does not stop the others."""
    return gathered(
        [check_path(path, settings) for path in discover(paths, settings.exclude)], settings
    )


def gathered(results: Sequence[Checked], settings: Settings) -> Report:
    """One report, with each fault and operation once however many entry files reach it."""
    findings: dict[_Spot, Finding] = {}
    for finding in (finding for result in results for finding in result.findings):
        earlier = findings.get(_spot(finding))
        if earlier is None or (earlier.severity, finding.severity) == (WARNING, ERROR):
            findings[_spot(finding)] = finding
    kept = without_ignored(findings.values(), [i for result in results for i in result.ignores])
    chosen = [finding for finding in kept if settings.reports(finding.rule)]
    files = counted_once([(result.report, result.coverage or {}) for result in results])
    return Report(tuple(sorted(chosen, key=_spot)), tuple(files))


def check_path(
    path: str, settings: Settings, overlay: Mapping[str, bytes] | None = None
) -> Checked:
    """`overlay` holds contents that stand in for files on disk."""
    overlay = overlay or {}
    try:
        if path in overlay:
            source = parse_source(path, overlay[path])
        else:
            source = (
                parse_source(path, sys.stdin.buffer.read()) if path == "-" else read_source(path)
            )
        return check_source(source, settings, parsed_overlay(overlay, path))
    except Unreadable as reason:
        return Checked([], FileReport(path, "unreadable", str(reason)))
    except Exception as bug:
        return Checked([], FileReport(path, "internal-error", _describe(bug)))


def parsed_overlay(overlay: Mapping[str, bytes], entry: str) -> dict[str, Source]:
    """Those that do not parse are left to their files on disk."""
    sources = {}
    for path in overlay.keys() - {entry}:
        with suppress(Unreadable):
            sources[path] = parse_source(path, overlay[path])
    return sources


def _spot(finding: Finding) -> _Spot:
    return finding.path, finding.cell or 0, finding.line, finding.column, finding.end_column


def _describe(bug: BaseException) -> str:
    return " ".join([repr(bug), *getattr(bug, "__notes__", ())])


def _frameworks(cx: Machine) -> tuple[str, ...]:
    """The releases whose models the program used."""
    used = {name.partition(".")[0] for name in cx.world.used}
    tensorflow, keras, numpy = (release.title for release in cx.profile.releases)
    titles = [tensorflow] * bool(used & {"tf", "tf1"}) + [keras] * ("keras" in used)
    titles += ["PyTorch"] * ("torch" in used) + ["JAX"] * bool(used & {"jax", "flax"})
    return tuple(titles or [numpy] * ("np" in used))


def check_source(
    source: Source,
    settings: Settings,
    overlay: Mapping[str, Source] | None = None,
    prepare: Callable[[Machine], None] | None = None,
) -> Checked:
    if not settings.no_data:
        _read_ahead(source)
    likeliest, *others = plausible_profiles(source.path, source.tree, settings.targets)
    outcome = follow(source, likeliest, settings, overlay=overlay, prepare=prepare)
    cx = outcome.machine
    used = [
        found
        for path, found in cx.importer.sources.items()
        if os.path.normpath(path) in cx.importer.modules
    ]
    whole = not (cx.bugs or outcome.cut_short)
    ignores = [i for found in used for i in ignores_in(found, whole and found is source, cx.tally)]
    followed = [(likeliest, _mended(source, outcome, settings))]
    report, coverage = _file_report(source, outcome), coverage_of(cx.tally)
    is_module = outcome.is_module
    verdicts = list(followed)
    for profile in others:
        alike = next((found for run, found in followed if profile.answers_like(run)), None)
        if alike is None:
            outcome = follow(source, profile, settings, overlay=overlay, prepare=prepare)
            is_first = not any(found for _, found in followed)
            alike = _mended(source, outcome, settings) if is_first else outcome.findings
            followed.append((profile, alike))
        verdicts.append((profile, alike))
    paths = [found.path for found in used]
    return Checked(_agreed(verdicts), report, ignores, paths, coverage, is_module)


def _mended(source: Source, outcome: Outcome, settings: Settings) -> list[Finding]:
    if not outcome.findings or not settings.fix_steps:
        return outcome.findings
    from dryfit.analysis.mending import with_fixes

    try:
        return with_fixes(source, outcome, settings)
    except Exception as bug:  # the findings stand without their fixes
        bug.add_note("while looking for fixes")
        outcome.machine.bugs.append(bug)
        return outcome.findings


def _read_ahead(source: Source) -> None:
    text = "\n".join(source.lines)
    if "load_weights" in text or "load_model" in text:
        names = re.findall(r"""["']([^"'\n]{1,200}\.(?:h5|hdf5|keras))["']""", text)
        paths = (os.path.join(os.path.dirname(source.path), name) for name in names)
        if path := next(filter(os.path.isfile, paths), None):
            from dryfit.datafiles.keras_files import read_ahead

            read_ahead(path)


def _agreed(verdicts: Sequence[tuple[Profile, list[Finding]]]) -> list[Finding]:
    """The findings of several profiles. A program that runs on one of them gets only warnings."""
    if all(any(finding.severity == ERROR for finding in found) for _, found in verdicts):
        return verdicts[0][1]
    places: dict[_Spot, tuple[Finding, list[Profile]]] = {}
    for profile, found in verdicts:
        for finding in found:
            first, profiles = places.setdefault(_spot(finding), (finding, []))
            # Where some versions fail and others run amiss, the failure is what to tell.
            if finding.severity == first.severity:
                profiles.append(profile)
            elif finding.severity == ERROR:
                places[_spot(finding)] = (finding, [profile])
    findings = []
    for finding, profiles in places.values():
        if len(profiles) < len(verdicts):
            spared = [profile for profile, _ in verdicts if profile not in profiles]
            note = f"only with {_culprits(profiles, spared)}; pin the version or pass --target"
            finding = replace(finding, notes=(*finding.notes, note))
        findings.append(replace(finding, severity=WARNING))
    return findings


def _culprits(failing: Sequence[Profile], spared: Sequence[Profile]) -> str:
    """The releases that behave otherwise than the spared ones, in a way that the program met."""
    asked = set().union(*[profile.asked for profile in (*failing, *spared)])
    titles = []
    for profile in failing:
        for index, release in enumerate(profile.releases):
            others = [other.releases[index].behaviours for other in spared]
            if all((release.behaviours ^ behaviours) & asked for behaviours in others):
                titles.append(release.title)
    titles = titles or [profile.releases[1].title for profile in failing]
    return " or ".join(dict.fromkeys(titles))


def _file_report(source: Source, outcome: Outcome) -> FileReport:
    cx = outcome.machine
    counted = [checked for places in cx.tally.operations.values() for checked in places.values()]
    unknown = {
        (name, source.position(node).line)
        for node, name in cx.tally.unknown.get(source.path, {}).items()
    }
    status, reason = "checked", ""
    if cx.bugs:
        status, reason = "internal-error", _describe(cx.bugs[0])
    elif outcome.cut_short:
        status, reason = "partial", outcome.cut_short
    elif not counted:
        status, reason = "skipped", "no tensor code"
    return FileReport(
        source.path,
        status,
        reason,
        len(counted),
        sum(counted),
        tuple(sorted(unknown, key=lambda entry: entry[::-1])),
        (*source.notes, *cx.notes),
        _frameworks(cx),
    )
