"""Helpers that register, scope, pack and look up, and that leave shapes as they are."""

from dryfit.intrinsics import export, unknown

from dryfit.libraries.keras.prelude.base import given
from dryfit.libraries.keras.prelude.training import unpacked


@export("keras.{utils,saving}.register_keras_serializable")
def register_keras_serializable(package="Custom", name=None):
    return lambda definition: definition


@export(
    "keras.{utils,saving}.{CustomObjectScope,custom_object_scope}",
    "keras.name_scope",
    "keras.backend.name_scope",
)
class Scope:
    def __init__(self, *args, **kwargs):
        pass

    def __enter__(self):
        return unknown()

    def __exit__(self, *details):
        return False


@export("keras.utils.unpack_x_y_sample_weight")
def unpack_x_y_sample_weight(data):
    return unpacked(data)


@export("keras.utils.pack_x_y_sample_weight")
def pack_x_y_sample_weight(x, y=None, sample_weight=None):
    if not given(y):
        return (x,) if isinstance(x, (tuple, list)) else x
    return (x, y, sample_weight) if given(sample_weight) else (x, y)


@export("keras.backend.{update,update_add,update_sub,moving_average_update}")
def update(x, value, momentum=None):
    return x
