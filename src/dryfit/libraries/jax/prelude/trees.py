"""Tree definitions, key paths, and registering classes as nodes."""

import functools

import jax
from dryfit.intrinsics import axis_of, export, is_unknown, require_equal, shape_of, unknown
from jax.internal import arrays_like, joined_leaves, may_match, subtrees_at

_NOTHING = ["nothing"]


@export("jax.tree_util.PyTreeDef")
class PyTreeDef:
    def __init__(self, outline, num_leaves, tree):
        self._outline, self.num_leaves, self._tree = outline, num_leaves, tree

    def unflatten(self, leaves):
        return jax.tree.unflatten(self, leaves)

    def flatten_up_to(self, tree):
        return subtrees_at(self._outline, tree)

    def __eq__(self, other):
        return unknown("bool") if may_match(self._tree, other._tree) else False

    def __ne__(self, other):
        return not self.__eq__(other)


@export("jax.tree_util.DictKey")
class DictKey:
    def __init__(self, key):
        self.key = key
        self._text = f"[{key!r}]"

    def __eq__(self, other):
        return isinstance(other, DictKey) and self.key == other.key


@export("jax.tree_util.SequenceKey")
class SequenceKey:
    def __init__(self, idx):
        self.idx = idx
        self._text = f"[{idx}]"

    def __eq__(self, other):
        return isinstance(other, SequenceKey) and self.idx == other.idx


@export("jax.tree_util.GetAttrKey")
class GetAttrKey:
    def __init__(self, name):
        self.name = name
        self._text = f".{name}"

    def __eq__(self, other):
        return isinstance(other, GetAttrKey) and self.name == other.name


@export("jax.tree_util.keystr")
def keystr(keys, **style):
    return unknown("str") if style or is_unknown(keys) else "".join([key._text for key in keys])


@export("jax.tree.reduce")
def reduce(function, tree, initializer=_NOTHING, is_leaf=None):
    start = () if initializer is _NOTHING else (initializer,)
    return functools.reduce(function, jax.tree.leaves(tree, is_leaf), *start)


@export("jax.tree.transpose")
def transpose(outer_treedef, inner_treedef, pytree_to_transpose):
    rows = outer_treedef.flatten_up_to(pytree_to_transpose)
    inner = jax.tree.structure(rows[0]) if inner_treedef is None else inner_treedef
    columns = zip(*[inner.flatten_up_to(row) for row in rows])
    return inner.unflatten([outer_treedef.unflatten(column) for column in columns])


@export("jax.tree_util.register_pytree_node")
def register_node(nodetype, flatten_func, unflatten_func, flatten_with_keys_func=None):
    nodetype._pytree = nodetype._joins_by_field = True
    nodetype._tree_hooks = (flatten_func, unflatten_func)


@export("jax.tree_util.register_pytree_node_class")
def register_class(cls):
    cls._pytree = cls._joins_by_field = True
    return cls


@export("jax.tree_util.register_pytree_with_keys")
def register_with_keys(nodetype, flatten_with_keys, unflatten_func, flatten_func=None):
    def flatten(node):
        pairs, static = flatten_with_keys(node)
        return [child for _, child in pairs], static

    register_node(nodetype, flatten, unflatten_func)


@export("jax.tree_util.register_pytree_with_keys_class")
def register_class_with_keys(cls):
    register_with_keys(cls, cls.tree_flatten_with_keys, cls.tree_unflatten)
    return cls


def _is_static(field):
    return field.metadata is not None and field.metadata.get("static", False)


@export("jax.tree_util.register_dataclass")
def register_dataclass(nodetype, data_fields=None, meta_fields=None, drop_fields=()):
    if data_fields is None:
        fields = nodetype.__dataclass_fields__.values()
        data_fields = [field.name for field in fields if not _is_static(field)]
    nodetype._pytree = nodetype._joins_by_field = True
    nodetype._tree_fields = tuple(data_fields)
    return nodetype


@export("jax.tree_util.register_static")
def register_static(cls):
    cls._tree_fields = ()
    return cls


@export("jax.tree_util.Partial")
class Partial:
    _tree_fields = ("args", "keywords")

    def __init__(self, func, /, *args, **keywords):
        self.func, self.args, self.keywords = func, args, keywords

    def __call__(self, /, *args, **keywords):
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


@export("jax.flatten_util.ravel_pytree")
def ravel_pytree(pytree):
    flat = joined_leaves(pytree)
    pattern = arrays_like(pytree)

    def unravel(vector):
        if shape_of(vector) is not None and len(vector.shape) == 1:
            given, wanted = axis_of(vector, 0), axis_of(flat, 0)
            message = f"the tree holds {wanted} values, but the vector has {given}"
            require_equal(given, wanted, "split-size", message)
        return arrays_like(pattern)

    return flat, unravel
