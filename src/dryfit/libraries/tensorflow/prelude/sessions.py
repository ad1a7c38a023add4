"""Placeholders, and the sessions that feed them and run the graph."""

from dryfit.intrinsics import (
    as_tensor,
    detach,
    export,
    map_nest,
    real,
    record,
    source,
    unknown,
)
from tf.internal import as_results, feed_pairs, is_text, leave_unmentioned, require_feeds, run_graph

from dryfit.libraries.tensorflow.prelude.graph import AsDefault, default_graph
from dryfit.libraries.tensorflow.prelude.iterators import each_batch
from dryfit.libraries.tensorflow.prelude.savers import resume_from


def _declared(dtype, shape, name):
    name = default_graph().unique_name(name) + ":0"
    return source(shape, dtype, name=name, _unranked=shape is None)


def _named(tensor):
    if is_text(tensor.name):
        default_graph()._tensors[tensor.name] = tensor
    return tensor


@export("tf1.placeholder")
def placeholder(dtype, shape=None, name=None):
    return _named(_declared(dtype, shape, name or "Placeholder"))


@export("tf1.placeholder_with_default")
def placeholder_with_default(input, shape, name=None):
    default = as_tensor(input)
    declared = _declared(default.dtype, shape, name or "PlaceholderWithDefault")
    result = record(detach(declared), real, default)
    default_graph()._placeholders_with_defaults.append(result)
    return _named(result)


def run(graph, fetches, feed_dict, steps=1):
    """With `steps=None`, run until the graph's own data ends."""
    fetches = map_nest(lambda f: graph._tensors.get(f) if is_text(f) else f, fetches)
    pairs = feed_pairs(feed_dict, graph._tensors, graph._placeholders_with_defaults)
    require_feeds(fetches, pairs)
    return as_results(each_batch(fetches, pairs, lambda: run_graph(fetches, pairs), steps))


@export("tf.Tensor.eval", "tf.Operation.run")
def evaluate(fetch, feed_dict=None, session=None):
    return run(default_graph(), fetch, feed_dict)


@export("tf1.contrib.slim.learning.train")
def train(train_op, logdir, *settings, number_of_steps=None, **named_settings):
    if number_of_steps is None:
        return run(default_graph(), train_op, None, None)
    return run(default_graph(), train_op, None)


@export("tf.Variable.eval")
def evaluate_variable(variable, session=None):
    return as_results(variable)


@export("tf1.{Session,InteractiveSession}")
class Session:
    def __init__(self, target="", graph=None, config=None):
        leave_unmentioned(self)
        self.graph = default_graph() if graph is None else graph

    def run(self, fetches, feed_dict=None, options=None, run_metadata=None):
        return run(self.graph, fetches, feed_dict)

    def __enter__(self):
        self._default = AsDefault(self.graph)
        self._default.__enter__()
        return self

    def __exit__(self, *exception):
        self._default.__exit__()

    @property
    def graph_def(self):
        return self.graph.as_graph_def()

    def as_default(self):
        return _Lent(self)

    def close(self):
        pass


class _Lent:
    """A context that gives a session, and leaves the default graph as it is."""

    def __init__(self, session):
        self.session = session

    def __enter__(self):
        return self.session

    def __exit__(self, *exception):
        pass


@export("tf1.get_default_session")
def get_default_session():
    return Session()


@export("tf1.train.{MonitoredSession,SingularMonitoredSession}")
class MonitoredSession(Session):
    def __init__(self, *settings, **named_settings):
        super().__init__()

    def should_stop(self):
        return unknown("bool", data=True)


@export("tf1.train.MonitoredTrainingSession")
def training_session(master="", is_chief=True, checkpoint_dir=None, scaffold=None, *more, **named):
    if scaffold is None and is_chief is True:
        resume_from(checkpoint_dir, not more and not any("save_checkpoint" in n for n in named))
    return MonitoredSession()


@export("tf1.train.Supervisor")
class Supervisor:
    def __init__(self, graph=None, *settings, **named_settings):
        self.graph = default_graph() if graph is None else graph

    def prepare_or_wait_for_session(self, *settings, **named_settings):
        return Session(graph=self.graph)

    def managed_session(self, *settings, **named_settings):
        return _Lent(Session(graph=self.graph))

    def should_stop(self):
        return unknown("bool", data=True)
