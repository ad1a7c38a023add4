"""Keras 3 layers and functions for the five jobs where the cure is more than an edit.

Importing this package registers its layers, so that models which hold them can be loaded.
"""

from dryfit.kit import requirements as _requirements

_requirements.require_keras()

from dryfit.kit.free_size import any_size  # noqa: E402
from dryfit.kit.pixels import PixelMap, map_pixels  # noqa: E402
from dryfit.kit.replicas import global_mean  # noqa: E402
from dryfit.kit.restoring import from_checkpoint, restore  # noqa: E402
from dryfit.kit.upsampling import UpsampleTo  # noqa: E402

__all__ = [
    "PixelMap",
    "UpsampleTo",
    "any_size",
    "from_checkpoint",
    "global_mean",
    "map_pixels",
    "restore",
]
