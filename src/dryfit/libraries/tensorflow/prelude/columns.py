"""Numeric feature columns, and the ready-made estimators that read them."""

import tensorflow as tf
from dryfit.intrinsics import export, is_tensor, is_unknown, new_size, tensor, unknown
from tf.internal import column_values, head_loss

from dryfit.libraries.tensorflow.prelude.estimators import Estimator, EstimatorSpec
from dryfit.libraries.tensorflow.prelude.graph import default_graph


@export("tf.feature_column.numeric_column")
class NumericColumn:
    def __init__(self, key, shape=(1,), default_value=None, dtype=None, normalizer_fn=None):
        self.key = self.name = key
        self.shape, self.normalizer_fn = shape, normalizer_fn

    def _read(self, features):
        values = features.get(self.key) if isinstance(features, dict) else None
        if not is_tensor(values) or self.normalizer_fn is not None:
            values = unknown()
        return column_values(values, self.shape, self.key)


def _is_numeric(column):
    return not is_unknown(column) and isinstance(column, NumericColumn)


@export("tf1.feature_column.input_layer")
def input_layer(features, feature_columns, *settings, **named_settings):
    if is_unknown(features) or is_unknown(feature_columns):
        default_graph()._complete = False
        return tensor((None, None), "float32")
    parts = [column._read(features) for column in feature_columns if _is_numeric(column)]
    if len(parts) == len(feature_columns):
        return tf.concat(parts, 1)
    default_graph()._complete = False
    return tensor((None, new_size(low=1)), "float32")


class _ReadyMade(Estimator):
    """`units` is the width of the labels, and `classes` their range if they are class numbers."""

    def _configure(self, columns, units, classes, settings):
        def model(features, labels, mode):
            default_graph()._complete = False
            inputs = input_layer(features, columns)
            loss = inputs if labels is None else head_loss(inputs, labels, units, classes)
            spec = EstimatorSpec(mode, unknown(), tf.reduce_sum(loss))
            spec._saves_plainly = False
            return spec

        super().__init__(model, settings.get("model_dir"), settings.get("config"))


@export("tf.estimator.LinearClassifier")
class LinearClassifier(_ReadyMade):
    def __init__(self, feature_columns, model_dir=None, n_classes=2, *others, **settings):
        numbered = not others and settings.get("label_vocabulary") is None
        self._configure(feature_columns, 1, n_classes if numbered else None, settings)


@export("tf.estimator.DNNClassifier")
class DNNClassifier(LinearClassifier):
    def __init__(self, hidden_units, feature_columns, *others, **settings):
        super().__init__(feature_columns, *others, **settings)


@export("tf.estimator.LinearRegressor")
class LinearRegressor(_ReadyMade):
    def __init__(self, feature_columns, model_dir=None, label_dimension=1, *others, **settings):
        self._configure(feature_columns, label_dimension, None, settings)


@export("tf.estimator.DNNRegressor")
class DNNRegressor(LinearRegressor):
    def __init__(self, hidden_units, feature_columns, *others, **settings):
        super().__init__(feature_columns, *others, **settings)
