"""Feature columns, and the ready-made estimators that read them."""

import tensorflow as tf
from dryfit.intrinsics import export, is_tensor, is_unknown, new_size, shape_of, tensor, unknown
from tf.internal import column_values, declared, head_loss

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


@export("tf1.contrib.layers.real_valued_column")
def real_valued_column(column_name, dimension=1, *settings, **named_settings):
    return unknown() if dimension is None else NumericColumn(column_name, (dimension,))


class _Categories:
    """A column of category numbers. It needs an indicator or an embedding to become features."""

    def __init__(self, count):
        self.num_buckets = count


@export("tf.feature_column.categorical_column_with_vocabulary_list")
def listed_categories(key, vocabulary_list, dtype=None, default_value=-1, num_oov_buckets=0):
    return _Categories(len(vocabulary_list) + num_oov_buckets)


@export("tf.feature_column.categorical_column_with_hash_bucket")
def hashed_categories(key, hash_bucket_size, dtype=None):
    return _Categories(hash_bucket_size)


@export("tf.feature_column.categorical_column_with_identity")
def numbered_categories(key, num_buckets, default_value=None):
    return _Categories(num_buckets)


@export("tf.feature_column.crossed_column")
def crossed_column(keys, hash_bucket_size, hash_key=None):
    return _Categories(hash_bucket_size)


class _Encoded:
    def __init__(self, width):
        self.width = width

    def _read(self, features):
        default_graph()._complete = False
        return declared("float32", (None, self.width))


@export("tf.feature_column.indicator_column")
def indicator_column(categorical_column):
    return _Encoded(categorical_column.num_buckets)


@export("tf.feature_column.embedding_column")
def embedding_column(categorical_column, dimension, *settings, **named_settings):
    return _Encoded(dimension)


@export("tf.feature_column.bucketized_column")
def bucketized_column(source_column, boundaries):
    if is_unknown(source_column) or source_column.shape not in (1, (1,), [1]):
        return unknown()
    column = _Encoded(len(boundaries) + 1)
    column.num_buckets = column.width
    return column


def _is_dense(column):
    return not is_unknown(column) and isinstance(column, (NumericColumn, _Encoded))


@export("tf1.feature_column.input_layer")
def input_layer(features, feature_columns, *settings, **named_settings):
    if is_unknown(features) or is_unknown(feature_columns):
        default_graph()._complete = False
        return tensor((None, None), "float32")
    parts = [column._read(features) for column in feature_columns if _is_dense(column)]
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


@export("tf.estimator.BoostedTreesClassifier")
class TreesClassifier(LinearClassifier):
    def __init__(self, feature_columns, n_batches_per_layer, *others, **settings):
        super().__init__(feature_columns, *others, **settings)


@export("tf.estimator.BoostedTreesRegressor")
class TreesRegressor(LinearRegressor):
    def __init__(self, feature_columns, n_batches_per_layer, *others, **settings):
        super().__init__(feature_columns, *others, **settings)


@export("tf1.contrib.learn.infer_real_valued_columns_from_input")
def infer_columns(x):
    shape = shape_of(x)
    return [NumericColumn("", shape[1:] or (1,))] if is_tensor(x) and shape else unknown()


class _Early:
    """The estimators of contrib are also fitted to plain arrays."""

    def fit(self, x=None, y=None, input_fn=None, steps=None, *others, **settings):
        if input_fn is not None:
            return self.train(input_fn, steps=1)
        if is_tensor(x) and is_tensor(y):
            self.train(lambda: ({"": tf.constant(x)}, tf.constant(y)), steps=1)
        return self

    def evaluate(self, *args, **settings):
        return unknown(data=True)

    def predict(self, *args, **settings):
        return unknown(data=True)


@export("tf1.contrib.learn.DNNClassifier")
class EarlyClassifier(_Early, DNNClassifier):
    pass


@export("tf1.contrib.learn.LinearClassifier")
class EarlyLinearClassifier(_Early, LinearClassifier):
    pass


@export("tf1.contrib.learn.DNNRegressor")
class EarlyRegressor(_Early, DNNRegressor):
    def __init__(self, hidden_units, feature_columns, *others, **settings):
        super().__init__(hidden_units, feature_columns, **settings)


@export("tf1.contrib.boosted_trees.estimator_batch.estimator.GradientBoostedDecisionTreeClassifier")
class EarlyTrees(_Early, _ReadyMade):
    """Without columns, each feature is taken as it comes."""

    def __init__(self, learner_config, examples_per_layer, n_classes=2, *others, **settings):
        self._configure(unknown(), 1, n_classes, settings)
