"""Applying fixes, one at a time and in memory, until none is left; then writing or showing the result."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dryfit.analysis.check import Checked, check_path, gathered
from dryfit.analysis.settings import Settings
from dryfit.findings.records import Fix, Report
from dryfit.fixes.search import applied
from dryfit.project.baseline import without_known
from dryfit.project.running import with_scripts
from dryfit.project.writing import replace_file
from dryfit.source.files import Source, Unreadable, parse_source, read_source

_MOST_FIXES_PER_FILE = 100


class Mender:
    """`results` stay those of the edited text. `contents` holds that text for the files that changed."""

    def __init__(self, settings: Settings, unsafe: bool, baseline: str | None) -> None:
        self.settings, self.unsafe, self.baseline = settings, unsafe, baseline
        self.results: dict[str, Checked] = {}
        self.originals: dict[str, Source] = {}
        self.contents: dict[str, bytes] = {}
        self.applied: list[Fix] = []

    def mend(self, results: Sequence[Checked], pasted: bytes | None = None) -> None:
        """`results` need no fixes. `pasted` is what standard input held."""
        self.results = {result.report.path: result for result in results}
        if pasted is not None and self.results["-"].sources:
            self.originals["-"], self.contents["-"] = parse_source("-", pasted), pasted
        for path in [path for path, result in self.results.items() if result.findings]:
            try:
                # From here on only these copies are read, so a change on disk cannot misplace an edit.
                for name in set(self.results[path].sources) - self.originals.keys():
                    self.originals[name] = read_source(name)
                    self.contents[name] = self.originals[name].content
            except Unreadable:
                continue
            self.results[path] = self._check(path, self.contents)
            for _ in range(_MOST_FIXES_PER_FILE):
                if not any(self._try(path, fix) for fix in self._offered(path)):
                    break

    def report(self, results: Sequence[Checked] | None = None) -> Report:
        report = gathered(results or list(self.results.values()), self.settings)
        return without_known(report, self.baseline) if self.baseline else report

    def _check(self, path: str, contents: Mapping[str, bytes], fixes: bool = True) -> Checked:
        own = {name: contents[name] for name in self.results[path].sources if name in contents}
        settings = self.settings if fixes else self.settings._replace(fix_steps=0)

        def check(paths: list[str]) -> list[Checked]:
            return [check_path(each, settings, own) for each in paths]

        return with_scripts(check([path]), settings, check)[0]

    def _offered(self, path: str) -> list[Fix]:
        firsts = [f.fixes[0] for f in self.report([self.results[path]]).findings if f.fixes]
        usable = [fix for fix in firsts if all(edit.path in self.contents for edit in fix.edits)]
        return sorted([fix for fix in usable if fix.safe or self.unsafe], key=lambda f: not f.safe)

    def _try(self, path: str, fix: Fix) -> bool:
        """Apply a fix, unless any program that uses the edited files would gain a finding."""
        paths = {edit.path for edit in fix.edits}
        contents = self.contents | applied({p: self.contents[p] for p in paths}, fix.edits)
        affected = {}
        for entry, before in self.results.items():
            if paths & set(before.sources):
                affected[entry] = after = self._check(entry, contents, entry == path)
                if _kinds(after) - _kinds(before) or after.report.status != before.report.status:
                    return False
        self.contents = contents
        self.results |= affected
        self.applied.append(fix)
        return True

    def changed(self) -> list[str]:
        return sorted(
            p for p, content in self.contents.items() if content != self.originals[p].content
        )

    def write(self) -> dict[str, str]:
        """Returns why a file was left as it was, for each that was."""
        failures = {}
        for path in self.changed():
            try:
                if path != "-":
                    replace_file(path, self.contents[path], self.originals[path].content)
            except OSError as error:
                failures[path] = str(error.strerror).lower()
        return failures

    def diff(self) -> Iterator[str]:
        for path in self.changed():
            old, new = self.originals[path], parse_source(path, self.contents[path])
            for (title, before), (_, after) in zip(_parts(old), _parts(new), strict=True):
                yield from difflib.unified_diff(before, after, title, title, lineterm="")


def _kinds(result: Checked) -> Counter[tuple[str, str]]:
    return Counter((finding.path, finding.rule) for finding in result.findings)


def _parts(source: Source) -> list[tuple[str, list[str]]]:
    """A file's lines, or each cell's, with a title."""
    if not source.cells:
        return [(source.path, source.lines[:-1] if source.lines[-1] == "" else source.lines)]
    spans = zip(source.cells, [*source.cells[1:], len(source.lines)], strict=True)
    return [(f"{source.path}:cell {n}", source.lines[a:b]) for n, (a, b) in enumerate(spans, 1)]
