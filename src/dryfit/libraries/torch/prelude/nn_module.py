"""The base class of PyTorch's layers and models, and the containers."""

from dryfit.intrinsics import export, is_unknown, same, unknown
from torch.nn.internal import (
    add_buffer,
    add_member,
    append_steps,
    apply_to_modules,
    begin_module,
    buffers_of,
    children_of,
    load_state,
    modules_of,
    named_buffers_of,
    named_children_of,
    named_modules_of,
    named_parameters_of,
    no_effect,
    parameters_of,
    replace_steps,
    run_steps,
    set_step,
    set_training,
    state_of,
    step_at,
    steps_of,
    table_of,
    the_module,
)


class Handle:
    def __init__(self, action=None, with_keywords=False):
        self.action, self.with_keywords = action, with_keywords

    def remove(self):
        self.action = None

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.remove()


class Members:
    """A module's members of one role, as a dictionary through which they can be replaced."""

    def __init__(self, owner, role):
        self._owner, self._role = owner, role

    def _table(self):
        return table_of(self._owner, self._role)

    def __getitem__(self, key):
        return self._table()[key]

    def __setitem__(self, key, value):
        self._owner._replace_member(key, value)

    def __delitem__(self, key):
        delattr(self._owner, key)

    def __contains__(self, key):
        return key in self._table()

    def __iter__(self):
        return iter(self._table())

    def __len__(self):
        return len(self._table())

    def get(self, key, default=None):
        return self._table().get(key, default)

    def keys(self):
        return self._table().keys()

    def values(self):
        return self._table().values()

    def items(self):
        return self._table().items()

    def pop(self, key, *default):
        found = self.get(key, *default)
        del self[key]
        return found

    def popitem(self, last=True):
        key = list(self)[-1 if last else 0]
        return key, self.pop(key)

    def update(self, modules):
        for key, value in dict(modules).items():
            self[key] = value


@export("torch.nn.Module")
class Module:
    _entry_method, _input_kind = "forward", "torch.Tensor"
    _is_torch_module = True
    _escaped = False
    _hooked = False
    _before_forward = _after_forward = ()
    training = True

    __init__ = begin_module
    add_module = register_module = register_parameter = _replace_member = add_member
    register_buffer = add_buffer
    train = set_training
    apply = apply_to_modules
    children, named_children = children_of, named_children_of
    modules, named_modules = modules_of, named_modules_of
    parameters, named_parameters = parameters_of, named_parameters_of
    buffers, named_buffers = buffers_of, named_buffers_of
    state_dict, load_state_dict = state_of, load_state
    to = to_empty = cuda = cpu = xpu = type = share_memory = requires_grad_ = the_module
    float = double = half = bfloat16 = the_module
    zero_grad = compile = no_effect

    def __call__(self, *args, **kwargs):
        if self._hooked:
            return self._call_hooked(args, kwargs)
        return self.forward(*args, **kwargs)

    def _call_hooked(self, args, kwargs):
        for hook in self._before_forward:
            if hook.action is None:
                continue
            if hook.with_keywords:
                changed = hook.action(self, args, kwargs)
                if changed is not None:
                    args, kwargs = changed
            else:
                changed = hook.action(self, args)
                if changed is not None:
                    args = changed if isinstance(changed, tuple) else (changed,)
        output = self.forward(*args, **kwargs)
        for hook in self._after_forward:
            if hook.action is not None:
                given = (args, kwargs) if hook.with_keywords else (args,)
                changed = hook.action(self, *given, output)
                output = output if changed is None else changed
        return output

    def eval(self):
        return self.train(False)

    def register_forward_pre_hook(self, hook, *, prepend=False, with_kwargs=False):
        handle, others = Handle(hook, with_kwargs), self._before_forward
        self._before_forward = (handle, *others) if prepend else (*others, handle)
        self._hooked = True
        return handle

    def register_forward_hook(self, hook, *, prepend=False, with_kwargs=False, always_call=False):
        handle, others = Handle(hook, with_kwargs), self._after_forward
        self._after_forward = (handle, *others) if prepend else (*others, handle)
        self._hooked = True
        return handle

    def register_full_backward_hook(self, hook, prepend=False):
        unknown()(hook)  # it runs where dryfit does not follow, so what it writes becomes unknown
        return Handle()

    register_backward_hook = register_full_backward_pre_hook = register_full_backward_hook

    def _register_state_hook(self, *args, **kwargs):
        self._state_is_hooked = True
        return Handle()

    register_load_state_dict_pre_hook = _register_load_state_dict_pre_hook = _register_state_hook
    register_state_dict_post_hook = _register_state_dict_hook = _register_state_hook
    register_load_state_dict_post_hook = _register_state_hook

    def get_submodule(self, target):
        if is_unknown(target):
            return unknown()
        found = self
        for name in target.split(".") if target else ():
            found = found._modules[name]
        return found

    def get_parameter(self, target):
        path, _, name = target.rpartition(".")
        return getattr(self.get_submodule(path), name)

    get_buffer = get_parameter

    def set_submodule(self, target, module, strict=False):
        path, _, name = target.rpartition(".")
        self.get_submodule(path)._replace_member(name, module)

    @property
    def _modules(self):
        return Members(self, "child")

    @property
    def _parameters(self):
        return Members(self, "parameter")

    def _get_name(self):
        return type(self).__name__


@export("torch.nn.Sequential")
class Sequential(Module):
    _is_chain = True
    forward = run_steps
    __setitem__ = set_step
    extend = __iadd__ = append_steps

    def __init__(self, *args):
        named = is_one_table(args)
        if named:
            for name, step in args[0].items():
                add_member(self, name, step)
        else:
            append_steps(self, args)

    def __getitem__(self, index):
        return step_at(self, index, Sequential)

    def __delitem__(self, index):
        steps = steps_of(self)
        del steps[index]
        replace_steps(self, steps)

    def __iter__(self):
        return iter(steps_of(self))

    def __len__(self):
        return len(steps_of(self))

    def __add__(self, other):
        return Sequential(*self, *other)

    def __mul__(self, times):
        return Sequential(*steps_of(self) * times)

    def append(self, module):
        return append_steps(self, (module,))

    def insert(self, index, module):
        steps = steps_of(self)
        steps.insert(index, module)
        return replace_steps(self, steps)

    def pop(self, key):
        found = self[key]
        del self[key]
        return found


def is_one_table(args):
    return same(len(args), 1) and not is_unknown(args[0]) and isinstance(args[0], (dict, Members))


class ListOfMembers(Module):
    _is_list = True

    def __init__(self, modules=None, values=None):
        given = values if modules is None else modules
        self._items = [unknown()] * len(given) if is_unknown(given) else list(given or ())

    def __getitem__(self, index):
        found = self._items[index]
        return self._sliced(found) if isinstance(found, list) and not is_unknown(found) else found

    def __setitem__(self, index, value):
        self._items[index] = value

    def __delitem__(self, index):
        del self._items[index]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)

    def __add__(self, other):
        return self._sliced(self._items + list(other))

    def _replace_member(self, name, module):
        self._items[int(name)] = module

    def add_module(self, name, module):
        self._items.append(module)

    def append(self, module):
        self._items.append(module)
        return self

    def extend(self, modules):
        self._items.extend(modules)
        return self

    __iadd__ = extend

    def insert(self, index, module):
        self._items.insert(index, module)

    def pop(self, key):
        return self._items.pop(key)


@export("torch.nn.ModuleList")
class ModuleList(ListOfMembers):
    def _sliced(self, items):
        return ModuleList(items)


@export("torch.nn.ParameterList")
class ParameterList(ListOfMembers):
    def _sliced(self, items):
        return ParameterList(items)


@export("torch.nn.ModuleDict")
class ModuleDict(Module, Members):
    _role = "child"

    def __init__(self, modules=None):
        if modules is not None:
            self.update(modules)

    def _table(self):
        return table_of(self, self._role)

    def __getitem__(self, key):
        return getattr(self, key)

    def __setitem__(self, key, value):
        add_member(self, key, value)

    def __delitem__(self, key):
        delattr(self, key)


@export("torch.nn.ParameterDict")
class ParameterDict(ModuleDict):
    _role = "parameter"

    def __init__(self, parameters=None):
        ModuleDict.__init__(self, parameters)
