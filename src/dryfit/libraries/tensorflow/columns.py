"""The arithmetic of numeric feature columns, and of the labels of ready-made estimators."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow.networks import require_labels_in_range
from dryfit.shapes.checks import Mismatch, Shape, counted, require_equal, show
from dryfit.sizes import Size, product
from dryfit.values import Tensor, Value


@op("tf.internal.column_values")
def column_values(feature: Tensor, shape: Shape, key: Value) -> Tensor:
    if feature.shape == ():
        message = "a feature needs an axis for the batch, but is one number"
        raise Mismatch("rank", message, feature, advice="batch the dataset in the input function")
    if feature.shape is None:
        return Tensor((feature.axes.axis(0), product(shape)), "float32")
    row = feature.shape[1:]

    def fault(*sizes: Size) -> Mismatch:
        name = f"the column '{key}'" if isinstance(key, str) else "a column"
        message = f"{name} is declared as {show(shape)}, but each row holds {show(row)}"
        advice = f"pass shape={show(row or (1,))} to numeric_column"
        return Mismatch("feed-shape", message, *sizes, feature, advice=advice)

    return Tensor((feature.shape[0], require_equal(product(shape), product(row), fault)), "float32")


@op("tf.internal.head_loss")
def head_loss(inputs: Tensor, labels: Tensor, units: Size, classes: Size | None) -> Tensor:
    shape = labels.shape
    if shape is not None and len(shape) in (1, 2):

        def fault(*sizes: Size) -> Mismatch:
            message = (
                f"the estimator needs {counted(units, 'label')} for each row, not {show(shape)}"
            )
            advice = "give class numbers, not one-hot rows"
            if classes is None:
                advice = "set label_dimension to the width of the labels"
            return Mismatch("loss-target", message, *sizes, labels, advice=advice)

        require_equal(product(shape[1:]), units, fault)
    if classes is not None:
        require_labels_in_range(labels, classes)
    return Tensor((), "float32")
