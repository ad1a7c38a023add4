"""The commonest estimators: what `fit` and `predict` demand of shapes, and what they give."""

from copy import copy

from dryfit.intrinsics import export, is_constant, is_unknown, new_size, shape_of, unknown
from sklearn._checks import class_count, common_rows, label_rows

from dryfit.libraries.sklearn.prelude.transformers import Fitted, Transformer, array


class Estimator(Fitted):
    """It takes one target or several for each sample."""

    _one_target = False
    _target_shape = None

    def fit(self, X, y, *args, **kwargs):
        self._fit_width(X)
        common_rows(X, y)
        self._one_target = len(shape_of(y) or ()) == 1
        self._classes = class_count(y)
        self._target_shape = shape_of(y)
        return self

    @property
    def feature_importances_(self):
        return array(self._width)

    def predict(self, X):
        rows = self._samples(X)[0]
        return array(rows, dtype=None) if self._one_target else unknown()

    def predict_proba(self, X):
        rows = self._samples(X)[0]
        # Labels that cannot be seen are taken to differ.
        classes = (
            self._classes if is_constant(self._classes) else new_size("data", 2, name="classes")
        )
        return array(rows, classes) if self._one_target else unknown()

    def score(self, X, y, *args, **kwargs):
        self._samples(X)
        common_rows(X, y)
        return unknown("float")


class OneTarget(Estimator):
    def fit(self, X, y, *args, **kwargs):
        label_rows(y, type(self).__name__)
        super().fit(X, y)
        self._one_target = True
        return self


@export("sklearn.linear_model.{ElasticNet,RidgeCV}")
class LinearModel(Estimator):
    @property
    def coef_(self):
        return array(self._width) if self._one_target else unknown()


@export("sklearn.linear_model.LinearRegression")
class LinearRegression(LinearModel):
    """Unlike its kin, it keeps the axis of a single column of targets."""

    def predict(self, X):
        rows = self._samples(X)[0]
        return unknown() if self._target_shape is None else array(rows, *self._target_shape[1:])


@export("sklearn.linear_model.Ridge")
class Ridge(LinearModel):
    pass


@export("sklearn.linear_model.Lasso")
class Lasso(LinearModel):
    pass


@export(
    "sklearn.ensemble.ExtraTrees{Classifier,Regressor}",
    "sklearn.linear_model.RidgeClassifier",
)
class Predictor(Estimator):
    pass


@export(
    "sklearn.ensemble.HistGradientBoostingClassifier",
    "sklearn.naive_bayes.{Multinomial,Bernoulli,Complement}NB",
    "sklearn.linear_model.{SGDClassifier,Perceptron,LogisticRegressionCV}",
    "sklearn.discriminant_analysis.{Linear,Quadratic}DiscriminantAnalysis",
)
class Classifier(OneTarget):
    pass


@export(
    "sklearn.ensemble.HistGradientBoostingRegressor",
    "sklearn.linear_model.{SGDRegressor,BayesianRidge,HuberRegressor,LassoCV,ElasticNetCV}",
    "sklearn.svm.LinearSVR",
)
class Regressor(OneTarget):
    pass


@export("sklearn.tree.DecisionTreeClassifier")
class DecisionTreeClassifier(Estimator):
    pass


@export("sklearn.tree.DecisionTreeRegressor")
class DecisionTreeRegressor(Estimator):
    pass


@export("sklearn.ensemble.RandomForestClassifier")
class RandomForestClassifier(Estimator):
    pass


@export("sklearn.ensemble.RandomForestRegressor")
class RandomForestRegressor(Estimator):
    pass


@export("sklearn.neighbors.KNeighborsClassifier")
class KNeighborsClassifier(Estimator):
    pass


@export("sklearn.neighbors.KNeighborsRegressor")
class KNeighborsRegressor(Estimator):
    pass


@export("sklearn.ensemble.{AdaBoostClassifier,AdaBoostRegressor,BaggingClassifier}")
def ensemble_of(estimator=None, base_estimator=None, **options):
    """It takes whatever its members take."""
    members = base_estimator if estimator is None else estimator
    if members is None or (not is_unknown(members) and isinstance(members, Estimator)):
        return Ensemble()
    return unknown()


class Ensemble(OneTarget):
    pass


@export("sklearn.linear_model.LogisticRegression")
class LogisticRegression(OneTarget):
    @property
    def coef_(self):
        """Two classes share one row."""
        return array(new_size("data", 1, name="classes"), self._width)


class KernelMachine(OneTarget):
    """A kernel of the program's own decides what a sample is."""

    _own_kernel = False

    def __init__(self, *args, kernel="rbf", **kwargs):
        self._own_kernel = not isinstance(kernel, str)

    def _fit_width(self, X):
        super()._fit_width(unknown() if self._own_kernel else X)

    def _samples(self, X):
        return super()._samples(unknown() if self._own_kernel else X)


@export("sklearn.svm.SVC")
class SVC(KernelMachine):
    pass


@export("sklearn.svm.SVR")
class SVR(KernelMachine):
    pass


@export("sklearn.svm.NuSVC")
class NuSVC(KernelMachine):
    pass


@export("sklearn.svm.NuSVR")
class NuSVR(KernelMachine):
    pass


@export("sklearn.svm.LinearSVC")
class LinearSVC(OneTarget):
    pass


@export("sklearn.naive_bayes.GaussianNB")
class GaussianNB(OneTarget):
    pass


@export("sklearn.ensemble.GradientBoostingClassifier")
class GradientBoostingClassifier(OneTarget):
    pass


@export("sklearn.ensemble.GradientBoostingRegressor")
class GradientBoostingRegressor(OneTarget):
    pass


@export("sklearn.neural_network.MLPClassifier")
class MLPClassifier(Estimator):
    pass


@export("sklearn.neural_network.MLPRegressor")
class MLPRegressor(Estimator):
    pass


@export("sklearn.cluster.KMeans")
class KMeans(Fitted):
    def __init__(self, n_clusters=8, **options):
        self.n_clusters = n_clusters

    def fit(self, X, y=None, **options):
        self._fit_width(X)
        self.cluster_centers_ = array(self.n_clusters, self._width)
        self.labels_ = self.predict(X)
        return self

    def predict(self, X):
        return array(self._samples(X)[0], dtype="int32")

    def fit_predict(self, X, y=None, **options):
        return self.fit(X).labels_


@export("sklearn.cluster.{DBSCAN,AgglomerativeClustering,SpectralClustering,MeanShift}")
class Clustering(Fitted):
    def fit(self, X, y=None, **options):
        self._fit_width(X)
        self.labels_ = array(self._samples(X)[0], dtype="int64")
        return self

    def fit_predict(self, X, y=None, **options):
        return self.fit(X).labels_


@export("sklearn.pipeline.Pipeline")
class Pipeline:
    """After a step that is not modelled, the data is unknown."""

    def __init__(self, steps, **options):
        self._steps = [step for _, step in steps]

    def _through(self, X, steps, fitting):
        for step in steps:
            if is_unknown(step) or not isinstance(step, Transformer):
                return unknown()
            X = step.fit_transform(X) if fitting else step.transform(X)
        return X

    def fit(self, X, y=None, **options):
        self._steps[-1].fit(self._through(X, self._steps[:-1], True), y)
        return self

    def _fit_a_fold(self, X, y, params):
        last = self._steps[-1]
        if not params and not is_unknown(last) and hasattr(last, "_fit_a_fold"):
            copies = [step if is_unknown(step) else copy(step) for step in self._steps[:-1]]
            last._fit_a_fold(self._through(X, copies, True), y, {})

    def fit_transform(self, X, y=None, **options):
        return self._through(X, self._steps, True)

    def transform(self, X):
        return self._through(X, self._steps, False)

    def predict(self, X):
        return self._steps[-1].predict(self._through(X, self._steps[:-1], False))

    def set_params(self, **options):
        self._steps = [unknown()]
        return self

    set_output = set_params

    def __getitem__(self, key):
        """The program may change a step that it is handed."""
        self.set_params()
        return unknown()

    @property
    def steps(self):
        return self[:]

    named_steps = steps


@export("sklearn.pipeline.make_pipeline")
def make_pipeline(*steps, **options):
    return Pipeline([("", step) for step in steps])
