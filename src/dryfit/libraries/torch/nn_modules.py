"""The methods of `Module` and `Sequential`, and parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dryfit.interpreter import Machine
from dryfit.interpreter.calls import new_instance
from dryfit.libraries.registry import function, kind
from dryfit.libraries.torch.nn_arguments import whole_size
from dryfit.libraries.torch.nn_members import (
    BUFFER,
    CHILD,
    MORE,
    PARAMETER,
    PARAMETER_KIND,
    TRANSIENT,
    VAGUE,
    Member,
    buffer_mark,
    descendants,
    dotted,
    members,
    possible_modules,
    setting,
)
from dryfit.shapes.checks import Undecided, require_sizes
from dryfit.sizes import Size
from dryfit.values import (
    MISSING,
    Class,
    DictValue,
    Generator,
    Instance,
    ListValue,
    Runs,
    Tensor,
    Unknown,
    Value,
    unknown_text,
)
from dryfit.values.containers import read, runs_of, unknown_runs
from dryfit.values.conversions import as_tensor
from dryfit.values.joins import is_size

kind(PARAMETER_KIND, "torch.Tensor")


@function(PARAMETER_KIND)
def parameter(data: Value = None, requires_grad: Value = True) -> Value:
    try:
        source = Tensor((0,), "float32") if data is None else as_tensor(data)
    except Undecided:
        source = Tensor(None)
    result = source.like()
    result.kind, result.origin = PARAMETER_KIND, source.origin
    return result


def new_weight(cx: Machine, sizes: Iterable[Size], made: str = PARAMETER_KIND) -> Value:
    cx.built += 1
    return cx.stamp(Tensor(require_sizes(tuple(sizes)), "float32"), made)


@function("torch.nn.internal.weight_of")
def weight_of(cx: Machine, *sizes: Value) -> Value:
    """A new parameter."""
    return new_weight(cx, map(whole_size, sizes))


@function("torch.nn.internal.weight_if")
def weight_if(cx: Machine, wanted: Value, *sizes: Value) -> Value:
    """A new parameter or `None`, as a flag such as `bias` says."""
    answer = cx.truth(wanted)
    if not isinstance(answer, bool):
        return Unknown()
    return weight_of(cx, *sizes) if answer else None


@function("torch.nn.internal.begin_module")
def begin_module(cx: Machine, module: Value, *args: Value, **kwargs: Value) -> None:
    cx.built += 1


@function("torch.nn.internal.the_module")
def the_module(module: Value, *args: Value, **kwargs: Value) -> Value:
    return module


@function("torch.nn.internal.no_effect")
def no_effect(*args: Value, **kwargs: Value) -> None:
    return None


@function("torch.nn.internal.is_stock_layer")
def is_stock_layer(module: Value) -> bool:
    """Whether it is a layer of `torch.nn` itself, and no container or subclass."""
    if not isinstance(module, Instance) or module.cls.lookup("_is_chain") is True:
        return False
    return module.cls.module.name.startswith("dryfit.libraries.torch.prelude.nn_")


@function("torch.nn.internal.add_member")
def add_member(module: Instance, name: Value, value: Value = None, **named: Value) -> None:
    """`add_module` and `register_parameter`, whose last parameters have different names."""
    value = next(iter(named.values()), value)
    if isinstance(name, str):
        module.cells.put(name, value)
    elif MORE not in module.cells:
        module.cells.put(MORE, Unknown())


@function("torch.nn.internal.add_buffer")
def add_buffer(module: Instance, name: Value, tensor: Value, persistent: Value = True) -> None:
    add_member(module, name, tensor)
    if isinstance(name, str):
        module.cells.put(buffer_mark(name), persistent)


@function("torch.nn.internal.set_training")
def set_training(cx: Machine, module: Instance, mode: Value = True) -> Value:
    inside = possible_modules(module)
    for found in inside:
        if setting(found, "training") is not mode or "training" in found.cells:
            found.cells.put("training", mode)
    # A child may have a `train` of its own, which keeps some of its layers frozen.
    for found in inside[1:]:
        method = found.cls.lookup("train")
        if method is not MISSING and not hasattr(method, "run"):
            cx.call(method, (found, mode))
    return module


def _generator(cx: Machine, found: list[Member], named: bool, each: bool = False) -> Generator:
    """With `each` no item is summarised, since a loop over layers tells them apart by class."""

    def drive(consume: Callable[[Value], None]) -> None:
        contents: list[Value] = []
        for member in [*found, None]:
            if member is not None and member.role != VAGUE:
                contents.append((member.name, member.value) if named else member.value)
                continue
            if each:
                for item in contents:
                    consume(item)
            else:
                cx.each(ListValue(contents), consume)
            contents = []
            if member is not None:
                item = (unknown_text(), Unknown()) if named else Unknown()
                cx.each(ListValue(unknown_runs(item)), consume)

    return Generator(drive)


def _distinct(found: Iterable[Member], repeats: bool = False) -> list[Member]:
    """Without second mentions, and with one vague member in place of several in a row."""
    seen: set[int] = set()
    result: list[Member] = []
    for member in found:
        if member.role == VAGUE and result and result[-1].role == VAGUE:
            continue
        if repeats or id(member.value) not in seen:
            seen.add(id(member.value))
            result.append(member)
    return result


def _children(module: Instance) -> list[Member]:
    return [member for member in members(module) if member.role in (CHILD, VAGUE)]


def _tensors(module: Instance, roles: tuple[str, ...], prefix: str, recurse: bool) -> list[Member]:
    owners = descendants(module, True, prefix) if recurse else [Member(prefix, CHILD, module)]
    return [
        member._replace(name=dotted(owner.name, member.name))
        for owner in owners
        if owner.role == CHILD and isinstance(owner.value, Instance)
        for member in members(owner.value)
        if member.role in (*roles, VAGUE)
    ]


def _define_listings(plural: str, roles: tuple[str, ...]) -> None:
    @function(f"torch.nn.internal.{plural}_of")
    def plain(cx: Machine, module: Instance, recurse: bool = True) -> Value:
        return _generator(cx, _distinct(_tensors(module, roles, "", recurse)), False)

    @function(f"torch.nn.internal.named_{plural}_of")
    def named(
        cx: Machine,
        module: Instance,
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Value:
        found = _distinct(_tensors(module, roles, prefix, recurse), not remove_duplicate)
        return _generator(cx, found, True, each=True)


_define_listings("parameters", (PARAMETER,))
_define_listings("buffers", (BUFFER, TRANSIENT))


@function("torch.nn.internal.children_of")
def children_of(cx: Machine, module: Instance) -> Value:
    return _generator(cx, _distinct(_used_children(cx, module)), False, each=True)


@function("torch.nn.internal.named_children_of")
def named_children_of(cx: Machine, module: Instance) -> Value:
    return _generator(cx, _distinct(_used_children(cx, module)), True, each=True)


@function("torch.nn.internal.modules_of")
def modules_of(cx: Machine, module: Instance) -> Value:
    return _generator(cx, _distinct(descendants(module)), False, each=True)


@function("torch.nn.internal.named_modules_of")
def named_modules_of(
    cx: Machine,
    module: Instance,
    memo: Value = None,
    prefix: str = "",
    remove_duplicate: bool = True,
) -> Value:
    found = descendants(module, not remove_duplicate, prefix)
    return _generator(cx, _distinct(found, True), True, each=True)


@function("torch.nn.internal.apply_to_modules")
def apply_to_modules(cx: Machine, module: Instance, fn: Value) -> Value:
    def visit(current: Instance, above: tuple[Instance, ...]) -> None:
        for member in _distinct(_children(current)):
            child = member.value
            if member.role == CHILD and isinstance(child, Instance) and child not in above:
                visit(child, (*above, current))
        cx.call(fn, (current,))

    visit(module, ())
    return module


@function("torch.nn.internal.table_of")
def table_of(module: Instance, role: str) -> Value:
    """The direct members of one role, by name."""
    found = members(module)
    entries = [(member.name, member.value) for member in found if member.role == role]
    return DictValue(entries, open=any(member.role == VAGUE for member in found))


def _used_children(cx: Machine, module: Instance) -> list[Member]:
    """A `Sequential` whose children nothing uses is called after the program, to check them."""
    if module.origin is not None and module.origin.place is not None:
        cx.called.add(module.origin.place.node)
    return _children(module)


@function("torch.nn.internal.steps_of")
def steps_of(cx: Machine, module: Instance) -> Value:
    """The children of a `Sequential`, repeated ones included."""
    found = _used_children(cx, module)
    if all(member.role == CHILD for member in found):
        return ListValue([member.value for member in found])
    runs = [unknown_runs() if member.name == MORE else runs_of([member.value]) for member in found]
    return ListValue(Runs([run for part in runs for run in part]))


@function("torch.nn.internal.run_steps")
def run_steps(cx: Machine, module: Instance, input: Value) -> Value:
    for member in _used_children(cx, module):
        input = cx.call(member.value, (input,))
    return input


@function("torch.nn.internal.append_steps")
def append_steps(cx: Machine, module: Instance, steps: Value) -> Value:
    """Number further children. The count is kept in a cell, so that a loop's summary sees it grow."""
    count = read(module.cells.get("_appended", 0))
    for run in cx.collect(steps).runs:
        if isinstance(count, int) and isinstance(run.length, int) and MORE not in module.cells:
            for index in range(run.length):
                while str(count) in module.cells:
                    count += 1
                module.cells.put(str(count), run.get(index))
                count += 1
        else:
            add_member(module, None)
    module.cells.put("_appended", count if is_size(count) else Unknown(kind="int"))
    return module


@function("torch.nn.internal.replace_steps")
def replace_steps(cx: Machine, module: Instance, steps: Value) -> Value:
    """Number all children anew."""
    for member in _children(module):
        module.cells.put(member.name, MISSING)
    module.cells.put("_appended", 0)
    return append_steps(cx, module, steps)


@function("torch.nn.internal.step_at")
def step_at(cx: Machine, module: Instance, index: Value, plain: Class) -> Value:
    """One child, or for a slice a new `Sequential`, whose children keep their names."""
    found = _used_children(cx, module)
    if not isinstance(index, slice):
        return cx.get_item(steps_of(cx, module), index)
    ends = (index.start, index.stop, index.step)
    if any(member.name == MORE for member in found) or not all(
        end is None or isinstance(end, int) for end in ends
    ):
        raise Undecided
    part = new_instance(cx, plain)
    part.cells.update({member.name: member.value for member in found[index]})
    return part


@function("torch.nn.internal.set_step")
def set_step(module: Instance, index: Value, step: Value) -> None:
    names = [member.name for member in _children(module)]
    if isinstance(index, int) and MORE not in names and -len(names) <= index < len(names):
        module.cells.put(names[index], step)
        return
    for name in names:
        module.cells.put(name, Unknown())
