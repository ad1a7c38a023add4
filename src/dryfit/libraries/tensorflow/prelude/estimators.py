"""`tf.estimator`: each mode builds a graph from the input and model functions, and runs it."""

import tensorflow as tf
from dryfit.intrinsics import (
    differ,
    export,
    fault,
    is_unknown,
    map_nest,
    new_size,
    repeated,
    replay,
    shape_of,
    show,
    tensor,
    unknown,
)
from tf.internal import parameter_names

from dryfit.libraries.stdlib.prelude.functional import Partial
from dryfit.libraries.tensorflow.prelude.datasets import Dataset
from dryfit.libraries.tensorflow.prelude.graph import Graph
from dryfit.libraries.tensorflow.prelude.iterators import each_batch
from dryfit.libraries.tensorflow.prelude.savers import Saver, resume_from

STATE = {"temporary": 0}


@export("tf.estimator.ModeKeys", "tf1.contrib.learn.ModeKeys")
class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"
    INFER = "infer"


@export("tf.estimator.EstimatorSpec")
class EstimatorSpec:
    def __init__(
        self,
        mode,
        predictions=None,
        loss=None,
        train_op=None,
        eval_metric_ops=None,
        *others,
        **hooks,
    ):
        shape = None if loss is None else shape_of(loss)
        if shape is not None and any(differ(size, 1) for size in shape):
            message = f"an estimator's loss must be one number, but has the shape {show(shape)}"
            fault("rank", message, loss, advice="reduce it, for example with `tf.reduce_mean`")
        self.mode = mode
        self.predictions = predictions
        self.loss = loss
        self.train_op = train_op
        self.eval_metric_ops = eval_metric_ops
        self._saves_plainly = not others and hooks.get("scaffold") is None


def _call_with(function, offered):
    """Call with those of the offered arguments that the function names."""
    if not is_unknown(function) and isinstance(function, Partial) and not function.args:
        return _call_with(function.func, {**offered, **function.keywords})
    names = parameter_names(function)
    if is_unknown(names):
        return unknown()
    return function(**{name: value for name, value in offered.items() if name in names})


def _row(batch):
    shape = shape_of(batch)
    return unknown() if not shape else tensor(shape[1:], batch.dtype, "np.ndarray")


@export("tf.estimator.RunConfig")
class RunConfig:
    def __init__(self, model_dir=None, *settings, **named_settings):
        self.model_dir = model_dir


@export("tf.estimator.Estimator")
class Estimator:
    def __init__(self, model_fn, model_dir=None, config=None, params=None, warm_start_from=None):
        self.model_fn = model_fn
        self.config = unknown() if config is None else config
        self.params = {} if params is None else params
        self._folder = config.model_dir if model_dir is None and config is not None else model_dir
        if self._folder is None:
            STATE["temporary"] += 1
            self._folder = "<temporary folder " + str(STATE["temporary"]) + ">"

    def _run(self, input_fn, mode, steps, fetch, checkpoint_path=None):
        """What `fetch(spec)` gives in a run, over the batches that `steps` can reach."""
        settings = {"mode": mode, "params": self.params, "config": self.config}
        with Graph().as_default():
            tf.compat.v1.train.get_or_create_global_step()
            batch = _call_with(input_fn, settings)
            if not is_unknown(batch) and isinstance(batch, Dataset):
                if steps is not None:
                    batch = batch.take(steps)
                batch, steps = tf.compat.v1.data.make_one_shot_iterator(batch).get_next(), None
            if is_unknown(batch):
                batch = (unknown(), unknown())
            features, labels = batch if isinstance(batch, (tuple, list)) else (batch, None)
            labels = None if mode == ModeKeys.PREDICT else labels
            spec = _call_with(self.model_fn, {"features": features, "labels": labels, **settings})
            if is_unknown(spec) or not isinstance(spec, EstimatorSpec):
                return unknown()
            if spec._saves_plainly and checkpoint_path is None:
                resume_from(self._folder, mode == ModeKeys.TRAIN)
            elif spec._saves_plainly:
                Saver().restore(None, checkpoint_path)
            fetches, when = fetch(spec), f"when the estimator runs in mode {mode!r}"
            return each_batch(
                fetches, [], lambda: replay(fetches, [], when), None if steps is None else 1
            )

    def train(self, input_fn, hooks=None, steps=None, max_steps=None, saving_listeners=None):
        steps = max_steps if steps is None else steps
        self._run(input_fn, ModeKeys.TRAIN, steps, lambda spec: (spec.loss, spec.train_op))
        return self

    def evaluate(self, input_fn, steps=None, hooks=None, checkpoint_path=None, name=None):
        self._run(
            input_fn,
            ModeKeys.EVAL,
            steps,
            lambda spec: (spec.loss, spec.eval_metric_ops),
            checkpoint_path,
        )
        return unknown(data=True)

    def predict(
        self,
        input_fn,
        predict_keys=None,
        hooks=None,
        checkpoint_path=None,
        yield_single_examples=True,
    ):
        """The predictions are made on demand, so only the first batch is certain to run."""
        batch = self._run(
            input_fn, ModeKeys.PREDICT, 1, lambda spec: spec.predictions, checkpoint_path
        )
        row = map_nest(_row, batch) if yield_single_examples is True else unknown()
        return repeated([(row, new_size("length"))], "iterator")


@export("tf.estimator.TrainSpec")
class TrainSpec:
    def __init__(self, input_fn, max_steps=None, *others, **options):
        self.input_fn = input_fn
        self.max_steps = max_steps


@export("tf.estimator.EvalSpec")
class EvalSpec:
    def __init__(self, input_fn, steps=100, *others, **options):
        self.input_fn = input_fn
        self.steps = steps


@export("tf.estimator.train_and_evaluate")
def train_and_evaluate(estimator, train_spec, eval_spec):
    estimator.train(train_spec.input_fn, max_steps=train_spec.max_steps)
    return estimator.evaluate(eval_spec.input_fn, eval_spec.steps), unknown()


@export("tf1.estimator.inputs.numpy_input_fn")
def numpy_input_fn(
    x, y=None, batch_size=128, num_epochs=1, shuffle=None, queue_capacity=1000, num_threads=1
):
    def input_fn():
        rows = tf.data.Dataset.from_tensor_slices(x if y is None else (x, y)).repeat(num_epochs)
        batches = rows.batch(batch_size, drop_remainder=num_epochs is None)
        return tf.compat.v1.data.make_one_shot_iterator(batches).get_next()

    return input_fn


@export("tf1.estimator.inputs.pandas_input_fn")
def pandas_input_fn(x, y=None, batch_size=128, num_epochs=1, *settings, **named_settings):
    columns = unknown() if is_unknown(x) else {name: x[name].values for name in x}
    several = y is not None and len(shape_of(y) or ()) != 1
    return numpy_input_fn(columns, unknown() if several else y, batch_size, num_epochs)
