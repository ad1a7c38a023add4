"""Checking the functions and classes that the program itself never reaches."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial

from dryfit.findings.faults import CERTAIN, POSSIBLE
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.calls import new_instance
from dryfit.interpreter.headway import Stalled, reviewed
from dryfit.interpreter.parameters import ANY_KEYWORDS
from dryfit.interpreter.signals import Stop
from dryfit.sizes import Place
from dryfit.source.files import Source
from dryfit.values import (
    HEAP,
    MISSING,
    Bound,
    Cells,
    Class,
    Descriptor,
    DictValue,
    Function,
    Generator,
    Instance,
    ListValue,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import mark_open, read
from dryfit.values.scalars import Spread

Definition = Function | Class
# Past this many steps, a model is no longer called just to see it with other sizes.
_STEPS_TO_SPARE = 120_000
# Past this many steps in one test, its further cases are left out.
_STEPS_FOR_CASES = 8_000


def check_fragments(cx: Machine, source: Source) -> None:
    """Call what is left, with unknown arguments: first what nothing mentions, which may call the rest."""
    fragments = _Fragments(cx, source)
    if fragments.pending():
        fragments.gather_loose_methods()
        fragments.check_all()
    fragments.check_built_models()


def _node(definition: Definition) -> object:
    if isinstance(definition, Function):
        return definition.node
    return definition.place and definition.place.node


class _Fragments:
    """A definition is *mentioned* if some code names it, yet did not get to it.

    That code may pass other arguments than the defaults, or call it only under other settings.
    """

    def __init__(self, cx: Machine, source: Source) -> None:
        self.cx, self.source = cx, source
        self.done: set[object] = set()
        self.self_mentions: dict[ast.AST, int] = {}
        self.has_entry_point = any(any(found.values()) for found in cx.tally.operations.values())

    @cached_property
    def mentions(self) -> Counter[str]:
        return Counter(
            node.id if isinstance(node, ast.Name) else node.attr
            for node in ast.walk(self.source.tree)
            if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load)
        )

    def methods(self, cls: Class) -> list[Function]:
        return [d for d in self.cx.definitions if isinstance(d, Function) and d.owner is cls]

    def pending(self) -> list[Definition]:
        called = self.cx.called
        own = [d for d in self.cx.definitions if d.module.path == self.source.path]
        functions = [d for d in own if isinstance(d, Function) and d.node not in called]
        functions = [function for function in functions if not self.is_overridden(function)]
        owners = {function.owner for function in functions}
        loose = {function for function in functions if function.owner is None}
        return [d for d in own if (d in owners or d in loose) and _node(d) not in self.done]

    def is_overridden(self, method: Function) -> bool:
        """Whether the program uses the method's class only through subclasses that replace it."""
        owner = method.owner
        users = [cls for cls in self.cx.instances if owner in cls.mro]
        return bool(users) and all(
            any(method.name in base.cells for base in cls.mro[: cls.mro.index(owner)])
            for cls in users
            if owner is not None
        )

    def gather_loose_methods(self) -> None:
        """Methods that were pasted without their class get one, so that they can call each other."""
        loose = [
            found
            for found in self.pending()
            if isinstance(found, Function)
            and found.node in self.source.tree.body
            and [parameter.arg for parameter in found.node.args.args[:1]] == ["self"]
        ]
        if loose:
            cells = Cells()
            cells.update({method.name: method for method in loose})
            place = Place(self.source.path, loose[0].node)
            cls = Class("self", [Unknown()], cells, loose[0].module, place)
            for method in loose:
                method.owner = cls
            self.cx.definitions.append(cls)

    def check_all(self) -> None:
        cx = self.cx
        cx.in_fragment = True
        while pending := self.pending():
            found = min(pending, key=self.urgency)
            self.done.add(_node(found))
            mark, instances, assumed = HEAP.mark(), dict(cx.instances), len(cx.assumptions)
            if isinstance(found, Class):
                self.check_class(found)
            else:
                self.check_function(found)
            HEAP.undo(mark)
            cx.instances = instances
            del cx.assumptions[assumed:]

    def urgency(self, definition: Definition) -> tuple[bool, int]:
        """Of the models that are mentioned, the last comes first: it holds the others, at real sizes."""
        mentioned = self.is_mentioned(definition)
        is_model = isinstance(definition, Class) and definition.lookup("_input_kind") is not MISSING
        return mentioned, -self.cx.definitions.index(definition) if mentioned and is_model else 0

    def is_mentioned(self, definition: Definition) -> bool:
        if isinstance(definition, Function):
            return self.mentions[definition.name] > 0
        if definition.place is None or not isinstance(definition.place.node, ast.ClassDef):
            return False
        # A class names itself in `super(Name, self)`.
        if (node := definition.place.node) not in self.self_mentions:
            inside = [getattr(part, "id", "") for part in ast.walk(node)]
            self.self_mentions[node] = inside.count(definition.name)
        return self.mentions[definition.name] > self.self_mentions[node]

    def attempt(
        self,
        callee: Value,
        function: Function,
        vague: bool,
        skip: int = 0,
        given: Mapping[str, Value] | None = None,
    ) -> Value:
        """Call with an unknown value for each parameter without a default; if `vague`, for all.

        The result is `MISSING` if the call does not get to its end.
        """
        cx, spec = self.cx, function.node.args
        kwargs: dict[str, Value] = dict(_probes(function, skip) if given is None else given)
        only_named = [parameter.arg for parameter in spec.kwonlyargs]
        args = [kwargs.pop(name) for name in list(kwargs) if name not in only_named]
        if vague and not isinstance(callee, Instance):
            kwargs[ANY_KEYWORDS] = Unknown()
        # What a library does on the way to the user's method needs a place to be blamed on.
        direct = isinstance(callee, (Function, Bound))
        # A builder at the top of a file hands `*args, **kwargs` on to a model, whose defaults count.
        if direct and spec.vararg and (not spec.kwarg or function.scope is not None):
            args.append(Spread())
        cx.here = Place("" if direct else self.source.path, self._anchor(callee, function))
        cx.assumptions.append(f"`{function.name}` is called")
        elsewhere = vague or (function.owner is not None and self.is_mentioned(function.owner))
        if _input_kind(callee) and any(callee is held for held in self.variables()):
            elsewhere = False  # the program made this very model, and keeps it in order to call it
        doubt = POSSIBLE if elsewhere and self.has_entry_point else CERTAIN
        faults = len(cx.faults)
        try:
            result = self._follow(function, doubt, partial(cx.call, callee, args, kwargs))
            if direct and any(f.mismatch.rule == "invalid-size" for f in cx.faults[faults:]):
                self._confirm(function, faults, partial(cx.call, callee, args), kwargs)
            return result
        finally:
            cx.assumptions.pop()

    def _confirm(
        self,
        function: Function,
        start: int,
        call: Callable[[dict[str, Value]], Value],
        kwargs: dict[str, Value],
    ) -> None:
        """Drop an invalid size that needs a default of `None`, which callers may always replace."""
        cx = self.cx
        blanks = {name: Unknown(name) for name, value in function.defaults.items() if value is None}
        if blanks:
            found, mark = cx.faults[start:], HEAP.mark()
            self._follow(function, CERTAIN, partial(call, {**kwargs, **blanks}))
            HEAP.undo(mark)
            again = {fault.place.node for fault in cx.faults[start + len(found) :]}
            cx.faults[start:] = [
                fault
                for fault in found
                if fault.place.node in again or fault.mismatch.rule != "invalid-size"
            ]

    def _follow(self, function: Function, doubt: int, call: Callable[[], Value]) -> Value:
        cx = self.cx
        mark, faults = HEAP.mark(), len(cx.faults)
        try:
            with reviewed(cx):
                return doubting(cx, doubt, partial(self._exhaust, call))
        except Stop:
            return MISSING
        except Stalled:
            HEAP.undo(mark)
            del cx.faults[
                faults:
            ]  # some may rest on a guess about a loop that was yet to be tested
            cx.note(f"`{function.name}` was given up: it branches on and on, and meets no tensor")
            return MISSING

    def variables(self) -> Iterable[Value]:
        return self.cx.importer.module_at(self.source.path).cells.values()

    def _anchor(self, callee: Value, function: Function) -> ast.expr | ast.stmt:
        cls = callee.cls if isinstance(callee, Instance) else callee
        return cls.place.node if isinstance(cls, Class) and cls.place else function.node

    def _exhaust(self, action: Callable[[], Value]) -> Value:
        result = action()
        return self.cx.collect(result) if isinstance(result, Generator) else result

    def instance(self, cls: Class, vague: bool) -> Instance:
        instance: Value = None if vague else self.cx.instances.get(cls)
        initializer = cls.lookup("__init__")
        if instance is None and isinstance(initializer, Function):
            vague = (vague or self.is_mentioned(cls)) and not initializer.module.library
            probes = _probes(initializer, 1)
            instance = self.attempt_with_settings(cls, initializer, vague, probes)
            if not vague and _input_kind(instance):
                instance = self.with_settings(cls, initializer, probes) or instance
        if not isinstance(instance, Instance):
            instance = new_instance(self.cx, cls)
        # Methods may run in any order, and others may be missing from the fragment.
        mark_open(instance.cells)
        library = any(base.module.library for base in cls.mro)
        for name, content in list(instance.cells.items()):
            if (
                isinstance(name, str)
                and _is_blank(read(content))
                and not (library and name[0] == "_")
            ):
                instance.cells.put(name, Unknown(name))
        self.prepare(instance)
        return instance

    def annotated(self, definition: Definition) -> dict[str, Value]:
        """The settings that its annotations ask for. They stay assumed until the fragment ends."""
        from dryfit.analysis.annotated import annotated_settings

        found = {} if self.is_mentioned(definition) else annotated_settings(self.cx, definition)
        self.cx.assumptions += [assumed for _, assumed in found.values()]
        return {name: settings for name, (settings, _) in found.items()}

    def attempt_with_settings(
        self, callee: Definition, function: Function, vague: bool, probes: Mapping[str, Value]
    ) -> Value:
        if not function.module.library:
            settings = {} if vague else self.annotated(function)
            return self.attempt(callee, function, vague, given={**probes, **settings})
        made = self.attempt(callee, function, vague, given=probes)
        if isinstance(made, Instance):  # its fields are declared in the class
            for name, value in self.annotated(callee).items():
                made.cells.put(name, value)
        return made

    def check_cases(self, callee: Value, test: Function, skip: int) -> bool:
        """Call a test with the arguments that are listed for it, if there are any."""
        if "_cases" not in test.cells and not (test.owner and "_cases" in test.owner.cells):
            return False
        from dryfit.analysis.listed_cases import listed_cases

        cases = listed_cases(test, skip)
        limit = min(self.cx.steps + _STEPS_FOR_CASES, _STEPS_TO_SPARE)
        for position, given in enumerate(cases or ()):
            if not position or self.cx.steps < limit:
                mark = HEAP.mark()
                self.attempt(callee, test, False, given=given)
                HEAP.undo(mark)
        return cases is not None

    def prepare(self, instance: Instance) -> None:
        """Call the methods that a library's base class says are called first, as a test's `setUp` is."""
        names = instance.cls.lookup("_preparations")
        for name in names if isinstance(names, tuple) else ():
            method = self.cx.get_attribute(instance, str(name))
            if isinstance(method, Bound) and isinstance(method.function, Function):
                self.attempt(method, method.function, False, skip=1)

    def with_settings(
        self, cls: Class, initializer: Function, probes: Mapping[str, Unknown]
    ) -> Instance | None:
        """The model again, if an argument turned out to be settings for which the file has a class."""
        from dryfit.analysis.model_settings import default_settings

        for name, probe in probes.items():
            if (settings := default_settings(self.cx, probe)) is not None:
                given = {**_probes(initializer, 1), name: settings}
                self.cx.assumptions.append(f"`{name}` is `{settings.cls.name}()`")
                try:
                    made = self.attempt(cls, initializer, False, given=given)
                finally:
                    self.cx.assumptions.pop()
                return made if isinstance(made, Instance) else None
        return None

    def caller(self, model: Instance, entry: Function) -> Callable[[Mapping[str, Value]], bool]:
        return lambda given: self.attempt(model, entry, False, given=given) is not MISSING

    def call_model(self, model: Instance, entry: Function) -> None:
        """Call with unknown arguments, and then with the tensors that those turned out to be."""
        from dryfit.analysis.model_inputs import converts, try_inputs

        cx, probes, call = self.cx, _probes(entry, 1), self.caller(model, entry)
        mark, earlier = HEAP.mark(), len(cx.faults)
        call(probes)
        if len(cx.faults) == earlier and cx.steps < _STEPS_TO_SPARE and not converts(entry, probes):
            HEAP.undo(mark)
            cx.faults += try_inputs(cx, call, probes, _input_kind(model))

    def check_function(self, function: Function) -> None:
        cx, vague = self.cx, self.is_mentioned(function)
        unfollowed, faults = cx.unfollowed, len(cx.faults)
        if self.check_cases(function, function, 0):
            return
        made = self.attempt_with_settings(function, function, vague, _probes(function, 0))
        if vague or not _input_kind(made):
            return
        if function.node.args.kwarg and cx.unfollowed > unfollowed and len(cx.faults) == faults:
            # Its `**kwargs` are empty, whatever unfollowed code may do to them for other arguments.
            cx.keeps_defaults = True
            try:
                made = self.attempt(function, function, False)
            finally:
                cx.keeps_defaults = False
        if isinstance(made, Instance):
            self.check_returned_model(made, function)

    def check_returned_model(self, model: Instance, maker: Function) -> None:
        entry = _entry(model)
        if entry is None:
            self.call_chain(model)
        elif entry.node not in self.cx.called or self.cx.steps < _STEPS_TO_SPARE // 2:
            self.cx.assumptions.append(f"the model is made by `{maker.name}`")
            try:
                self.call_model(model, entry)
            finally:
                self.cx.assumptions.pop()

    def call_chain(self, model: Instance) -> None:
        """Call a container of layers that the program has neither called nor taken apart."""
        cx, place = self.cx, model.origin and model.origin.place
        if model.cls.lookup("_is_chain") is not True or not place or place.node in cx.called:
            return
        if any(self.mentions[str(name)] for name in (*model.cells, "_modules")):
            return  # its layers may be used one by one
        cx.here = place
        cx.assumptions.append("the model is called")
        try:
            cx.call(model, (Unknown("input"),))
        except Stop:
            pass
        finally:
            cx.assumptions.pop()

    def check_built_models(self) -> None:
        """The program's own models: those that it never calls, or calls on data that cannot be seen."""
        cx = self.cx
        variables = list(self.variables())
        built = [model for model in cx.instances.values() if _input_kind(model)]
        attributes = [value for model in built for value in model.cells.values()]
        found = [*variables, *_grafted([*variables, *attributes])]
        held = [model for model in found if isinstance(model, Instance) and _input_kind(model)]
        cx.in_fragment = cx.in_fragment or bool(held or built)
        for model in reversed(held):
            self.call_chain(model)
        for model in sorted(built, key=lambda model: -_line_of(model.cls)):
            entry = _entry(model)
            if entry is not None and cx.steps < _STEPS_TO_SPARE and self.has_unchecked(entry):
                self.call_again(model, entry)

    def has_unchecked(self, method: Function) -> bool:
        counts = self.cx.tally.operations.get(method.module.path, {})
        return any(counts.get(node) is False for node in ast.walk(method.node))

    def call_again(self, model: Instance, entry: Function) -> None:
        """Only what the program itself got to is reported: it may pass more than the defaults."""
        from dryfit.analysis.model_inputs import converts, trial, try_inputs

        cx, probes = self.cx, _probes(entry, 1)
        if model.cls.lookup("_detached") is not MISSING:
            # It may still be tied to the variables of a call that has ended.
            twin = cx.call_method(model, "_detached")
            model = twin if isinstance(twin, Instance) else model
        reached = {node for counts in cx.tally.operations.values() for node in counts}
        self.has_entry_point, call = False, self.caller(model, entry)
        if not cx.faults and not converts(entry, probes) and not trial(cx, call, probes).faults:
            faults = try_inputs(cx, call, probes, _input_kind(model))
            cx.faults += [fault for fault in faults if fault.place.node in reached]

    def check_class(self, cls: Class) -> None:
        # A library's base class names the method that calling the object leads to, once it is built.
        entry = cls.lookup("_entry_method")
        instances: dict[bool, Instance] = {}
        for method in sorted(
            self.methods(cls), key=lambda m: (m.name != entry, self.is_mentioned(m))
        ):
            if method.node in self.cx.called or self.is_overridden(method):
                continue
            vague = self.is_mentioned(method) and method.name not in (entry, "__init__")
            if vague not in instances:
                instances[vague] = self.instance(cls, vague)
            if method.node in self.cx.called or method.name == "__init__":
                continue
            member = read(cls.cells.get(method.name))
            kind = member.kind if isinstance(member, Descriptor) else ""
            callee: Value = Bound(method, cls if kind == "classmethod" else instances[vague])
            if method.name == entry and _input_kind(instances[vague]):
                self.call_model(instances[vague], method)
                continue
            if method.name == entry:
                callee = instances[vague]
            elif kind == "staticmethod":
                callee = method
            skip = int(kind != "staticmethod")
            if not self.check_cases(callee, method, skip):
                self.attempt(callee, method, vague, skip=skip)


def _probes(function: Function, skip: int) -> dict[str, Unknown]:
    """An unknown value for each parameter without a default."""
    spec = function.node.args
    parameters = [*(spec.posonlyargs + spec.args)[skip:], *spec.kwonlyargs]
    return {p.arg: Unknown(p.arg) for p in parameters if p.arg not in function.defaults}


def _input_kind(value: Value) -> str:
    """The kind of tensor with which a model may be tried, where its library's base class names one."""
    kind = value.cls.lookup("_input_kind") if isinstance(value, Instance) else None
    return kind if isinstance(kind, str) else ""


def _entry(model: Instance) -> Function | None:
    """The user's method to which calling the model leads."""
    method = model.cls.lookup(str(model.cls.lookup("_entry_method")))
    return method if isinstance(method, Function) and not method.module.library else None


def _grafted(values: Iterable[Value], depth: int = 3) -> Iterator[Value]:
    """What the program has put into unknown objects, as a new head into a model from elsewhere."""
    for value in values if depth else ():
        if type(value) is Unknown:
            yield from value.cells.values()
            yield from _grafted(value.memo.values(), depth - 1)


def _line_of(cls: Class) -> int:
    return cls.place.node.lineno if cls.place else 0


def _is_blank(value: Value) -> bool:
    """Whether an attribute looks like one that another method has yet to fill in."""
    if isinstance(value, (ListValue, DictValue)):
        return value.length == 0 if isinstance(value, ListValue) else not value.cells
    return value is None or (isinstance(value, Tensor) and 0 in (value.shape or ()))
