"""dryfit's own kit, as programs use it. Models are named "dryfit.kit.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("ValueError", "InvalidArgumentError", "OpError")
INERT = ("dryfit.check", "dryfit.kit.restore", "dryfit.kit.from_checkpoint")


def spellings(cx: Machine, path: str) -> list[str]:
    """A name may also be imported from the kit's module that defines it."""
    words = path.split(".")
    return [path, f"dryfit.kit.{words[-1]}"] if len(words) == 4 and words[1] == "kit" else [path]
