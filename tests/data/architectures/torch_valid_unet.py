"""Unpadded convolutions, and skips that are cropped by a fixed margin."""

import torch
import torch.nn.functional as F
from torch import nn


class ValidUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = nn.ModuleList([nn.Conv2d(n, 2, 5) for n in (1, 2, 2, 4, 4)])

    def forward(self, x):
        top = self.convs[0](x)
        middle = self.convs[1](F.max_pool2d(top, 2))
        x = self.convs[2](F.max_pool2d(middle, 2))
        x = F.interpolate(x, scale_factor=2)
        x = self.convs[3](torch.cat([x, middle[:, :, 4:-4, 4:-4]], dim=1))
        x = F.interpolate(x, scale_factor=2)
        return self.convs[4](torch.cat([x, top[:, :, 16:-16, 16:-16]], dim=1))


model = ValidUNet()
example = torch.zeros(2, 1, 60, 60)
