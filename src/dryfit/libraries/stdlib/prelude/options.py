"""Command-line options: `argparse` and absl's flags. Each keeps its default unless it is passed."""

import argparse

from dryfit.intrinsics import export, is_unknown, option, unknown

_NO_DEFAULT = ["no default"]


def _given():
    return list(option("script_arguments") or ())


def _passed(arguments, flags):
    """The words that follow an option on the command line, or `None` if it is not there."""
    words = None
    taking = False
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if name in flags:
            words, taking = [value] if equals else [], not equals
        elif argument.startswith("--"):
            taking = False
        elif taking:
            words.append(argument)
    return words


@export("argparse.Namespace", "types.SimpleNamespace")
class Namespace:
    _configuration = True

    def __init__(self, **values):
        vars(self).update(values)

    def __contains__(self, name):
        return name in vars(self)


class _Option:
    def __init__(self, flags, action, default, convert, nargs, const, required):
        self.flags, self.action, self.default = flags, action, default
        self.convert, self.nargs, self.const, self.required = convert, nargs, const, required

    def value(self, name, arguments):
        words = _passed(arguments, self.flags) if arguments else None
        convert = self.convert or str
        if words is None:
            if self.required:
                return unknown()
            return convert(self.default) if isinstance(self.default, str) else self.default
        if self.action in ("store_true", "store_false", "store_const"):
            return self.const if self.action == "store_const" else self.action == "store_true"
        if self.action not in (None, "store") or not words:
            return unknown()
        return convert(words[0]) if self.nargs in (None, "?") else [convert(w) for w in words]


@export("argparse.ArgumentParser")
class ArgumentParser:
    def __init__(self, *args, parents=(), **settings):
        self._options = {}
        self._defaults = {}
        for parent in parents:
            self._options.update(parent._options)

    def add_argument(
        self,
        *flags,
        action=None,
        default=_NO_DEFAULT,
        type=None,
        nargs=None,
        const=None,
        dest=None,
        required=False,
        **wording,
    ):
        long = [flag for flag in flags if flag.startswith("--")]
        flag = (long or flags)[0]
        if default is _NO_DEFAULT:
            # An option without a default is often one that every real run passes.
            implied = {"store_true": False, "store_false": True}
            default = (
                implied[action] if isinstance(action, str) and action in implied else unknown()
            )
        if not flag.startswith("-") and nargs not in ("?", "*"):
            required = True
        default = argparse.default_of(flag, default)
        name = dest or flag.lstrip("-").replace("-", "_")
        self._options.setdefault(name, []).append(
            _Option(flags, action, default, type, nargs, const, required)
        )

    def add_argument_group(self, *args, **kwargs):
        return self

    def add_mutually_exclusive_group(self, **kwargs):
        return self

    def set_defaults(self, **values):
        self._defaults.update(values)

    def parse_args(self, args=None, namespace=None):
        arguments = args if isinstance(args, list) else _given()
        result = Namespace() if namespace is None else namespace
        for name, value in self._defaults.items():
            setattr(result, name, value)
        for name, options in self._options.items():
            passed = [o for o in options if arguments and _passed(arguments, o.flags) is not None]
            if passed or name not in self._defaults:
                setattr(result, name, (passed or options)[0].value(name, arguments))
        return result

    def parse_known_args(self, args=None, namespace=None):
        return self.parse_args(args, namespace), unknown()

    def error(self, message):
        raise SystemExit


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


def _define(name, default, convert):
    words = _passed(_given(), [f"--{name}"])
    if words is not None:
        value = convert(words[0] if words else "true")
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
    return _define(name, default, str)


@export("absl.flags.DEFINE_{bool,boolean}")
def define_boolean(name, default=None, *args, **kwargs):
    if f"--no{name}" in _given():
        default = False
    return _define(name, default, lambda word: word.lower() in ("true", "t", "1"))


@export("absl.flags.DEFINE_list")
def define_list(name, default=None, *args, **kwargs):
    return _define(name, default, lambda word: word.split(",") if word else [])


@export("absl.app.run")
def run(main=None, argv=None, flags_parser=None):
    main = argparse.script_global("main") if main is None else main
    if not is_unknown(main):
        main(unknown())
    raise SystemExit
