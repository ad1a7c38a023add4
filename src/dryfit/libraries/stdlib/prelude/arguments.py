"""The script's command line, and `argparse`. Each option keeps its default unless it is passed."""

import argparse
import sys

from dryfit.intrinsics import either, export, is_unknown, new_size, option, unknown

_NO_DEFAULT = ["no default"]
_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "negatable")
_ANY_NUMBER = 1 << 20

_NEGATABLE = export("argparse.BooleanOptionalAction")("negatable")


class _Unpassed:
    """`sys.argv` from some place on, if the check passes no arguments.

    A real run may pass some, so their number and texts are unknown. To a search, none is there.
    """

    def __init__(self, has_script):
        self._has_script = has_script

    def __len__(self):
        return new_size(low=int(self._has_script))

    def __getitem__(self, index):
        if is_unknown(index):
            return unknown()
        if isinstance(index, slice):
            return _Unpassed(self._has_script and not index.start)
        return unknown("str")

    def __iter__(self):
        return iter([unknown("str")] if self._has_script else [])

    def __contains__(self, word):
        return False


def _command_line():
    passed = option("script_arguments")
    return [unknown("str"), *passed] if passed else _Unpassed(True)


_ARGV = export("sys.argv")(_command_line())


def given():
    """The arguments. The program may have changed `sys.argv`, as notebooks do."""
    words = () if is_unknown(sys.argv) else list(sys.argv)[1:]
    return [word for word in words if not is_unknown(word)]


@export("argparse.Namespace", "types.SimpleNamespace")
class Namespace:
    _configuration = True

    def __init__(self, **values):
        vars(self).update(values)

    def __contains__(self, name):
        return name in vars(self)


class _Option:
    def __init__(self, name, action, convert, nargs, const):
        self.name, self.convert, self.nargs, self.const = name, convert, nargs, const
        self.action = action if not is_unknown(action) and isinstance(action, str) else "other"

    def room(self):
        """How many words it takes at most."""
        if self.action in _SWITCHES:
            return 0
        if is_unknown(self.nargs) or self.nargs in ("*", "+"):
            return _ANY_NUMBER
        return self.nargs if isinstance(self.nargs, int) else 1

    def value(self, flag, words):
        if self.action in ("store_true", "store_false"):
            return self.action == "store_true"
        if self.action == "negatable":
            return not flag.startswith("--no-")
        if self.action == "store_const" or (self.nargs == "?" and not words):
            return self.const
        if self.action != "store" or not words:
            return unknown()
        values = [argparse.passed_as(flag, self.convert(word)) for word in words]
        return values[0] if self.nargs in (None, "?") else values


def _is_flag(word):
    return word.startswith("-") and not word[1:].replace(".", "").isdigit()


class _Commands:
    def __init__(self, dest):
        self.dest, self.parsers = dest, {}

    def add_parser(self, name, *, aliases=(), **settings):
        parser = ArgumentParser(**settings)
        self.parsers.update(dict.fromkeys([name, *aliases], parser))
        return parser

    def add_defaults(self, values):
        """Those of any command, since the check does not say which one is run."""

        def admit(name, value):
            values[name] = either(values[name], value) if name in values else value

        for parser in self.parsers.values():
            argparse.for_entries(parser._defaults, admit)


@export("argparse.ArgumentParser")
class ArgumentParser:
    _commands = None

    def __init__(self, *args, parents=(), **settings):
        self._flags, self._defaults, self._positional = {}, {}, []
        for parent in parents:
            self._flags.update(parent._flags)
            self._defaults.update(parent._defaults)
            self._positional += parent._positional

    def add_argument(
        self,
        *flags,
        action="store",
        default=_NO_DEFAULT,
        type=None,
        nargs=None,
        const=None,
        dest=None,
        required=False,
        **wording,
    ):
        flag = ([flag for flag in flags if flag.startswith("--")] or flags)[0]
        name = dest or flag.lstrip("-").replace("-", "_")
        made = _Option(name, action, type or str, nargs, const)
        if not flag.startswith("-"):
            self._positional.append(made)
            required = nargs not in ("?", "*")
        negated = [f"--no-{flag[2:]}"] if made.action == "negatable" else []
        self._flags.update(dict.fromkeys([*flags, *negated], made))
        if default is _NO_DEFAULT or required:
            # An option without a default is often one that every real run passes.
            implied = {"store_true": False, "store_false": True}
            self._defaults.setdefault(name, implied.get(made.action, unknown()))
        else:
            default = argparse.default_of(flag, default)
            is_text = not is_unknown(default) and isinstance(default, str)
            self._defaults.setdefault(name, made.convert(default) if is_text else default)

    def add_argument_group(self, *args, **kwargs):
        return self

    add_mutually_exclusive_group = add_argument_group

    def add_subparsers(self, *, dest=None, **settings):
        self._commands = _Commands(dest)
        return self._commands

    def set_defaults(self, **values):
        self._defaults.update(values)

    def _option_for(self, flag):
        """A flag may be cut short."""
        if flag in self._flags:
            return self._flags[flag]
        longer = argparse.starting_with(self._flags, flag)
        return self._flags[longer[0]] if len(longer) == 1 else None

    def _read(self, arguments, held):
        """What a namespace holds already stays, unless it is passed."""
        values, commands = {**self._defaults, **held}, self._commands
        uses, waiting, room = [], list(self._positional), 0
        for index, word in enumerate(arguments):
            if _is_flag(word):
                flag, equals, text = word.partition("=")
                found = self._option_for(flag)
                room = 0 if found is None or equals else found.room()
                uses += [] if found is None else [(found, flag, [text] if equals else [])]
            elif room:
                uses[-1][2].append(word)
                room -= 1
            elif waiting:
                found = waiting.pop(0)
                uses.append((found, found.name, [word]))
                room = found.room() - 1
            elif commands is not None and word in commands.parsers:
                values.update(commands.parsers[word]._read(arguments[index + 1 :], {}))
                values.update({commands.dest: word} if commands.dest else {})
                commands = None
                break
        if commands is not None:
            commands.add_defaults(values)
        for found, flag, words in uses:
            values[found.name] = found.value(flag, words)
        return values

    def parse_args(self, args=None, namespace=None):
        written = not is_unknown(args) and isinstance(args, (list, tuple))
        words = [word for word in args if not is_unknown(word)] if written else given()
        result = Namespace() if namespace is None else namespace
        if not is_unknown(result):
            vars(result).update(self._read(words, vars(result)))
            for name in argparse.internal.demanded_options():
                if vars(result).get(name, "") is None:
                    vars(result)[name] = unknown()
        return result

    def parse_known_args(self, args=None, namespace=None):
        return self.parse_args(args, namespace), unknown()

    def error(self, message):
        raise SystemExit
