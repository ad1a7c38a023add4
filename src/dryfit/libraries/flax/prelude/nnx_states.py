"""Working on the states that NNX's modules are taken apart into."""

import jax.numpy as jnp
import optax
from dryfit.intrinsics import export, is_unknown, unknown
from flax.internal import is_class, nodes_in
from flax.nnx import to_flat_state, update

from dryfit.libraries.flax.prelude.nnx_module import Variable, state
from dryfit.libraries.flax.prelude.training import PyTreeNode, field, unflatten_dict


@export("flax.nnx.pop")
def pop(node, *filters):
    """What a filter may have taken is no longer known to be there."""
    taken = state(node, *filters)
    kinds = tuple([wanted if is_class(wanted) else Variable for wanted in filters])
    for _, module in nodes_in(node):
        for name, value in list(vars(module).items()):
            if not is_unknown(value) and isinstance(value, kinds):
                setattr(module, name, unknown())
    return taken


@export("flax.nnx.from_flat_state")
def from_flat_state(flat_state, **options):
    return unknown() if is_unknown(flat_state) else unflatten_dict(dict(flat_state))


@export("flax.nnx.map_state")
def map_state(f, state):
    flat = to_flat_state(state)
    return (
        flat if is_unknown(flat) else from_flat_state([(key, f(key, leaf)) for key, leaf in flat])
    )


@export("flax.nnx.replace_by_pure_dict")
def replace_by_pure_dict(state, pure_dict):
    update(state, pure_dict)


@export("flax.nnx.TrainState")
class TrainState(PyTreeNode):
    graphdef: object
    params: dict
    opt_state: object
    step: int
    tx: object = field(pytree_node=False)

    @classmethod
    def create(cls, graphdef, *, params, tx, step=0, **kwargs):
        return cls(graphdef, params, tx.init(params), jnp.asarray(step), tx, **kwargs)

    def apply(self, *states):
        named = [not is_unknown(one) and isinstance(one, str) for one in states]
        return self.graphdef.apply(
            *[getattr(self, one) if is_name else one for one, is_name in zip(states, named)]
        )

    def apply_gradients(self, grads, **kwargs):
        updates, opt_state = self.tx.update(grads, self.opt_state, self.params)
        params = optax.apply_updates(self.params, updates)
        return self.replace(params=params, opt_state=opt_state, **kwargs)
