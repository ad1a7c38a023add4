"""The `dryfit` command. Each subcommand is the module of its name, with a `run` function."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from dryfit.cli.arguments import parse_arguments
from dryfit.cli.console import BAD_INPUT, BUG, INTERRUPTED, tell
from dryfit.project.errors import UsageError


def main(words: Sequence[str] | None = None) -> int:
    # Most objects live until a check ends, so frequent collection only costs time.
    gc.set_threshold(300_000)
    # Taking them apart one by one at the end would cost a tenth of a short check.
    atexit.register(gc.freeze)
    options = parse_arguments(sys.argv[1:] if words is None else words)
    try:
        status: int = import_module(f"dryfit.cli.{options.command}").run(options)
    except KeyboardInterrupt:
        return INTERRUPTED
    except UsageError as error:
        tell(f"error: {error}")
        return BAD_INPUT
    except Exception:
        import traceback

        for line in [*traceback.format_exc().splitlines(), "This is a bug in dryfit."]:
            tell(line)
        return BUG
    return status
