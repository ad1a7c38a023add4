"""JAX. Models have their import paths as names, and arrays are of the kind "jax.Array"."""

from __future__ import annotations

from dryfit.interpreter import Machine

EXCEPTIONS = ("TypeError", "ValueError")
INERT = (
    "jax.config", "jax.debug", "jax.profiler", "jax.distributed", "jax.sharding", "jax.stages",
    "jax.named_scope", "jax.default_", "jax.checkpoint_policies", "jax.clear_caches", "jax.errors",
    "jax.set_mesh", "jax.use_mesh", "jax.make_mesh", "jax.monitoring", "jax.lib", "jax.extend",
    "jax.test_util", "jax.effects_barrier", "jax.print_environment_info", "jax.Device",
    "jax.experimental.mesh_utils", "jax.experimental.compilation_cache", "jax.lax.Precision",
    "jax.numpy.set_printoptions", "jax.numpy.printoptions", "jax.numpy.save",
    # What a transformation returns stands for the user's function, whose operations count themselves.
    "jax.transformed",
)  # fmt: skip

_MOVED = {
    "jax.numpy.ndarray": "jax.Array",
    "jax.numpy.DeviceArray": "jax.Array",
    "jax.P": "jax.sharding.PartitionSpec",
    "jax.NamedSharding": "jax.sharding.NamedSharding",
    "jax.config.config": "jax.config",
    "jax.experimental.stax": "jax.example_libraries.stax",
    "jax.experimental.optimizers": "jax.example_libraries.optimizers",
    "jax.experimental.shard_map.shard_map": "jax.shard_map",
    "jax.experimental.pjit.pjit": "jax.jit",
    "jax.experimental.maps.Mesh": "jax.sharding.Mesh",
    "jax.ad_checkpoint.checkpoint": "jax.checkpoint",
    "jax.experimental.enable_x64": "jax.enable_x64",
    "jax.sharding.set_mesh": "jax.set_mesh",
    "jax.sharding.use_mesh": "jax.set_mesh",
    "jax.sharding.reshard": "jax.reshard",
    "jax.lax.pvary": "jax.lax.pcast",
    "jax.tree_multimap": "jax.tree.map",
}
_TREE_FUNCTIONS = ("jax.tree_util.tree_", "jax.tree_")


def spellings(cx: Machine, path: str) -> list[str]:
    for old, new in _MOVED.items():
        if path == old or path.startswith(old + "."):
            return [new + path.removeprefix(old)]
    if path.startswith(_TREE_FUNCTIONS) and "util" not in path.rpartition(".")[2]:
        name = path.rpartition(".")[2]
        if name.startswith("tree_"):
            return ["jax.tree." + name.removeprefix("tree_").replace("multimap", "map")]
    return [path]
