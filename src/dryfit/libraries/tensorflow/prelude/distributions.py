"""Version 1's probability distributions, whose parameters broadcast against their samples."""

import tensorflow as tf
from dryfit.intrinsics import as_tensor, export, is_unknown, shape_of, unknown


def _draws(sample_shape, like):
    """A tensor like another, behind the axes of a sample."""
    if is_unknown(sample_shape) or not isinstance(sample_shape, (int, list, tuple)):
        return unknown()
    sizes = [sample_shape] if isinstance(sample_shape, int) else list(sample_shape)
    for size in reversed(sizes):
        like = tf.repeat(tf.expand_dims(like, 0), size, 0)
    return like


@export("tf1.{,contrib.}distributions.{Normal,Laplace}")
class Normal:
    def __init__(self, loc=None, scale=None, *settings, mu=None, sigma=None, **named_settings):
        self.loc = as_tensor(mu if loc is None else loc)
        self.scale = as_tensor(sigma if scale is None else scale)
        self._batch = self.loc + self.scale

    def sample(self, sample_shape=(), seed=None, name=None):
        return _draws(sample_shape, self._batch)

    def log_prob(self, value, name=None):
        return self._batch - value

    def mean(self, name=None):
        return self._batch

    prob = cdf = log_prob
    entropy = stddev = variance = mode = mean


@export("tf1.{,contrib.}distributions.Categorical")
class Categorical:
    def __init__(self, logits=None, probs=None, *settings, **named_settings):
        self.logits = self.probs = as_tensor(probs if logits is None else logits)
        self._batch = tf.reduce_sum(self.logits, -1)

    def sample(self, sample_shape=(), seed=None, name=None):
        return _draws(sample_shape, tf.cast(self._batch, "int32"))

    def log_prob(self, value, name=None):
        """Releases differ on how labels of another rank are broadcast."""
        alike = shape_of(value) is not None and shape_of(self._batch) is not None
        if alike and len(shape_of(value)) == len(shape_of(self._batch)):
            return self._batch + tf.cast(value, "float32")
        return unknown()

    prob = log_prob

    def entropy(self, name=None):
        return self._batch
