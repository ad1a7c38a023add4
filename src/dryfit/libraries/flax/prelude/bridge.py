"""Linen's modules inside NNX's."""

from dryfit.intrinsics import export, unknown

from dryfit.libraries.flax.prelude.nnx_module import Module


@export("flax.nnx.bridge.ToNNX")
class ToNNX(Module):
    _outlined = True

    def __init__(self, module, rngs=None):
        self._module, self._variables = module, None

    def lazy_init(self, *args, **kwargs):
        kwargs.pop("rngs", None)
        variables = self._module.init(unknown(), *args, **kwargs)
        # In a function, they are no part of the module's state, whose names differ.
        self._variables = lambda: variables
        return self

    def __call__(self, *args, rngs=None, mutable=None, **kwargs):
        variables = unknown() if self._variables is None else self._variables()
        return self._module.apply(variables, *args, mutable=True, **kwargs)[0]
