"""NumPy. Models are named "np.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("ValueError",)
INERT = (
    "np.set_printoptions",
    "np.printoptions",
    "np.seterr",
    "np.errstate",
    "np.testing",
    "np.random.get_state",
    "np.random.set_state",
)


def spellings(cx: Machine, path: str) -> list[str]:
    return [".".join(["np", *path.split(".")[1:]])]
