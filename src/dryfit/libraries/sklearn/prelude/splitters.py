"""Cross-validation's splitters, and the record that datasets come in."""

from copy import copy

from dryfit.intrinsics import export, is_unknown, repeated, tensor, unknown
from sklearn._checks import common_rows, folds, split_sizes

from dryfit.libraries.sklearn.prelude.estimators import Estimator


@export("sklearn.utils.Bunch")
class Bunch:
    def __init__(self, **fields):
        self.__dict__.update(fields)

    def __getitem__(self, name):
        return unknown() if is_unknown(name) else getattr(self, name)

    def __setitem__(self, name, value):
        setattr(self, name, value)

    def __iter__(self):
        return iter(unknown())


@export("sklearn.model_selection.KFold")
class KFold:
    _even = True

    def __init__(self, n_splits=5, shuffle=False, random_state=None):
        self.n_splits = n_splits

    def split(self, X, y=None, groups=None):
        yield from folds(common_rows(X, y, groups), self.n_splits, self._even, groups is not None)

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.n_splits


@export("sklearn.model_selection.{StratifiedKFold,GroupKFold}")
class StratifiedKFold(KFold):
    _even = False


@export("sklearn.model_selection.{ShuffleSplit,StratifiedShuffleSplit}")
class ShuffleSplit(KFold):
    def __init__(self, n_splits=10, test_size=None, train_size=None, random_state=None):
        self.n_splits = n_splits
        self.test_size = 0.1 if test_size is None and train_size is None else test_size
        self.train_size = train_size

    def split(self, X, y=None, groups=None):
        sizes = split_sizes(common_rows(X, y, groups), self.test_size, self.train_size)
        pair = tuple([tensor((rows,), "int64", "np.ndarray") for rows in sizes])
        yield from repeated([(pair, self.n_splits)])


def _try_network(estimator, X, y, params):
    if not is_unknown(estimator) and hasattr(estimator, "_fit_a_fold"):
        estimator._fit_a_fold(X, y, params)


@export("sklearn.model_selection.{cross_val_score,cross_val_predict,cross_validate}")
def cross_validated(estimator, X, y=None, *others, **options):
    common_rows(X, y)
    _try_network(estimator, X, y, {})
    return unknown(data=True)


@export("sklearn.model_selection.{GridSearchCV,RandomizedSearchCV}")
class Search:
    """A wrapped network is tried with the first combination. A plain estimator's shapes need none."""

    def __init__(self, estimator, param_grid=None, *others, param_distributions=None, **options):
        self.estimator = estimator
        self._grid = param_distributions if param_grid is None else param_grid
        self.best_estimator_ = unknown()

    def fit(self, X, y=None, **options):
        common_rows(X, y)
        if is_unknown(self.estimator):
            return self
        if isinstance(self.estimator, Estimator):
            self.best_estimator_ = copy(self.estimator).fit(X, y)
        elif not is_unknown(self._grid) and isinstance(self._grid, dict):
            first = {name: values[0] for name, values in self._grid.items()}
            _try_network(self.estimator, X, y, {**first, **options})
        return self

    def predict(self, X):
        return self.best_estimator_.predict(X)

    def predict_proba(self, X):
        return self.best_estimator_.predict_proba(X)
