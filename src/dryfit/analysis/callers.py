"""Following a module from the scripts that use it, since only they know the sizes that it is given."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from dryfit.analysis.check import Checked
from dryfit.analysis.coverage import improved
from dryfit.analysis.discovery import programs_in
from dryfit.analysis.settings import Settings
from dryfit.interpreter.imports import is_project_root
from dryfit.source.files import Unreadable, parse_source

_MOST_SCRIPTS = 3
_MOST_FOLDERS = 4
_MOST_FILES_IN_A_FOLDER = 200
_LARGEST_SCRIPT = 4 << 20


def with_callers(
    results: Sequence[Checked], settings: Settings, check: Callable[[list[str]], list[Checked]]
) -> list[Checked]:
    """Add to each module that was named what its scripts show about it. Each is checked once."""
    named = tuple([os.path.join(os.path.abspath(name), "") for name in settings.named])
    users = {
        result.report.path: list(islice(_scripts(path, named, settings), _MOST_SCRIPTS))
        for result in results
        if result.is_module
        and (path := os.path.abspath(result.report.path)).endswith(".py")
        and path + os.sep in named
    }
    scripts = sorted({script for found in users.values() for script in found})
    runs = dict(zip(scripts, check(scripts), strict=True))
    merged = []
    for result in results:
        for script in users.get(result.report.path, ()):
            result = _with_run(result, runs[script])
        merged.append(result)
    return merged


def _scripts(module: str, named: tuple[str, ...], settings: Settings) -> Iterator[str]:
    """Those that seem to import the module and are not checked anyway, the nearest first."""
    folder, names = os.path.dirname(module), [os.path.basename(module).removesuffix(".py")]
    for _ in range(_MOST_FOLDERS):
        words = "|".join(map(re.escape, names))
        imports = re.compile(os.fsencode(rf"(?:import|from) [\w., ]{{0,200}}\b(?:{words})\b"))
        for path in programs_in(folder, settings.exclude)[:_MOST_FILES_IN_A_FOLDER]:
            if not (os.path.abspath(path) + os.sep).startswith(named) and _is_script(path, imports):
                yield path
        if is_project_root(folder) or folder == os.path.dirname(folder):
            return
        # From above, the module may be reached through its package.
        names.append(os.path.basename(folder))
        folder = os.path.dirname(folder)


def _is_script(path: str, imports: re.Pattern[bytes]) -> bool:
    """Whether a file has such an import, and calls something outside its definitions."""
    try:
        with open(path, "rb") as file:
            content = file.read(_LARGEST_SCRIPT)
        body = parse_source(path, content).tree.body if imports.search(content) else []
    except (OSError, Unreadable):
        return False
    return any(
        isinstance(node, ast.Call)
        for statement in body
        if not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
        for node in ast.walk(statement)
    )


def _with_run(module: Checked, script: Checked) -> Checked:
    """Of the script's findings, only those count that involve the module."""
    path, report = module.report.path, module.report
    if path not in script.sources:
        return module
    findings = [f for f in script.findings if path in (f.path, *[at.path for at in f.related])]
    report = replace(report, notes=(*report.notes, f"also followed from {script.report.path}"))
    if script.report.status == "internal-error":
        report = replace(report, status=script.report.status, reason=script.report.reason)
    return module._replace(
        findings=module.findings + findings,
        report=report,
        ignores=[*module.ignores, *[ignore._replace(judged=False) for ignore in script.ignores]],
        sources=list(dict.fromkeys([*module.sources, *script.sources])),
        coverage=improved(module.coverage or {}, script.coverage or {}),
    )
