"""Flax. Models are named "flax.linen.…" and "flax.nnx.…", whichever of their modules offers them."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("TypeError", "ValueError", "AssertionError", "FlaxError", "ScopeParamShapeError")
INERT = (
    "flax.config", "flax.errors", "flax.typing", "flax.metrics", "flax.testing", "flax.io",
    "flax.linen.logical_axis_rules", "flax.linen.set_logical_axis_rules", "flax.nnx.display",
    "flax.linen.partitioning.axis_rules", "flax.linen.get_partition_spec", "flax.linen.logical_to_mesh",
    "flax.training.checkpoints.save_", "flax.training.checkpoints.latest_", "flax.training.orbax_utils",
    "flax.training.early_stopping", "flax.nnx.var_defaults", "flax.nnx.use_eager_sharding",
)  # fmt: skip
_INNER_MODULES = frozenset({
    "activation", "attention", "combinators", "frozen_dict", "linear", "meta", "module", "nn",
    "normalization", "pooling", "recurrent", "spmd", "stochastic", "transforms",
})  # fmt: skip
_RENAMED = {
    "VariableState": "Variable", "Object": "Pytree", "ModelAndOptimizer": "Optimizer",
    "as_pure": "to_pure_dict", "pure": "to_pure_dict", "metrics.Metric": "Metric",
    "metrics.MultiMetric": "MultiMetric", "with_metadata": "with_partitioning",
    "with_vars": "clone", "vars_as": "clone", "with_attributes": "view",
}  # fmt: skip
_CONTROL_FLOW = ("cond", "switch", "fori_loop", "while_loop")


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
    if parts[1] == "nnx" and rest in _CONTROL_FLOW:
        return [f"jax.lax.{rest}"]
    return [f"flax.{parts[1]}.{_RENAMED.get(rest, rest)}", f"jax.nn.{rest}"]
