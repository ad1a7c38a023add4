"""Write the checkpoints in flax/ with Flax itself."""

from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import serialization

FOLDER = Path(__file__).with_name("flax")


class Net(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Dense(4)(x)
        return nn.Dense(2)(x)


variables = Net().init(jax.random.key(0), jnp.ones((1, 3)))
(FOLDER / "net.msgpack").write_bytes(serialization.to_bytes(variables))

# With this limit, `pieces` is stored as an array of more than a gigabyte would be.
serialization.MAX_CHUNK_SIZE = 32
mixed = {
    "step": 70_000,
    "offset": -200,
    "rate": 0.5,
    "phase": 1j,
    "note": "x" * 40,
    "empty": None,
    "best": np.float32(1),
    "pair": [jnp.ones((2, 0), jnp.bfloat16), np.ones(3, bool)],
    "pieces": np.ones((5, 4), "int32"),
}
(FOLDER / "mixed.msgpack").write_bytes(serialization.to_bytes(mixed))
