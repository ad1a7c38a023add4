"""What a module holds. Its children, parameters and buffers are found among its attributes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from dryfit.sizes import Sym
from dryfit.values import MISSING, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import is_open, read
from dryfit.values.joins import Choice
from dryfit.values.scalars import External

PARAMETER_KIND = "torch.nn.Parameter"
# The attribute that stands for members whose names are not known.
MORE = "<more>"

# What a member is. One that is `VAGUE` may be anything, or any number of things.
CHILD, PARAMETER, BUFFER, TRANSIENT, VAGUE = "child", "parameter", "buffer", "transient", "vague"
_MAY_MAKE_MODULES = ("torch.nn.", "torch.hub.", "torch.load", "torch.jit.", "torch.ao.", "torch.q")
_PLAIN_LIBRARIES = ("torch.", "numpy.", "np.", "math.", "os.", "logging.")


class Member(NamedTuple):
    name: str
    role: str
    value: Value


def is_module(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and value.cls.lookup("_is_torch_module") is True


def setting(module: Instance, name: str) -> Value:
    """An attribute that is stored on the module or its class; `MISSING` if there is none."""
    return read(module.cells[name]) if name in module.cells else module.cls.lookup(name)


def buffer_mark(name: str) -> str:
    """The attribute that says that another is a buffer. Its value is whether it is saved."""
    return f"<buffer {name}>"


def alternatives(content: Value) -> list[Value]:
    """Every value that a cell may hold, `MISSING` included."""
    if not isinstance(content, Choice):
        return [read(content)]
    answer = content.test.decide()
    sides = (
        (content.yes, content.no) if answer is None else (content.yes if answer else content.no,)
    )
    return [found for side in sides for found in alternatives(side)]


def _role(value: Value) -> str:
    if isinstance(value, Tensor):
        return PARAMETER if value.kind == PARAMETER_KIND else ""
    if isinstance(value, Instance):
        return CHILD if is_module(value) else VAGUE if value.cls.foreign else ""
    if not isinstance(value, Unknown) or isinstance(value, External):
        return ""
    if value.kind or value.data or value.formula is not None:
        return ""
    if Sym in value.memo or Tensor in value.memo:
        return ""
    plain = value.name.startswith(_PLAIN_LIBRARIES) and not value.name.startswith(_MAY_MAKE_MODULES)
    return "" if plain else VAGUE


def _member(module: Instance, name: str, content: Value) -> Member | None:
    found = alternatives(content)
    saved = module.cells.get(buffer_mark(name), MISSING)
    if saved is not MISSING:
        absent = [value is None or value is MISSING for value in found]
        if all(absent):
            return None
        if any(absent) or not isinstance(saved, bool):
            return Member(name, VAGUE, Unknown())
        return Member(name, BUFFER if saved else TRANSIENT, read(content))
    roles = {_role(value) for value in found}
    if roles == {""}:
        return None
    if len(found) == 1 or roles == {PARAMETER}:
        return Member(name, roles.pop(), read(content))
    return Member(name, VAGUE, Unknown())


def members(module: Instance) -> list[Member]:
    """The direct members, in the order in which they were added."""
    found = []
    if module.cls.lookup("_is_list") is True:
        held = read(module.cells.get("_items"))
        items = held.items if isinstance(held, ListValue) else None
        found += [Member(str(i), _role(item), item) for i, item in enumerate(items or ())]
        found = [member for member in found if member.role]
        if items is None:
            found.append(Member(MORE, VAGUE, Unknown()))
    for name, content in module.cells.items():
        if isinstance(content, (int, float, str, tuple)) or content is None:
            continue
        if (isinstance(name, str) and name[0] != "<") or name == MORE:
            if (member := _member(module, name, content)) is not None:
                found.append(member)
    if is_open(module.cells) or module.cls.foreign:
        found.append(Member(MORE, VAGUE, Unknown()))
    return found


def descendants(module: Instance, repeats: bool = False, name: str = "") -> Iterator[Member]:
    """The module and those inside it, parents first, and whatever else may be a module."""
    seen: set[int] = set()

    def walk(current: Instance, path: str, above: tuple[Instance, ...]) -> Iterator[Member]:
        if current in above or (id(current) in seen and not repeats):
            return
        seen.add(id(current))
        yield Member(path, CHILD, current)
        for member in members(current):
            inner = dotted(path, member.name)
            if member.role == CHILD and isinstance(member.value, Instance):
                yield from walk(member.value, inner, (*above, current))
            elif member.role == VAGUE:
                yield member._replace(name=inner)

    return walk(module, name, ())


def dotted(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def possible_modules(module: Instance) -> list[Instance]:
    """Every module that may be inside this one, on any path, and the module itself."""
    found = {id(module): module}
    pending = [module]
    while pending:
        cells = pending.pop().cells
        values = [
            value
            for content in cells.values()
            if isinstance(content, (Instance, Choice))
            for value in alternatives(content)
        ]
        for held in alternatives(cells.get("_items")):
            values += [run.sample() for run in held.runs] if isinstance(held, ListValue) else []
        for value in values:
            if id(value) not in found and is_module(value):
                found[id(value)] = value
                pending.append(value)
    return list(found.values())
