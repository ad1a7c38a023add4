"""`tf.random.Generator`, whose draws have the shapes of the functions of the same names."""

import tensorflow as tf
from dryfit.intrinsics import export, tensor


@export("tf.random.Generator")
class Generator:
    def __init__(self, *settings, **named_settings):
        pass

    @staticmethod
    def from_seed(*settings, **named_settings):
        return Generator()

    @staticmethod
    def from_non_deterministic_state(alg=None):
        return Generator()

    def normal(self, *args, **kwargs):
        return tf.random.normal(*args, **kwargs)

    def truncated_normal(self, *args, **kwargs):
        return tf.random.truncated_normal(*args, **kwargs)

    def uniform(self, *args, **kwargs):
        return tf.random.uniform(*args, **kwargs)

    def make_seeds(self, count=1):
        return tensor((2, count), "int64")


@export("tf.random.get_global_generator")
def get_global_generator():
    return Generator()


@export("tf.random.{split,experimental.stateless_split}")
def split(seed, num=2, alg=None):
    return tensor((num, 2))
