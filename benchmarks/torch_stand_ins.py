"""What lets a public PyTorch script run in seconds. Its downloads are stood in for by the oracle."""

import os

from torch.utils import data
from torchvision import utils


def _first_and_last_batch(sampler, iterate=data.BatchSampler.__iter__):
    batches = list(iterate(sampler))
    return iter(batches[:1] + batches[1:][-1:])


def _in_one_process(loader, *args, begin=data.DataLoader.__init__, **options):
    begin(loader, *args, **{**options, "num_workers": 0, "persistent_workers": False})


def _save_anywhere(images, path, save=utils.save_image, **options):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    save(images, path, **options)


def install():
    data.BatchSampler.__iter__ = _first_and_last_batch
    data.DataLoader.__init__ = _in_one_process
    utils.save_image = _save_anywhere
