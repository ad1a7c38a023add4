"""Finding the class of settings that a model's constructor expects, by the attributes that it reads."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Stop
from dryfit.values import MISSING, Class, Function, Instance, Unknown

_FEWEST_ATTRIBUTES = 2


def default_settings(cx: Machine, probe: Unknown) -> Instance | None:
    """An object with its defaults, of the one class that has all that was read from the `probe`."""
    names = [key for key in probe.memo if isinstance(key, str)]
    if len(names) < _FEWEST_ATTRIBUTES:
        return None
    classes = [cls for cls in cx.definitions if isinstance(cls, Class) and _is_plain(cls)]
    fitting = [
        made
        for made in [_built(cx, cls) for cls in classes]
        if made is not None and all(cx.find_attribute(made, name) is not MISSING for name in names)
    ]
    if len(fitting) != 1:
        return None
    for name in names:
        value = cx.get_attribute(fitting[0], name)
        if isinstance(value, int) and not isinstance(value, bool) and value < 1:
            fitting[0].cells.put(name, Unknown(name))  # it is there to be replaced
    return fitting[0]


def _is_plain(cls: Class) -> bool:
    methods = [name for name, member in cls.cells.items() if isinstance(member, Function)]
    return cls.complete and all(name in ("__init__", "__post_init__") for name in methods)


def _built(cx: Machine, cls: Class) -> Instance | None:
    try:
        made = cx.call(cls)
    except Stop:
        return None
    return made if isinstance(made, Instance) else None
