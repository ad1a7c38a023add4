"""All that `dryfit shapes` tells of one file: shapes, models, findings and the flows behind them."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from dryfit.analysis.accepted import Accepted, Input, NoAnswer, Search, find_input, given_shape
from dryfit.analysis.check import check_source, gathered
from dryfit.analysis.flow import Flow, Tracer
from dryfit.analysis.models import ModelFinder
from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.analysis.shapes import Annotation
from dryfit.analysis.size_names import ShownShape
from dryfit.analysis.stack import with_deep_stack
from dryfit.analysis.trials import ModelCall, Trial, attempt
from dryfit.findings.records import Finding, Report
from dryfit.interpreter.signals import OutOfSteps
from dryfit.profiles.detect import plausible_profiles
from dryfit.shapes.checks import Shape
from dryfit.sizes import Place, origins_of
from dryfit.sizes.polynomial import lone_symbol
from dryfit.source.files import Source
from dryfit.values.structures import tensors_in

# What may be spent on calling a model with named sizes, on its trials, and on all those of a file.
_CALL_STEPS, _MODEL_STEPS, _FILE_STEPS = 60_000, 600_000, 1_000_000
_MOST_MODELS = 24
_LAST_ASSIGNMENTS = 40


class Model(NamedTuple):
    """A model where it is made. Its input is `guessed` if the program neither gives nor declares one.

    Where an axis is free but nothing is `accepted`, `reason` says why.
    """

    name: str
    path: str
    cell: int | None
    line: int
    input: ShownShape
    outputs: tuple[ShownShape, ...]
    guessed: bool
    accepted: Accepted | None
    reason: str
    flow: Flow


class Survey(NamedTuple):
    """`sources` begin with the file itself. `flow` is that of a program which has no model."""

    sources: Mapping[str, Source]
    annotations: list[Annotation]
    models: list[Model]
    report: Report
    fault_flows: dict[Finding, Flow]
    flow: Flow | None


class _Surveyor:
    def __init__(self, finder: ModelFinder) -> None:
        self.finder, self.cx = finder, finder.cx
        self.last_step = self.cx.steps + _FILE_STEPS
        self.channels_first = self.cx.world.tensor_kind("").startswith("torch")
        self.tracer = Tracer(
            self.cx.importer.sources, finder.layer_places, finder.listed, self.shown
        )
        # The trials' own sightings replace those of a model that was called on unknown values.
        self.vague, finder.seen = finder.seen, {}

    def shown(self, shape: Shape) -> ShownShape:
        return self.finder.names.shape(shape, self.channels_first)

    def models(self) -> list[Model]:
        found: dict[object, Model] = {}

        def try_each() -> None:
            for call in self.finder.models()[:_MOST_MODELS]:
                with suppress(OutOfSteps, RecursionError):
                    if model := self.model(call):
                        sizes = model.accepted and model.accepted.constraints
                        key = (*model[:5], model.guessed or model.outputs, sizes)
                        found.setdefault(key, model)

        try:
            with_deep_stack(try_each)
        finally:
            self.finder.seen = self.vague | self.finder.seen
        return list(found.values())

    def allow(self, steps: int, watcher: ModelFinder | None = None) -> None:
        self.cx.step_budget, self.cx.watcher = self.cx.steps + steps, watcher

    def model(self, call: ModelCall) -> Model | None:
        self.allow(_CALL_STEPS)
        found = find_input(self.cx, call)
        # What gives a single number is a loss.
        if found is None or not any(found.trial.output_shapes):
            return None
        accepted, reason, shape = None, "", found.shape
        if found.free:
            search = Search(self.cx, call, found)
            self.allow(min(_MODEL_STEPS, self.last_step - self.cx.steps))
            try:
                accepted = search.run()
            except NoAnswer as why:
                reason = str(why)
            except OutOfSteps:
                reason = "trying enough of them would take too long"
            else:
                self.note_multiples(call, found, accepted)
                # Sizes that are worked out from H and W mean little if those can hardly vary.
                if all(_is_narrow(c.sizes.least, c.sizes.most) for c in accepted.constraints):
                    shape = search.shape(accepted.example, found.shape[0])
        guessed = call.declared is None and given_shape(call) is None
        # Where the program's own call tells the shapes, those of this one are not kept.
        seen = self.finder.seen
        self.finder.seen = seen if guessed else {}
        self.allow(_CALL_STEPS, self.finder)
        try:
            trial = attempt(self.cx, call, shape)
        finally:
            self.finder.seen = seen
        return self.described(call, found, trial, guessed, accepted, reason)

    def note_multiples(self, call: ModelCall, found: Input, accepted: Accepted) -> None:
        sets = [constraint.sizes for constraint in accepted.constraints for _ in constraint.axes]
        shapes = [found.shape, *[tensor.dims for tensor in tensors_in([call.declared])[:1]]]
        for axis, sizes in zip(found.free, sets, strict=True):
            for symbol in filter(None, [lone_symbol(shape[axis]) for shape in shapes]):
                if sizes.remainders == (0,):
                    self.finder.names.multiples[symbol] = sizes.period

    def described(
        self,
        call: ModelCall,
        found: Input,
        trial: Trial,
        guessed: bool,
        accepted: Accepted | None,
        reason: str,
    ) -> Model:
        cls, origin = call.model.cls, call.model.origin
        place = (origin and origin.place) or call.place
        if not cls.module.library and cls.place is not None:
            place = cls.place
        source = self.cx.importer.sources[place.path]
        return Model(
            _model_name(call, place, source),
            place.path,
            *source.cell_and_line(place.node.lineno),
            self.shown(found.shape),
            tuple(map(self.shown, trial.output_shapes)) if trial.followed else (),
            guessed,
            accepted,
            reason,
            self.tracer.of_tensors(origins_of(trial.outputs), trial.start),
        )

    def longest_flow(self) -> Flow | None:
        ends = list(self.finder.assigned.values())[-_LAST_ASSIGNMENTS:]
        end = max(ends, key=lambda origin: sum(1 for _ in origin.ancestry()), default=None)
        return None if end is None else self.tracer.of_tensors([end])


def _is_narrow(least: int, most: int | None) -> bool:
    return most is not None and most < 2 * least


def _model_name(call: ModelCall, place: Place, source: Source) -> str:
    """Its class's name; for one of a library, what makes it and the function or variable that holds it."""
    maker = place.node
    if not call.model.cls.module.library or not isinstance(maker, ast.Call):
        return call.model.cls.name
    name = source.snippet(maker.func).rpartition(".")[2]
    for node in ast.walk(source.tree):
        if isinstance(node, ast.FunctionDef) and node.name not in ("__init__", "main"):
            if maker in ast.walk(node):
                return f"{node.name} ({name})"
        elif isinstance(node, ast.Assign) and node.value is maker:
            return f"{source.snippet(node.targets[0])} ({name})"
    return name


def survey(source: Source, settings: Settings) -> Survey:
    report = gathered([check_source(source, settings)], settings)
    # A check may follow a program many times, so the trials get an analysis of their own.
    finder = ModelFinder()
    profile = plausible_profiles(source.path, source.tree, settings.targets)[0]
    outcome = follow(source, profile, settings, prepare=finder.attach)
    surveyor = _Surveyor(finder)
    models = surveyor.models()
    annotations = finder.annotations()
    faults = {_spot(f): fault for f, fault in zip(outcome.findings, outcome.faults, strict=True)}
    flows = {
        finding: surveyor.tracer.of_fault(faults[_spot(finding)])
        for finding in report.findings
        if _spot(finding) in faults
    }
    sources = {source.path: source, **outcome.machine.importer.sources}
    flow = None if models else surveyor.longest_flow()
    return Survey(sources, annotations, models, report, flows, flow)


def _spot(finding: Finding) -> tuple[object, ...]:
    return finding.path, finding.cell, finding.line, finding.column, finding.end_column
