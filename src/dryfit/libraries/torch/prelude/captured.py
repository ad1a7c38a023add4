"""Programs that PyTorch captures: by `torch.fx`, by tracing and by export."""

from copy import deepcopy

from dryfit.intrinsics import export, flatten, is_tensor, is_unknown, same, shape_of, unknown
from torch.nn.internal import add_member, is_stock_layer, no_effect

from dryfit.libraries.torch.prelude.nn_module import Module


@export("torch.fx.Graph")
class Graph:
    """`_source` computes what the graph does. It is `None` once the graph may have been edited."""

    _escaped = False
    lint = print_tabular = no_effect

    def __init__(self, *args, **options):
        self._source = self._root = None

    def __getattr__(self, name):
        self._source = None
        return unknown()


def _step(self, *args, **options):
    return unknown()


@export("torch.fx.Tracer")
class Tracer:
    def __init__(self, *args, **options):
        pass

    def trace(self, root, concrete_args=None):
        self.root, self.graph = root, Graph()
        own = [getattr(self, name) for name in REWRITING if getattr(type(self), name) is not _step]
        unknown()(*own)  # they run where dryfit does not follow
        if concrete_args is None and not own:
            # Later changes to the model do not reach the graph.
            self.graph._source, self.graph._root = deepcopy(root), root
        return self.graph

    create_node = create_proxy = create_arg = call_module = create_args_for_root = _step


# The methods with which a tracer can record something other than what the model does.
REWRITING = ("create_node", "create_proxy", "create_arg", "call_module", "create_args_for_root")


def _delegated(name):
    def method(self, *args, **kwargs):
        return getattr(self._holder(), name)(*args, **kwargs)

    return method


@export("torch.fx.GraphModule")
class GraphModule(Module):
    """It behaves as the model that was traced, until it is compiled from an edited graph."""

    modules, named_modules = _delegated("modules"), _delegated("named_modules")
    children, named_children = _delegated("children"), _delegated("named_children")
    add_module, get_submodule = _delegated("add_module"), _delegated("get_submodule")
    add_submodule = _delegated("set_submodule")

    def __init__(self, root, graph, class_name="GraphModule"):
        add_member(self, None)
        traced_from = not is_unknown(graph) and graph._source is not None and graph._root is root
        self.__dict__.update(_state_is_hooked=True, graph=graph, _compiled=(unknown(),))
        if traced_from:
            self.recompile()

    def _holder(self):
        source = self._compiled[0]
        return source if not is_unknown(source) and isinstance(source, Module) else unknown()

    def recompile(self):
        graph = self.graph
        intact = not is_unknown(graph) and graph._source is not None and not graph._escaped
        self.__dict__["_compiled"] = (graph._source if intact else unknown(),)

    def forward(self, *args, **kwargs):
        return unknown() if self._escaped else self._compiled[0](*args, **kwargs)

    def train(self, mode=True):
        """Only stock layers are called by the graph. Tests of the mode elsewhere were traced away."""
        self.__dict__["training"] = mode
        for part in self._holder().modules():
            if is_stock_layer(part):
                part.training = mode
        return self

    @property
    def _modules(self):
        return self._holder()._modules

    def __getattr__(self, name):
        return getattr(self._holder(), name)

    def __setattr__(self, name, value):
        if name == "graph":
            self.__dict__.update(graph=value, _compiled=(unknown(),))
        elif name.startswith("_") or name == "training":
            self.__dict__[name] = value
        else:
            setattr(self._holder(), name, value)


@export("torch.fx.symbolic_trace")
def symbolic_trace(root, concrete_args=None):
    return GraphModule(root, Tracer().trace(root, concrete_args))


@export("torch.fx.replace_pattern")
def replace_pattern(gm, pattern, replacement):
    gm.graph = Graph()
    return unknown()


@export("torch.fx.wrap")
def wrap(fn_or_name):
    return fn_or_name


def _alike(first, second):
    """Whether two nests of tensors certainly have the same shapes."""
    pairs = list(zip(flatten(first), flatten(second)))
    if len(pairs) != len(flatten(first)) or len(pairs) != len(flatten(second)):
        return False
    for one, other in pairs:
        if not (is_tensor(one) and is_tensor(other)):
            return False
        shapes = shape_of(one), shape_of(other)
        if shapes[0] is None or shapes[1] is None or len(shapes[0]) != len(shapes[1]):
            return False
        if not all(same(*sizes) for sizes in zip(*shapes)):
            return False
    return True


class Recording(Module):
    """Tracing freezes the sizes and branches of one call, so only a call like that one is known."""

    save = no_effect

    def __init__(self, inputs, output):
        self._example = deepcopy((inputs, output))
        self._state_is_hooked = True
        add_member(self, None)

    def forward(self, *args, **kwargs):
        inputs, output = self._example
        return deepcopy(output) if not kwargs and _alike(args, inputs) else unknown()


@export("torch.jit.trace")
def trace(func, example_inputs=None, *args, example_kwarg_inputs=None, **kwargs):
    if is_unknown(example_inputs) or example_inputs is None:
        return unknown()
    inputs = example_inputs if isinstance(example_inputs, (tuple, list)) else (example_inputs,)
    return Recording(inputs, func(*inputs))


@export("torch.jit.{freeze,optimize_for_inference,script_method}")
def unchanged(mod, *args, **options):
    return mod


@export("torch.jit.ScriptModule")
class ScriptModule(Module):
    save = no_effect


class ExportedProgram:
    def __init__(self, recording):
        self._recording = recording

    def module(self):
        return self._recording


@export("torch.export.export")
def export_program(mod, args, kwargs=None, **options):
    if is_unknown(args):
        return unknown()
    output = mod(*args, **({} if kwargs is None else kwargs))
    return ExportedProgram(Recording(args, output)) if kwargs is None else unknown()
