"""Reading and writing attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dryfit.interpreter.names import module_name
from dryfit.values import (
    MISSING,
    Bound,
    Class,
    Descriptor,
    DictValue,
    External,
    Function,
    Instance,
    Module,
    Native,
    Record,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import is_open, read
from dryfit.values.host import kind_of
from dryfit.values.joins import candidates, join
from dryfit.values.objects import Super

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def get_attribute(cx: Machine, value: Value, name: str) -> Value:
    found = find_attribute(cx, value, name)
    if found is not MISSING:
        return found
    if isinstance(value, Unknown):
        found = value.part(name, f"{value.name}.{name}" if value.name else name)
        if type(found) is Unknown:
            found.memo[Bound] = (value, name)  # in case it is called as a method
        return found
    if is_complete(value):
        cx.throw("AttributeError")
    if isinstance(value, (Instance, Class, Module)):
        owner = value.cls.name if isinstance(value, Instance) else value.name
        found = cx.unknown_attributes.setdefault((value, name), Unknown(f"{owner}.{name}"))
    else:
        data = isinstance(value, Tensor) and value.shape == ()
        found = Unknown(f"{kind_of(value)}.{name}", data=data)
    heir = value.receiver if isinstance(value, Super) else value
    if isinstance(heir, Instance) and heir.cls.foreign and isinstance(found, Unknown):
        found.memo[Instance] = heir  # in case it is called as a method
    return found


def is_complete(value: Value) -> bool:
    """Whether an attribute that was not found certainly does not exist."""
    if isinstance(value, Instance):
        return value.cls.complete and not is_open(value.cells)
    if isinstance(value, Class):
        return value.complete
    return not isinstance(value, (Unknown, Tensor, Module, Native, Super))


def find_attribute(cx: Machine, value: Value, name: str) -> Value:
    """The attribute, or `MISSING` if none is known."""
    if isinstance(value, Instance):
        return _of_instance(cx, value, name)
    if isinstance(value, Unknown):
        if name in value.cells:
            return read(value.cells[name])
        if isinstance(value, External):
            return cx.world.resolve(f"{value.name}.{name}")
    elif isinstance(value, Module):
        found = module_name(cx, value, name)
        return cx.importer.submodule(cx, value, name) if found is MISSING else found
    elif isinstance(value, Tensor):
        if value.cells is not None and name in value.cells and name != "shape":
            return value.cells[name]
        if value.extras is not None and name in value.extras:
            return value.extras[name]
    elif (found := _of_definition(cx, value, name)) is not MISSING:
        return found
    return _of_kind(cx, value, name)


def _of_kind(cx: Machine, value: Value, name: str) -> Value:
    member = cx.world.member(kind_of(value), name)
    if isinstance(member, Native) and member.attribute:
        return cx.call(member, (value,))
    return Bound(member, value) if isinstance(member, (Native, Function)) else member


def _of_definition(cx: Machine, value: Value, name: str) -> Value:
    if isinstance(value, Class):
        found = value.lookup(name)
        if isinstance(found, Descriptor) and found.kind != "property":
            return Bound(found.getter, value) if found.kind == "classmethod" else found.getter
        return found
    if isinstance(value, Super):
        receiver = value.receiver
        cls = receiver.cls if isinstance(receiver, (Instance, Record)) else receiver
        found = (cls if isinstance(cls, Class) else value.after).lookup(name, value.after)
        if found is MISSING and not value.after.foreign:
            found = cx.world.member("object", name)
        return found if name == "__new__" else _bound(cx, found, receiver, cls)
    if isinstance(value, Record):
        fields = value.cls.lookup("_fields")
        if isinstance(fields, tuple) and name in fields[: len(value)]:
            return value[fields.index(name)]
        return _bound(cx, value.cls.lookup(name), value, value.cls)
    if isinstance(value, Function):
        return read(value.cells.get(name, MISSING))
    if isinstance(value, Native):
        # A modelled name may be a namespace too, as `tf.data.Dataset` or `dict.fromkeys` are.
        found = cx.world.resolve(f"{value.name}.{name}")
        return MISSING if isinstance(found, External) and name.startswith("__") else found
    return MISSING


def _bound(cx: Machine, member: Value, receiver: Value, cls: Value) -> Value:
    if isinstance(member, (Function, Native)):
        return Bound(member, receiver)
    if isinstance(member, Descriptor):
        if member.kind == "property":
            return cx.call(member.getter, (receiver,))
        return Bound(member.getter, cls) if member.kind == "classmethod" else member.getter
    if isinstance(member, Instance) and member.cls.lookup("__get__") is not MISSING:
        return cx.call_method(member, "__get__", receiver, cls)
    return member


def _of_instance(cx: Machine, instance: Instance, name: str) -> Value:
    if name in instance.cells:
        return read(instance.cells[name])
    cls = instance.cls
    member = cls.lookup(name)
    if member is not MISSING:
        return _bound(cx, member, instance, cls)
    if name == "__class__":
        return cls
    if name == "__dict__":
        view = DictValue()
        view.cells = instance.cells
        return view
    fallback = cls.lookup("__getattr__")
    if fallback is MISSING or name.startswith("__"):
        return MISSING
    return cx.call(fallback, (instance, name))


def set_attribute(cx: Machine, target: Value, name: str, value: Value, plain: bool = False) -> None:
    """`target.name = value`. With `plain`, `__setattr__` is passed over."""
    if isinstance(target, Instance):
        hook = MISSING if plain else target.cls.lookup("__setattr__")
        member = target.cls.lookup(name)
        if isinstance(hook, Function):
            cx.call(hook, (target, name, value))
        elif isinstance(member, Descriptor) and member.setter is not None:
            cx.call(member.setter, (target, value))
        elif name == "__dict__" and isinstance(value, DictValue):
            for key, content in value.cells.items():
                target.cells.put(key, content)
        else:
            target.cells.put(name, value)
    elif isinstance(target, (Class, Module, Function, Unknown)):
        if isinstance(target, Class) and isinstance(value, Function) and value.owner is None:
            value.owner = target
        for owner in candidates(target):
            if isinstance(owner, Instance):
                owner.cells.put(name, join(read(owner.cells.get(name, Unknown())), value))
        target.cells.put(name, value)
    elif isinstance(target, DictValue):
        if (hook := cx.world.member(target.kind, "__setattr__")) is not MISSING:
            cx.call(hook, (target, name, value))
    elif isinstance(target, Tensor):
        setter = cx.world.member(target.kind, f"__set_{name}__")
        if setter is not MISSING:
            cx.call(setter, (target, value))
        else:
            target.assign(name, None if name == "shape" else value)
