"""Classes that hold data: named tuples, dataclasses, enumerations and deques."""

import collections
import dataclasses

from dryfit.intrinsics import either, export, new_size, repeated, runs_of, unknown


@export("typing.NamedTuple")
class NamedTuple:
    _fields = ()
    _field_defaults = {}

    def __init_subclass__(cls):
        if cls.__annotations__:
            cls._fields = tuple(cls.__annotations__)
            cls._field_defaults = {n: vars(cls)[n] for n in cls._fields if n in vars(cls)}

    def __new__(cls, /, *args, **kwargs):
        given, defaults = dict(zip(cls._fields, args), **kwargs), cls._field_defaults
        items = [given[n] if n in given else defaults.get(n, unknown()) for n in cls._fields]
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
    """Its settings are attributes only where they were given."""

    init, default_factory, metadata = True, None, None

    def __init__(self, **settings):
        vars(self).update(settings)

    def initial(self):
        return self.default if self.default_factory is None else self.default_factory()


@export("dataclasses.dataclass")
def dataclass(cls=None, /, **settings):
    if cls is None:
        return lambda cls: dataclass(cls, **settings)
    dataclasses.declare_fields(cls, settings.get("kw_only", False))

    def initialize(self, /, *args, **kwargs):
        passed_on = dataclasses.fill_fields(cls, self, args, kwargs)
        if hasattr(self, "__post_init__"):
            self.__post_init__(*passed_on)

    if "__init__" not in vars(cls) and settings.get("init", True):
        cls.__init__ = initialize
    return cls


@export("dataclasses.fields")
def fields(instance):
    return tuple([f for f in instance.__dataclass_fields__.values() if not f._passed_on])


@export("dataclasses.asdict")
def asdict(instance):
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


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
