"""`compile`, `fit`, `evaluate` and `predict`: one step for each kind of batch."""

from dryfit.intrinsics import (
    as_size,
    batch_classes,
    below,
    differ,
    fault,
    flatten,
    has,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    replay,
    runs_of,
    same,
    shape_of,
    tensor,
    unknown,
)
from keras._engine import (
    RANKS_ONLY,
    RETRACED,
    as_arrays,
    as_numpy,
    check_declared_rows,
    declared_for_both,
    has_open_sizes,
    in_mode,
    is_library_only,
    on_element,
    overrides,
    require_same_rows,
    rows_in,
    series_as_columns,
    split_rows,
    unlisted,
    widened,
    with_rows,
    yields_batches,
)

from dryfit.libraries.keras.prelude.base import given
from dryfit.libraries.keras.prelude.callbacks import History, Logs, run_callbacks
from dryfit.libraries.keras.prelude.objectives import (
    check_class_weights,
    check_objectives,
    is_dictionary,
)
from dryfit.libraries.tensorflow.prelude.strategies import current_strategy, on_replicas

DEFAULT_BATCH = 32
WHEN_STEPPED = "it shows here, when the model is given a batch"
TRAIN = "train_step"
TEST = "test_step"
PREDICT = "predict_step"


def unpacked(data):
    """Inputs, targets and sample weights."""
    if is_unknown(data):
        return unknown(), unknown(), None
    if not isinstance(data, (tuple, list)):
        return data, None, None
    if not is_constant(len(data)) or not 0 < len(data) <= 3:
        return unknown(), unknown(), None
    return (*data, None, None)[:3]


def first_steps(batches, steps):
    """The kinds of batch that so many steps certainly meet."""
    if not given(steps):
        return batches
    met, taken = [], 0
    for batch, count in batches:
        if met and not below(taken, steps):
            break
        met.append((batch, count))
        taken += count
    return met


def batches_from(source, steps):
    if hasattr(source, "_batches"):
        return source._batches(steps)
    return first_steps(runs_of(source), steps)


def rows_taken(source, results, steps):
    """Versions differ in whether steps beyond the last batch start again."""
    counted = all(is_constant(size) and is_constant(count) for _, size, count in results)
    if counted and given(steps):
        taken = sum([count for _, _, count in results])
        counted = (
            same(taken, steps) and hasattr(source, "_dataset") and below(steps, len(source) + 1)
        )
    return sum([size * count for _, size, count in results]) if counted else new_size("length")


def is_traced_vaguely(source):
    if hasattr(source, "_static"):
        return has_open_sizes(source._static)
    return RANKS_ONLY if has("keras-generators-lose-sizes") else False


def runs_every_epoch(model, x, steps, callbacks):
    """A callback or a step may stop training, and a source of batches may run dry."""
    if given(callbacks) or given(steps) or overrides(model, TRAIN):
        return False
    return is_tensor(x) or (not is_unknown(x) and hasattr(x, "_dataset"))


class CompiledMetrics:
    def __init__(self, model):
        self._model = model

    def update_state(self, y_true, y_pred, sample_weight=None):
        check_objectives(self._model, y_true, y_pred, None, None, self._model._compiled[1])


class Training:
    _compiled = (None, None)
    _made_under = None
    _earlier_rows = None
    _runs_eagerly = False
    _traced = ()
    stop_training = False

    def compile(self, optimizer=None, loss=None, *args, **kwargs):
        metrics = kwargs.get("metrics")
        if args and not has("keras-loss-weights-before-metrics"):
            metrics = args[0]
        self._compiled = (loss, metrics)
        self._runs_eagerly, self._traced = kwargs.get("run_eagerly") is True, ()
        self._made_under = current_strategy()
        self.optimizer = unknown() if isinstance(optimizer, str) else optimizer
        self.loss = loss
        if self._has_graph() and not is_library_only(self._compiled) and has("keras-checks-arrays"):
            # The losses become part of the graph at once.
            check_objectives(self, unknown(), self._output_nest, None, loss, None)

    @property
    def compiled_metrics(self):
        return CompiledMetrics(self)

    def compiled_loss(self, y_true, y_pred, sample_weight=None, *args, **kwargs):
        check_objectives(self, y_true, y_pred, sample_weight, self._compiled[0], None)
        return tensor((), "float32")

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return self.compiled_loss(y, y_pred, sample_weight)

    def compute_metrics(self, x, y, y_pred, sample_weight=None):
        self.compiled_metrics.update_state(y, y_pred)
        return unknown(data=True)

    def _compiled_step(self, data):
        x, y, weights = unpacked(data)

        def judge(outputs):
            if self._judges_itself():
                self.compute_loss(x, y, outputs, weights)
                self.compute_metrics(x, y, outputs, weights)
            else:
                check_objectives(self, y, outputs, weights, *self._compiled)

        if not self._has_graph() or overrides(self, "call") or overrides(self, "__call__"):
            judge(self(x))
        elif self._judges_plainly():
            judge(self._run_graph(self._feeds(x)))
        else:
            # A loss may close over the graph's tensors, so it is computed while the run lasts.
            wanted = (self._output_nest, self._symbolic_losses)
            replay(wanted, self._feeds(x), WHEN_STEPPED, lambda real: judge(real[0]))
        return unknown()

    def _judges_itself(self):
        return overrides(self, "compute_loss") or overrides(self, "compute_metrics")

    def _judges_plainly(self):
        if self._symbolic_losses or self._judges_itself():
            return False
        return is_library_only(self._compiled)

    def train_step(self, data):
        return self._compiled_step(data)

    def test_step(self, data):
        return self._compiled_step(data)

    def predict_step(self, data):
        return self(unpacked(data)[0])

    def _is_retraced(self, function):
        """A second trace of a step function forgets each size that differs from the first."""
        if self._runs_eagerly is True:
            return False
        if is_unknown(self._traced) or function in self._traced:
            return True
        self._traced += (function,)
        return False

    def _take_step(self, step, x, y, weights, vague=False, single=False):
        apart = single and (step == PREDICT or has("keras-traces-single-batches-apart"))
        if self._is_retraced(f"{step} alone" if apart else step) and vague is False:
            vague = RETRACED
        if has("keras-checks-arrays"):
            x = self._checked_arrays(x)
        if not overrides(self, step) and self._takes_columns(x) and has("keras-widens-vectors"):
            x = widened(x)
        if self._runs_eagerly is not True and not overrides(self, step):
            self._ask_first_layer(x)
        if not given(y):
            data = (x,) if isinstance(x, (tuple, list)) or not overrides(self, step) else x
        else:
            data = (x, y, weights) if given(weights) else (x, y)
        method = getattr(self, step)
        results = in_mode(step == TRAIN, vague, on_replicas, self._made_under, method, data)
        if not overrides(self, step):
            self._adopt_input(x)
        return results[0] if len(results) == 1 else with_rows(results[0], rows_in(x))

    def _takes_columns(self, x):
        """Whether it matters here that a vector becomes a column. A check of arrays has done that."""
        if not self._has_graph():
            return True
        if not is_tensor(x) or not is_tensor(self._input_nest) or has("keras-checks-arrays"):
            return False
        given_shape, declared = shape_of(x), shape_of(self._input_nest)
        if given_shape is None or declared is None or len(given_shape) != 1 or len(declared) < 2:
            return False
        return len(declared) > 2 or not same(declared[1], 1)

    def _ask_first_layer(self, inputs):
        pass

    def _checked_arrays(self, x):
        if not self._has_graph() or is_unknown(self._input_nest):
            return x
        feeds = self._feeds(x, "arrays")
        values = [value for _, value in feeds]
        if has("keras-checks-feeds"):
            self._feeds(values, "feed")
        return values

    def _declared_batch(self):
        shape = self.input_shape if self._has_graph() else None
        if is_unknown(shape) or not isinstance(shape, tuple) or not shape:
            return None
        return shape[0] if is_constant(shape[0]) else None

    def _rows_per_batch(self, batch_size, rows, steps):
        if given(batch_size):
            return as_size(batch_size)
        if given(steps):
            return rows if has("keras-checks-arrays") else -(-rows // as_size(steps))
        declared = self._declared_batch()
        if declared is not None and has("keras-batch-size-from-input"):
            return declared
        return DEFAULT_BATCH

    def _check_stateful(self, rows, size):
        declared = self._declared_batch()
        if declared is None or not is_constant(rows) or not is_constant(size):
            return
        if rows > size and rows % size and any(x.stateful is True for x in self._sublayers()):
            left = batch_classes(rows, size)[-1][0]
            message = f"a stateful model needs {declared} rows in every batch"
            fault("layer-input", message, left, declared)

    def _check_declared_batch(self, step, rows, size):
        declared = self._declared_batch()
        if declared is None or not is_constant(size):
            return
        advice = "declare the input without a batch size"
        if size != declared and has("keras-refuses-other-batch-size"):
            message = f"the model is declared for batches of {declared}, but is asked for {size}"
            fault("layer-input", message, size, declared, advice=advice)
        if not is_constant(rows) or not any(x._is_recurrent for x in self._sublayers()):
            return
        old_engine = has("keras-checks-arrays")
        # The later engine traces even batches at their own size.
        if not has("keras-recurrence-pins-batch") or not (old_engine or rows % size):
            return
        for share, _ in batch_classes(rows, size):
            broadcasts = share == 1 and old_engine and step != PREDICT
            if share != declared and not broadcasts:
                message = f"a recurrent layer declared for batches of {declared} is given {share}"
                fault("layer-input", message, share, declared, advice=advice)

    def _run_arrays(self, step, data, rows, batch_size, steps):
        size = self._rows_per_batch(batch_size, rows, steps)
        if not given(steps):
            self._check_declared_batch(step, rows, size)
        if not given(batch_size) and below(0, rows) and below(rows, size):
            size = rows  # one batch holds everything, and nobody asked for a larger one
        if has("keras-checks-arrays"):
            self._check_stateful(rows, size)
        results = []
        for share, count in first_steps(batch_classes(rows, size), steps):
            x, y, weights = [with_rows(part, share, rows) for part in data]
            if is_unknown(x) and self._has_graph() and is_tensor(self.input):
                x = with_rows(tensor(None), share)
            results.append((self._take_step(step, x, y, weights), share, count))
        return results

    def _run_source(self, step, source, steps):
        vague, results = is_traced_vaguely(source), []
        for batch, count in batches_from(source, steps):
            if step == PREDICT and not isinstance(batch, tuple):
                batch = (batch,)
            x, y, weights = unpacked(batch)
            x, y, weights = self._listed_inputs(x), as_arrays(y), as_arrays(weights)
            if step == PREDICT:
                y = weights = None
            result = self._run_batch(step, (x, y, weights), vague, hasattr(source, "_static"))
            results.append((result, rows_in(x), count))
        if results:
            self._earlier_rows = results[0][1]
        return results

    def _run_batch(self, step, data, vague, from_dataset):
        def run():
            if step != PREDICT and not overrides(self, step):
                require_same_rows(*data, True)
            return self._take_step(step, *data, vague)

        if from_dataset:
            return on_element(self._input_nest, data[:2], self._earlier_rows, run)
        return run()

    def _run_data(self, step, x, y, weights, batch_size, steps):
        """A list of (result, rows, how many batches like it)."""
        if yields_batches(x):
            return self._run_source(step, x, steps)
        if is_unknown(x) and not given(y) and not given(batch_size):
            self._whole_inputs(x)
            targets = None if step == PREDICT or overrides(self, step) else unknown()
            return [(self._take_step(step, x, targets, None), new_size("length"), unknown())]
        data = self._matching_arrays(step, x, y, weights)
        return self._run_arrays(step, data, rows_in(data), batch_size, steps)

    def _feeds_graph_directly(self):
        return self._has_graph() and not overrides(self, "call") and not overrides(self, TRAIN)

    def _listed_inputs(self, x):
        if not is_unknown(x) and isinstance(x, list) and self._feeds_graph_directly():
            how = "arrays" if has("keras-checks-arrays") else self._input_check()
            x = unlisted(self._input_nest, x, how)
        return as_arrays(x)

    def _whole_inputs(self, x):
        x = self._listed_inputs(x)
        if self._feeds_graph_directly():
            check_declared_rows(self._input_nest, x)
        return x

    def _matching_arrays(self, step, x, y, weights):
        x, y, weights = series_as_columns(x), series_as_columns(y), series_as_columns(weights)
        if self._feeds_graph_directly() and not overrides(self, step):
            x, y = declared_for_both(self._input_nest, x, y)
        data = self._whole_inputs(x), as_arrays(y), as_arrays(weights)
        if step != PREDICT or not has("keras-checks-arrays"):
            require_same_rows(*data, False)
        return data

    def fit(
        self,
        x=None,
        y=None,
        batch_size=None,
        epochs=1,
        verbose=1,
        callbacks=None,
        validation_split=0.0,
        validation_data=None,
        shuffle=True,
        class_weight=None,
        sample_weight=None,
        initial_epoch=0,
        steps_per_epoch=None,
        validation_steps=None,
        validation_batch_size=None,
        **kwargs,
    ):
        if is_dictionary(class_weight) and not overrides(self, TRAIN):
            check_class_weights(y)
        held_batch = validation_batch_size if given(validation_batch_size) else batch_size
        if yields_batches(x) and not given(held_batch) and has("keras-checks-arrays"):
            held_batch = unknown()  # that of the generator
        splits = is_unknown(validation_split) or bool(validation_split)
        if splits and not given(validation_data) and not yields_batches(x):
            data = self._matching_arrays(TRAIN, x, y, sample_weight)
            kept, held = split_rows(rows_in(data), validation_split)
            self._run_arrays(TRAIN, data, kept, batch_size, steps_per_epoch)
            self._run_arrays(TEST, data, held, held_batch, validation_steps)
        else:
            self._run_data(TRAIN, x, y, sample_weight, batch_size, steps_per_epoch)
        if yields_batches(validation_data):
            self._run_source(TEST, validation_data, validation_steps)
        elif not is_unknown(validation_data) and validation_data is not None:
            self._run_data(TEST, *unpacked(validation_data), held_batch, validation_steps)
        if not is_unknown(callbacks) and callbacks is not None:
            run_callbacks(self, flatten(callbacks))
        self.history = History()
        if is_constant(epochs) and is_constant(initial_epoch) and not kwargs:
            if runs_every_epoch(self, x, steps_per_epoch, callbacks):
                self.history.history = Logs(max(epochs - initial_epoch, 0))
        return self.history

    def evaluate(
        self, x=None, y=None, batch_size=None, verbose=1, sample_weight=None, steps=None, **kwargs
    ):
        self._run_data(TEST, x, y, sample_weight, batch_size, steps)
        return unknown(data=True)

    def predict(self, x, batch_size=None, verbose=0, steps=None, *args, **kwargs):
        results = self._run_data(PREDICT, x, None, None, batch_size, steps)
        if not results:
            return unknown()
        outputs, share, _ = results[0]
        rows = new_size("length")
        if same(rows_in(outputs), share):
            if yields_batches(x):
                rows = rows_taken(x, results, steps)
            elif not given(steps):
                rows = rows_in(as_arrays(x))
        return as_numpy(with_rows(outputs, rows))

    def predict_proba(self, x, *args, **kwargs):
        return self.predict(x, *args, **kwargs)

    def predict_classes(self, x, *args, **kwargs):
        shape = shape_of(self.predict(x, *args, **kwargs))
        if shape is None or not (same(shape[-1], 1) or differ(shape[-1], 1)):
            return tensor(None, None, "np.ndarray")
        if same(shape[-1], 1):
            return tensor(shape, "int32", "np.ndarray")
        return tensor(shape[:-1], "int64", "np.ndarray")

    def _on_batch(self, step, x, y, weights):
        x, y, weights = self._listed_inputs(x), as_arrays(y), as_arrays(weights)
        if step != PREDICT and not overrides(self, step):
            require_same_rows(x, y, weights, not has("keras-checks-arrays"))
        return self._take_step(step, x, y, weights, single=True)

    def train_on_batch(self, x, y=None, sample_weight=None, *args, **kwargs):
        self._on_batch(TRAIN, x, y, sample_weight)
        return unknown(data=True)

    def test_on_batch(self, x, y=None, sample_weight=None, *args, **kwargs):
        self._on_batch(TEST, x, y, sample_weight)
        return unknown(data=True)

    def predict_on_batch(self, x):
        return as_numpy(self._on_batch(PREDICT, x, None, None))

    def fit_generator(
        self,
        generator,
        steps_per_epoch=None,
        epochs=1,
        verbose=1,
        callbacks=None,
        validation_data=None,
        validation_steps=None,
        *args,
        **kwargs,
    ):
        if has("keras-first-arguments"):
            steps_per_epoch = validation_steps = unknown()
        if not yields_batches(validation_data):
            validation_steps = None
        return self.fit(
            generator,
            callbacks=callbacks,
            validation_data=validation_data,
            steps_per_epoch=steps_per_epoch,
            validation_steps=validation_steps,
        )

    def evaluate_generator(self, generator, steps=None, *args, **kwargs):
        return self.evaluate(generator, steps=unknown() if has("keras-first-arguments") else steps)

    def predict_generator(self, generator, steps=None, *args, **kwargs):
        return self.predict(generator, steps=unknown() if has("keras-first-arguments") else steps)

    def reset_metrics(self):
        pass
