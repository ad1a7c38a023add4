"""The command line's grammar."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from dryfit import __version__
from dryfit.findings.rules import RULES
from dryfit.profiles.pins import parse_target

_EPILOG = """Arguments after `--` are the checked script's own.

exit status: 0 no errors, 1 errors found, 2 bad usage or an unreadable file, 101 a bug in dryfit"""


def _target(text: str) -> str:
    try:
        parse_target(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 4096:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 4096")
    return int(text)


def _rules(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    for name in names:
        if name not in RULES:
            from difflib import get_close_matches

            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, RULES, 1))
            raise argparse.ArgumentTypeError(f"there is no rule {name!r}{hint}")
    return names


def _add_check_options(check: argparse.ArgumentParser) -> None:
    add = check.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files and folders (default: .); - is standard input",
    )
    add("--output-format", choices=("full", "concise", "json"), default="full")
    add(
        "--target",
        type=_target,
        action="append",
        default=[],
        metavar="NAME==VERSION",
        help="a framework's version, such as keras==3.16; repeatable",
    )
    add("--devices", type=_positive, metavar="N", help="replicas, where the code does not say")
    for flag, what in (
        ("--select", "report only these rules"),
        ("--ignore", "do not report these rules"),
    ):
        add(flag, type=_rules, action="extend", default=[], metavar="RULE,...", help=what)
    add(
        "--exclude",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="PATTERN,...",
        help="leave out these files and folders",
    )
    add("--no-data", action="store_true", help="open no data, config or checkpoint file")
    add("--exit-zero", action="store_true", help="exit with 0 even if errors are found")
    add("--error-on-warning", action="store_true", help="exit with 1 on warnings too")
    add("--color", choices=("auto", "always", "never"), default="auto")
    add("-v", "--verbose", action="store_true", help="list every call that was not followed")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    end = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(
        prog="dryfit",
        description="Find tensor shapes that will not fit, without running the program.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"dryfit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    check = commands.add_parser(
        "check",
        help="find faults",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _add_check_options(check)
    if words[:1] and words[0] == "check":
        # Only a command's own parser lets paths stand between options.
        options = check.parse_intermixed_args(words[1:end], argparse.Namespace(command="check"))
    else:
        options = parser.parse_args(words[:end])
    options.script_arguments = words[end + 1 :]
    return options
