"""Metric objects."""

from dryfit.intrinsics import as_tensor, export, fault, shape_of, show, tensor
from keras._engine import object_values

from dryfit.libraries.keras.prelude.base import Layer


@export("keras.metrics.Metric", "keras.Metric")
class Metric(Layer):
    _entry_method = "update_state"
    _is_keras_layer = False

    def __init__(self, name=None, dtype=None, **kwargs):
        self.name = name or "metric"

    def __call__(self, *args, **kwargs):
        self.update_state(*args, **kwargs)
        return self.result()

    def reset_state(self):
        pass


@export(
    "keras.metrics.{Mean,Sum,IoU,BinaryIoU,OneHotIoU,OneHotMeanIoU}",
    "keras.metrics.TopKCategoricalAccuracy",
)
class ScalarMetric(Metric):
    """A metric whose arguments are not checked."""

    def __init__(self, *args, **kwargs):
        self.name = kwargs.get("name", "metric")

    def update_state(self, *args, **kwargs):
        pass

    def result(self):
        return tensor((), "float32")


class Comparing(ScalarMetric):
    def __init__(self, *args, **kwargs):
        super().__init__(**kwargs)
        self.axis = kwargs.get("axis", -1)
        self.ignore_class = kwargs.get("ignore_class")

    def update_state(self, y_true, y_pred, sample_weight=None):
        object_values(self, y_true, y_pred)


class Counting(Comparing):
    def __init__(self, *args, **kwargs):
        super().__init__(**kwargs)
        self._is_scalar = not args and "thresholds" not in kwargs
        if kwargs.get("class_id") is not None:
            self.axis = None  # only one column is compared

    def result(self):
        return tensor(() if self._is_scalar else None, "float32")


@export("keras.metrics.MeanSquaredError")
class MeanSquaredError(Comparing):
    _function = "mean_squared_error"


@export("keras.metrics.MeanAbsoluteError")
class MeanAbsoluteError(Comparing):
    _function = "mean_absolute_error"


@export("keras.metrics.MeanAbsolutePercentageError")
class MeanAbsolutePercentageError(Comparing):
    _function = "mean_absolute_percentage_error"


@export("keras.metrics.MeanSquaredLogarithmicError")
class MeanSquaredLogarithmicError(Comparing):
    _function = "mean_squared_logarithmic_error"


@export("keras.metrics.CosineSimilarity")
class CosineSimilarity(Comparing):
    _function = "cosine_similarity"


@export("keras.metrics.Hinge")
class Hinge(Comparing):
    _function = "hinge"


@export("keras.metrics.SquaredHinge")
class SquaredHinge(Comparing):
    _function = "squared_hinge"


@export("keras.metrics.CategoricalHinge")
class CategoricalHinge(Comparing):
    _function = "categorical_hinge"


@export("keras.metrics.Poisson")
class Poisson(Comparing):
    _function = "poisson"


@export("keras.metrics.KLDivergence")
class KLDivergence(Comparing):
    _function = "kl_divergence"


@export("keras.metrics.BinaryCrossentropy")
class BinaryCrossentropy(Comparing):
    _function = "binary_crossentropy"


@export("keras.metrics.CategoricalCrossentropy")
class CategoricalCrossentropy(Comparing):
    _function = "categorical_crossentropy"


@export("keras.metrics.SparseCategoricalCrossentropy")
class SparseCategoricalCrossentropy(Comparing):
    _function = "sparse_categorical_crossentropy"


@export("keras.metrics.BinaryAccuracy")
class BinaryAccuracy(Comparing):
    _function = "binary_accuracy"


@export("keras.metrics.CategoricalAccuracy")
class CategoricalAccuracy(Comparing):
    _function = "categorical_accuracy"


@export("keras.metrics.SparseCategoricalAccuracy")
class SparseCategoricalAccuracy(Comparing):
    _function = "sparse_categorical_accuracy"


@export("keras.metrics.RootMeanSquaredError")
class RootMeanSquaredError(Comparing):
    _function = "mean_squared_error"


@export("keras.metrics.LogCoshError")
class LogCoshError(Comparing):
    _function = "log_cosh"


@export("keras.metrics.Precision")
class Precision(Counting):
    _function = "precision"


@export("keras.metrics.Recall")
class Recall(Counting):
    _function = "recall"


@export("keras.metrics.TruePositives")
class TruePositives(Counting):
    _function = "true_positives"


@export("keras.metrics.TrueNegatives")
class TrueNegatives(Counting):
    _function = "true_negatives"


@export("keras.metrics.FalsePositives")
class FalsePositives(Counting):
    _function = "false_positives"


@export("keras.metrics.FalseNegatives")
class FalseNegatives(Counting):
    _function = "false_negatives"


@export("keras.metrics.AUC")
class AUC(Counting):
    _function = "auc"


@export(
    "keras.metrics.{PrecisionAtRecall,RecallAtPrecision}",
    "keras.metrics.{SensitivityAtSpecificity,SpecificityAtSensitivity}",
)
class AtOperatingPoint(Counting):
    _function = "precision"

    def __init__(self, *args, **kwargs):
        super().__init__(**kwargs)
        if len(args) > 2:
            self.axis = None  # a class may have been picked


@export("keras.metrics.{FBetaScore,F1Score}")
class FBetaScore(ScalarMetric):
    def update_state(self, y_true, y_pred, sample_weight=None):
        for role, values in (("targets", y_true), ("outputs", y_pred)):
            shape = shape_of(values)
            if shape is not None and len(shape) != 2:
                message = f"an F-score needs (batch, classes), but the {role} are {show(shape)}"
                advice = "make the targets one-hot, or one column for a single output unit"
                fault("loss-target", message, self, values, advice=advice)
        as_tensor(y_true) * as_tensor(y_pred)

    def result(self):
        return tensor(None, "float32")


@export("keras.metrics.Accuracy")
class Accuracy(Comparing):
    _function = "the Accuracy metric"


@export("keras.metrics.SparseTopKCategoricalAccuracy")
class SparseTopKCategoricalAccuracy(Comparing):
    _function = "sparse_top_k_categorical_accuracy"


@export("keras.metrics.MeanIoU")
class MeanIoU(Comparing):
    _function = "MeanIoU"

    def __init__(self, *args, sparse_y_true=True, sparse_y_pred=True, **kwargs):
        super().__init__(**kwargs)
        if len(args) > 3 or sparse_y_true is not True or sparse_y_pred is not True:
            self.axis = None  # it takes an argmax first
