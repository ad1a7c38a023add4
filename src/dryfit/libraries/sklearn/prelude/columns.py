"""`ColumnTransformer`: each part of a table goes through its own step, and the results lie side by side."""

from copy import copy

from dryfit.intrinsics import (
    export,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    shape_of,
    unknown,
)
from sklearn._checks import common_rows, sparse

from dryfit.libraries.sklearn.prelude.transformers import OneHotEncoder, Transformer, array


def _is_word(value, word):
    return not is_unknown(value) and isinstance(value, str) and value == word


def _chosen(X, columns):
    """A name alone gives one axis, which most steps refuse."""
    if is_unknown(X) or is_unknown(columns) or not isinstance(columns, (list, str, int)):
        return unknown()
    listed = columns if isinstance(columns, list) else [columns]
    if not is_constant(len(listed)) or not listed or any(is_unknown(key) for key in listed):
        return unknown()
    if all(isinstance(key, str) for key in listed):
        return X[columns]
    if any(type(key) is not int for key in listed):
        return unknown()
    return X[:, columns] if is_tensor(X) else X.iloc[:, columns]


def _width(table):
    shape = shape_of(table)
    return shape[1] if shape is not None and len(shape) == 2 else new_size("data", name="columns")


@export("sklearn.compose.ColumnTransformer")
class ColumnTransformer(Transformer):
    _fitted = None

    def __init__(self, transformers, remainder="drop", sparse_threshold=0.3, **options):
        self._steps, self._remainder, self._threshold = transformers, remainder, sparse_threshold

    def fit(self, X, y=None, **options):
        if is_unknown(self._steps) or not is_constant(len(self._steps)):
            return self
        self._fitted = []
        for _, step, columns in self._steps:
            if not is_unknown(step) and isinstance(step, Transformer):
                step = copy(step).fit(_chosen(X, columns))
            self._fitted.append((step, columns))
        return self

    def _transform(self, X):
        if self._fitted is None:
            return unknown()
        # `filled` counts the values of a row that are stored even in a sparse matrix.
        total = filled = taken = 0
        for step, columns in self._fitted:
            part = _chosen(X, columns)
            width = stored = _width(part)
            taken += width
            if _is_word(step, "drop"):
                width = stored = 0
            elif not is_unknown(step) and isinstance(step, OneHotEncoder):
                width = step._columns
                stored = width if step._dense else stored
            elif not is_unknown(step) and isinstance(step, Transformer):
                width = stored = _width(step.transform(part))
            elif not _is_word(step, "passthrough"):
                width, stored = new_size("data", name="columns"), unknown()
            total, filled = total + width, filled + stored
        if not _is_word(self._remainder, "drop"):
            plain = _is_word(self._remainder, "passthrough") and len(self._fitted) == 1
            rest = _width(X) - taken if plain else new_size("data", name="columns")
            total, filled = total + rest, filled + rest
        result = array(common_rows(X), total, dtype=None)
        if is_constant(total) and is_constant(filled) and not is_unknown(self._threshold):
            if filled >= self._threshold * total:
                return result
        return sparse(result, result.copy, unknown())


@export("sklearn.compose.make_column_transformer")
def make_column_transformer(*transformers, **options):
    return ColumnTransformer([("", step, columns) for step, columns in transformers], **options)
