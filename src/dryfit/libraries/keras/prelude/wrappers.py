"""Keras 2's wrappers, through which scikit-learn builds and trains a model."""

from dryfit.intrinsics import export, is_unknown, new_size, shape_of, tensor, unknown
from keras._engine import as_arrays, built_in_name, keywords_for, with_rows
from keras.utils import to_categorical

FIT_KEYWORDS = ("batch_size", "validation_split", "validation_data", "callbacks")


@export("keras.wrappers.KerasRegressor")
class KerasRegressor:
    def __init__(self, build_fn=None, **sk_params):
        self.build_fn, self.sk_params = build_fn, sk_params

    def set_params(self, **params):
        self.sk_params = {**self.sk_params, **params}
        return self

    def _targets(self, y):
        return y

    def _train(self, x, y, params):
        if self.build_fn is None:
            return unknown()
        model = self.build_fn(**keywords_for(self.build_fn, params))
        if is_unknown(model):
            return model
        y = self._targets(as_arrays(y))
        if built_in_name(model.loss) == "categorical_crossentropy" and shape_of(y) is not None:
            y = y if len(shape_of(y)) == 2 else to_categorical(y)
        model.fit(x, y, **{name: params[name] for name in FIT_KEYWORDS if name in params})
        return model

    def fit(self, x, y, sample_weight=None, **kwargs):
        self.model = self._train(x, y, {**self.sk_params, **kwargs})
        return unknown()

    def _fit_a_fold(self, x, y, params):
        """What cross-validation does to a copy."""
        rows = new_size("length", 1)
        x, y = with_rows(as_arrays(x), rows), with_rows(as_arrays(y), rows)
        self._train(x, y, {**self.sk_params, **params})

    def predict(self, x, **kwargs):
        self.model.predict(x)
        return unknown(data=True)

    predict_proba = predict


@export("keras.wrappers.KerasClassifier")
class KerasClassifier(KerasRegressor):
    def _targets(self, y):
        """The classes are numbered afresh."""
        return tensor(shape_of(y), None, "np.ndarray")
