"""Lightning, under both of its import names. Models are named "lightning.…"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "ValueError")
INERT = (
    "lightning.callbacks", "lightning.loggers", "lightning.plugins", "lightning.profilers",
    "lightning.seed_everything", "lightning.strategies", "lightning.utilities",
    "lightning.__version__",
)  # fmt: skip
_CLASSES = ("Callback", "LightningDataModule", "LightningModule", "Trainer")


def spellings(cx: Machine, path: str) -> list[str]:
    words = path.replace("lightning.pytorch", "lightning", 1).split(".")[1:]
    return [".".join(["lightning", *(words[-1:] if words and words[-1] in _CLASSES else words)])]
