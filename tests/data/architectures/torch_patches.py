"""A patch embedding with a table of positions."""

import torch
from torch import nn


class Patches(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Conv2d(3, 4, 12, stride=12)
        self.positions = nn.Parameter(torch.zeros(1, 7 * 7 + 1, 4))
        self.token = nn.Parameter(torch.zeros(1, 1, 4))
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)

    def forward(self, x):
        x = self.embed(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(x), -1, -1), x], dim=1) + self.positions
        return self.attention(x, x, x)[0][:, 0]


model = Patches()
example = torch.zeros(2, 3, 84, 84)
