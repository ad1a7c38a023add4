"""What the commands share: exit statuses, colour and output."""

from __future__ import annotations

import io
import os
import sys

CLEAN, ERRORS_FOUND, BAD_INPUT, BUG, INTERRUPTED = 0, 1, 2, 101, 130


def uses_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR") or os.environ.get("FORCE_COLOR"):
        return not os.environ.get("NO_COLOR")
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def write(output: str | bytes) -> None:
    """Text gets a line end. Bytes go out as they are."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if isinstance(output, bytes):
            sys.stdout.buffer.write(output)
        elif output:
            print(output)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it closes the stream.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(text: str) -> None:
    """Say something that is not part of the command's output."""
    from dryfit.report.text import safe

    print(safe(text), file=sys.stderr)
