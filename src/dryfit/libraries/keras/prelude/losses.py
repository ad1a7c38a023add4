"""Loss objects. Their functions are natives."""

from dryfit.intrinsics import as_tensor, export, is_symbolic, is_tensor, is_unknown, tensor, unknown
from keras._engine import object_values, weighted
from keras.backend import mean

from dryfit.libraries.keras.prelude.base import given


@export("keras.losses.Reduction")
class Reduction:
    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"


@export("keras.losses.Loss", "keras.Loss")
class Loss:
    _entry_method = "call"
    _is_keras_loss = True
    reduction = "auto"

    def __init__(self, *args, **kwargs):
        self.reduction = kwargs.get("reduction", "auto")
        if "none" in [arg for arg in args if isinstance(arg, str)]:
            self.reduction = "none"

    def __call__(self, y_true, y_pred, sample_weight=None):
        values = self.call(y_true, y_pred)
        if is_tensor(values) and is_tensor(sample_weight):
            values = as_tensor(weighted(values, sample_weight))
        elif given(sample_weight):
            values = tensor(None)
        if is_unknown(self.reduction):
            return tensor(None)
        if self.reduction is None or self.reduction == "none":
            return values
        return mean(values) if is_symbolic(values) else tensor((), "float32")

    def get_config(self):
        return unknown()


class BuiltInLoss(Loss):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.axis = kwargs.get("axis", -1)

    def call(self, y_true, y_pred):
        return object_values(self, y_true, y_pred)


class Crossentropy(BuiltInLoss):
    def __init__(self, from_logits=False, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.from_logits = from_logits
        self.ignore_class = kwargs.get("ignore_class")


@export("keras.losses.MeanSquaredError")
class MeanSquaredError(BuiltInLoss):
    _function = "mean_squared_error"


@export("keras.losses.MeanAbsoluteError")
class MeanAbsoluteError(BuiltInLoss):
    _function = "mean_absolute_error"


@export("keras.losses.MeanAbsolutePercentageError")
class MeanAbsolutePercentageError(BuiltInLoss):
    _function = "mean_absolute_percentage_error"


@export("keras.losses.MeanSquaredLogarithmicError")
class MeanSquaredLogarithmicError(BuiltInLoss):
    _function = "mean_squared_logarithmic_error"


@export("keras.losses.Huber")
class Huber(BuiltInLoss):
    _function = "huber"


@export("keras.losses.LogCosh")
class LogCosh(BuiltInLoss):
    _function = "log_cosh"


@export("keras.losses.CosineSimilarity")
class CosineSimilarity(BuiltInLoss):
    _function = "cosine_similarity"


@export("keras.losses.Hinge")
class Hinge(BuiltInLoss):
    _function = "hinge"


@export("keras.losses.SquaredHinge")
class SquaredHinge(BuiltInLoss):
    _function = "squared_hinge"


@export("keras.losses.CategoricalHinge")
class CategoricalHinge(BuiltInLoss):
    _function = "categorical_hinge"


@export("keras.losses.Poisson")
class Poisson(BuiltInLoss):
    _function = "poisson"


@export("keras.losses.KLDivergence")
class KLDivergence(BuiltInLoss):
    _function = "kl_divergence"


@export("keras.losses.BinaryFocalCrossentropy")
class BinaryFocalCrossentropy(BuiltInLoss):
    _function = "binary_focal_crossentropy"


@export("keras.losses.CategoricalFocalCrossentropy")
class CategoricalFocalCrossentropy(BuiltInLoss):
    _function = "categorical_focal_crossentropy"


@export("keras.losses.BinaryCrossentropy")
class BinaryCrossentropy(Crossentropy):
    _function = "binary_crossentropy"


@export("keras.losses.CategoricalCrossentropy")
class CategoricalCrossentropy(Crossentropy):
    _function = "categorical_crossentropy"


@export("keras.losses.SparseCategoricalCrossentropy")
class SparseCategoricalCrossentropy(Crossentropy):
    _function = "sparse_categorical_crossentropy"
