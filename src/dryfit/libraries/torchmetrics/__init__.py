"""TorchMetrics: what its common metrics demand of predictions and targets."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "ValueError")
INERT = ("torchmetrics.__version__", "torchmetrics.utilities")


def spellings(cx: Machine, path: str) -> list[str]:
    words = path.split(".")
    if "internal" in words or not {"classification", "regression"} & set(words[1:-1]):
        return [path]
    return [".".join([*words[: 2 if words[1] == "functional" else 1], words[-1]])]
