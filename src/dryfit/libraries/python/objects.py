"""Built-in functions of objects, classes and namespaces."""

from __future__ import annotations

import builtins

from dryfit.interpreter import Machine
from dryfit.interpreter.attributes import is_complete
from dryfit.interpreter.calls import new_instance
from dryfit.interpreter.escapes import escape
from dryfit.interpreter.signals import Frame, Thrown
from dryfit.libraries.registry import PARENT_KINDS, attribute, constant, function, lineage
from dryfit.shapes.checks import Undecided
from dryfit.values import (
    MISSING,
    Bound,
    Class,
    Descriptor,
    DictValue,
    External,
    Function,
    Generator,
    Instance,
    Module,
    Native,
    OpenShape,
    Record,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.conditions import Test, any_of, question
from dryfit.values.containers import SomeSizes, is_open_mark, mark_open, read
from dryfit.values.host import kind_of
from dryfit.values.joins import join_all
from dryfit.values.objects import Super
from dryfit.values.scalars import FileText


def _opaque(name: str) -> None:
    """A built-in of which only the name matters."""
    constant(name, Native(name, lambda cx, args, kwargs: Unknown(name + "()")))


for _name, _value in vars(builtins).items():
    if isinstance(_value, type) and issubclass(_value, BaseException):
        _opaque(f"builtins.{_name}")
for _name in (
    "bytes",
    "bytearray",
    "basestring",
    "complex",
    "NotImplemented",
    "hash",
    "dir",
    "hex",
):
    _opaque(f"builtins.{_name}")
constant("builtins.Ellipsis", ...)

# Abstract classes and aliases, with the kinds that are their instances.
_ABSTRACT = {
    "Integral": ("int",), "integer_types": ("int",), "long": ("int",),
    "Number": ("int", "float"), "Real": ("int", "float"),
    "basestring": ("str",), "unicode": ("str",), "string_types": ("str",), "text_type": ("str",),
    "Sequence": ("list", "tuple", "range", "str"), "Mapping": ("dict",), "MutableMapping": ("dict",),
    "Iterable": ("list", "tuple", "range", "str", "dict", "set", "iterator", "Generator"),
    "frozenset": ("set",), "GeneratorType": ("Generator",), "FunctionType": ("function",),
}  # fmt: skip


@function("builtins.object")
def plain_object() -> Value:
    return Unknown(kind="object")


@function("object.{__init__,__init_subclass__}", "builtins.object.__init__")
def object_init(*args: Value, **kwargs: Value) -> None:
    return None


@function("object.__new__", "builtins.object.__new__")
def object_new(cx: Machine, cls: Class, *args: Value, **kwargs: Value) -> Value:
    return new_instance(cx, cls)


@function("object.__setattr__", "builtins.object.__setattr__")
def object_setattr(cx: Machine, target: Value, name: str, value: Value) -> None:
    cx.set_attribute(target, name, value, plain=True)


@function("builtins.super")
def make_super(cx: Machine, cls: Value = None, receiver: Value = None) -> Value:
    if cls is None:
        frame: Frame | None = cx.frame
        while frame is not None and (frame.function is None or frame.function.owner is None):
            frame = frame.parent
        if frame is None or frame.function is None:
            raise Undecided
        cls, receiver = frame.function.owner, frame.receiver
    if not isinstance(cls, Class):
        raise Undecided
    return Super(cls, receiver)


@function("builtins.property")
def make_property(
    fget: Value = None, fset: Value = None, fdel: Value = None, doc: Value = None
) -> Value:
    return Descriptor("property", fget, fset)


@function("builtins.staticmethod")
def make_static(method: Value) -> Value:
    return Descriptor("staticmethod", method)


@function("builtins.classmethod")
def make_class_method(method: Value) -> Value:
    return Descriptor("classmethod", method)


@function("Descriptor.setter")
def property_setter(found: Value, setter: Value) -> Value:
    assert isinstance(found, Descriptor)
    return Descriptor("property", found.getter, setter)


def _may_be_any_object(value: Value) -> bool:
    """An array of objects whose rank is unknown may stand for one of its elements."""
    return isinstance(value, Tensor) and value.dtype == "object" and value.shape is None


@function("builtins.type")
def type_of(cx: Machine, value: Value) -> Value:
    if _may_be_any_object(value):
        return Unknown("type")
    if isinstance(value, (Instance, Record)):
        return value.cls
    name = kind_of(value)
    if isinstance(value, Unknown) and name in ("unknown", "shape"):
        return value.part(type)
    return cx.world.resolve(name if "." in name else f"builtins.{name}")


def _kind_names(cx: Machine, cls: Native | External) -> list[str]:
    """The kinds that a class which is not interpreted stands for; none if that is not known."""
    last = cls.name.rpartition(".")[2]
    names = [cls.name.removeprefix("builtins."), *cx.world.spellings(cls.name)]
    for name in names[1:]:
        cx.world.member(name, "__class__")  # loads the package that may declare this kind
    return [*_ABSTRACT.get(last, ()), *[name for name in names if name in PARENT_KINDS]]


@function("builtins.isinstance")
def is_instance(cx: Machine, value: Value, cls: Value) -> Test | bool:
    if isinstance(cls, tuple):
        return any_of([is_instance(cx, value, option) for option in cls])
    if getattr(cls, "name", "") == "builtins.object":
        return True
    if isinstance(value, Unknown) and (not value.kind or isinstance(value, OpenShape)):
        return question(value, ("isinstance", id(cls)))
    if _may_be_any_object(value):
        return Test(False)
    if (
        isinstance(value, (Instance, Record))
        and (answer := is_subclass(value.cls, cls)) is not False
    ):
        return answer
    if isinstance(cls, Class):
        # A prelude's class may stand for kinds of tensor too.
        kinds = cls.cells.get("_kinds", ())
        return any(name in kinds for name in lineage(kind_of(value)))
    if not isinstance(cls, (Native, External)):
        return Test(False)
    if isinstance(value, SomeSizes) and cls.name in ("builtins.list", "builtins.tuple"):
        return Test(False)
    wanted = _kind_names(cx, cls)
    if any(name in wanted for name in lineage(kind_of(value))):
        return True
    abstract = cls.name.rpartition(".")[2] in ("Iterable", "Sequence", "Mapping", "Callable")
    if isinstance(value, (Tensor, Instance, Function, Bound)) and abstract:
        return Test(False)
    if wanted or cls.name.startswith("builtins."):
        return False
    # A class that is not modelled. Array scalars are followed as plain numbers, so those stay open too.
    complete = isinstance(value, Instance) and value.cls.complete
    return (
        Test(False) if isinstance(value, (Tensor, Instance, int, float)) and not complete else False
    )


@function("builtins.issubclass")
def is_subclass(cls: Value, parent: Value) -> Test | bool:
    if isinstance(parent, tuple):
        return any_of([is_subclass(cls, option) for option in parent])
    if not isinstance(cls, Class):
        return cls is parent or Test(False)
    if parent in cls.mro or any(base is parent for base in cls.foreign):
        return True
    vague = type(parent) is Unknown or any(isinstance(base, Unknown) for base in cls.foreign)
    return Test(False) if vague else False


@function("builtins.callable")
def is_callable(value: Value) -> Test | bool:
    if isinstance(value, Unknown) and not value.kind:
        return isinstance(value, External) or question(value, "callable")
    if isinstance(value, Instance):
        return value.cls.lookup("__call__") is not MISSING or (
            bool(value.cls.foreign) and Test(False)
        )
    return isinstance(value, (Function, Native, Bound, Class))


@function("builtins.getattr")
def get_attribute(cx: Machine, value: Value, name: Value, default: Value = MISSING) -> Value:
    if not isinstance(name, str):
        return _any_member(cx, value)
    if default is MISSING:
        return cx.get_attribute(value, name)
    test = has_attribute(cx, value, name)
    return default if test is False else cx.get_attribute(value, name)


def _any_member(cx: Machine, value: Value) -> Value:
    """An attribute whose name is not known. It may be any of an object's own methods."""
    if cx.frame.library or not isinstance(value, Instance):
        raise Undecided
    members = [member for cls in value.cls.mro for member in map(read, cls.cells.values())]
    methods = [m for m in members if isinstance(m, Function) and not m.name.startswith("__")]
    return join_all([Unknown(), *[Bound(method, value) for method in methods]])


@function("builtins.hasattr")
def has_attribute(cx: Machine, value: Value, name: str) -> Test | bool:
    """A prelude knows its own classes, so to it what they lack does not exist."""
    cx.handlers.append(frozenset(["AttributeError"]))
    try:
        found = cx.find_attribute(value, name)
    except Thrown:
        return False
    finally:
        cx.handlers.pop()
    if isinstance(value, Unknown) and name not in value.cells:
        return (
            True
            if isinstance(value, External) and not isinstance(found, External)
            else question(value, name)
        )
    if found is not MISSING:
        return True
    if name in ("__len__", "__iter__", "__getitem__") and not isinstance(value, (Instance, Class)):
        if isinstance(value, Generator):
            return name == "__iter__"
        return isinstance(value, (Tensor, tuple)) or kind_of(value) in (
            "list",
            "tuple",
            "dict",
            "str",
            "range",
        )
    if name == "__call__":
        return is_callable(value)
    own = (
        isinstance(value, Instance)
        and not value.cls.foreign
        and not any(map(is_open_mark, value.cells))
    )
    return (
        False
        if is_complete(value) or (cx.frame.library and (own or isinstance(value, (Tensor, Native))))
        else Test(False)
    )


@function("builtins.setattr")
def set_attribute(cx: Machine, target: Value, name: Value, value: Value) -> None:
    if isinstance(name, str):
        cx.set_attribute(target, name, value)
    elif isinstance(target, Instance):
        for cls in [cls for cls in target.cls.mro if not cls.module.library]:
            for key, default in cls.cells.items():
                if isinstance(default, (int, float)) and key not in target.cells:
                    target.cells.put(key, Unknown(key))
        escape(target)
        mark_open(target.cells)


@function("builtins.delattr")
def delete_attribute(cx: Machine, target: Value, name: str) -> None:
    cx.set_attribute(target, name, MISSING)


def _namespace(owner: Instance | Module | Class) -> DictValue:
    view = DictValue()
    view.cells = owner.cells
    return view


@function("builtins.{vars,locals}")
def variables(cx: Machine, owner: Value = None) -> Value:
    if owner is None:
        return DictValue(cx.frame.scope.cells.items())
    if not isinstance(owner, (Instance, Module, Class)):
        raise Undecided
    return _namespace(owner)


@function("builtins.globals")
def global_variables(cx: Machine) -> Value:
    return _namespace(cx.frame.module)


@function("builtins.{exec,execfile}")
def execute(cx: Machine, *args: Value) -> None:
    """Code that is not followed may have changed any plain setting in the module."""
    cells = cx.frame.module.cells
    if len(args) == 1 and isinstance(args[0], FileText) and cx.frame.scope.cells is cells:
        if cx.importer.include(cx, args[0].path):
            return
    for name, value in list(cells.items()):
        if isinstance(value, (int, float, str)) and not str(name).startswith("__"):
            cells.put(name, Unknown(name))


@function("builtins.id")
def identity(value: Value) -> Value:
    if isinstance(value, Unknown):
        raise Undecided
    return id(value)


@function("builtins.{exit,quit}")
def leave(*args: Value) -> None:
    raise Thrown(frozenset(["SystemExit", "BaseException"]), Unknown())


@attribute("function.__name__")
def function_name(value: Value) -> Value:
    return value.name if isinstance(value, Function) else Unknown(kind="str")
