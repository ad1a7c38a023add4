"""absl's flags. Each keeps its default unless it is passed."""

import argparse
import importlib

from dryfit.intrinsics import assuming, export, is_unknown, unknown

from dryfit.libraries.stdlib.prelude.arguments import given
from dryfit.libraries.stdlib.prelude.settings import override


def _passed(name):
    """The word that a flag is given on the command line, or `None` if it is not there."""
    words = given()
    found = None
    for index, word in enumerate(words):
        flag, equals, text = word.partition("=")
        if flag == f"--{name}":
            following = [w for w in words[index + 1 : index + 2] if not w.startswith("--")]
            found = text if equals else (*following, "true")[0]
    return found


class FlagValues:
    def __call__(self, argv=None, known_only=False):
        return argv

    def flag_values_dict(self):
        return dict(vars(self))


class _Holder:
    def __init__(self, name):
        self.name = name

    @property
    def value(self):
        return getattr(_FLAGS, self.name)


_FLAGS = export("absl.flags.FLAGS")(FlagValues())
# What is taken for granted about flags that must be passed, and the flags whose default is no text.
_ASSUMED = []
_EMPTY = []


def _define(name, default, convert):
    word = _passed(name)
    if word is not None:
        value = argparse.passed_as(f"--{name}", convert(word))
    elif default is None:
        value = unknown()
    else:
        value = argparse.default_of(f"--{name}", default)
        value = convert(value) if isinstance(value, str) else value
    setattr(_FLAGS, name, value)
    return _Holder(name)


@export("absl.flags.DEFINE_integer")
def define_integer(name, default=None, *args, default_value=None, **kwargs):
    return _define(name, default_value if default is None else default, int)


@export("absl.flags.DEFINE_float")
def define_float(name, default=None, *args, **kwargs):
    return _define(name, default, float)


@export("absl.flags.DEFINE_{string,enum}")
def define_string(name, default=None, *args, **kwargs):
    if not is_unknown(default) and default == "" and _passed(name) is None:
        _EMPTY.append(name)
    return _define(name, default, str)


@export("absl.flags.DEFINE_{bool,boolean}")
def define_boolean(name, default=None, *args, **kwargs):
    if f"--no{name}" in given():
        default = False
    return _define(name, default, lambda word: word.lower() in ("true", "t", "1"))


@export("absl.flags.DEFINE_list")
def define_list(name, default=None, *args, **kwargs):
    return _define(name, default, lambda word: word.split(",") if word else [])


@export("ml_collections.config_flags.DEFINE_config_dict")
def define_settings(name, config, *args, **kwargs):
    for word in given():
        if word.startswith(f"--{name}."):
            path = word[2:].partition("=")[0]
            override(config, path.partition(".")[2], _passed(path))
    setattr(_FLAGS, name, config)
    return _Holder(name)


@export("ml_collections.config_flags.DEFINE_config_file")
def define_settings_file(name, default=None, *args, **kwargs):
    path = _passed(name) or default
    if path is None:
        path = importlib.settings_file()
        if path is not None:
            _ASSUMED.append(f"--{name} is {path}")
    if path is None or is_unknown(path):
        return _define(name, None, unknown())
    file, colon, variant = path.partition(":")
    make = importlib.module_in_file(file).get_config
    return define_settings(name, make(variant) if colon else make())


@export("absl.app.UsageError")
class UsageError(Exception):
    raised = False

    def __init__(self, *args, **options):
        UsageError.raised = True


class _Refusal:
    """Stops a `UsageError`. A `try` would say that the program is ready for faults."""

    def met(self):
        return UsageError.raised is True and bool(_EMPTY)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return self.met()


def _start(main):
    if _ASSUMED:
        return assuming(" and ".join(_ASSUMED), main, unknown())
    return main(unknown())


@export("absl.app.run")
def run(main=None, argv=None, flags_parser=None):
    main = argparse.script_global("main") if main is None else main
    if not is_unknown(main):
        with _Refusal() as refusal:
            _start(main)
        if refusal.met():
            # It refuses its own defaults, so a real run fills in the texts that are empty.
            for name in _EMPTY:
                setattr(_FLAGS, name, unknown("str"))
            _start(main)
    raise SystemExit
