"""Probability distributions. Each keeps a tensor that is shaped like one draw."""

import torch
from dryfit.intrinsics import axis_of, export, fault, require_equal, shape_of, show, tensor, unknown


def _broadcast(*parameters):
    given = [torch.as_tensor(each) for each in parameters if each is not None]
    return torch.broadcast_tensors(*given)[0].float() if given else unknown()


@export("torch.distributions.Distribution")
class Distribution:
    _event_rank = 0

    def __init__(self, batch_shape=(), event_shape=(), validate_args=None):
        self._draw = torch.zeros(tuple(batch_shape) + tuple(event_shape))
        self._event_rank = len(event_shape)

    def _per_batch(self, tensor):
        return tensor.sum(tuple(range(-self._event_rank, 0))) if self._event_rank else tensor

    @property
    def batch_shape(self):
        return self._per_batch(self._draw).shape

    @property
    def event_shape(self):
        return self._draw.shape[-self._event_rank :] if self._event_rank else torch.Size()


class Family(Distribution):
    """The methods that the library's own distributions share."""

    def sample(self, sample_shape=()):
        if sample_shape == ():
            return torch.zeros_like(self._draw)
        return self._draw.new_zeros(tuple(sample_shape) + self._draw.shape)

    def rsample(self, sample_shape=()):
        return Family.sample(self, sample_shape)

    def log_prob(self, value):
        if shape_of(value) is not None and shape_of(self._draw) is not None:
            message = f"{show(value)} does not end in the event shape {show(self.event_shape)}"
            if len(value.shape) < self._event_rank:
                fault("rank", message, value)
            for axis in range(-self._event_rank, 0):
                sizes = axis_of(value, axis), axis_of(self._draw, axis)
                require_equal(*sizes, "shape-mismatch", message)
        return self._per_batch(torch.add(self._draw, value).float())

    def cdf(self, value):
        return torch.add(self._draw, value).float()

    def icdf(self, value):
        return self.cdf(value)

    def entropy(self):
        return self._per_batch(self._draw.float())

    @property
    def mean(self):
        return self._draw.float()

    @property
    def variance(self):
        return self._draw.float()

    @property
    def stddev(self):
        return self._draw.float()

    @property
    def mode(self):
        return self._draw


@export("torch.distributions.Normal")
class Normal(Family):
    def __init__(self, loc, scale, validate_args=None):
        self._draw = self.loc = self.scale = _broadcast(loc, scale)


@export("torch.distributions.{LogNormal,Laplace,Cauchy,Gumbel}")
class Located(Family):
    def __init__(self, loc, scale, validate_args=None):
        self._draw = self.loc = self.scale = _broadcast(loc, scale)


@export("torch.distributions.Uniform")
class Uniform(Family):
    def __init__(self, low, high, validate_args=None):
        self._draw = self.low = self.high = _broadcast(low, high)


@export("torch.distributions.Beta")
class Beta(Family):
    def __init__(self, concentration1, concentration0, validate_args=None):
        self._draw = _broadcast(concentration1, concentration0)


@export("torch.distributions.Gamma")
class Gamma(Family):
    def __init__(self, concentration, rate, validate_args=None):
        self._draw = self.concentration = self.rate = _broadcast(concentration, rate)


@export("torch.distributions.{Exponential,Poisson}")
class Rated(Family):
    def __init__(self, rate, validate_args=None):
        self._draw = self.rate = _broadcast(rate)


@export("torch.distributions.{Bernoulli,Geometric}")
class Trial(Family):
    def __init__(self, probs=None, logits=None, validate_args=None):
        self._draw = self.probs = self.logits = _broadcast(probs, logits)


@export("torch.distributions.Categorical")
class Categorical(Family):
    def __init__(self, probs=None, logits=None, validate_args=None):
        self.probs = self.logits = _broadcast(probs, logits)
        if shape_of(self.probs) == ():
            fault("rank", "the probabilities need an axis of classes, but have no axes", self.probs)
        self._draw = self.probs.sum(-1).long()

    def sample(self, sample_shape=()):
        drawn = Family.sample(self, sample_shape)
        if shape_of(drawn) is None or shape_of(self.probs) is None:
            return drawn
        return tensor(drawn.shape, "int64", "torch.Tensor", drawn_from=self.probs.shape[-1])


@export("torch.distributions.OneHotCategorical")
class OneHotCategorical(Family):
    _event_rank = 1

    def __init__(self, probs=None, logits=None, validate_args=None):
        self._draw = self.probs = self.logits = _broadcast(probs, logits)


@export("torch.distributions.Dirichlet")
class Dirichlet(Family):
    _event_rank = 1

    def __init__(self, concentration, validate_args=None):
        self._draw = self.concentration = _broadcast(concentration)


@export("torch.distributions.MultivariateNormal")
class MultivariateNormal(Family):
    _event_rank = 1

    def __init__(
        self,
        loc,
        covariance_matrix=None,
        precision_matrix=None,
        scale_tril=None,
        validate_args=None,
    ):
        matrix = torch.linalg.inv(_broadcast(covariance_matrix, precision_matrix, scale_tril))
        self._side = axis_of(matrix, -1)
        self._draw = self.loc = _broadcast(loc, matrix.sum((-2, -1)).unsqueeze(-1))

    def _check(self):
        """A matrix of the wrong size passes the constructor, and fails when it is used."""
        width = axis_of(self._draw, -1)
        message = f"the mean has {width} values, but the matrix has {self._side} rows"
        require_equal(self._side, width, "matmul-size", message)

    def sample(self, sample_shape=()):
        self._check()
        return super().sample(sample_shape)

    def rsample(self, sample_shape=()):
        return self.sample(sample_shape)

    def log_prob(self, value):
        self._check()
        return super().log_prob(value)


@export("torch.distributions.Independent")
class Independent(Family):
    def __init__(self, base_distribution, reinterpreted_batch_ndims, validate_args=None):
        self.base_dist = base_distribution
        self._draw = torch.as_tensor(base_distribution._draw)
        self._event_rank = base_distribution._event_rank + reinterpreted_batch_ndims


@export("torch.distributions.kl_divergence")
def kl_divergence(p, q):
    return torch.add(p.entropy(), q.entropy())
