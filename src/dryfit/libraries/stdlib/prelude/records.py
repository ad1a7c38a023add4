"""Classes that hold data: named tuples, dataclasses, enumerations and deques."""

import collections
import dataclasses

from dryfit.intrinsics import either, export, is_unknown, new_size, repeated, runs_of, unknown

_MISSING = ["missing"]


def _filled(names, args, kwargs, default_for):
    given = dict(zip(names, args), **kwargs)
    return [given[name] if name in given else default_for(name) for name in names]


@export("typing.NamedTuple")
class NamedTuple:
    _fields = ()
    _field_defaults = {}

    def __init_subclass__(cls):
        if cls.__annotations__:
            cls._fields = tuple(cls.__annotations__)
            cls._field_defaults = {n: vars(cls)[n] for n in cls._fields if n in vars(cls)}

    def __new__(cls, /, *args, **kwargs):
        items = _filled(cls._fields, args, kwargs, lambda n: cls._field_defaults.get(n, unknown()))
        return collections.record_of(cls, items)

    @classmethod
    def _make(cls, iterable):
        return cls(*iterable)

    def _asdict(self):
        return dict(zip(self._fields, self))

    def _replace(self, **changes):
        return type(self)(**{**self._asdict(), **changes})


@export("collections.namedtuple")
def namedtuple(typename, field_names, *, defaults=(), **settings):
    if isinstance(field_names, str):
        field_names = field_names.replace(",", " ").split()
    fields = tuple(field_names)
    known = dict(zip(fields[len(fields) - len(defaults) :], defaults))
    return collections.subclass_of(NamedTuple, typename, _fields=fields, _field_defaults=known)


@export("dataclasses.field")
class Field:
    def __init__(self, *, default=_MISSING, default_factory=None, init=True, **settings):
        self.default, self.default_factory, self.init = default, default_factory, init

    def initial(self):
        if self.default_factory is not None:
            return self.default_factory()
        return unknown() if self.default is _MISSING else self.default


@export("dataclasses.dataclass")
def dataclass(cls=None, /, **settings):
    if cls is None:
        return lambda cls: dataclass(cls, **settings)
    found = {}
    for namespace in dataclasses.lineage_of(cls)[:-1]:
        found.update(namespace.get("__dataclass_fields__", {}))
    for name in cls.__annotations__:
        given = vars(cls).get(name, _MISSING)
        found[name] = (
            given if not is_unknown(given) and isinstance(given, Field) else Field(default=given)
        )
        found[name].name = name
        if found[name].default is not _MISSING:
            setattr(cls, name, found[name].default)
    cls.__dataclass_fields__ = found

    def initialize(self, /, *args, **kwargs):
        names = [name for name in found if found[name].init]
        names += [name for name in found if not found[name].init]
        for name, value in zip(names, _filled(names, args, kwargs, lambda n: found[n].initial())):
            object.__setattr__(self, name, value)
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    if "__init__" not in vars(cls) and settings.get("init", True):
        cls.__init__ = initialize
    return cls


@export("dataclasses.fields")
def fields(instance):
    return tuple(instance.__dataclass_fields__.values())


@export("dataclasses.asdict")
def asdict(instance):
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


@export("dataclasses.replace")
def replace(instance, /, **changes):
    kept = {f.name: getattr(instance, f.name) for f in fields(instance) if f.init}
    return type(instance)(**{**kept, **changes})


@export("enum.auto")
class Auto:
    pass


@export("enum.Enum")
class Enum:
    def __init_subclass__(cls):
        cls._members = []
        for name, value in list(vars(cls).items()):
            if not name.startswith("_") and isinstance(value, (int, float, str, tuple, Auto)):
                member = object.__new__(cls)
                member.name = name
                member.value = len(cls._members) + 1 if isinstance(value, Auto) else value
                cls._members.append(member)
                setattr(cls, name, member)

    def __new__(cls, value):
        for member in cls._members:
            if member is value or member.value == value:
                return member
        return unknown()


@export("collections.deque")
class Deque:
    """Its length and order are not followed: a replay buffer is filled by chance."""

    def __init__(self, iterable=(), maxlen=None):
        self.maxlen = maxlen
        self._samples = []
        self.extend(iterable)

    def append(self, item):
        self._samples = [either(item, *self._samples)]
        self.__tensor__ = repeated([(self._samples[0], len(self))])

    appendleft = append

    def extend(self, iterable):
        for item, _ in runs_of(iterable):
            self.append(item)

    def pop(self):
        return either(*self._samples)

    popleft = pop

    def __getitem__(self, index):
        return self.pop()

    def __len__(self):
        return new_size("data", 0, self.maxlen)

    def __iter__(self):
        return repeated([(self.pop(), len(self))], "iterator")
