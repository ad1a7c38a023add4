"""Write state_dicts/: one small convolution, as PyTorch and Flax save it."""

from pathlib import Path

import jax
import torch
from flax import linen, serialization

folder = Path(__file__).with_name("state_dicts")
folder.mkdir(exist_ok=True)
state = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3)).state_dict()
torch.save({"epoch": 3, "model": state}, folder / "archive.pt")
torch.save(state, folder / "legacy.pth", _use_new_zipfile_serialization=False)


class Net(linen.Module):
    @linen.compact
    def __call__(self, x):
        return linen.Conv(2, (3, 3))(x)


variables = Net().init(jax.random.key(0), jax.numpy.zeros((1, 4, 4, 1)))
(folder / "flax.msgpack").write_bytes(serialization.to_bytes(variables))
