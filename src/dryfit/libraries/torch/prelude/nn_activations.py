"""Activation and dropout layers."""

from dryfit.intrinsics import export, fault, shape_of, show
from torch.nn import functional as F
from torch.nn.internal import weight_of

from dryfit.libraries.torch.prelude.nn_module import Module


class Elementwise(Module):
    def forward(self, input):
        return F.relu(input)


class AlongAxis(Module):
    def __init__(self, dim=None):
        self.dim = dim

    def forward(self, input):
        return F.softmax(input, self.dim)


class Dropping(Elementwise):
    def __init__(self, p=0.5, inplace=False):
        self.p, self.inplace = p, inplace


@export("torch.nn.ReLU")
class ReLU(Elementwise):
    pass


@export("torch.nn.ReLU6")
class ReLU6(Elementwise):
    pass


@export("torch.nn.LeakyReLU")
class LeakyReLU(Elementwise):
    pass


@export("torch.nn.RReLU")
class RReLU(Elementwise):
    pass


@export("torch.nn.ELU")
class ELU(Elementwise):
    pass


@export("torch.nn.SELU")
class SELU(Elementwise):
    pass


@export("torch.nn.CELU")
class CELU(Elementwise):
    pass


@export("torch.nn.GELU")
class GELU(Elementwise):
    pass


@export("torch.nn.SiLU")
class SiLU(Elementwise):
    pass


@export("torch.nn.Mish")
class Mish(Elementwise):
    pass


@export("torch.nn.Sigmoid")
class Sigmoid(Elementwise):
    pass


@export("torch.nn.LogSigmoid")
class LogSigmoid(Elementwise):
    pass


@export("torch.nn.Tanh")
class Tanh(Elementwise):
    pass


@export("torch.nn.Hardtanh")
class Hardtanh(Elementwise):
    pass


@export("torch.nn.Hardswish")
class Hardswish(Elementwise):
    pass


@export("torch.nn.Hardsigmoid")
class Hardsigmoid(Elementwise):
    pass


@export("torch.nn.Hardshrink")
class Hardshrink(Elementwise):
    pass


@export("torch.nn.Softshrink")
class Softshrink(Elementwise):
    pass


@export("torch.nn.Tanhshrink")
class Tanhshrink(Elementwise):
    pass


@export("torch.nn.Softplus")
class Softplus(Elementwise):
    pass


@export("torch.nn.Softsign")
class Softsign(Elementwise):
    pass


@export("torch.nn.Threshold")
class Threshold(Elementwise):
    pass


@export("torch.nn.Softmax")
class Softmax(AlongAxis):
    pass


@export("torch.nn.LogSoftmax")
class LogSoftmax(AlongAxis):
    pass


@export("torch.nn.Softmin")
class Softmin(AlongAxis):
    pass


@export("torch.nn.Dropout")
class Dropout(Dropping):
    pass


@export("torch.nn.Dropout2d")
class Dropout2d(Dropping):
    pass


@export("torch.nn.Dropout3d")
class Dropout3d(Dropping):
    pass


@export("torch.nn.AlphaDropout")
class AlphaDropout(Dropping):
    pass


@export("torch.nn.FeatureAlphaDropout")
class FeatureAlphaDropout(Dropping):
    pass


@export("torch.nn.Dropout1d")
class Dropout1d(Dropping):
    def forward(self, input):
        return F.dropout1d(input)


@export("torch.nn.Softmax2d")
class Softmax2d(Module):
    def forward(self, input):
        shape = shape_of(input)
        if shape is not None and len(shape) not in (3, 4):
            fault("rank", f"Softmax2d needs 3 or 4 axes, but is given {show(shape)}", input)
        return F.softmax(input, -3)


@export("torch.nn.GLU")
class GLU(Module):
    def __init__(self, dim=-1):
        self.dim = dim

    def forward(self, input):
        return F.glu(input, self.dim)


@export("torch.nn.PReLU")
class PReLU(Module):
    def __init__(self, num_parameters=1, init=0.25, device=None, dtype=None):
        self.num_parameters = num_parameters
        self.weight = weight_of(num_parameters)

    def forward(self, input):
        return F.prelu(input, self.weight)
