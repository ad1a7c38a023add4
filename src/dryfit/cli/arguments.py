"""The command line's grammar."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from typing import Any

from dryfit import __version__
from dryfit.project.options import READERS

_EPILOG = """Arguments after `--` are the checked script's own.

exit status: 0 no errors, 1 errors found, 2 bad usage or an unreadable file, 101 a bug in dryfit"""


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _number(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _setting(key: str, read: Callable[[str], Any] = str) -> Callable[[str], Any]:
    """An option's type: it accepts what the setting of that name does."""

    def convert(text: str) -> Any:
        try:
            return READERS[key](read(text))
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _add_program_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "a framework's version, such as keras==3.16; repeatable"
    add("--target", type=_setting("target"), action="extend", metavar="NAME==VERSION", help=text)
    text = "replicas, where the code does not say"
    add("--devices", type=_setting("devices", _number), metavar="N", help=text)
    text = """also follow this in the file's namespace, such as 'UNet(4)(tensor("N 3 H W"))'"""
    add("--call", type=_setting("call"), action="extend", metavar="EXPRESSION", help=text)
    add(
        "--no-data",
        action="store_true",
        default=None,
        help="open no data, config or checkpoint file",
    )
    _add_colour(parser)


def _add_colour(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")


def _add_check_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files and folders (default: .); - is standard input",
    )
    add("--output-format", choices=("full", "concise", "json", "github", "sarif"), default="full")
    add("--fix", action="store_true", help="apply the fixes that cannot change what the code means")
    text = "with --fix or --diff, also those that change the model or the data's layout"
    add("--unsafe-fixes", action="store_true", help=text)
    add("--diff", action="store_true", help="print the fixes, and write nothing")
    _add_program_options(parser)
    for key, metavar, text in (
        ("select", "RULE,...", "report only these rules"),
        ("ignore", "RULE,...", "do not report these rules"),
        ("exclude", "PATTERN,...", "leave out these files and folders"),
    ):
        add(f"--{key}", type=_setting(key, _names), action="extend", metavar=metavar, help=text)
    add(
        "--force-exclude",
        action="store_true",
        help="leave out excluded files even if they are named",
    )
    add("--stdin-filename", metavar="PATH", help="check standard input as if it were this file")
    add("--baseline", metavar="FILE", help="do not report the findings recorded in this file")
    add(
        "--update-baseline", action="store_true", help="record the present findings in the baseline"
    )
    add("--exit-zero", action="store_true", help="exit with 0 even if errors are found")
    add("--error-on-warning", action="store_true", default=None, help="exit with 1 on warnings too")
    add(
        "--jobs",
        type=_setting("jobs", _number),
        metavar="N",
        help="processes (default: one a core)",
    )
    add("-v", "--verbose", action="store_true", help="list every call that was not followed")


def _add_shapes_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="a script or notebook; - is standard input")
    parser.add_argument("--output-format", choices=("text", "json", "html"), default="text")
    _add_program_options(parser)


def _add_inspect_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CHECKPOINT")
    parser.add_argument("other", nargs="?", metavar="OTHER", help="show only how this one differs")
    parser.add_argument("--output-format", choices=("text", "json"), default="text")
    _add_colour(parser)


def _add_rule_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: list all rules")


def _add_server_options(parser: argparse.ArgumentParser) -> None:
    # Some editors pass this to every server.
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)


_COMMANDS = {
    "check": ("find faults", _add_check_options),
    "shapes": ("show each tensor's shape, and the sizes that a model accepts", _add_shapes_options),
    "inspect": ("list the names, shapes and dtypes in a checkpoint", _add_inspect_options),
    "rule": ("explain a rule, with a broken and a fixed example", _add_rule_options),
    "server": ("run the language server on standard input and output", _add_server_options),
}


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Left to find the width itself, argparse imports `shutil` and three compressors on every start."""

    def __init__(self, prog: str) -> None:
        columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
        super().__init__(prog, width=(columns or 80) - 2)


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    if not words or words[0] not in _COMMANDS:
        description = "Find tensor shapes that will not fit, without running the program."
        parser = argparse.ArgumentParser(prog="dryfit", description=description)
        parser.add_argument("-V", "--version", action="version", version=f"dryfit {__version__}")
        commands = parser.add_subparsers(required=True, metavar="COMMAND")
        for name, (text, _) in _COMMANDS.items():
            commands.add_parser(name, help=text)
        parser.parse_args(words)
        parser.error("the command comes first")
    text, add_options = _COMMANDS[words[0]]
    parser = argparse.ArgumentParser(
        prog=f"dryfit {words[0]}",
        description=f"{text.capitalize()}.",
        epilog=_EPILOG if words[0] in ("check", "shapes") else None,
        formatter_class=_Formatter,
        allow_abbrev=False,
    )
    add_options(parser)
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[1:end], argparse.Namespace(command=words[0]))
    options.script_arguments = list(words[end + 1 :]) or None
    return options


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(options, key.replace("-", "_"), None) for key in READERS}
