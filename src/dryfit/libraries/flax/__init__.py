"""Flax. Models are named "flax.linen.…" and "flax.nnx.…", whichever of their modules offers them."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("TypeError", "ValueError", "AssertionError", "FlaxError", "ScopeParamShapeError")
INERT = (
    "flax.config", "flax.errors", "flax.typing", "flax.metrics", "flax.testing", "flax.io",
    "flax.linen.logical_axis_rules", "flax.linen.set_logical_axis_rules", "flax.nnx.display",
)  # fmt: skip
_INNER_MODULES = frozenset({
    "activation", "attention", "combinators", "frozen_dict", "linear", "meta", "module", "nn",
    "normalization", "pooling", "recurrent", "spmd", "stochastic", "transforms",
})  # fmt: skip


def spellings(cx: Machine, path: str) -> list[str]:
    parts = path.replace("flax.experimental.nnx", "flax.nnx").split(".")
    parts[2:-1] = [part for part in parts[2:-1] if part not in _INNER_MODULES]
    name = ".".join(parts)
    if len(parts) < 3 or parts[1] not in ("linen", "nnx"):
        return [name]
    # Both offer the activations and initializers of `jax.nn`.
    rest = ".".join(parts[2:])
    if rest in ("zeros", "ones", "zeros_init", "ones_init"):
        rest = f"initializers.{rest}"
    return [f"flax.{parts[1]}.{rest}", f"jax.nn.{rest}"]
