"""What estimators, encoders and metrics demand of their arrays."""

from __future__ import annotations

import math

from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import noted
from dryfit.libraries.common.frames import is_table, table_of
from dryfit.libraries.common.labels import classes_in, top_label
from dryfit.libraries.registry import function
from dryfit.libraries.sklearn.splitting import DENSE, common_rows, dense_behind
from dryfit.shapes.checks import (
    Mismatch,
    Undecided,
    counted,
    require_equal,
    require_same_shape,
    show,
)
from dryfit.sizes import DATA, Size, below, differ, minimum, symbol
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.joins import is_size

_HIGHEST_DEGREE = 100


def _array(data: Value) -> Tensor:
    try:
        found = dense_behind(data) if isinstance(data, Unknown) else as_tensor(data)
    except Undecided:
        return Tensor(None)
    return Tensor(None) if isinstance(data, ListValue) and data.length == 0 else found


@function("sklearn._checks.samples")
def samples(data: Value, who: str, fitted: Value = None) -> tuple[Size, Size]:
    """The rows and width of a table of samples, which must be as wide as the one that was fitted."""
    array = _array(data)
    shape = array.with_rank(2) if array.shape else (array.axes.axis(0), symbol("features", low=1))
    if array.shape is not None and len(array.shape) != 2:
        advice = "flatten each sample with reshape(len(x), -1)"
        if len(array.shape) < 2:
            advice = "use reshape(-1, 1) for one feature, or reshape(1, -1) for one sample"
        message = f"{who} needs 2 axes, samples and features, but {show(array.shape)} has {len(array.shape)}"
        raise Mismatch("rank", message, array, advice=advice)

    def fault(width: Size, wanted: Size) -> Mismatch:
        message = f"{who} was fitted on {counted(wanted, 'feature')}, but {show(shape)} has {width}"
        return Mismatch("layer-input", message, width, wanted, array)

    return shape[0], require_equal(shape[1], fitted, fault) if is_size(fitted) else shape[1]


@function("sklearn._checks.fitted_width")
def fitted_width(cx: Machine, data: Value, who: str) -> Size:
    width = samples(data, who)[1]
    return noted(cx, width, f"the {who} is fitted on {counted(width, 'feature')}", width)


@function("sklearn._checks.label_rows")
def label_rows(data: Value, who: str) -> Size:
    """The length of labels that must be a vector or a single column."""
    array = _array(data)
    shape = array.shape
    if not shape:
        return array.axes.axis(0)
    if len(shape) > 2 or (len(shape) == 2 and differ(shape[1], 1)):
        message = f"{who} needs one label for each sample, but the labels have shape {show(shape)}"
        advice = "pass class numbers, such as argmax(axis=1) of one-hot rows"
        raise Mismatch("rank", message, array, advice=advice)
    return shape[0]


@function("sklearn._checks.class_count")
def class_count(data: Value) -> Size:
    """How many distinct labels there are."""
    items = data.items if isinstance(data, ListValue) else None
    if items and all(isinstance(item, (str, int)) for item in items):
        return len(set(items))
    known = classes_in(_array(data))
    return symbol("classes", DATA, 1) if known is None else known


@function("sklearn._checks.category_count")
def category_count(data: Value) -> Size:
    """How many distinct values the columns of a table have, added up."""
    if is_table(data) and (columns := table_of(data).columns):
        counts = [c.classes for c in columns if c.complete and c.classes is not None]
        if len(counts) == len(columns):
            return sum(counts)
    one_column = not isinstance(data, ListValue) and (_array(data).shape or ())[1:] == (1,)
    return class_count(data) if one_column else symbol("categories", DATA, 1)


@function("sklearn._checks.encoded_labels")
def encoded_labels(cx: Machine, rows: Size, classes: Size) -> Tensor:
    return Tensor((rows,), "int64", top=top_label(cx, classes, f"there are {classes} classes"))


@function("sklearn._checks.sparse")
def sparse(dense: Tensor, to_array: Value, to_matrix: Value) -> Value:
    """A sparse matrix: an unknown value, but for its shape and the ways to make it dense."""
    result = Unknown()
    result.cells.update(shape=dense.shape, toarray=to_array, todense=to_matrix)
    result.memo[DENSE] = dense
    return result


@function("sklearn._checks.component_count")
def component_count(wanted: Value, rows: Size, width: Size) -> Size:
    most = minimum(rows, width)
    if not is_size(wanted):
        return most if wanted is None else symbol("components", DATA, 1)
    if below(rows, wanted) or below(width, wanted):
        message = f"{wanted} components cannot be found in data of shape {show((rows, width))}"
        raise Mismatch("shape-mismatch", message, wanted, most)
    return wanted


@function("sklearn._checks.term_count")
def term_count(width: int, degree: int, interaction_only: bool, include_bias: bool) -> Size:
    """How many products of up to `degree` features there are."""
    if not 0 <= degree <= _HIGHEST_DEGREE:
        raise Undecided
    if interaction_only:
        return sum(math.comb(width, k) for k in range(1, degree + 1)) + include_bias
    return math.comb(width + degree, degree) - 1 + include_bias


def _outputs(data: Value) -> Size | None:
    shape = _array(data).shape
    return None if not shape or len(shape) > 2 else (*shape, 1)[1]


@function(
    "sklearn.metrics.{mean_squared_error,root_mean_squared_error,mean_absolute_error,r2_score}",
    "sklearn.metrics.{accuracy_score,precision_score,recall_score,f1_score,fbeta_score}",
    "sklearn.metrics.{mean_absolute_percentage_error,mean_squared_log_error,median_absolute_error}",
    "sklearn.metrics.{explained_variance_score,precision_recall_fscore_support,jaccard_score}",
    "sklearn.metrics.hamming_loss",
)
def score(cx: Machine, y_true: Value, y_pred: Value, *others: Value, **options: Value) -> Value:
    common_rows(cx, y_true, y_pred)
    for array in map(_array, (y_true, y_pred)):
        if len(array.shape or ()) > 2:
            message = f"a metric takes 1 or 2 axes, but {show(array.shape)} has {len(array.dims)}"
            raise Mismatch("rank", message, array)
    wanted, found = _outputs(y_true), _outputs(y_pred)
    if wanted is not None and found is not None and differ(wanted, found):
        shapes = f"{show(_array(y_true).shape)} and {show(_array(y_pred).shape)}"
        message = f"the labels and the predictions must be equally wide, but are {shapes}"
        advice = "to compare classes, take argmax(axis=1) of scores and of one-hot rows"
        raise Mismatch("loss-target", message, found, wanted, advice=advice)
    return Unknown(data=True)


@function("sklearn.metrics.classification_report")
def report(
    cx: Machine, y_true: Value, y_pred: Value, *, target_names: Value = None, **options: Value
) -> Value:
    """The predictions may add classes to those of the labels, but take none away."""
    score(cx, y_true, y_pred)
    if isinstance(target_names, (ListValue, tuple)) and options.get("labels") is None:
        names, classes = cx.length(target_names), class_count(y_true)
        if _outputs(y_true) == 1 and below(0, names) and below(names, classes):
            message = f"{counted(names, 'name')} cannot label {classes} classes"
            raise Mismatch("shape-mismatch", message, names, classes)
    return Unknown(data=True)


@function(
    "sklearn.metrics.{cohen_kappa_score,matthews_corrcoef,balanced_accuracy_score}",
    "sklearn.metrics.ConfusionMatrixDisplay.from_predictions",
)
def score_classes(cx: Machine, y_true: Value, y_pred: Value, **options: Value) -> Value:
    common_rows(cx, y_true, y_pred)
    for labels in (y_true, y_pred):
        label_rows(labels, "a comparison of classes")
    return Unknown(data=True)


@function("sklearn.metrics.{silhouette_score,davies_bouldin_score,calinski_harabasz_score}")
def score_clusters(cx: Machine, X: Value, labels: Value, **options: Value) -> Value:
    samples(X, "a score of clusters")
    common_rows(cx, X, labels)
    return Unknown(kind="float", data=True)


@function("sklearn.metrics.pairwise.{cosine_similarity,euclidean_distances,linear_kernel}")
def pairwise(X: Value, Y: Value = None) -> Value:
    left = samples(X, "a table of distances")
    right = left if Y is None else samples(Y, "a table of distances")
    require_same_shape(left[1:], right[1:], what="the shapes of the samples")
    return Tensor((left[0], right[0]))


@function("sklearn.metrics.confusion_matrix")
def confusion_matrix(cx: Machine, y_true: Value, y_pred: Value, **options: Value) -> Value:
    score_classes(cx, y_true, y_pred)
    classes = symbol("classes", DATA, 1)
    return Tensor((classes, classes), "int64" if options.get("normalize") is None else None)


@function("sklearn.metrics.roc_auc_score")
def area_score(cx: Machine, y_true: Value, y_score: Value, **options: Value) -> Value:
    """Scores for each class need labels of the same width, or else `multi_class`."""
    common_rows(cx, y_true, y_score)
    wanted, found = _outputs(y_true), _outputs(y_score)
    if wanted == 1 and found is not None and below(1, found):
        if found == 2 or "multi_class" not in options:
            shape = show(_array(y_score).shape)
            message = f"roc_auc_score needs one score for each label, but the scores are {shape}"
            advice = "of two classes take the column [:, 1]; for more, pass multi_class='ovr'"
            raise Mismatch("loss-target", message, found, advice=advice)
    return Unknown(data=True)


@function("sklearn.metrics.{average_precision_score,log_loss}")
def ranking_score(cx: Machine, y_true: Value, y_score: Value, **options: Value) -> Value:
    common_rows(cx, y_true, y_score)
    return Unknown(data=True)


@function("sklearn.metrics.precision_recall_curve")
def recall_curve(cx: Machine, y_true: Value, y_score: Value, **options: Value) -> Value:
    score_classes(cx, y_true, y_score)
    points = symbol("thresholds", DATA, 1)
    lengths = (points + 1, points + 1, points)
    return cx.stamp(tuple([Tensor((length,)) for length in lengths]), "np.ndarray")


@function("sklearn.utils.class_weight.compute_class_weight", "sklearn.utils.compute_class_weight")
def class_weights(class_weight: Value, classes: Tensor, y: Value) -> Value:
    if len((labels := _array(y)).shape or ()) > 1 and differ(labels.dims[1], 1):
        label_rows(y, "compute_class_weight")
    return Tensor(classes.with_rank(1)[:1], "float64")


@function("sklearn.metrics.roc_curve")
def roc_curve(cx: Machine, y_true: Value, y_score: Value, **options: Value) -> Value:
    common_rows(cx, y_true, y_score)
    for values in (y_true, y_score):
        label_rows(values, "roc_curve")
    points = symbol("thresholds", DATA, 2)
    return cx.stamp(tuple([Tensor((points,), "float64") for _ in range(3)]), "np.ndarray")
