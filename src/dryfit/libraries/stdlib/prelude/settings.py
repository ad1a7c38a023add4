"""Dictionaries of settings whose keys are attributes: EasyDict, ml_collections, OmegaConf and Hydra."""

import argparse
import ast
import contextlib
import importlib
import os

import yaml
from dryfit.intrinsics import export, is_unknown, unknown

from dryfit.libraries.stdlib.prelude.arguments import given


def _is_a(value, kind):
    return not is_unknown(value) and isinstance(value, kind) is True


def _table(entries):
    return vars(entries) if _is_a(entries, AttributeDict) else dict(entries)


@export("easydict.EasyDict")
class AttributeDict:
    _configuration = True
    _merges = False

    def __init__(self, entries=None, /, **more):
        self.update({} if entries is None else entries, **more)

    def update(self, entries=(), /, **more):
        if is_unknown(entries):
            self._forget()
        else:
            argparse.for_entries(_table(entries), self._merge)
        argparse.for_entries(more, self._merge)

    def _merge(self, name, value):
        old = vars(self).get(name)
        if self._merges and _is_a(old, AttributeDict) and _is_a(value, (dict, AttributeDict)):
            old.update(value)
        else:
            self[name] = value

    def _forget(self, *args, **options):
        unknown()(self)

    def __setattr__(self, name, value):
        object.__setattr__(self, name, type(self)(value) if _is_a(value, dict) else value)

    def __setitem__(self, name, value):
        setattr(self, name, value)

    def __getitem__(self, name):
        return getattr(self, name)

    def __contains__(self, name):
        return name in vars(self)

    def __iter__(self):
        return iter(vars(self))

    def get(self, name, default=None):
        return vars(self).get(name, default)

    def keys(self):
        return vars(self).keys()

    def values(self):
        return vars(self).values()

    def items(self):
        return vars(self).items()

    def to_dict(self):
        found = dict(vars(self))

        def unwrap(name, value):
            if _is_a(value, AttributeDict):
                found[name] = value.to_dict()

        argparse.for_entries(found, unwrap)
        return found


# The reference that stands behind an entry, for each pair of settings and name that has one.
_REFERENCES = {}


def _value_of(operand):
    return operand._value if _is_a(operand, FieldReference) else operand


def _lazily(combine):
    """An operator and its reflection, whose results follow their operands."""

    def derived(*operands):
        made = FieldReference(None)
        made._follow(lambda: combine(*[_value_of(operand) for operand in operands]), operands)
        return made

    return derived, lambda self, other: derived(other, self)


@export("ml_collections.{,config_dict.}FieldReference")
class FieldReference:
    """A value that entries share, or that is computed from others. Changes are handed on at once."""

    def __init__(self, default, field_type=None, op=None, required=False):
        self._value, self._compute, self._followers, self._entries = None, None, [], []
        self.set(default if op is None else unknown())

    def get(self):
        return self._value

    def set(self, value, type_safe=True):
        self._follow(lambda: _value_of(value), [value])

    def _follow(self, compute, operands):
        self._compute = compute
        for operand in operands:
            if _is_a(operand, FieldReference) and operand is not self:
                operand._followers.append(self)
        self._refresh()

    def _refresh(self):
        self._value = self._compute()
        for settings, name in self._entries:
            object.__setattr__(settings, name, self._value)
        for follower in self._followers:
            follower._refresh()

    def identity(self):
        return FieldReference(self)

    __add__, __radd__ = _lazily(lambda a, b: a + b)
    __sub__, __rsub__ = _lazily(lambda a, b: a - b)
    __mul__, __rmul__ = _lazily(lambda a, b: a * b)
    __truediv__, __rtruediv__ = _lazily(lambda a, b: a / b)
    __floordiv__, __rfloordiv__ = _lazily(lambda a, b: a // b)


@export("ml_collections.{,config_dict.}{ConfigDict,FrozenConfigDict}")
class ConfigDict(AttributeDict):
    _merges = True
    update_from_flattened_dict = AttributeDict._forget

    def __setattr__(self, name, value):
        if _REFERENCES and (self, name) in _REFERENCES:
            _REFERENCES[self, name].set(value)
        elif _is_a(value, FieldReference):
            _REFERENCES[self, name] = value
            value._entries.append((self, name))
            object.__setattr__(self, name, value._value)
        else:
            super().__setattr__(name, value)

    def get_ref(self, key):
        if (self, key) not in _REFERENCES:
            self[key] = FieldReference(self[key])
        return _REFERENCES[self, key]

    def get_oneway_ref(self, key):
        return self.get_ref(key).identity()

    @staticmethod
    def _of_project():
        """The settings that the project keeps in a file, and their description."""
        path = importlib.settings_file()
        return path and (importlib.module_in_file(path).get_config(), f"what {path} gives")

    def lock(self):
        return self

    def unlocked(self):
        return contextlib.nullcontext(self)

    unlock = lock


def literal_or_text(text):
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return {"true": True, "false": False, "null": None}.get(text, text)


def override(settings, path, text):
    """Set what a dotted path names to a value from the command line."""
    *outer, last = path.split(".")
    for name in outer:
        settings = getattr(settings, name)
    setattr(settings, last, argparse.passed_as(path, literal_or_text(text)))


def _is_open_text(value):
    """Whether it is a reference to another entry, or the mark of a missing one."""
    return _is_a(value, str) and ("${" in value or value == "???")


@export("omegaconf.DictConfig")
class DictConfig(AttributeDict):
    _merges = True
    merge_with = merge_with_dotlist = merge_with_cli = AttributeDict._forget

    def __setattr__(self, name, value):
        if _is_a(value, list):
            value = [self._item(item) for item in value]
        object.__setattr__(self, name, self._item(value))

    def _item(self, value):
        if _is_open_text(value):
            return unknown()
        return DictConfig(value) if _is_a(value, dict) else value


@export("omegaconf.OmegaConf")
class OmegaConf:
    @staticmethod
    def create(obj=None):
        if _is_a(obj, str):
            obj = yaml.safe_load(obj)
        return DictConfig(obj) if obj is None or _is_a(obj, dict) else unknown()

    @staticmethod
    def load(file_):
        return OmegaConf.create(yaml.safe_load(open(file_)))

    @staticmethod
    def merge(*configs):
        merged = DictConfig()
        for config in configs:
            if not _is_a(config, (dict, AttributeDict)):
                return unknown()
            merged.update(config if _is_a(config, dict) else config.to_dict())
        return merged

    @staticmethod
    def to_container(cfg, **options):
        return cfg.to_dict()

    @staticmethod
    def to_yaml(cfg, **options):
        return unknown("str")

    @staticmethod
    def set_struct(conf, value):
        return None


def _composed(folder, name):
    """Settings that are put together from several files are not followed."""
    config = OmegaConf.load(
        os.path.join(folder, name if name.endswith(".yaml") else f"{name}.yaml")
    )
    if is_unknown(config) or "defaults" in config:
        return unknown()
    for word in given():
        path, equals, text = word.lstrip("+").partition("=")
        if equals and not path.startswith("-"):
            override(config, path, text)
    return config


@export("hydra.main")
def hydra_main(config_path=None, config_name=None, version_base=None):
    def decorate(task):
        named = _is_a(config_name, str)
        return lambda: task(_composed(config_path or ".", config_name) if named else unknown())

    return decorate
