"""Checking files: one program under each plausible profile, and the verdict of them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dryfit.analysis.program import Outcome, follow
from dryfit.analysis.settings import Settings
from dryfit.findings.records import ERROR, WARNING, FileReport, Finding, Report
from dryfit.profiles.detect import plausible_profiles
from dryfit.profiles.profile import Profile
from dryfit.source.files import Source, Unreadable, read_source


def check_paths(paths: Sequence[str], settings: Settings) -> Report:
    findings: list[Finding] = []
    files = []
    for path in paths:
        try:
            found, file = check_source(read_source(path), settings)
        except Unreadable as reason:
            found, file = [], FileReport(path, "unreadable", str(reason))
        findings += found
        files.append(file)
    return Report(tuple(findings), tuple(files))


def check_source(source: Source, settings: Settings) -> tuple[list[Finding], FileReport]:
    likeliest, *others = plausible_profiles(source.path, source.tree, settings.targets)
    outcome = follow(source, likeliest, settings)
    report = _file_report(source, outcome)
    verdicts = [(likeliest, outcome.findings)]
    for profile in others:
        alike = next(
            (found for run, found in verdicts if run.asked and profile.answers_like(run)), None
        )
        if alike is None and likeliest.asked:
            alike = follow(source, profile, settings).findings
        verdicts.append((profile, outcome.findings if alike is None else alike))
    return _agreed(verdicts), report


def _agreed(verdicts: Sequence[tuple[Profile, list[Finding]]]) -> list[Finding]:
    """The findings of several profiles. A program that runs on one of them gets only warnings."""
    if all(any(finding.severity == ERROR for finding in found) for _, found in verdicts):
        return verdicts[0][1]
    places: dict[tuple[str, int | None, int, int], tuple[Finding, list[Profile]]] = {}
    for profile, found in verdicts:
        for finding in found:
            key = (finding.path, finding.cell, finding.line, finding.column)
            places.setdefault(key, (finding, []))[1].append(profile)
    findings = []
    for finding, profiles in places.values():
        if len(profiles) < len(verdicts):
            spared = {release for p, _ in verdicts if p not in profiles for release in p.releases}
            titles = [r.title for p in profiles for r in p.releases if r not in spared]
            note = (
                f"only with {' or '.join(dict.fromkeys(titles))}; pin the version or pass --target"
            )
            finding = replace(finding, notes=(*finding.notes, note))
        findings.append(replace(finding, severity=WARNING))
    return findings


def _file_report(source: Source, outcome: Outcome) -> FileReport:
    cx = outcome.machine
    counted = [checked for places in cx.tally.operations.values() for checked in places.values()]
    unknown = {
        (name, source.position(node).line)
        for node, name in cx.tally.unknown.get(source.path, {}).items()
    }
    status, reason = "checked", ""
    if cx.bugs:
        bug = cx.bugs[0]
        status, reason = "internal-error", " ".join([repr(bug), *getattr(bug, "__notes__", ())])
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
        tuple(cx.notes),
        tuple(release.title for release in cx.profile.releases),
    )
