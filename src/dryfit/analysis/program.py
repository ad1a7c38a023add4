"""Following one program under one profile."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from dryfit.analysis.fragments import check_fragments
from dryfit.analysis.settings import Settings
from dryfit.analysis.stack import with_deep_stack
from dryfit.analysis.watchdog import Stuck, watched
from dryfit.findings.explain import explain
from dryfit.findings.faults import Fault
from dryfit.findings.records import Finding
from dryfit.interpreter import Machine
from dryfit.interpreter.imports import Importer
from dryfit.interpreter.signals import OutOfSteps
from dryfit.libraries.catalog import Catalog
from dryfit.profiles.profile import Profile
from dryfit.shapes.checks import WARNINGS
from dryfit.source.files import Source
from dryfit.values import External, Function, Module, Native
from dryfit.values.containers import read


class Outcome(NamedTuple):
    """`cut_short` is the reason if a budget ran out. The machine is good until the next analysis."""

    machine: Machine
    module: Module
    findings: list[Finding]
    cut_short: str
    # The fault behind each finding.
    faults: list[Fault]
    # Whether the file defines functions, and calls none of them.
    is_module: bool


def follow(
    source: Source,
    profile: Profile,
    settings: Settings,
    fragments: bool = True,
    overlay: Mapping[str, Source] | None = None,
    prepare: Callable[[Machine], None] | None = None,
) -> Outcome:
    """`overlay` stands in for files on disk. `prepare` is given the machine before it starts."""
    sources = {**(overlay or {}), source.path: source}
    cx = Machine(Catalog, profile, Importer(source, sources), settings._asdict())
    WARNINGS.clear()
    cut_short, is_module = "", False

    def run() -> None:
        nonlocal is_module
        if prepare is not None:
            prepare(cx)
        with watched(lambda: cx.steps):
            module = cx.importer.execute(cx, source, "__main__")
            own = [d for d in cx.definitions if isinstance(d, Function) and d.module is module]
            is_module = bool(own) and not any(function.node in cx.called for function in own)
            if settings.calls:
                from dryfit.analysis.calls import follow_calls

                follow_calls(cx, module, settings.calls)
            if fragments:
                check_fragments(cx, source)

    try:
        with_deep_stack(run)
    except OutOfSteps:
        cut_short = f"stopped after {cx.step_budget:,} steps"
    except Stuck as reason:
        cut_short = str(reason)
    except MemoryError:
        cut_short = "memory ran out"
    except RecursionError:
        cut_short = "the code is nested too deeply"
    except Exception as bug:  # what was found so far still stands
        bug.add_note(f"while following {cx.here.path}:{cx.here.node.lineno}")
        cx.bugs.append(bug)
    module = cx.importer.module_at(source.path)
    _count_unreached(cx, source, module)
    faults = [fault for fault in _distinct(cx.faults) if fault.place.path]
    findings = [explain(fault, sources) for fault in faults]
    return Outcome(cx, module, findings, cut_short, faults, is_module)


def _distinct(faults: list[Fault]) -> list[Fault]:
    """One fault for each place: the first error, or else the first warning."""
    chosen: dict[ast.AST, Fault] = {}
    for fault in faults:
        earlier = chosen.setdefault(fault.place.node, fault)
        if earlier.warning and not fault.warning:
            chosen[fault.place.node] = fault
    return list(chosen.values())


def _count_unreached(cx: Machine, source: Source, module: Module) -> None:
    """Count, as not checked, the calls into tensor libraries that were never reached."""
    counted = cx.tally.operations.setdefault(source.path, {})
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Call) and node not in cx.tally.reached:
            words, root = [], node.func
            while isinstance(root, ast.Attribute):
                words.append(root.attr)
                root = root.value
            start = read(module.cells.get(root.id)) if isinstance(root, ast.Name) else None
            if isinstance(start, (External, Native)):
                if cx.world.makes_tensors(".".join([start.name, *reversed(words)])):
                    counted[node] = False
