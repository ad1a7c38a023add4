"""Strides that round up, and skips that are added, so that tiny sizes pass by broadcasting."""

import torch
from torch import nn


class Hourglass(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv2d(1, 1, 3, stride=2, padding=1)
        self.up = nn.ConvTranspose2d(1, 1, 4, stride=2, padding=1)

    def forward(self, x):
        half = self.down(x)
        quarter = self.down(half)
        eighth = self.down(quarter)
        return x + self.up(half + self.up(quarter + self.up(eighth)))


model = Hourglass()
example = torch.zeros(2, 1, 32, 32)
