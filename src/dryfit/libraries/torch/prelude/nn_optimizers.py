"""Optimisers and learning-rate schedulers. They change no shape, but programs call and subclass them."""

from dryfit.intrinsics import export, unknown
from torch.nn.internal import no_effect, parameter_groups


@export("torch.optim.Optimizer")
class Optimizer:
    zero_grad = load_state_dict = no_effect

    def __init__(self, params, defaults):
        self.defaults, self.state = defaults, unknown()
        self.param_groups = parameter_groups(params)

    def add_param_group(self, param_group):
        self.param_groups.extend(parameter_groups([param_group]))

    def step(self, closure=None):
        return None if closure is None else closure()

    def state_dict(self):
        return unknown()


class BuiltIn(Optimizer):
    def __init__(self, params, *args, **kwargs):
        Optimizer.__init__(self, params, unknown())


@export("torch.optim.lr_scheduler.{LRScheduler,_LRScheduler}")
class LRScheduler:
    step = load_state_dict = no_effect

    def __init__(self, optimizer, *args, **kwargs):
        self.optimizer = optimizer

    def get_last_lr(self):
        return [unknown("float") for _ in self.optimizer.param_groups]

    def state_dict(self):
        return unknown()


@export("torch.optim.SGD")
class SGD(BuiltIn):
    pass


@export("torch.optim.Adam")
class Adam(BuiltIn):
    pass


@export("torch.optim.AdamW")
class AdamW(BuiltIn):
    pass


@export("torch.optim.Adamax")
class Adamax(BuiltIn):
    pass


@export("torch.optim.NAdam")
class NAdam(BuiltIn):
    pass


@export("torch.optim.RAdam")
class RAdam(BuiltIn):
    pass


@export("torch.optim.SparseAdam")
class SparseAdam(BuiltIn):
    pass


@export("torch.optim.Adadelta")
class Adadelta(BuiltIn):
    pass


@export("torch.optim.Adagrad")
class Adagrad(BuiltIn):
    pass


@export("torch.optim.Adafactor")
class Adafactor(BuiltIn):
    pass


@export("torch.optim.ASGD")
class ASGD(BuiltIn):
    pass


@export("torch.optim.RMSprop")
class RMSprop(BuiltIn):
    pass


@export("torch.optim.Rprop")
class Rprop(BuiltIn):
    pass


@export("torch.optim.LBFGS")
class LBFGS(BuiltIn):
    pass


@export("torch.optim.lr_scheduler.StepLR")
class StepLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.MultiStepLR")
class MultiStepLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.ExponentialLR")
class ExponentialLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.LambdaLR")
class LambdaLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.MultiplicativeLR")
class MultiplicativeLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.ConstantLR")
class ConstantLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.LinearLR")
class LinearLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.PolynomialLR")
class PolynomialLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.CosineAnnealingLR")
class CosineAnnealingLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.CosineAnnealingWarmRestarts")
class CosineAnnealingWarmRestarts(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.CyclicLR")
class CyclicLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.OneCycleLR")
class OneCycleLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.SequentialLR")
class SequentialLR(LRScheduler):
    pass


@export("torch.optim.lr_scheduler.ReduceLROnPlateau")
class ReduceLROnPlateau(LRScheduler):
    pass
