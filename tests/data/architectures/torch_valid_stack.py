"""Unpadded, dilated and strided windows before a global pool."""

import torch
from torch import nn

model = nn.Sequential(
    nn.Conv2d(3, 2, 11, stride=4, padding=2),
    nn.MaxPool2d(3, 2, ceil_mode=True),
    nn.Conv2d(2, 2, 3, dilation=2),
    nn.AvgPool2d(2),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(2, 5),
)
example = torch.zeros(2, 3, 128, 128)
