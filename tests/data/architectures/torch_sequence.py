"""A sequence with an assertion about its length, and a table of positions that ends."""

import torch
from torch import nn


class Chunks(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Conv1d(2, 2, 1)
        self.register_buffer("positions", torch.zeros(2, 100))

    def forward(self, x):
        assert x.shape[2] % 5 == 0
        return self.mix(x + self.positions[:, : x.shape[2]])


model = Chunks()
example = torch.zeros(2, 2, 20)
