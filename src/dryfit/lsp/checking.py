"""Checking one open buffer, with the other open buffers in place of their files."""

from __future__ import annotations

import gc
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dryfit.analysis.check import Checked, check_source
from dryfit.analysis.discovery import is_excluded
from dryfit.analysis.settings import Settings
from dryfit.analysis.shapes import Annotation, Recorder
from dryfit.findings.records import FileReport
from dryfit.interpreter import Machine
from dryfit.interpreter.machine import end_analysis
from dryfit.project.errors import UsageError
from dryfit.project.options import Options, resolve
from dryfit.source.files import Source, Unreadable, parse_buffer

# People open a library's sources to read them.
_NOT_THEIRS = ("site-packages", "dist-packages")
_RELEASES_PER_SWEEP = 25


class Analysis(NamedTuple):
    """`lines` holds the text of every file that was followed. `complaint` is about the settings."""

    checked: Checked
    annotations: Sequence[Annotation]
    lines: Mapping[str, Sequence[str]]
    options: Options
    complaint: str
    repaired: bytes = b""


class Job:
    """One check, which another thread may cancel. `buffers` holds each open file's text.

    `earlier` is the file's last analysis, if nothing but the file itself has changed since.
    """

    def __init__(
        self,
        path: str,
        buffers: Mapping[str, str],
        earlier: Analysis | None = None,
        fix_steps: int = 0,
    ) -> None:
        self.path, self.buffers, self.earlier, self.fix_steps = path, buffers, earlier, fix_steps
        self.cancelled = False
        self.machine: Machine | None = None

    def cancel(self) -> None:
        self.cancelled = True
        if machine := self.machine:
            machine.step_budget = 0


class Checker:
    """It keeps the files that it has parsed, each with the text or the stamp that it had."""

    def __init__(self) -> None:
        self._buffers: dict[str, tuple[str, Source | None]] = {}
        self._files: dict[str, tuple[tuple[int, int] | None, Source]] = {}
        self._releases = 0

    def run(self, job: Job) -> Analysis:
        options, complaint = _options(job.path)
        lines, repaired = {job.path: job.buffers[job.path].split("\n")}, b""
        try:
            sources = self._sources(job.buffers)
            if job.path not in sources:
                raise Unreadable("too much of it does not parse")
            source, earlier = sources[job.path], job.earlier
            # Most keystrokes change only a statement that is left out anyway.
            repaired = source.repaired
            if earlier and repaired and earlier.repaired == repaired:
                return earlier._replace(lines={**earlier.lines, job.path: source.lines})
            checked, annotations, used = _check(job, sources, options.settings)
        except Unreadable as reason:
            checked, annotations = Checked([], FileReport(job.path, "unreadable", str(reason))), []
        except Exception as bug:
            checked, annotations = (
                Checked([], FileReport(job.path, "internal-error", repr(bug))),
                [],
            )
        else:
            lines = {path: source.lines for path, source in used.items()}
            for path in used.keys() - sources.keys():
                self._files[path] = _stamp(path), used[path]
        if is_excluded(job.path, (*options.settings.exclude, *_NOT_THEIRS)):
            checked = checked._replace(findings=[], ignores=())
        return Analysis(checked, annotations, lines, options, complaint, repaired)

    def release(self) -> None:
        """Free the cycles that an analysis leaves. Those of older texts take a look at every object."""
        end_analysis()
        self._releases += 1
        gc.collect(1 if self._releases % _RELEASES_PER_SWEEP else 2)

    def _sources(self, buffers: Mapping[str, str]) -> dict[str, Source]:
        known = {p: entry for p, entry in self._buffers.items() if buffers.get(p) == entry[0]}
        for path in buffers.keys() - known.keys():
            known[path] = buffers[path], None
            with suppress(Unreadable):
                known[path] = buffers[path], parse_buffer(path, buffers[path])
        self._buffers = known
        self._files = {p: e for p, e in self._files.items() if e[0] and e[0] == _stamp(p)}
        return {path: source for path, (_, source) in (self._files | known).items() if source}


def _check(
    job: Job, sources: Mapping[str, Source], settings: Settings
) -> tuple[Checked, list[Annotation], dict[str, Source]]:
    recorder = Recorder()

    def prepare(cx: Machine) -> None:
        recorder.attach(cx)
        job.machine = cx
        if job.cancelled:
            job.cancel()

    source = sources[job.path]
    checked = check_source(source, settings._replace(fix_steps=job.fix_steps), sources, prepare)
    if source.repaired:
        # A comment may be there for a statement that is half typed.
        checked = checked._replace(ignores=[i._replace(judged=False) for i in checked.ignores])
    annotations = [] if job.cancelled or job.fix_steps else recorder.annotations()
    job.machine = None
    return checked, annotations, {p: recorder.cx.importer.sources[p] for p in checked.sources}


def _options(path: str) -> tuple[Options, str]:
    try:
        return resolve([path], {}), ""
    except UsageError as error:
        return Options(Settings(), None, None, False), str(error)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
