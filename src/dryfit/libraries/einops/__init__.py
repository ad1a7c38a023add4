"""einops, which works on the tensors of any library. Models are named "einops.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("EinopsError", "RuntimeError")


def spellings(cx: Machine, path: str) -> list[str]:
    return [path.replace("einops.einops.", "einops.")]
