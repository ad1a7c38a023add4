"""Pixels that are packed into channels and back, around a reflected border."""

import torch
from torch import nn

model = nn.Sequential(
    nn.PixelUnshuffle(3),
    nn.ReflectionPad2d(2),
    nn.Conv2d(9, 4, 5),
    nn.PixelShuffle(2),
)
example = torch.zeros(2, 1, 30, 30)
