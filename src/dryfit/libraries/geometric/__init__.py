"""PyTorch Geometric: its common layers, message passing and pooling."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("RuntimeError", "IndexError", "ValueError", "AssertionError")
INERT = ("torch_geometric.__version__", "torch_geometric.seed", "torch_geometric.logging")
_OFFERED_BY_NN = ("conv", "pool", "norm")


def spellings(cx: Machine, path: str) -> list[str]:
    words = path.split(".")
    if len(words) > 3 and words[1] == "nn" and words[2] in _OFFERED_BY_NN:
        return [f"torch_geometric.nn.{words[-1]}"]
    return [path]
