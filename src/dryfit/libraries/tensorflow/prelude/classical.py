"""The clustering and the random forests of contrib, which build their parts of a graph."""

import tensorflow as tf
from dryfit.intrinsics import export, is_unknown, tensor, unknown
from tf.internal import feature_count, operation, project

from dryfit.libraries.tensorflow.prelude.graph import default_graph


def _per_row(inputs, width):
    """So many values for each row of a table."""
    default_graph()._complete = False
    return project(inputs, tensor((feature_count(inputs, -1, 2, True), width)))


@export("tf1.contrib.factorization.KMeans")
class KMeans:
    def __init__(self, inputs, num_clusters, *settings, **named_settings):
        self._inputs, self._clusters = inputs, num_clusters

    def training_graph(self):
        """The first three results have an item for each shard of the inputs."""
        if is_unknown(self._inputs) or isinstance(self._inputs, list):
            return unknown()
        distances = _per_row(self._inputs, self._clusters)
        nearest, scores = tf.argmax(distances, 1), tf.reduce_min(distances, 1)
        steps = operation(distances), operation(distances)
        return [distances], (nearest,), (scores,), tensor((), "bool"), *steps


@export("tf1.contrib.tensor_forest.python.tensor_forest.ForestHParams")
class ForestSettings:
    def __init__(self, *settings, num_classes=None, **named_settings):
        self.num_classes = unknown() if num_classes is None else num_classes

    def fill(self):
        return self


@export("tf1.contrib.tensor_forest.python.tensor_forest.RandomForestGraphs")
class Forest:
    def __init__(self, params, *settings, **named_settings):
        self.params = params
        default_graph()._complete = False

    def training_graph(self, input_data, input_labels, *settings, **named_settings):
        return operation(input_data, input_labels)

    def training_loss(self, features, labels, name=None):
        return tensor((), "float32")

    def inference_graph(self, input_data, **settings):
        """The chance of each class, the paths through the trees, and a regression's variance."""
        if is_unknown(input_data) or isinstance(input_data, dict):
            return unknown()
        return _per_row(input_data, self.params.num_classes), unknown(), unknown()
