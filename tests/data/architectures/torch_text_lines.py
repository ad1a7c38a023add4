"""A fixed height and a free width, as in reading a line of text."""

import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 2, 3), nn.MaxPool2d(2), nn.Conv2d(2, 2, 3), nn.MaxPool2d((2, 1))
        )
        self.recurrent = nn.GRU(2 * 6, 3, batch_first=True)

    def forward(self, x):
        return self.recurrent(self.features(x).permute(0, 3, 1, 2).flatten(2))[0]


model = Reader()
example = torch.zeros(2, 1, 32, 100)
