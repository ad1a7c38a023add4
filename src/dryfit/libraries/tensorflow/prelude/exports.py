"""Graphs and functions that are exported and brought back: their inputs keep the declared shapes."""

from dryfit.intrinsics import export, is_unknown, path_text, remember_written, unknown, written
from tf.internal import imported_collections, imported_tensors, is_text, placeholders_in, save_graph

from dryfit.libraries.tensorflow.prelude.functions import Function
from dryfit.libraries.tensorflow.prelude.graph import GraphDef, default_graph, has_resources
from dryfit.libraries.tensorflow.prelude.variables import names_are_sure

_IN_FOLDER = "/saved_model"


def write_graph(prefix):
    graph = default_graph()
    tensors = graph._tensors if names_are_sure() else {}
    save_graph(prefix, tensors, graph._collections, not has_resources())


def _is_fresh(graph):
    """In a graph that is in use, imported names would be numbered."""
    return names_are_sure() and not graph._names and not graph._tensors


def read_graph(path):
    """Variables and placeholders come back with their shapes. Other tensors are unknown."""
    graph = default_graph()
    if path is not None and _is_fresh(graph):
        graph._tensors = imported_tensors(path)
        graph._imported = imported_collections(path, graph._tensors)
    graph._complete = False


def _prefix_in(folder):
    folder = path_text(folder)
    return unknown() if folder is None else folder + _IN_FOLDER


@export("tf1.saved_model.simple_save")
def simple_save(session, export_dir, inputs, outputs, legacy_init_op=None):
    with session.graph.as_default():
        write_graph(_prefix_in(export_dir))


@export("tf1.saved_model.{builder.SavedModelBuilder,Builder}")
class Builder:
    def __init__(self, export_dir):
        self._folder = export_dir

    def add_meta_graph_and_variables(self, sess, *settings, **named_settings):
        simple_save(sess, self._folder, None, None)

    def add_meta_graph(self, *settings, **named_settings):
        remember_written(unknown(), unknown())

    def save(self, as_text=False):
        return unknown()


@export("tf1.saved_model.{load,loader.load}")
def load_graph(sess, tags, export_dir, import_scope=None, **options):
    path = _prefix_in(export_dir) + ".meta"
    with sess.graph.as_default():
        known = is_text(path) and written(path) is not None and import_scope is None
        read_graph(path if known and not options else None)
    return unknown()


@export("tf1.graph_util.convert_variables_to_constants")
def freeze(sess, input_graph_def, *settings, **named_settings):
    return input_graph_def


@export("tf.{import_graph_def,graph_util.import_graph_def}")
def import_graph_def(graph_def, input_map=None, return_elements=None, name=None, **options):
    graph, scope = default_graph(), "import" if name is None else name
    known = not is_unknown(graph_def) and isinstance(graph_def, GraphDef) and is_text(scope)
    if known and input_map is None and _is_fresh(graph):
        graph._tensors = placeholders_in(graph_def._tensors, scope + "/" if scope else "")
    graph._complete = False
    return unknown()


class _Loaded:
    """Of an exported object, the functions that have an input signature."""

    def __init__(self, saved):
        self._saved = saved

    def __getattr__(self, name):
        found = getattr(self._saved, name, None)
        signed = not is_unknown(found) and isinstance(found, Function)
        return found if signed and found.input_signature is not None else unknown()

    def __call__(self, *args, **kwargs):
        return self.__getattr__("__call__")(*args, **kwargs)


@export("tf.saved_model.save")
def save_object(obj, export_dir, signatures=None, options=None):
    remember_written(export_dir, unknown() if is_unknown(obj) else _Loaded(obj))


@export("tf.saved_model.load", "tf1.saved_model.load_v2")
def load_object(export_dir, tags=None, options=None):
    found = written(export_dir)
    return found if not is_unknown(found) and isinstance(found, _Loaded) else unknown()
