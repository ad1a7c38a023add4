"""Scalers, encoders and projections, which remember what they were fitted on."""

import numpy as np
from dryfit.intrinsics import (
    as_tensor,
    below,
    differ,
    export,
    has,
    is_constant,
    is_unknown,
    new_size,
    noted,
    same,
    shape_of,
    tensor,
    unknown,
)
from sklearn._checks import (
    category_count,
    class_count,
    common_rows,
    component_count,
    encoded_labels,
    fitted_width,
    label_rows,
    samples,
    sparse,
    term_count,
)


def array(*shape, dtype="float64"):
    return tensor(shape, dtype, "np.ndarray")


def _sparse(dense):
    return sparse(dense, dense.copy, lambda: np.matrix(dense))


class Fitted:
    """`_width` is `None` until a fit is seen."""

    _width = None

    def __init__(self, *args, **kwargs):
        pass

    def _fit_width(self, X):
        self._width = self.n_features_in_ = fitted_width(X, type(self).__name__)

    def _samples(self, X):
        return samples(X, type(self).__name__, self._width)


class Transformer(Fitted):
    _gives_arrays = True

    def fit(self, X, y=None, **options):
        self._fit_width(X)
        return self

    def transform(self, X, **options):
        result = self._transform(X)
        return result if self._gives_arrays else unknown()

    def fit_transform(self, X, y=None, **options):
        return self.fit(X).transform(X)

    def set_output(self, **options):
        self._gives_arrays = False
        return self

    def set_params(self, **options):
        return self.set_output()


@export("sklearn.preprocessing.Normalizer")
class Normalizer(Transformer):
    def _transform(self, X):
        return array(*self._samples(X))


class Scaler(Normalizer):
    partial_fit = Transformer.fit

    def _samples(self, X):
        if same(self._width, 1) and len(shape_of(X) or ()) == 2 and differ(shape_of(X)[1], 1):
            if has("sklearn-scalers-broadcast"):
                return samples(X, type(self).__name__)
        return super()._samples(X)

    def inverse_transform(self, X, **options):
        """The statistics of a single feature are broadcast over any number of columns."""
        width = self._width if differ(self._width, 1) else None
        return array(*samples(X, type(self).__name__, width))


@export("sklearn.preprocessing.StandardScaler")
class StandardScaler(Scaler):
    def inverse_transform(self, X, **options):
        shape = shape_of(X)
        if shape is None or (len(shape) != 2 and has("sklearn-scalers-broadcast")):
            return as_tensor(X, "np.ndarray") * 1.0
        return super().inverse_transform(X)


@export("sklearn.preprocessing.MinMaxScaler")
class MinMaxScaler(Scaler):
    pass


@export("sklearn.preprocessing.MaxAbsScaler")
class MaxAbsScaler(Scaler):
    pass


@export("sklearn.preprocessing.RobustScaler")
class RobustScaler(Scaler):
    pass


@export("sklearn.preprocessing.{QuantileTransformer,PowerTransformer}")
class Reshaper(Normalizer):
    """It changes the distribution of each feature."""

    inverse_transform = Normalizer._transform


@export("sklearn.preprocessing.{scale,minmax_scale,robust_scale}")
def scale(X, *settings, **options):
    return as_tensor(X, "np.ndarray") * 1.0


@export("sklearn.preprocessing.normalize")
def normalize(X, norm="l2", axis=1, copy=True, return_norm=False):
    return array(*samples(X, "normalize")) if return_norm is False else unknown()


@export("sklearn.preprocessing.OrdinalEncoder")
class OrdinalEncoder(Transformer):
    def _transform(self, X):
        return array(*self._samples(X), dtype=None)


@export("sklearn.impute.SimpleImputer")
class SimpleImputer(Transformer):
    """A column that holds no value at all is dropped. None is taken to be so."""

    def __init__(self, *settings, add_indicator=False, **options):
        self._gives_arrays = add_indicator is False

    def _transform(self, X):
        return array(*self._samples(X), dtype=None)


@export("sklearn.preprocessing.PolynomialFeatures")
class PolynomialFeatures(Transformer):
    def __init__(self, degree=2, interaction_only=False, include_bias=True, order=None):
        self._settings = (degree, interaction_only, include_bias)

    def _transform(self, X):
        rows, width = self._samples(X)
        return array(rows, term_count(width, *self._settings))


@export("sklearn.feature_extraction.text.{Count,Tfidf}Vectorizer")
class Vectorizer:
    def __init__(self, *settings, max_features=None, vocabulary=None, **options):
        self.max_features, self.vocabulary = max_features, vocabulary
        self._words = new_size("data", 1, name="words")

    def set_params(self, **options):
        self.max_features = None
        return self

    def fit(self, raw_documents, y=None):
        most = self.max_features
        if most is None or not is_constant(most) or self.vocabulary is not None:
            self._words = new_size("data", 1, name="words")
        else:
            words = new_size("data", 1, most, name="words")
            self._words = noted(words, f"max_features keeps at most {most} words", most)
        return self

    def transform(self, raw_documents):
        dense = array(common_rows(raw_documents), self._words, dtype=None)
        return _sparse(dense)

    def fit_transform(self, raw_documents, y=None):
        return self.fit(raw_documents).transform(raw_documents)


@export("sklearn.decomposition.PCA")
class PCA(Transformer):
    def __init__(self, n_components=None, **options):
        self.n_components = n_components
        self.n_components_ = unknown()

    def fit(self, X, y=None):
        self._fit_width(X)
        self.n_components_ = component_count(self.n_components, *self._samples(X))
        self.components_ = array(self.n_components_, self._width)
        self.explained_variance_ratio_ = array(self.n_components_)
        return self

    def _transform(self, X):
        return array(self._samples(X)[0], self.n_components_)

    def inverse_transform(self, X):
        shape = shape_of(X)
        if self._width is None or shape is None:
            return unknown()
        return np.matmul(X, self.components_)


@export("sklearn.manifold.TSNE", "sklearn.decomposition.{TruncatedSVD,NMF}")
class Projection(Transformer):
    """It may find fewer components than it is asked for, if the data is smaller."""

    def __init__(self, n_components=None, **options):
        self.n_components = n_components

    def _transform(self, X):
        rows, width = self._samples(X)
        count = self.n_components
        certain = is_constant(count) and not below(width, count) and not below(rows, count)
        return array(rows, count if certain else new_size("data", 1, name="components"))


@export("sklearn.feature_selection.SelectKBest")
class SelectKBest(Transformer):
    def __init__(self, score_func=None, k=10):
        self.k = k

    def fit(self, X, y=None):
        common_rows(X, y)
        return super().fit(X)

    def _transform(self, X):
        rows, width = self._samples(X)
        certain = is_constant(self.k) and not below(width, self.k)
        return array(rows, self.k if certain else new_size("data", 1, name="kept"), dtype=None)


@export("sklearn.preprocessing.LabelEncoder")
class LabelEncoder:
    def fit(self, y):
        label_rows(y, "LabelEncoder")
        self._classes, self._fitted_on = class_count(y), y
        self.classes_ = array(self._classes, dtype=None)
        return self

    def transform(self, y):
        rows = label_rows(y, "LabelEncoder")
        if not is_unknown(y) and not is_unknown(self._fitted_on) and y is self._fitted_on:
            return encoded_labels(rows, self._classes)
        return array(rows, dtype="int64")

    def fit_transform(self, y):
        self.fit(y)
        return encoded_labels(label_rows(y, "LabelEncoder"), self._classes)

    def inverse_transform(self, y):
        return array(label_rows(y, "LabelEncoder"), dtype=None)


@export("sklearn.preprocessing.LabelBinarizer")
class LabelBinarizer:
    def __init__(self, neg_label=0, pos_label=1, sparse_output=False):
        self._sparse = sparse_output
        self._columns = unknown()

    def fit(self, y):
        shape = shape_of(y)
        plain = shape is not None and (len(shape) == 1 or same(shape[-1], 1))
        classes = class_count(y) if plain else new_size("data", 1)
        self.classes_ = array(classes, dtype=None)
        if is_constant(classes):
            # Two classes share one column.
            self._columns = classes if below(2, classes) else 1
        else:
            self._columns = new_size("data", 1, name="classes")
        return self

    def transform(self, y):
        shape = shape_of(y)
        if self._sparse is not False:
            return unknown()
        return array(shape[0] if shape else None, self._columns, dtype="int64")

    def fit_transform(self, y):
        return self.fit(y).transform(y)


@export("sklearn.preprocessing.OneHotEncoder")
class OneHotEncoder(Transformer):
    def __init__(self, sparse=True, sparse_output=True, dtype=None, handle_unknown=None, **options):
        self._dense = sparse is False or sparse_output is False
        self._one_column_each = not options
        self._columns = unknown()

    def fit(self, X, y=None):
        self._fit_width(X)
        self._columns = category_count(X) if self._one_column_each else new_size("data", 1)
        return self

    def _transform(self, X):
        dense = array(self._samples(X)[0], self._columns, dtype=None)
        return dense if self._dense else _sparse(dense)
