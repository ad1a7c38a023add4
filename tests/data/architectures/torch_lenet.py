"""A fixed Linear after a view that would also run by mixing the examples up."""

import torch
import torch.nn.functional as F
from torch import nn


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 2, 5), nn.Conv2d(2, 4, 5)
        self.head = nn.Linear(4 * 5 * 5, 10)

    def forward(self, x):
        x = F.max_pool2d(self.second(F.max_pool2d(self.first(x), 2)), 2)
        return self.head(x.view(-1, 4 * 5 * 5))


model = LeNet()
example = torch.zeros(2, 3, 32, 32)
