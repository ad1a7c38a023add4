"""Libraries that make a function into a command: click, Typer and Fire."""

import argparse

from dryfit.intrinsics import export, is_unknown, unknown

from dryfit.libraries.stdlib.prelude.arguments import ArgumentParser, given
from dryfit.libraries.stdlib.prelude.settings import literal_or_text

_TYPES = {"int": int, "float": float, "str": str}
_UNFOLLOWED = ("callback", "multiple", "nargs", "count", "envvar", "flag_value")


def _declaring(flags, name, settings):
    """A decorator that adds a parameter. One that is converted in some other way is unknown."""
    default, kind = settings.get("default"), settings.get("type")
    plain = not any(word in settings for word in _UNFOLLOWED)
    kind = type(default) if kind is None else kind
    declared = {"dest": name, "type": unknown()}
    if plain and (settings.get("is_flag") or "/" in flags[0]):
        declared = {"dest": name, "action": "negatable", "default": bool(default)}
    elif plain and not is_unknown(kind) and kind in (int, float, str):
        declared["type"] = kind
        declared.update({} if default is None or callable(default) else {"default": default})

    def declare(function):
        target = function.callback if isinstance(function, Command) else function
        earlier = getattr(target, "__click_params__", [])
        target.__click_params__ = [([flag.partition("/")[0] for flag in flags], declared), *earlier]
        return function

    return declare


@export("click.option")
def click_option(*names, **settings):
    flags = [name for name in names if name.startswith("-")]
    own = [name for name in names if not name.startswith("-")]
    long = [flag for flag in flags if flag.startswith("--")]
    name = (own or long or flags)[0].partition("/")[0].lstrip("-").replace("-", "_")
    return _declaring(long + flags, name if own else name.lower(), settings)


@export("click.argument")
def click_argument(name, **settings):
    return _declaring([name], name.replace("-", "_").lower(), settings)


def _run(function, parser, words):
    values = dict(vars(parser.parse_args(words)))
    # Parameters that decorators which are not followed add are unknown.
    for name, _, *default in argparse.parameters_of(function):
        if not default:
            values.setdefault(name, unknown())
    function(**values)


class Command:
    def __init__(self, callback):
        self.callback = callback

    def __call__(self, args=None, *others, standalone_mode=True, **settings):
        if not is_unknown(self.callback):
            parser = ArgumentParser()
            for flags, declared in getattr(self.callback, "__click_params__", []):
                parser.add_argument(*flags, **declared)
            _run(self.callback, parser, args)
        if standalone_mode:
            raise SystemExit

    main = __call__


@export("click.command")
def click_command(name=None, **settings):
    return Command(name) if callable(name) else Command


class Parameter:
    def __init__(self, default, flags, is_option):
        self.default, self.flags, self.is_option = default, flags, is_option


@export("typer.Option")
def typer_option(default=..., *flags, callback=None, **wording):
    return Parameter(default if callback is None else ..., flags, True)


@export("typer.Argument")
def typer_argument(default=..., *, callback=None, **wording):
    return Parameter(default if callback is None else ..., (), False)


@export("typer.run")
def typer_run(function):
    if not is_unknown(function):
        parser = ArgumentParser()
        for name, annotation, *default in argparse.parameters_of(function):
            found = default[0] if default else ...
            if is_unknown(found) or not isinstance(found, Parameter):
                found = Parameter(found, (), bool(default))
            flags = found.flags or [f"--{name.replace('_', '-')}" if found.is_option else name]
            declared = {} if found.default is ... else {"default": found.default}
            if annotation == "bool":
                declared["action"] = "negatable"
            parser.add_argument(
                *flags, dest=name, type=_TYPES.get(annotation, unknown()), **declared
            )
        _run(function, parser, given())
    raise SystemExit


@export("typer.Typer")
class Typer:
    def __init__(self, *args, **settings):
        self._commands = []

    def command(self, *args, **settings):
        def register(function):
            self._commands.append(function)
            return function

        return register

    def __call__(self):
        """Of several commands, each is checked as a function that nothing calls."""
        if len(self._commands) == 1:
            typer_run(self._commands[0])


@export("fire.Fire")
def fire(component=None, *args, **settings):
    parameters = argparse.parameters_of(component)
    if is_unknown(parameters):
        return unknown()
    parser = ArgumentParser()
    for name, _, *default in parameters:
        if not default:
            parser.add_argument(name, type=literal_or_text)
        flags = (f"--{name}", f"--{name.replace('_', '-')}")
        parser.add_argument(*flags, type=literal_or_text, nargs="?", const=True)
        parser.set_defaults(**{name: default[0]} if default else {})
    return _run(component, parser, given())
