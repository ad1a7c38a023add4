"""The losses as modules."""

from dryfit.intrinsics import export
from torch.nn import functional as F

from dryfit.libraries.torch.prelude.nn_module import Module


@export("torch.nn._Loss")
class Loss(Module):
    def __init__(self, size_average=None, reduce=None, reduction="mean"):
        self.reduction = reduction
        if size_average is not None or reduce is not None:
            mean = size_average is None or size_average
            self.reduction = ("mean" if mean else "sum") if reduce is None or reduce else "none"

    def forward(self, input, target):
        return type(self)._function(input, target, reduction=self.reduction)


@export("torch.nn._WeightedLoss")
class WeightedLoss(Loss):
    def __init__(self, weight=None, size_average=None, reduce=None, reduction="mean"):
        Loss.__init__(self, size_average, reduce, reduction)
        self.register_buffer("weight", weight)

    def forward(self, input, target):
        return type(self)._function(input, target, weight=self.weight, reduction=self.reduction)


class MarginLoss(Loss):
    def __init__(self, margin=0.0, size_average=None, reduce=None, reduction="mean"):
        Loss.__init__(self, size_average, reduce, reduction)
        self.margin = margin


class PairLoss(MarginLoss):
    def forward(self, input1, input2, target):
        return type(self)._function(input1, input2, target, reduction=self.reduction)


class ClassLoss(WeightedLoss):
    def __init__(
        self,
        weight=None,
        size_average=None,
        ignore_index=-100,
        reduce=None,
        reduction="mean",
        label_smoothing=0.0,
    ):
        WeightedLoss.__init__(self, weight, size_average, reduce, reduction)
        self.ignore_index = ignore_index

    def forward(self, input, target):
        options = (self.weight, None, self.ignore_index, None, self.reduction)
        return type(self)._function(input, target, *options)


@export("torch.nn.CrossEntropyLoss")
class CrossEntropyLoss(ClassLoss):
    _function = F.cross_entropy


@export("torch.nn.NLLLoss")
class NLLLoss(ClassLoss):
    _function = F.nll_loss


@export("torch.nn.MSELoss")
class MSELoss(Loss):
    _function = F.mse_loss


@export("torch.nn.L1Loss")
class L1Loss(Loss):
    _function = F.l1_loss


@export("torch.nn.SoftMarginLoss")
class SoftMarginLoss(Loss):
    _function = F.soft_margin_loss


@export("torch.nn.MultiLabelMarginLoss")
class MultiLabelMarginLoss(Loss):
    _function = F.multilabel_margin_loss


@export("torch.nn.BCELoss")
class BCELoss(WeightedLoss):
    _function = F.binary_cross_entropy


@export("torch.nn.MultiLabelSoftMarginLoss")
class MultiLabelSoftMarginLoss(WeightedLoss):
    _function = F.multilabel_soft_margin_loss


@export("torch.nn.HingeEmbeddingLoss")
class HingeEmbeddingLoss(MarginLoss):
    _function = F.hinge_embedding_loss


@export("torch.nn.MarginRankingLoss")
class MarginRankingLoss(PairLoss):
    _function = F.margin_ranking_loss


@export("torch.nn.CosineEmbeddingLoss")
class CosineEmbeddingLoss(PairLoss):
    _function = F.cosine_embedding_loss


@export("torch.nn.SmoothL1Loss")
class SmoothL1Loss(Loss):
    _function = F.smooth_l1_loss

    def __init__(self, size_average=None, reduce=None, reduction="mean", beta=1.0):
        Loss.__init__(self, size_average, reduce, reduction)


@export("torch.nn.KLDivLoss")
class KLDivLoss(Loss):
    _function = F.kl_div

    def __init__(self, size_average=None, reduce=None, reduction="mean", log_target=False):
        Loss.__init__(self, size_average, reduce, reduction)


@export("torch.nn.HuberLoss")
class HuberLoss(Loss):
    _function = F.huber_loss

    def __init__(self, reduction="mean", delta=1.0):
        self.reduction = reduction


@export("torch.nn.PoissonNLLLoss")
class PoissonNLLLoss(Loss):
    _function = F.poisson_nll_loss

    def __init__(
        self, log_input=True, full=False, size_average=None, eps=1e-8, reduce=None, reduction="mean"
    ):
        Loss.__init__(self, size_average, reduce, reduction)


@export("torch.nn.MultiMarginLoss")
class MultiMarginLoss(WeightedLoss):
    _function = F.multi_margin_loss

    def __init__(
        self, p=1, margin=1.0, weight=None, size_average=None, reduce=None, reduction="mean"
    ):
        WeightedLoss.__init__(self, weight, size_average, reduce, reduction)


@export("torch.nn.BCEWithLogitsLoss")
class BCEWithLogitsLoss(WeightedLoss):
    def __init__(
        self, weight=None, size_average=None, reduce=None, reduction="mean", pos_weight=None
    ):
        WeightedLoss.__init__(self, weight, size_average, reduce, reduction)
        self.register_buffer("pos_weight", pos_weight)

    def forward(self, input, target):
        options = (self.weight, None, None, self.reduction, self.pos_weight)
        return F.binary_cross_entropy_with_logits(input, target, *options)


@export("torch.nn.GaussianNLLLoss")
class GaussianNLLLoss(Loss):
    def __init__(self, *, full=False, eps=1e-6, reduction="mean"):
        self.reduction = reduction

    def forward(self, input, target, var):
        return F.gaussian_nll_loss(input, target, var, reduction=self.reduction)


@export("torch.nn.TripletMarginLoss")
class TripletMarginLoss(Loss):
    def __init__(
        self,
        margin=1.0,
        p=2.0,
        eps=1e-6,
        swap=False,
        size_average=None,
        reduce=None,
        reduction="mean",
    ):
        Loss.__init__(self, size_average, reduce, reduction)

    def forward(self, anchor, positive, negative):
        return F.triplet_margin_loss(anchor, positive, negative, reduction=self.reduction)


@export("torch.nn.TripletMarginWithDistanceLoss")
class TripletMarginWithDistanceLoss(Loss):
    def __init__(self, *, distance_function=None, margin=1.0, swap=False, reduction="mean"):
        self.distance_function, self.reduction = distance_function, reduction

    def forward(self, anchor, positive, negative):
        options = {"distance_function": self.distance_function, "reduction": self.reduction}
        return triplet_margin_with_distance_loss(anchor, positive, negative, **options)


@export("torch.nn.CTCLoss")
class CTCLoss(Loss):
    def __init__(self, blank=0, reduction="mean", zero_infinity=False):
        self.reduction = reduction

    def forward(self, log_probs, targets, input_lengths, target_lengths):
        return F.ctc_loss(log_probs, targets, input_lengths, target_lengths, 0, self.reduction)


@export("torch.nn.functional.triplet_margin_with_distance_loss")
def triplet_margin_with_distance_loss(
    anchor, positive, negative, *, distance_function=None, margin=1.0, swap=False, reduction="mean"
):
    if distance_function is None:
        return F.triplet_margin_loss(anchor, positive, negative, reduction=reduction)
    gaps = distance_function(anchor, positive) - distance_function(anchor, negative)
    return gaps if reduction == "none" else F.l1_loss(gaps, gaps)
