"""Linear layers, embeddings, and the layers that only rearrange."""

from dryfit.intrinsics import axis_of, below, export, fault, same, unknown
from torch import flatten, unflatten
from torch.nn import Parameter
from torch.nn import functional as F
from torch.nn.internal import linear, no_effect, weight_if, weight_of

from dryfit.libraries.torch.prelude.nn_module import Module


class Layer(Module):
    reset_parameters = no_effect


class Lazy:
    """A layer that learns its input's size from its first call, by `_materialize(input)`."""

    _uninitialized = True

    def __call__(self, input, *args, **kwargs):
        if self._uninitialized:
            self._uninitialized = False
            self._materialize(input)
        return Module.__call__(self, input, *args, **kwargs)

    def has_uninitialized_params(self):
        return self._uninitialized


@export("torch.nn.Identity")
class Identity(Module):
    def forward(self, input):
        return input


@export("torch.nn.Linear")
class Linear(Layer):
    def __init__(self, in_features, out_features, bias=True, device=None, dtype=None):
        self.in_features, self.out_features = in_features, out_features
        self.weight = weight_of(out_features, in_features)
        self.bias = weight_if(bias, out_features)

    forward = linear


@export("torch.nn.LazyLinear")
class LazyLinear(Lazy, Linear):
    def __init__(self, out_features, bias=True, device=None, dtype=None):
        self.in_features, self.out_features = 0, out_features
        self.weight = Parameter(unknown())
        self.bias = weight_if(bias, out_features)

    def _materialize(self, input):
        self.in_features = axis_of(input, -1)
        self.weight = weight_of(self.out_features, self.in_features)


@export("torch.nn.Bilinear")
class Bilinear(Layer):
    def __init__(
        self, in1_features, in2_features, out_features, bias=True, device=None, dtype=None
    ):
        self.in1_features, self.in2_features = in1_features, in2_features
        self.out_features = out_features
        self.weight = weight_of(out_features, in1_features, in2_features)
        self.bias = weight_if(bias, out_features)

    def forward(self, input1, input2):
        return F.bilinear(input1, input2, self.weight, self.bias)


@export("torch.nn.Embedding")
class Embedding(Layer):
    def __init__(self, num_embeddings, embedding_dim, padding_idx=None, *args, **kwargs):
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_idx
        self.weight = weight_of(num_embeddings, embedding_dim)
        if at_least(padding_idx, num_embeddings):
            fault(
                "index",
                f"padding_idx is {padding_idx}, but the embedding has only {num_embeddings} rows",
                num_embeddings,
                padding_idx,
                advice=f"num_embeddings must be at least {padding_idx + 1}",
                raises="AssertionError",
            )

    def forward(self, input):
        return F.embedding(input, self.weight)

    @classmethod
    def from_pretrained(cls, embeddings, *args, **kwargs):
        return cls(axis_of(embeddings, 0), axis_of(embeddings, -1))


def at_least(index, size):
    return below(size, index) or same(size, index)


@export("torch.nn.EmbeddingBag")
class EmbeddingBag(Layer):
    def __init__(self, num_embeddings, embedding_dim, *args, include_last_offset=False, **kwargs):
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.include_last_offset = include_last_offset
        self.weight = weight_of(num_embeddings, embedding_dim)

    def forward(self, input, offsets=None, per_sample_weights=None):
        last = self.include_last_offset
        return F.embedding_bag(input, self.weight, offsets, include_last_offset=last)

    @classmethod
    def from_pretrained(cls, embeddings, *args, **kwargs):
        return cls(axis_of(embeddings, 0), axis_of(embeddings, -1), **kwargs)


@export("torch.nn.Flatten")
class Flatten(Module):
    def __init__(self, start_dim=1, end_dim=-1):
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input):
        return flatten(input, self.start_dim, self.end_dim)


@export("torch.nn.Unflatten")
class Unflatten(Module):
    def __init__(self, dim, unflattened_size):
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input):
        return unflatten(input, self.dim, self.unflattened_size)


@export("torch.nn.CosineSimilarity")
class CosineSimilarity(Module):
    def __init__(self, dim=1, eps=1e-8):
        self.dim = dim

    def forward(self, x1, x2):
        return F.cosine_similarity(x1, x2, self.dim)


@export("torch.nn.PairwiseDistance")
class PairwiseDistance(Module):
    def __init__(self, p=2.0, eps=1e-6, keepdim=False):
        self.keepdim = keepdim

    def forward(self, x1, x2):
        return F.pairwise_distance(x1, x2, keepdim=self.keepdim)
