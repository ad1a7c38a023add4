"""Four poolings, padded convolutions, and skips that are joined."""

import torch
import torch.nn.functional as F
from torch import nn


class UNet(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.downs = nn.ModuleList([nn.Conv2d(2, 2, 3, padding=1) for _ in range(depth)])
        self.ups = nn.ModuleList([nn.ConvTranspose2d(2, 2, 2, 2) for _ in range(depth)])
        self.merges = nn.ModuleList([nn.Conv2d(4, 2, 1) for _ in range(depth)])

    def forward(self, x):
        skips = []
        for down in self.downs:
            skips.append(down(x))
            x = F.max_pool2d(skips[-1], 2)
        for up, merge in zip(self.ups, self.merges, strict=True):
            x = merge(torch.cat([up(x), skips.pop()], dim=1))
        return x


model = UNet(4)
example = torch.zeros(2, 2, 64, 64)
