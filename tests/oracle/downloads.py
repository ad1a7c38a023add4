"""Stands in for what torchvision downloads: blank images of the published sizes, and no weights.

The worker imports it. Items, transforms and models remain torchvision's own.
"""

import numpy as np
import torch
from torchvision import datasets, models


class _NoWeights(dict):
    """Loading it leaves a model's random weights as they are."""


def _labels(rows, classes):
    return np.arange(rows) % classes


def _digits(self):
    rows = 60000 if self.train else 10000
    return torch.zeros(rows, 28, 28, dtype=torch.uint8), torch.from_numpy(_labels(rows, 10))


def _photos(self, root, train=True, transform=None, target_transform=None, download=False):
    datasets.VisionDataset.__init__(self, root, None, transform, target_transform)
    rows, classes = 50000 if train else 10000, 100 if isinstance(self, datasets.CIFAR100) else 10
    self.train, self.classes = train, [str(label) for label in range(classes)]
    self.data, self.targets = np.zeros((rows, 32, 32, 3), "uint8"), _labels(rows, classes).tolist()


def install():
    datasets.MNIST._check_exists = lambda self: True
    datasets.MNIST._load_data = _digits
    datasets.CIFAR10.__init__ = _photos
    models.WeightsEnum.get_state_dict = lambda self, *args, **options: _NoWeights()
    load = torch.nn.Module.load_state_dict

    def load_if_any(self, state_dict, *args, **options):
        if isinstance(state_dict, _NoWeights):
            return None
        return load(self, state_dict, *args, **options)

    torch.nn.Module.load_state_dict = load_if_any
