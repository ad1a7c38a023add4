"""The open files and their latest analyses, kept up to date in the background."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable

from dryfit.analysis.check import Checked, gathered
from dryfit.analysis.shapes import Annotation
from dryfit.findings.records import Finding
from dryfit.lsp.checking import Analysis, Checker, Job
from dryfit.lsp.worker import Worker
from dryfit.project.baseline import without_known
from dryfit.project.errors import UsageError
from dryfit.project.options import Options


class Workspace:
    """`analysed` is told of each new analysis, and `complain` of settings that cannot be used."""

    def __init__(self, analysed: Callable[[str], None], complain: Callable[[str], None]) -> None:
        self.texts: dict[str, str] = {}
        self.analyses: dict[str, Analysis] = {}
        self._analysed, self._complain = analysed, complain
        self._checker = Checker()
        self.worker = Worker()
        self._jobs: set[Job] = set()
        # The files whose analyses are out of date, the most urgent last, and whether only their
        # own text has changed.
        self._stale: dict[str, bool] = {}
        self._fixed: dict[tuple[str, int], list[Finding]] = {}
        self._refreshing: asyncio.Task[None] | None = None
        self._progress = asyncio.Event()

    def edit(self, path: str, text: str | None) -> None:
        """A file is opened or changed or, with no text, closed."""
        is_new = path not in self.texts
        if text is None:
            for table in (self.texts, self.analyses, self._stale):
                table.pop(path, None)
        else:
            self.texts[path] = text
        # An import that found nothing may find a file that has just been opened.
        users = [p for p, a in self.analyses.items() if path in a.lines or is_new]
        self.outdate([*users, path], path)

    def outdate(self, paths: Iterable[str], edited: str = "") -> None:
        for path in [path for path in paths if path in self.texts]:
            self._stale[path] = self._stale.pop(path, True) and path == edited
        self._fixed.clear()
        self.cancel()
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())

    def cancel(self) -> None:
        for job in list(self._jobs):
            job.cancel()

    def stop(self) -> None:
        self._stale.clear()
        self.cancel()

    def is_current(self, path: str) -> bool:
        return path in self.analyses and path not in self._stale

    async def current(self, path: str) -> bool:
        """Wait until a file's analysis is that of its text. False if it is not open."""
        while path in self._stale:
            await self._progress.wait()
        return path in self.analyses

    async def _run(self, job: Job) -> Analysis | None:
        self._jobs.add(job)
        try:
            analysis = await asyncio.wrap_future(self.worker.submit(self._checker.run, job))
        except asyncio.CancelledError:
            job.cancel()
            raise
        finally:
            self._jobs.remove(job)
        return None if job.cancelled else analysis

    async def _refresh(self) -> None:
        while self._stale:
            path = next(reversed(self._stale))
            earlier = self.analyses.get(path) if self._stale[path] else None
            try:
                if analysis := await self._run(Job(path, dict(self.texts), earlier)):
                    del self._stale[path]
                    self.analyses[path] = analysis
                    self._complain(analysis.complaint)
                    self._analysed(path)
            except Exception as bug:  # requests are waiting, and so are the other files
                self._stale.pop(path, None)
                self._complain(f"a bug stopped the check of {path}: {bug!r}")
            self._progress.set()
            self._progress.clear()
            self.worker.submit(self._checker.release)

    def findings(self) -> list[Finding]:
        """Each fault once, under the settings and the baseline of the file that reached it."""
        projects: dict[Options, list[Checked]] = {}
        for analysis in self.analyses.values():
            projects.setdefault(analysis.options, []).append(analysis.checked)
        findings: list[Finding] = []
        for options, results in projects.items():
            report = gathered(results, options.settings)
            try:
                report = without_known(report, options.baseline) if options.baseline else report
            except UsageError as error:
                self._complain(str(error))
            findings += report.findings
        return findings

    async def with_fixes(self, finding: Finding, steps: int) -> Finding | None:
        """Fixes cost further analyses, so they are sought on request. `None` if the text has changed."""
        entry = next((p for p, a in self.analyses.items() if finding in a.checked.findings), None)
        if entry is None:
            return finding
        if (entry, steps) not in self._fixed:
            analysis = await self._run(Job(entry, dict(self.texts), fix_steps=steps))
            if analysis is None:
                return None
            self._fixed[entry, steps] = analysis.checked.findings
        return next((f for f in self._fixed[entry, steps] if _spot(f) == _spot(finding)), finding)

    def annotations(self, path: str) -> list[Annotation]:
        """An open program that imports a file knows its shapes better than the file alone does."""
        entries = [p for p, a in self.analyses.items() if path in a.lines and self.is_current(p)]
        places: dict[object, list[Annotation]] = {}
        for entry in sorted(entries, key=lambda entry: entry != path):
            own: dict[object, list[Annotation]] = {}
            for annotation in self.analyses[entry].annotations:
                if annotation.path == path:
                    own.setdefault((annotation.position, annotation.role), []).append(annotation)
            places |= own
        return [annotation for parts in places.values() for annotation in parts]


def _spot(finding: Finding) -> tuple[object, ...]:
    return finding.path, finding.rule, finding.line, finding.column, finding.end_column
